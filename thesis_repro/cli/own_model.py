"""The commands for a user's own model."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from thesis_repro.certification.settings import TrainingOptions
from thesis_repro.cli.options import ModelOptions, Options
from thesis_repro.errors import UserError
from thesis_repro.settings import Confidence
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.files import read_json, require_writable


def certify(options: Options, arguments: Sequence[str]) -> None:
    given = options.own
    if arguments or not (given.model and given.data):
        raise UserError("`certify` takes only flags, and needs --model=FILE and --data=FILE.")
    if options.training != TrainingOptions():
        raise UserError("--prior_kind and its options are for `train`. `certify` trains nothing.")
    _prepare(options)
    files = _load(given, options.sweep.threads)
    from thesis_repro.certification.certify import certify as certify_model

    _run(certify_model, options, **files, allow_overlap=given.allow_overlap)


def train(options: Options, arguments: Sequence[str]) -> None:
    given = options.own
    if arguments or not (given.model and given.data):
        raise UserError("`train` takes only flags, and needs --model=FILE and --data=FILE.")
    for flag in ("init", "prior", "prior_rows", "holdout"):
        if getattr(given, flag):
            raise UserError(
                f"--{flag} is for `certify`. `train` makes its prior: see --prior_kind."
            )
    _prepare(options)
    files = _load(given, options.sweep.threads)
    from thesis_repro.certification.train import train as train_model

    data = {name: files[name] for name in ("model", "x", "y")}
    _run(train_model, options, **data, **dataclasses.asdict(options.training))


def _prepare(options: Options) -> None:
    if options.sweep.seeds > 1 or options.sweep.workers > 1 or options.sweep.scheduler:
        raise UserError("--seeds, --workers and --scheduler are only for `reproduce`.")
    require_writable(options.out, "--out")


def _run(function: Callable[..., Any], options: Options, **arguments: Any) -> None:
    (confidence,) = (section for section in options.sections if isinstance(section, Confidence))
    with warnings.catch_warnings():
        # The summary prints them.
        warnings.simplefilter("ignore", UserWarning)
        result = function(
            **arguments,
            delta=confidence.delta,
            seed=options.seed,
            classes=options.own.classes or None,
            divide_by=options.own.divide_by,
            repeats=options.own.repeats,
            loss=options.own.loss,
        )
    print(result, flush=True)
    result.save(options.out)
    files = ", ".join(["certificate.json", *read_json(options.out / "certificate.json")["files"]])
    print(f"\nWritten to {options.out}: {files}, summary.html and the plot")


def verify(options: Options, arguments: Sequence[str]) -> int:
    from thesis_repro.certification.verify import check_ledgers, subjects_of
    from thesis_repro.certification.verify.findings import FILE, Finding, Report, Settled

    given = options.own
    if len(arguments) != 1:
        raise UserError("`verify` takes one file, such as results/certificate.json.")
    path = Path(arguments[0]).expanduser()
    path = path / "certificate.json" if path.is_dir() else path
    content = read_json(path)
    with_evidence = any((given.model, given.data, given.init, given.prior, given.holdout))
    if with_evidence and not (given.model and given.data and "certificates" in content):
        raise UserError("To check the evidence, give --model, --data and a certificate.json.")
    try:
        if not subjects_of(content):
            raise UserError(f"{path} holds no certificates.")
        findings = [*check_ledgers(content)]
        if with_evidence and not any(finding.failure for finding in findings):
            findings += _evidence(content, path.parent, given).check(content)
        elif "certificates" in content and not with_evidence:
            hint = "Give --model and --data to check n, the risks and the KL too."
            findings.append(Finding(FILE, None, Settled((), [hint])))
        print(report := Report(content, subjects_of(content), findings))
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error!r}). Generate it again.") from error
    return 1 if report.failures else 0


def _evidence(content: dict[str, Any], folder: Path, given: ModelOptions) -> Any:
    files = _load(given)
    from thesis_repro.certification.verify.evidence import Evidence

    return Evidence.of(content, folder, **files, allow_code=given.allow_code)


def _load(given: ModelOptions, threads: int = 0) -> dict[str, Any]:
    """The files, under the names of the arguments of `certify`."""
    import_tensorflow(threads)
    from thesis_repro.data.user_files import DataReader, read_rows
    from thesis_repro.networks.classifier import input_specs
    from thesis_repro.networks.model_files import load_model

    def load(name: str | None, like: Any = None) -> Any:
        if not name:
            return None
        return load_model(Path(name).expanduser(), allow_code=given.allow_code, like=like)

    model = load(given.model)
    reader = DataReader(input_specs(model), given.label, given.decimal)
    x, y = reader.read(str(given.data))
    holdout = reader.read(given.holdout, held_out=True) if given.holdout else None
    priors = {"init": load(given.init, model), "prior": load(given.prior, model)}
    rows = None if given.prior_rows is None else read_rows(given.prior_rows)
    return {"model": model, "x": x, "y": y, "holdout": holdout, "prior_rows": rows, **priors}
