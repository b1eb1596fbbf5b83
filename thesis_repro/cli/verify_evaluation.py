"""This module opens the evidence that `verify` is given for a result of `evaluate`."""

import dataclasses
from collections.abc import Iterable

from thesis_repro.certification.verify.findings import FILE, Finding, Settled
from thesis_repro.cli.options import ModelOptions
from thesis_repro.errors import UserError
from thesis_repro.store.files import Document


def findings_on_evidence(content: Document, given: ModelOptions) -> Iterable[Finding]:
    """Return the findings on the files that the flags name, or a hint if they name none."""
    sources = given.data, given.model, given.predictions, given.against, given.trained_on, given.by
    if not any((*sources, given.holdout)):
        hint = "Give --data, and --model or --predictions, to count the examples again."
        return [Finding(FILE, None, Settled((), [hint]))]
    if not given.data or bool(given.model) == bool(given.predictions):
        raise UserError(
            "To check an evaluation's evidence, give --data, and either --model or --predictions."
        )
    from thesis_repro.certification.verify.evaluation import evidence
    from thesis_repro.cli.evaluation_files import read_evaluation_files
    from thesis_repro.metrics.loss import loss_named

    recorded = content["evaluation"]["arguments"]
    given = dataclasses.replace(
        given,
        by=given.by or content["names"].get("by") or None,
        kinds=[f"{name}:{kind}" for name, kind in recorded["kinds"].items()],
        decimal=given.decimal or recorded["decimal"],
    )
    files = read_evaluation_files(given, loss_named(evidence.loss_of_task(content))).arguments
    names = [field.name for field in dataclasses.fields(evidence.Evidence)]
    found = evidence.Evidence(**{name: files.get(name) for name in names})
    return evidence.check_evidence(content, found)
