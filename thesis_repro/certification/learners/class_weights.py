"""Weigh the classes in training. The bounds are still on the loss as it is."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from thesis_repro.certification.learners.learner import Learner
from thesis_repro.data.cells import name_of
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from thesis_repro.argument_types import ClassName, ClassWeights


def weighted_loss(learner: Learner, given: "ClassWeights", names: Sequence[str] | None) -> Loss:
    """Return the learner's loss with a weight for each class, of which the largest is 1.

    `given` is "balanced", a weight for each class, or a dictionary by name or by number.
    """
    count = learner.given.classes
    if learner.loss.task != CLASSES:
        raise UserError(
            f"{argument('class_weight')} needs classes, and the loss {learner.loss.name} has none."
        )
    if isinstance(given, str) and given == "balanced":
        weights = _balanced(learner, count)
    elif isinstance(given, Mapping):
        weights = _checked(_in_order(given, count, names), count)
    else:
        weights = _checked(given, count)
    shares = weights * np.bincount(learner.examples.labels(), minlength=count)
    if learner.trains_prior and np.ptp(weights) and np.ptp(shares) < 1e-6 * shares.max():
        # They were counted on all the labels, which the prior must not see.
        weights = _balanced(learner, count)
    # Under DP-SGD's clip, only a weight below 1 makes a difference.
    return dataclasses.replace(learner.loss, class_weights=tuple(weights / weights.max()))


def _in_order(
    weights: Mapping["ClassName", float], count: int, names: Sequence[str] | None
) -> list[float]:
    """Return a weight for each class. One that the dictionary leaves out weighs 1."""
    places = {str(number): number for number in range(count)}
    places |= {name: number for number, name in enumerate(names or ())}
    ordered = [1.0] * count
    for key, weight in weights.items():
        if name_of(key) not in places:
            raise UserError(
                f"{argument('class_weight')} has {key!r}, which is not a class of the model."
            )
        ordered[places[name_of(key)]] = weight
    return ordered


def _checked(given: object, count: int) -> np.ndarray:
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (count,) or not np.all((weights > 0) & np.isfinite(weights)):
        raise UserError(
            f"{argument('class_weight')} must be balanced, or {count} positive numbers."
        )
    return weights


def _balanced(learner: Learner, count: int) -> np.ndarray:
    """Return weights that even out the classes, counted on labels that the prior may see."""
    if learner.trains_prior and not learner.prefix:
        raise UserError(
            "Balancing counts the classes in the examples of the bound, which this kind of "
            f"training must not see. Give {argument('class_weight')} as numbers that you knew "
            "before you saw the data."
        )
    labels = (learner.prefix if learner.trains_prior else learner.examples).labels()
    return np.asarray(1 / np.maximum(np.bincount(labels, minlength=count), 1))
