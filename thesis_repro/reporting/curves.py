"""Look-ups in chapter 1's results, where a curve has one record for each epoch."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.reporting.results import Result

Curve = dict[str, Any]


def curves_of(result: Result, **wanted: Any) -> list[Curve]:
    return [curve for curve in result["curves"] if curve.items() >= wanted.items()]


def sweep(result: Result, augmentation: str) -> list[Curve]:
    """The control set, then one augmentation by its rising share."""
    return curves_of(result, augmentation="control") + curves_of(result, augmentation=augmentation)


def generalisation_error(epoch: dict[str, Any]) -> float:
    return epoch["test_error"] - epoch["train_error"]


def measured_epochs(curve: Curve) -> list[dict[str, Any]]:
    """The epochs with a positive mean margin: the others have no complexity."""
    return [epoch for epoch in curve["epochs"] if epoch["complexity"]]


def error_at(curve: Curve, complexity: float) -> float:
    """The generalisation error where the curve last passes this complexity, or else at its end.

    A curve may pass a level twice: it falls at first, while the margin grows from nothing.
    """
    for before, after in reversed(list(itertools.pairwise(measured_epochs(curve)))):
        low, high = sorted((before, after), key=lambda epoch: epoch["complexity"])
        if low["complexity"] <= complexity <= high["complexity"]:
            ends = np.log([low["complexity"], high["complexity"]])
            errors = generalisation_error(low), generalisation_error(high)
            return float(np.interp(np.log(complexity), ends, errors))
    return generalisation_error(curve["epochs"][-1])


def shared_levels(curves: Sequence[Curve]) -> list[float]:
    """Three complexities that every curve passes through; none if the curves do not overlap."""
    ranges = [[epoch["complexity"] for epoch in measured_epochs(curve)] for curve in curves]
    if not all(ranges):
        return []
    low = max(map(min, ranges))
    # Far above that, a curve has only its first epochs, where the margin is next to nothing.
    high = min(2 * low, *map(max, ranges))
    return np.geomspace(low, high, 5)[1:-1].tolist() if low < high else []
