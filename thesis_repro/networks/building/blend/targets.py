"""Turns labels into the targets that a blend's members learn, and their scores back into labels."""

from typing import NamedTuple

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES, NUMBERS
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks.building.blend.objectives import (
    Logistic,
    Objective,
    SmoothAbsolute,
    Softmax,
)


class Targets(NamedTuple):
    """The network's outputs are `scale * (scores @ to_outputs + bias) + offset`."""

    values: np.ndarray  # examples by the members' scores
    objective: Objective
    to_outputs: np.ndarray
    bias: np.ndarray | float = 0.0
    scale: float = 1.0
    offset: float = 0.0


def targets_of(labels: np.ndarray, outputs: int, loss: Loss) -> Targets:
    """Choose the targets and the objective for a network with this many outputs."""
    identity = np.eye(outputs, dtype=np.float32)
    if loss.task == NUMBERS:
        # The median and the mean distance from it are less swayed by outliers than the moments.
        medians = np.median(labels, axis=0)
        scale = float(np.mean(np.abs(labels - medians))) or 1.0
        values = ((labels - medians) / scale).astype(np.float32)
        # The layer that undoes the scaling has one offset for all the outputs.
        offset = float(medians.mean())
        bias = (medians - offset) / scale
        return Targets(values, SmoothAbsolute(), identity, bias, scale, offset)
    if loss.task != CLASSES:
        return Targets(labels.astype(np.float32), Logistic(), identity)
    if outputs == 2:
        # Two classes need only one logit, which halves the work.
        return Targets(labels[:, None].astype(np.float32), Logistic(), np.array([[-0.5, 0.5]]))
    return Targets(identity[labels], Softmax(), identity)


def example_weights(examples: Examples, loss: Loss) -> np.ndarray:
    """Return how much each example counts, with a mean of 1.

    Every group counts the same, as it does in the bound, and a class counts as the loss says.
    """
    _, unit_of_row, sizes = np.unique(examples.units, return_inverse=True, return_counts=True)
    weights = 1 / sizes[unit_of_row]
    if loss.class_weights:
        weights *= np.take(loss.class_weights, examples.labels())
    return np.asarray(weights / weights.mean(), np.float32)
