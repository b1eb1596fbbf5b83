"""Look-ups in chapter 1's results, where a curve has one record for each epoch."""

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


def rising_branch(curve: Curve) -> tuple[list[float], list[float]]:
    """Complexities and generalisation errors, from the epoch with the least complexity on.

    Before that, the mean margin is only just positive, so its inverse is large and falling.
    """
    epochs = [epoch for epoch in curve["epochs"] if epoch["complexity"]]
    if not epochs:
        return [], []
    epochs = epochs[int(np.argmin([epoch["complexity"] for epoch in epochs])) :]
    return [e["complexity"] for e in epochs], [generalisation_error(e) for e in epochs]


def error_at(curve: Curve, complexity: float) -> float:
    """The generalisation error by interpolation; beyond the curve's ends, that at the nearer one."""
    complexities, errors = rising_branch(curve)
    order = np.argsort(complexities)
    return float(np.interp(np.log(complexity), np.log(complexities)[order], np.take(errors, order)))


def shared_levels(curves: Sequence[Curve]) -> list[float]:
    """Three complexities that every curve passes through; none if the curves do not overlap."""
    branches = [rising_branch(curve)[0] for curve in curves]
    if not all(branches):
        return []
    low, high = max(map(min, branches)), min(map(max, branches))
    return np.geomspace(low, high, 5)[1:-1].tolist() if low < high else []
