"""What the members of a blend learn from, and the folds on which they are validated."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.networks.building.blend.objectives import Objective

_LEAST_PARTS = 5
# More validation rows than this hardly change a choice, and each further fold is one more fit.
_ENOUGH_VALIDATION_ROWS = 2000


class Fold(NamedTuple):
    """The rows that one fit learns from, and the rows that judge it."""

    training: np.ndarray
    validation: np.ndarray


@dataclasses.dataclass(frozen=True)
class BlendProblem:
    """The examples, the loss and the folds that all the members of a blend share."""

    features: np.ndarray  # float32, with a row for each example
    targets: np.ndarray  # float32, with a column for each output
    weights: np.ndarray  # float32, of each example, with a mean of 1
    objective: Objective
    folds: Sequence[Fold]

    @property
    def outputs(self) -> int:
        """The number of scores that a member gives each example."""
        return int(self.targets.shape[1])

    @functools.cached_property
    def baseline(self) -> np.ndarray:
        """The scores that every member starts from."""
        return self.objective.baseline(self.targets, self.weights).astype(np.float32)

    @functools.cached_property
    def validation_rows(self) -> np.ndarray:
        """The validation rows of one fold after another. Validation scores come in this order."""
        return np.concatenate([fold.validation for fold in self.folds])

    def validation_loss(self, scores: np.ndarray) -> float:
        """Return the weighted mean loss of these scores for the validation rows."""
        rows = self.validation_rows
        losses = self.objective.losses(scores, self.targets[rows])
        return float(self.weights[rows] @ losses / self.weights[rows].sum())


def folds_of(units: np.ndarray, rng: np.random.Generator) -> list[Fold]:
    """Split the rows for cross-validation. Rows of the same unit, such as a group, stay together.

    A small table has five folds. A large one has fewer, and validates on a smaller share.
    """
    distinct, unit_of_row = np.unique(units, return_inverse=True)
    if len(distinct) == 1:
        # Nothing can be set aside. That makes the choices poor, but leaves the bounds valid.
        return [Fold(np.arange(len(units)), np.arange(len(units)))]
    parts = max(_LEAST_PARTS, len(units) // (4 * _ENOUGH_VALIDATION_ROWS))
    parts = min(parts, len(distinct))
    part_of_row = (rng.permutation(len(distinct)) % parts)[unit_of_row]
    count = min(parts, math.ceil(_ENOUGH_VALIDATION_ROWS * parts / len(units)))
    return [
        Fold(np.flatnonzero(part_of_row != part), np.flatnonzero(part_of_row == part))
        for part in range(count)
    ]
