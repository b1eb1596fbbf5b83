"""This module notices an optimiser that ends above the point where it started."""

import sys
from typing import TypedDict

import numpy as np
from scipy import special

from thesis_repro.errors import UserError
from thesis_repro.networks import mlp


class ObjectiveChange(TypedDict):
    """This holds an objective on all the training examples, before and after a run."""

    start: float
    end: float


def mean_cross_entropy(logits: np.ndarray, y: np.ndarray) -> float:
    """Return the mean cross-entropy of these logits for the labels `y`."""
    log_probabilities = special.log_softmax(logits.astype(np.float64), axis=1)
    return float(-log_probabilities[np.arange(len(y)), y].mean())


def training_loss(weights: mlp.Weights, x: np.ndarray, y: np.ndarray) -> float:
    """Return a dense network's mean cross-entropy on these examples."""
    return mean_cross_entropy(mlp.logits_of(weights, x), y)


def require_descent(start: float, end: float, flag: str) -> None:
    """Refuse a run whose loss rose, and name the flag of its learning rate."""
    if not end <= start:
        raise UserError(
            f"Training diverged: its loss rose from {start:.4g} to {end:.4g}. Lower {flag}."
        )


def warn_if_above_start(fit: str, start: float, end: float, flag: str) -> None:
    """Warn on stderr if a fit's objective rose, and name the flag of its learning rate.

    The fit is kept, since a bound holds for a poor posterior too and the rate may be the source's.
    """
    if not end <= start:
        print(
            f"Warning: {fit}: the objective rose from {start:.4g} to {end:.4g}. "
            f"A lower {flag} may help.",
            file=sys.stderr,
        )
