"""Read what a call of `evaluate` says that it asked for, and check that this hangs together."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import ParamSpec

from thesis_repro.certification.verify.evaluation import formulas
from thesis_repro.certification.verify.evaluation.formulas import LossRange, Terms
from thesis_repro.certification.verify.evaluation.thresholds import THRESHOLDS
from thesis_repro.certification.verify.findings import (
    Finding,
    Settled,
    StoredLedger,
    attempt,
    require,
)
from thesis_repro.store.files import Document

P = ParamSpec("P")

WHOLE = "all"
COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_REQUIREMENT = re.compile(r"(?P<subject>.+?)\s*(?P<sign>[<>]=?)\s*(?P<limit>[-+.\deE]+)\s*(%?)")


class DeclaredMetric:
    """This is one metric as the file declares it, with the formula that `verify` has for it.

    Attributes:
        name: Its name.
        about: Its entry in the file.
        formula: Its formula, or None if `verify` has none.
        loss: The range of the loss that it reads, which is the 0-1 loss's if it reads none.
    """

    def __init__(self, about: Document, classes: int, ledger: StoredLedger) -> None:
        """Find the metric's formula. One of its ledgers describes a loss that is unknown here."""
        self.name: str = about["name"]
        self.about = about
        self.formula = formulas.FORMULAS.get(self.name.partition(":")[0])
        if formulas.range_of_loss(self.name):
            self.formula = formulas.MEAN_LOSS
        loss = formulas.range_of_loss(about["loss"] or "zero_one")
        if loss is None:
            self.formula = None
            described = ledger["inputs"]["loss"]
            loss = LossRange(described["range"][1], described["binary"])
        self.loss = loss
        self._terms = Terms(loss.largest, classes, about["label"], about["class_mix"])

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the metric for these shortfalls. It must have a formula."""
        assert self.formula
        return self.formula.value(shortfalls, self._terms)

    def is_close(self, value: float, other: float) -> bool:
        """Tell whether two values of the metric differ by no more than rounding."""
        return abs(value - other) <= 1e-12 * self.loss.largest

    def theorem(self, has_groups: bool) -> str:
        """Return "rate", "betting" or "auc", by what it counts. It must have a formula."""
        assert self.formula
        counts = self.formula.counts
        if counts == "misranked pairs":
            return "auc"
        if counts in ("change in loss", "squared distance"):
            return "betting"
        is_graded = counts == "loss" and (has_groups or not self.loss.is_binary)
        return "betting" if is_graded else "rate"


class Declared:
    """This is what a call declares, from which each claim's share of delta can be counted again.

    Attributes:
        content: The whole file.
        evaluation: Its field of that name.
        metrics: The metrics, by name.
        has_groups: Whether the rows come in groups.
        tested_in_order: The requirements that have shares for ordered tests, by their text.
    """

    def __init__(self, content: Document) -> None:
        """Read the file's declarations."""
        self.content = content
        self.evaluation = content["evaluation"]
        ledgers = content["certificates"]
        of_metric = {ledger["inputs"]["metric"]: ledger for ledger in ledgers}
        classes = len(self.evaluation["class_names"])
        self.metrics = {}
        for about in self.evaluation["metrics"]:
            require(about["name"] in of_metric, f"{about['name']} has no certificate")
            self.metrics[about["name"]] = DeclaredMetric(about, classes, of_metric[about["name"]])
        self.has_groups = bool(ledgers[0]["inputs"].get("groups"))
        self.tested_in_order = {
            each["text"]: each
            for each in self.evaluation["requirements"]
            if self.evaluation["chooses_threshold"] and self._is_one_rate(each["metric"])
        }

    def _is_one_rate(self, name: str) -> bool:
        """Tell whether a metric rests on one rate. Its ledgers show that, if it has no formula."""
        metric = self.metrics[name]
        if metric.formula:
            return metric.theorem(self.has_groups) == "rate" and not metric.formula.by_class
        ledgers = [each for each in self.content["certificates"] if is_ordered_test(each)]
        return any(ledger["inputs"]["metric"] == name for ledger in ledgers)


def is_ordered_test(ledger: StoredLedger) -> bool:
    """Tell whether a ledger proves a required level at a chosen threshold."""
    return bool(ledger["method"] == "ordered_test")


def subject_of(ledger: StoredLedger) -> str:
    """Return the name under which the report lists a ledger, with all others of its metric."""
    return str(ledger["inputs"]["metric"])


def attempt_on_ledger(
    number: int,
    ledger: StoredLedger,
    check: Callable[P, Settled],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Finding:
    """Run a check on one ledger. A failure says which of its metric's ledgers that is."""
    finding = attempt(subject_of(ledger), check, *args, **kwargs)
    if not finding.failure:
        return finding
    place = f"certificate {number}, in the slice {ledger['inputs'].get('slice')!r}"
    return finding._replace(failure=f"{place}: {finding.failure}")


def check_declaration(content: Document) -> Settled:
    """Check that the metrics, the slices, the threshold and the requirements fit each other."""
    declared = Declared(content)
    evaluation = declared.evaluation
    require(len(declared.metrics) == len(evaluation["metrics"]), "a metric is declared twice")
    for metric in declared.metrics.values():
        if metric.formula:
            _check_metric(metric, declared)
    _check_slices(evaluation["slices"], content["examples"])
    if evaluation["chooses_threshold"]:
        require(evaluation["threshold"] in THRESHOLDS, "its chosen threshold is not on the grid")
    if evaluation["threshold"] is not None:
        is_binary = len(evaluation["class_names"]) == 2 and evaluation["positive"] in (0, 1)
        require(is_binary, "a threshold needs two classes, of which one is positive")
    texts = [requirement["text"] for requirement in evaluation["requirements"]]
    require(len(set(texts)) == len(texts), "a requirement is declared twice")
    for requirement in evaluation["requirements"]:
        _check_requirement(requirement, declared)
    return Settled(["evaluation.requirements"])


def _check_metric(metric: DeclaredMetric, declared: Declared) -> None:
    """Require that a metric's entry agrees with its name and with its formula."""
    about, formula, classes = metric.about, metric.formula, declared.evaluation["class_names"]
    assert formula
    reads_loss = formula.counts in ("loss", "change in loss")
    expected = {
        "higher_is_better": formula.higher_is_better,
        "reads": formula.reads,
        "parts": classes if formula.by_class else [""],
    }
    for field, value in expected.items():
        require(about[field] == value, f"the field {field} of {metric.name} is not its formula's")
    is_own_loss = reads_loss == bool(about["loss"])
    if formulas.range_of_loss(metric.name):
        is_own_loss = is_own_loss and formulas.is_same_loss(metric.name, about["loss"])
    require(is_own_loss, f"{metric.name} is declared with another loss")

    if about["label"] is not None:
        _, colon, own_class = metric.name.partition(":")
        label = declared.evaluation["positive"]
        if colon:
            label = classes.index(own_class) if own_class in classes else None
        is_own_class = about["label"] in range(len(classes)) and label in (None, about["label"])
        require(is_own_class, f"{metric.name} is declared for another class")
    if shares := about["class_mix"]:
        is_mix = len(shares) == len(classes) and min(shares) >= 0
        require(is_mix and math.isclose(sum(shares), 1), "its class mix does not add up to 1")
    if declared.has_groups:
        is_mean = metric.theorem(has_groups=True) == "betting"
        require(is_mean, f"no theorem here covers {metric.name} for groups")


def _check_slices(sizes: dict[str, int], examples: int) -> None:
    """Require that any slices divide the whole, so that none was dropped to spare its share."""
    others = [size for name, size in sizes.items() if name != WHOLE]
    divides = not others or (min(others) >= 0 and sum(others) == examples)
    require(sizes[WHOLE] == examples and divides, "its slices do not add up to its examples")


def _check_requirement(requirement: Document, declared: Declared) -> None:
    """Require that a requirement's fields say what its text says, which the summary shows."""
    text, name, slices = requirement["text"], requirement["metric"], requirement["slices"]
    failure = f"the fields of the requirement {text!r} are not what its text says"
    match = _REQUIREMENT.fullmatch(text)
    if match is None:
        raise ValueError(failure)
    limit = float(Fraction(repr(float(match["limit"]))) / (100 if text.endswith("%") else 1))
    require((match["sign"], limit) == (requirement["sign"], requirement["limit"]), failure)
    require(match["subject"].startswith(name), failure)
    named = match["subject"].removeprefix(name).strip()
    require(bool(named) == requirement["names_its_slice"], failure)
    expected = list(declared.evaluation["slices"])
    if named:
        require(named[0] + named[-1] == "[]", failure)
        expected = _slice_named(named[1:-1], expected)
    require(slices == expected, failure)
    is_lower_limit = requirement["sign"].startswith(">")
    points_right = is_lower_limit == declared.metrics[name].about["higher_is_better"]
    require(points_right, f"the requirement {text!r} points the wrong way")


def _slice_named(text: str, names: list[str]) -> list[str]:
    """Return a list of the one slice that a text names, or an empty list if it names none."""
    if text in names:
        return [text]
    from thesis_repro.data.label_names import places_among  # it imports pandas

    return [names[place] for place in places_among(names, [text]) if place is not None]
