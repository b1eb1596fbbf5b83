"""Check an evaluation against the models and the data that it was computed from.

The readers, the search for copies and the checks on the data are those of `evaluate`. TensorFlow
starts only if a model is Keras's.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.certification.checks.objections import words_given
from thesis_repro.certification.held_out_set import HeldOutSet
from thesis_repro.certification.request import Request
from thesis_repro.certification.verify.evaluation.declared import (
    WHOLE,
    Declared,
    attempt_on_ledger,
    subject_of,
)
from thesis_repro.certification.verify.evaluation.recount import Predicted, check_counts
from thesis_repro.certification.verify.findings import FILE, Finding, Settled, attempt, require
from thesis_repro.data.annotated import annotated
from thesis_repro.data.cells import name_of, trimmed
from thesis_repro.data.columns import ColumnFinder
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.metrics.loss import loss_named
from thesis_repro.predictors.protocol import Asked
from thesis_repro.store.files import Document
from thesis_repro.wording import argument


@dataclasses.dataclass(frozen=True)
class Evidence:
    """Evidence has the models and the data of a call of `evaluate`, under the same names.

    `trained_on` is `(x, y, groups)`, of which the last two may be None. A part of the evidence that
    is left out leaves its numbers on trust.
    """

    model: object
    x: Any
    y: Any
    groups: Any = None
    by: Any = None
    against: object = None
    trained_on: tuple[Any, Any, Any] | None = None

    @property
    def holdout(self) -> tuple[Any, ...]:
        """This is the test set, as the readers take it."""
        if self.groups is None or isinstance(self.groups, str):
            return self.x, self.y
        return self.x, self.y, self.groups


def check_evidence(content: Document, evidence: Evidence) -> Iterator[Finding]:
    """Yield a finding on whether this is the result's evidence, and if so one on each ledger.

    The file must have passed the checks that need no evidence.
    """
    recount = _Recount(Declared(content), evidence)
    for check in (recount.check_identity, recount.check_sample, recount.check_slices):
        finding = attempt(FILE, check)
        yield finding
        if finding.failure:
            return
    yield from recount.findings_on_ledgers()


def loss_of_task(content: Document) -> str:
    """Return the name of the loss by which the model's outputs were read."""
    names = [metric["loss"] for metric in content["evaluation"]["metrics"]]
    return next((str(name) for name in names if name not in (None, "zero_one")), "zero_one")


class _Recount:
    """A recount reads the evidence as the call did, and then checks it step by step."""

    def __init__(self, declared: Declared, evidence: Evidence) -> None:
        self._declared, self._evidence = declared, evidence
        self._content, self._evaluation = declared.content, declared.evaluation
        request = _request(declared.content, evidence)
        self._asked = self._asked_of_model(request)
        self._held_out = HeldOutSet.read(evidence.model, evidence.holdout, self._asked, request)
        self._old = None
        if evidence.against is not None and "error_change" in declared.metrics:
            self._old = self._read_other_model()
        self._rows = {WHOLE: np.arange(len(self._held_out.examples))}
        if evidence.by is not None:
            self._rows |= _rows_of_slices(evidence.by, evidence.x)
        self._sample: Sample

    def check_identity(self) -> Settled:
        """Check that the models and the data are those that the result was computed from."""
        held_out, content = self._held_out, self._content
        require(
            held_out.predictor.is_recorded(content), "the model is not the one that was evaluated"
        )
        has_groups = held_out.examples.groups is not None
        require(
            has_groups == self._declared.has_groups,
            f"the data is not grouped as it was then, so check {argument('group')}",
        )
        require(
            held_out.digest == content["hashes"]["data"],
            "the data is not the test set that was evaluated",
        )
        require(
            len(held_out.examples) == content["examples"],
            "the data has other examples than were evaluated",
        )
        require(
            held_out.class_names == self._evaluation["class_names"],
            "the data has other classes than were evaluated",
        )
        without_inputs = bool(content["certificates"][0]["inputs"].get("without_inputs"))
        require(
            without_inputs != held_out.predictor.has_inputs,
            "the data has inputs and the evaluated test set had none, or the reverse",
        )
        on_trust = []
        if self._old:
            is_same = self._old.predictor.digest == content["hashes"]["against"]
            require(is_same, "the other model is not the one that it was compared with")
        elif "against" in content["hashes"]:
            on_trust.append(f"Give {argument('against')} to count the change in the error again.")
        return Settled(["examples", "classes", "divide_by", "evaluation.class_names"], on_trust)

    def check_sample(self) -> Settled:
        """Find the copies, and run the checks on the data with the words in the ledgers."""
        held_out, evidence = self._held_out, self._evidence
        if evidence.trained_on is not None:
            self._sample = held_out.checked_beside(*evidence.trained_on)
        elif self._evaluation["trained_on"]:
            self._sample = sample_of(held_out.examples, None, held_out.request.repeats)
            hint = f"Give {argument('trained_on')} to search the training data for leaks again."
            return Settled((), [hint])
        else:
            self._sample = held_out.checked_alone(evidence.holdout)
        return Settled(["evaluation.trained_on"])

    def check_slices(self) -> Settled:
        """Check the size of each slice, and the n of each metric that has several parts."""
        sizes = self._evaluation["slices"]
        if self._evidence.by is None and len(sizes) > 1:
            settled = Settled((), [f"Give {argument('by')} to count the slices again."])
        else:
            # A category may have a slice without a row.
            self._rows = {name: np.arange(0) for name in sizes} | self._rows
            found = {name: len(rows) for name, rows in self._rows.items()}
            require(found == sizes, f"{argument('by')} gives other slices")
            settled = Settled(["evaluation.slices"])
        n = {name: self._sample.subset(rows).n for name, rows in self._rows.items()}
        for row in self._evaluation["rows"]:
            if len(self._declared.metrics[row["metric"]].about["parts"]) > 1:
                found_n = n.get(row["slice"], row["n"])
                require(found_n == row["n"], f"n of {row['metric']} is {found_n}, not {row['n']}")
        return settled

    def findings_on_ledgers(self) -> Iterator[Finding]:
        """Yield a finding on each ledger whose numbers the evidence can give."""
        whole = self._predicted()
        slices = {name: whole.subset(rows) for name, rows in self._rows.items() if name != WHOLE}
        slices[WHOLE] = whole
        has_every_slice = len(slices) == len(self._evaluation["slices"])
        hashes = ["hashes.data", "hashes.model", "inputs.without_inputs"]
        if self._old:
            hashes.append("hashes.against")
        for number, ledger in enumerate(self._content["certificates"], 1):
            yield Finding(subject_of(ledger), None, Settled(hashes))
            formula = self._declared.metrics[ledger["inputs"]["metric"]].formula
            predicted = slices.get(ledger["inputs"]["slice"])
            if not (formula and predicted):
                continue
            if formula.counts == "change in loss" and not self._old:
                continue
            finding = attempt_on_ledger(
                number, ledger, check_counts, ledger, self._declared, predicted
            )
            # The report lists a metric's field as recomputed only if it is so in every slice.
            if not has_every_slice:
                finding = finding._replace(settled=Settled(()))
            yield self._with_hint(finding)

    def _with_hint(self, finding: Finding) -> Finding:
        """Return a finding that names the training data as a likely cause, if it is missing."""
        is_missing = self._evaluation["trained_on"] and self._evidence.trained_on is None
        if not (finding.failure and is_missing):
            return finding
        hint = f"Training rows count as wrong, so give {argument('trained_on')} too"
        return finding._replace(failure=f"{finding.failure}. {hint}")

    def _asked_of_model(self, request: Request) -> Asked:
        """Return what the call needed from the model, which decides how its outputs are read."""
        evaluation = self._evaluation
        needs = {metric["reads"] for metric in evaluation["metrics"]}
        if evaluation["threshold"] is not None:
            needs.discard("decisions")
            needs.add("probabilities" if evaluation["chooses_threshold"] else "scores")
        by = self._evidence.by
        if by is None:
            by = self._content["names"].get("by") or None
        spare = [by] if isinstance(by, str) else []
        positive = evaluation["arguments"]["positive"]
        return Asked(request.loss, request.classes, positive, frozenset(needs), spare)

    def _read_other_model(self) -> HeldOutSet:
        loss = loss_named(self._declared.metrics["error_change"].about["loss"])
        asked = self._asked._replace(loss=loss, needs=frozenset({"decisions"}))
        if asked.classes is None and loss.name.startswith("costs"):
            asked = asked._replace(classes=self._held_out.intake.reading.classes)
        evidence = self._evidence
        return HeldOutSet.read(evidence.against, evidence.holdout, asked, self._held_out.request)

    def _predicted(self) -> Predicted:
        """Run the models over the test set."""
        sample = self._sample
        scores, confidences = _outputs(self._held_out, bool(self._asked.needs - {"decisions"}))
        if not sample.repeats:
            scores = np.where(sample.is_seen[:, None], np.nan, scores)
            confidences = np.where(sample.is_seen[:, None], np.nan, confidences)
        old_losses = None
        if self._old:
            loss, (old, _) = self._old.predictor.loss, _outputs(self._old, False)
            # Where the other model gives no answer it counts as right, which flatters no new one.
            is_open = np.isnan(old).any(axis=1) | loss.is_tied(old)
            old_losses = np.where(is_open, 0.0, loss.each(old, self._old.examples.labels()))
        return Predicted(sample, scores, confidences, old_losses)


def _request(content: Document, evidence: Evidence) -> Request:
    """Return the arguments by which the call read its data, as the file records them."""
    ledger, arguments = content["certificates"][0], content["evaluation"]["arguments"]
    return Request(
        loss=loss_named(loss_of_task(content)),
        delta=ledger["delta"],
        seed=content["seed"],
        classes=arguments["classes"],
        divide_by=content["divide_by"],
        repeats=ledger["inputs"]["repeats"],
        groups=evidence.groups,
        assume=words_given(ledger["inputs"].get("assume", ())),
        table_options=TableOptions(arguments["kinds"], arguments["decimal"]),
        allow_overlap=True,  # such rows count as wrong
    )


def _outputs(held_out: HeldOutSet, with_confidences: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictor's scores on every row, and its confidences if those are needed."""
    predictor, examples = held_out.predictor, held_out.examples
    score, chunk = predictor.scorer(examples)
    scores, confidences = [], []
    for part in map(examples.subset, examples.chunks(chunk)):
        scores.append(np.asarray(score(part)))
        if with_confidences:
            confidences.append(predictor.confidences(part, scores[-1]))
        else:
            confidences.append(np.zeros((len(part), 0)))
    return np.concatenate(scores), np.concatenate(confidences)


def _rows_of_slices(by: Any, x: Any) -> dict[str, np.ndarray]:
    """Return the rows of each slice, under the name that docs/reference.md gives it."""
    values = _column(by, x) if isinstance(by, str) else by
    column = pd.Series(values if np.ndim(values) == 1 else np.asarray(values).reshape(-1))
    codes, distinct = pd.factorize(column)
    names = [trimmed(name_of(value)) or "(missing)" for value in distinct] + ["(missing)"]
    rows: dict[str, list[np.ndarray]] = {}
    for code, places in column.groupby(codes).indices.items():
        name = '"all"' if names[code] == WHOLE else names[code]
        rows.setdefault(name, []).append(places)
    return {name: np.concatenate(parts) for name, parts in rows.items()}


def _column(name: str, x: Any) -> Sequence[Any]:
    """Return the column of this name, from the inputs, their index or the columns beside them."""
    inputs, columns = annotated(x).inputs, dict[str, Any](annotated(x).other_columns)
    if isinstance(inputs, pd.DataFrame):
        for level in filter(None, inputs.index.names):
            columns[str(level)] = inputs.index.get_level_values(level)
    if isinstance(inputs, pd.DataFrame | Mapping):
        columns.update((str(each), inputs[each]) for each in inputs)
    found: Sequence[Any] = columns[
        ColumnFinder(list(columns)).require(name, "The data", argument("by"))
    ]
    return found
