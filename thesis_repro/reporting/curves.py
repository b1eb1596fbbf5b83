"""This module reads chapter 1's results, in which a curve has one record for each epoch."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values

Curve = dict[str, Any]
Epoch = dict[str, Any]

# Runs on different labels are compared once they have fitted them equally well.
FITTED_ERROR = 0.01


def curves_of(result: Result, **wanted: object) -> list[Curve]:
    """Return the curves whose fields have these values."""
    return [curve for curve in result["curves"] if curve.items() >= wanted.items()]


def sweep(result: Result, augmentation: str) -> list[Curve]:
    """Return the control set's curve, then one augmentation's by its rising share."""
    return curves_of(result, augmentation="control") + curves_of(result, augmentation=augmentation)


def generalisation_error(epoch: Epoch) -> float:
    """Return the test error minus the training error."""
    return epoch["test_error"] - epoch["train_error"]


def measured_epochs(curve: Curve, field: str = "complexity") -> list[Epoch]:
    """Return the epochs with a positive mean margin. The others have no complexity."""
    return [epoch for epoch in curve["epochs"] if epoch.get(field)]


def error_at(curve: Curve, complexity: float) -> float:
    """Return the generalisation error where the curve last passes this complexity, or else NaN.

    A curve may pass a level twice: it can fall at first, while the margin grows from nothing.
    """
    epochs = measured_epochs(curve)
    for before, after in reversed(list(itertools.pairwise(epochs))):
        low, high = sorted((before, after), key=lambda epoch: epoch["complexity"])
        if low["complexity"] <= complexity <= high["complexity"]:
            ends = np.log([low["complexity"], high["complexity"]])
            errors = generalisation_error(low), generalisation_error(high)
            return float(np.interp(np.log(complexity), ends, errors))
    return math.nan


def reading_levels(result: Result) -> list[float]:
    """Return the thesis's grey lines on our axis, or none if the control run has no margin."""
    final = curves_of(result, augmentation="control")[0]["epochs"][-1]["complexity"]
    return [share * final for share in thesis_values.FIGURE_1_1_LEVELS] if final else []


def shared_levels(result: Result, curves: Sequence[Curve]) -> list[float]:
    """Return those of the grey lines that every one of these curves reaches."""
    return [
        level
        for level in reading_levels(result)
        if not any(math.isnan(error_at(curve, level)) for curve in curves)
    ]


def first_fitted(curve: Curve) -> int:
    """Return the index of the first epoch that fits the labels, or of the last if none does."""
    for index, epoch in enumerate(curve["epochs"]):
        if epoch["train_error"] <= FITTED_ERROR:
            return index
    return len(curve["epochs"]) - 1


def at_accuracy(curve: Curve, accuracy: float) -> Epoch:
    """Return the epoch whose training accuracy is nearest, up to the first that reaches it."""
    gaps = [1 - epoch["train_error"] - accuracy for epoch in curve["epochs"]]
    end = next((index + 1 for index, gap in enumerate(gaps) if gap >= 0), None)
    return curve["epochs"][int(np.abs(gaps[:end]).argmin())]
