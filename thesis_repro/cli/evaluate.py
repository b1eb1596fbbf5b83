"""This module has the command that guarantees the metrics of any model."""

import re
import warnings
from collections.abc import Sequence
from typing import Literal

from thesis_repro.cli.options import Options
from thesis_repro.cli.own_files import loss_given
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.files import require_writable
from thesis_repro.summary import file_names

# A comma parts two requirements only where it follows a limit, since a slice's name may have one.
_BETWEEN_REQUIREMENTS = re.compile(r"(?<=[\d%.])\s*,\s*(?=[a-z])(?![^\[]*\])")


def evaluate(options: Options, arguments: Sequence[str]) -> int:
    """Run `thesis-repro evaluate`, and return 1 if a requirement is not proved, or else 0."""
    given = options.own
    if arguments or not given.data or bool(given.model) == bool(given.predictions):
        raise UserError(
            "`evaluate` takes only flags. It needs --data=FILE, and either --model=FILE or "
            "--predictions."
        )
    require_writable(options.out, "--out")
    from thesis_repro.certification import evaluate as library
    from thesis_repro.certification.evaluation.chosen_metrics import loss_of_task, named_metrics
    from thesis_repro.certification.evaluation.requirements import requirements_from
    from thesis_repro.cli.evaluation_files import read_evaluation_files

    required = [part for each in given.require for part in _BETWEEN_REQUIREMENTS.split(each)]
    loss = loss_given(given).name if given.loss else None
    # A slip in these should be refused before a large file is read.
    metrics = named_metrics(
        given.metrics,
        requirements_from(required),
        loss,
        has_other_model=bool(given.against),
        has_class_mix=bool(given.class_mix),
    )
    files = read_evaluation_files(given, loss_of_task(metrics), options.sweep.threads)
    (confidence,) = (section for section in options.sections if isinstance(section, Confidence))
    with warnings.catch_warnings():
        # The summary prints them.
        warnings.simplefilter("ignore", UserWarning)
        result = library.evaluate(
            **files.arguments,
            metrics=given.metrics,
            positive=given.positive,
            threshold=_threshold(given.threshold),
            require=required,
            delta=confidence.delta,
            seed=options.seed,
            loss=loss,
            per_class=given.per_class,
            class_mix=_shares(given.class_mix),
            divide_by=given.divide_by,
            repeats=given.repeats,
            allow_overlap=given.allow_overlap,
            assume=given.assume,
            kinds=given.kind_by_column,
            decimal=given.decimal,
        )
    result = result.from_files(files.notes, **files.names)
    try:
        print(result, flush=True)
    finally:
        # Also if the reader has left, as `head` does.
        result.save(options.out)
    *others, last = "certificate.json", *file_names.OF_EVALUATION
    print(f"\nWritten to {options.out}: {', '.join(others)} and {last}")
    return 0 if result.passed else 1


def _threshold(text: str | None) -> float | Literal["auto"] | None:
    if text is None:
        return None
    if text == "auto":
        return "auto"
    try:
        return float(text)
    except ValueError:
        raise UserError(f"--threshold must be a number or auto, not {text!r}.") from None


def _shares(texts: Sequence[str]) -> list[float] | None:
    try:
        return [float(text) for text in texts] or None
    except ValueError:
        raise UserError("--class_mix takes a share for each class, as in 0.98,0.02.") from None
