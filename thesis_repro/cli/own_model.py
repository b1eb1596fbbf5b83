"""This module has the commands for a user's own model."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from thesis_repro.backends.choice import switch_to_tensorflow
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.cli.options import ModelOptions, Options
from thesis_repro.cli.own_files import (
    has_other_model,
    has_saved_predictions,
    load_files,
    loss_given,
)
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import Confidence
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.files import read_json, require_writable

_MOST_THREADS = 1024  # that a result's file can ask for


def certify(options: Options, arguments: Sequence[str]) -> int:
    """Run `thesis-repro certify`, and return its exit status."""
    given = options.own
    if arguments or not (given.model and (given.data or given.holdout)):
        raise UserError(
            "`certify` takes only flags, and needs --model=FILE and --data=FILE or --holdout=FILE."
        )
    if options.training != TrainingOptions() or given.class_weight:
        raise UserError(
            "--prior_kind, its options and --class_weight are for `train`. `certify` does not "
            "train the model, so leave them out."
        )
    if given.backbone or given.backbone_size:
        raise UserError("--backbone is for `train`. `certify` finds one in --model by itself.")
    prepare(options)
    files, notes = load_files(given, loss := _loss(options))
    from thesis_repro.certification.certify import certify as certify_model

    more = {"loss": loss, "allow_overlap": given.allow_overlap}
    return _run(certify_model, options, notes, **files, **more)


def train(options: Options, arguments: Sequence[str]) -> int:
    """Run `thesis-repro train`, and return its exit status."""
    given = options.own
    if arguments or not given.data:
        raise UserError("`train` takes only flags, and needs --data=FILE.")
    for flag in ("init", "prior", "prior_rows", "holdout", "unlabelled", "surrogate"):
        if getattr(given, flag):
            raise UserError(
                f"--{flag} is for `certify`, so leave it out. `train` makes its own prior, as "
                "--prior_kind says."
            )
    prepare(options)
    loss = _loss(options)
    from thesis_repro.certification.train import train as train_model
    from thesis_repro.data.arguments import prefix_rows

    def prefix(units: np.ndarray) -> np.ndarray:
        count = len(np.unique(units))
        training = options.training if given.backbone else options.training.with_a_prefix(count)
        return prefix_rows(units, training.prefix_size(count), options.seed)

    files, notes = load_files(given, loss, None if given.model else prefix)
    data = {name: files[name] for name in ("model", "x", "y", "groups", "classes")}
    weights = given.class_weight
    more = {"class_weight": weights.split(",") if weights and "," in weights else weights}
    return _run(
        train_model,
        options,
        notes,
        **data,
        **more,
        loss=loss,
        backbone=given.backbone,
        backbone_size=given.backbone_size,
        **dataclasses.asdict(options.training),
    )


def _loss(options: Options) -> str:
    """Return the full name of the loss, once --require is shown to fit it."""
    loss, limit = loss_given(options.own), _limit(options.own)
    if limit is not None and limit >= loss.top:
        share = ", as 0.05 is for 5%" if loss.unit == "%" else ""
        raise UserError(
            f"Every model meets --require={limit:g}. Give less than {loss.top:g}{share}."
        )
    return loss.name


def _limit(given: ModelOptions) -> float | None:
    """Return the number that --require gives `certify` or `train`. The last one counts."""
    if not given.require:
        return None
    text = given.require[-1]
    try:
        limit = float(text)
    except ValueError:
        raise UserError(
            f"Here --require takes a number, such as 0.05 for 5%, and not {text!r}. For a limit "
            "on a metric, use `thesis-repro evaluate`."
        ) from None
    if not 0 < limit < math.inf:
        raise UserError(
            f"--require must be positive, not {limit}. For a bound of at most 5%, give 0.05."
        )
    return limit


def prepare(options: Options) -> None:
    """Refuse the flags of a sweep and a folder that cannot be written, and start TensorFlow."""
    if options.sweep.seeds > 1 or options.sweep.workers > 1 or options.sweep.scheduler:
        raise UserError("--seeds, --workers and --scheduler are only for `reproduce`.")
    require_writable(options.out, "--out")
    if not (has_saved_predictions(options.own) or has_other_model(options.own)):
        switch_to_tensorflow(serving_user=True)
        import_tensorflow(options.sweep.threads)


def _run(function: Callable[..., Any], options: Options, notes: list[str], **arguments: Any) -> int:
    (confidence,) = (section for section in options.sections if isinstance(section, Confidence))
    with warnings.catch_warnings():
        # The summary prints them.
        warnings.simplefilter("ignore", UserWarning)
        result = function(
            **arguments,
            delta=confidence.delta,
            seed=options.seed,
            divide_by=options.own.divide_by,
            repeats=options.own.repeats,
            draws=options.own.draws,
            per_class=options.own.per_class,
            assume=options.own.assume,
            kinds=options.own.kind_by_column,
            decimal=options.own.decimal,
        )
    names = {"model": options.own.model, "data": options.own.data or options.own.holdout}
    result = result.from_files(notes, **{k: Path(name).name for k, name in names.items() if name})
    limit = _limit(options.own)
    if limit is not None:
        result = result.judged_against(limit)
    try:
        print(result, flush=True)
    finally:
        # Also if the reader has left, as `head` does.
        result.save(options.out)
    files = ", ".join(["certificate.json", *read_json(options.out / "certificate.json")["files"]])
    print(f"\nWritten to {options.out}: {files}, summary.html and the plot")
    record = result.details.get("requirement")
    if record is None:
        return 0
    print(record["verdict"])
    return 0 if record["met"] else 1


def verify(options: Options, arguments: Sequence[str]) -> int:
    """Run `thesis-repro verify`, and return its exit status."""
    from thesis_repro.certification.saving.folder import model_path
    from thesis_repro.certification.verify import check_ledgers, subjects_of
    from thesis_repro.certification.verify.findings import FILE, Finding, Report, Settled
    from thesis_repro.certification.verify.standing import check_standing
    from thesis_repro.cli.verify_evaluation import findings_on_evidence

    given = options.own
    if len(arguments) != 1:
        raise UserError("`verify` takes one file, such as results/certificate.json.")
    path = Path(arguments[0]).expanduser()
    path = path / "certificate.json" if path.is_dir() else path
    content = read_json(path)
    is_evaluation = "evaluation" in content
    with_evidence = not is_evaluation and any(
        (given.model, given.data, given.init, given.prior, given.holdout, given.unlabelled)
    )
    data = "data" if content.get("training_data", True) else "holdout"
    if with_evidence and not given.model and ("training" in content or "fitted" in content):
        # `train`, or a `PacBayesModel`, saved the model that its bounds are on.
        saved = model_path(path.parent, content.get("hashes", {}).get("model", ""))
        given = dataclasses.replace(given, model=str(saved))
    if with_evidence and not (given.model and getattr(given, data) and "certificates" in content):
        raise UserError(
            f"To check the bounds against the model and its data, give --model, --{data} and a "
            "certificate.json."
        )
    if given.replay and not (with_evidence and "picked" in content):
        raise UserError("--replay needs --data, and a result of `train --prior_kind=picked`.")
    try:
        if not subjects_of(content):
            raise UserError(f"{path} holds no certificates.")
        findings = [*check_ledgers(content), *check_standing(content, given.assume)]
        has_failed = any(finding.failure for finding in findings)
        if is_evaluation:
            findings += [] if has_failed else findings_on_evidence(content, given)
        elif with_evidence and not has_failed:
            findings += _check_evidence(content, path.parent, given, options.sweep.threads)
        elif "certificates" in content and not with_evidence:
            hint = (
                f"Give --model and --{data} to also check the number of examples, the observed "
                "errors and any KL."
            )
            findings.append(Finding(FILE, None, Settled((), [hint])))
        print(report := Report(content, subjects_of(content), findings))
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error!r}). Generate it again.") from error
    if report.failures:
        return 1
    return 3 if report.unconfirmed else 0


def _check_evidence(
    content: dict[str, Any], folder: Path, given: ModelOptions, threads: int
) -> Any:
    if content["signature"]:  # only a network that ran on TensorFlow has one
        switch_to_tensorflow()
    if "picked" in content and not threads:
        # Their number changes the rounding, and a replay must match to the last bit.
        threads = min(content["versions"]["arithmetic"][0]["threads"], _MOST_THREADS)
    import_tensorflow(threads)
    from thesis_repro.certification.verify.evidence import Evidence, check_evidence
    from thesis_repro.data.input_format import InputFormat

    loss = content["certificates"][0]["inputs"].get("loss", {}).get("name")
    files, _ = load_files(given, loss, recorded=InputFormat.recorded_in(content))
    evidence = Evidence.of(
        content,
        folder,
        **files,
        allow_code=given.allow_code,
        assume=given.assume,
        replay=given.replay,
    )
    return check_evidence(content, evidence)
