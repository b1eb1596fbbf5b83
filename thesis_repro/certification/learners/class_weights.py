"""How much each class counts in training. The bounds are still on the loss as it is."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from thesis_repro.certification.learners.initial import InitialPrior
from thesis_repro.data.cells import name_of
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss


def weighted_loss(kind: InitialPrior, given: Any, names: Sequence[str] | None) -> Loss:
    """`given` is "balanced", a weight for each class, or a dictionary by name or by number."""
    count = kind.architecture.given.classes
    if kind.loss.task != CLASSES:
        raise UserError(f"--class_weight needs classes, and the loss {kind.loss.name} has none.")
    if isinstance(given, str) and given == "balanced":
        given = _balanced(kind, count)
    elif isinstance(given, Mapping):
        places = {str(c): c for c in range(count)} | {n: c for c, n in enumerate(names or ())}
        if odd := [key for key in given if name_of(key) not in places]:
            raise UserError(f"--class_weight has {odd[0]!r}, which is no class of the model.")
        by_place = {places[name_of(key)]: value for key, value in given.items()}
        given = [by_place.get(place, 1) for place in range(count)]
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (count,) or not np.all((weights > 0) & np.isfinite(weights)):
        raise UserError(f"--class_weight must be balanced, or {count} positive numbers.")
    shares = weights * np.bincount(kind.examples.labels(), minlength=count)
    if kind.is_trained and np.ptp(weights) and np.ptp(shares) < 1e-6 * shares.max():
        # They were counted on all the labels, which the prior must not see.
        weights = _balanced(kind, count)
    # Under DP-SGD's clip, only a weight below 1 makes a difference.
    return dataclasses.replace(kind.loss, class_weights=tuple(weights / weights.max()))


def _balanced(kind: InitialPrior, count: int) -> np.ndarray:
    """On the labels that may be counted: weights shape a trained prior, and else a posterior."""
    if kind.is_trained and not kind.prefix:
        raise UserError(
            "Balancing would show the classes' counts to the prior. Give --class_weight as numbers "
            "that you knew before you saw the data."
        )
    labels = (kind.prefix if kind.is_trained else kind.examples).labels()
    return np.asarray(1 / np.maximum(np.bincount(labels, minlength=count), 1))
