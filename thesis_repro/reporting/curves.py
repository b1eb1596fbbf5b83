"""Look-ups in chapter 1's results, where a curve has one record for each epoch."""

import itertools
import math
from typing import Any

import numpy as np

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values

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
    """The generalisation error where the curve last passes this complexity, or comes nearest.

    A curve may pass a level twice: it can fall at first, while the margin grows from nothing.
    """
    epochs = measured_epochs(curve)
    for before, after in reversed(list(itertools.pairwise(epochs))):
        low, high = sorted((before, after), key=lambda epoch: epoch["complexity"])
        if low["complexity"] <= complexity <= high["complexity"]:
            ends = np.log([low["complexity"], high["complexity"]])
            errors = generalisation_error(low), generalisation_error(high)
            return float(np.interp(np.log(complexity), ends, errors))
    nearest = min(epochs, key=lambda epoch: abs(epoch["complexity"] - complexity), default=None)
    return generalisation_error(nearest) if nearest else math.nan


def reading_levels(result: Result) -> list[float]:
    """The complexities at which errors are compared; none if the control run has no margin."""
    final = curves_of(result, augmentation="control")[0]["epochs"][-1]["complexity"]
    return [share * final for share in thesis_values.FIGURE_1_1_LEVELS] if final else []


def at_accuracy(curve: Curve, accuracy: float) -> dict[str, Any]:
    """The epoch whose training accuracy is nearest, up to the first that reaches it."""
    gaps = [1 - epoch["train_error"] - accuracy for epoch in curve["epochs"]]
    end = next((index + 1 for index, gap in enumerate(gaps) if gap >= 0), None)
    return curve["epochs"][int(np.abs(gaps[:end]).argmin())]
