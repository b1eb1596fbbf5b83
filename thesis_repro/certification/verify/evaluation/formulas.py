"""State each metric again, as a formula in the shortfalls that its certificates bound.

A metric that is not listed here is no error. Its formula is then reported as taken on trust.
"""

import json
import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from thesis_repro.certification.verify.evaluation.thresholds import Direction

# What a certificate counts. The first six are binomial rates, about a class c:
#   misses          among the examples of c, those that are not called c
#   false alarms    among the other examples, those that are called c
#   wrong alarms    among the examples that are called c, those of other classes
#   mismatches      among the examples that are c or are called c, those that are not both
#   alarms by class among the examples of one class, those on the wrong side of "is it c?"
#   loss            among all the examples, those with a loss; or else the mean of a graded loss
Counted = Literal[
    "misses",
    "false alarms",
    "wrong alarms",
    "mismatches",
    "alarms by class",
    "loss",
    "change in loss",
    "squared distance",
    "misranked pairs",
]


class Terms(NamedTuple):
    """These are the numbers, besides the shortfalls, that a formula may use."""

    largest_loss: float
    classes: int
    label: int
    class_mix: Sequence[float]


class Formula(NamedTuple):
    """A formula gives a metric from its shortfalls, and never improves when one of them grows.

    Attributes:
        counts: What each of its certificates counts.
        value: The metric, for these shortfalls.
        higher_is_better: Whether its guarantee is a lower limit.
        by_class: Whether it has a certificate for each class, and not just one.
        direction: The one order of thresholds, if it is monotone for the positive class.
    """

    counts: Counted
    value: Callable[[Sequence[float], Terms], float]
    higher_is_better: bool = True
    by_class: bool = False
    direction: Direction | None = None

    @property
    def reads(self) -> str:
        """This is what it needs from the predictor. Only decisions depend on a threshold."""
        special = {"misranked pairs": "scores", "squared distance": "probabilities"}
        return special.get(self.counts, "decisions")


def _mean_success(shortfalls: Sequence[float], terms: Terms) -> float:
    return 1 - math.fsum(shortfalls) / len(shortfalls)


def _mean_f1(shortfalls: Sequence[float], terms: Terms) -> float:
    jaccard_indexes = [1 - shortfall for shortfall in shortfalls]
    return math.fsum(2 * index / (1 + index) for index in jaccard_indexes) / len(shortfalls)


def _mean_loss(shortfalls: Sequence[float], terms: Terms) -> float:
    return terms.largest_loss * shortfalls[0]


def _change_in_loss(shortfalls: Sequence[float], terms: Terms) -> float:
    return 2 * terms.largest_loss * (shortfalls[0] - 0.5)


def _brier(shortfalls: Sequence[float], terms: Terms) -> float:
    return shortfalls[0] * (1 if terms.classes == 2 else 2)


def _error_at_mix(shortfalls: Sequence[float], terms: Terms) -> float:
    return sum(share * rate for share, rate in zip(terms.class_mix, shortfalls, strict=True))


def _precision_at_mix(shortfalls: Sequence[float], terms: Terms) -> float:
    weighed = [share * rate for share, rate in zip(terms.class_mix, shortfalls, strict=True)]
    del weighed[terms.label]
    found = terms.class_mix[terms.label] * (1 - shortfalls[terms.label])
    return found / (found + sum(weighed)) if found else 0.0


MEAN_LOSS = Formula("loss", _mean_loss, higher_is_better=False)
FORMULAS = {
    "error": MEAN_LOSS,
    "precision": Formula("wrong alarms", _mean_success),
    "recall": Formula("misses", _mean_success, direction="up"),
    "specificity": Formula("false alarms", _mean_success, direction="down"),
    "f1": Formula("mismatches", _mean_f1),
    "auc": Formula("misranked pairs", _mean_success),
    "balanced_accuracy": Formula("misses", _mean_success, by_class=True),
    "macro_f1": Formula("mismatches", _mean_f1, by_class=True),
    "brier": Formula("squared distance", _brier, higher_is_better=False),
    "error_change": Formula("change in loss", _change_in_loss, higher_is_better=False),
    "error_at_mix": Formula("misses", _error_at_mix, higher_is_better=False, by_class=True),
    "precision_at_mix": Formula("alarms by class", _precision_at_mix, by_class=True),
}


class LossRange(NamedTuple):
    """A loss lies between 0 and its largest value, and is binary if it takes only those two."""

    largest: float
    is_binary: bool


def range_of_loss(name: str) -> LossRange | None:
    """Return the range of the loss with this name, or None if it is not one that is known here."""
    stem, _, parameter = name.partition(":")
    if stem in ("zero_one", "top_k", "tolerance"):
        return LossRange(1, True)
    if stem == "hamming":
        return LossRange(1, False)
    if stem in ("absolute", "squared"):
        return LossRange(float(parameter), False)
    if stem == "costs":
        costs = {cost for row in json.loads(parameter) for cost in row}
        return LossRange(max(costs), costs <= {0, max(costs)})
    return None


def is_same_loss(name: str, other: str) -> bool:
    """Tell whether two names are those of one loss, as "absolute:3" and "absolute:3.0" are."""

    def parsed(text: str) -> tuple[str, object]:
        stem, _, parameter = text.partition(":")
        return stem, json.loads(parameter) if stem == "costs" else float(parameter or 0)

    return parsed(name) == parsed(other)
