"""Test whether rows that seem to belong together give each other's labels away.

The learner predicts a row's label from its nearest other row. It is scored twice: once without
the rows that are suspected to belong with that row, and once without as many random rows of the
same classes. If the rows are independent, the two scores agree.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.certification.checks.features import class_labels, squared_distances
from thesis_repro.data.examples import Examples

MOST_ROWS = 4000  # so few that keys and units fit in 16 bits
LEAST_ROWS = 60
_QUERIES = 600
# A difference is clear if luck cannot explain it, and it is also large enough to matter.
_STANDARD_ERRORS = 4.0
_LEAST_DIFFERENCE = 0.03
_LEAST_RATIO_OF_ERRORS = 1.25
_LEAST_RATIO_OF_MISSES = 1.5


class Comparison(NamedTuple):
    """A comparison holds the learner's mean loss, from 0 to 1, in its two trials.

    Attributes:
        together: The loss when it may see the suspected rows.
        apart: The loss when it may not.
        standard_error: The standard error of the difference.
        is_error_rate: Whether the labels are classes. If not, the loss is a distance in rank.
    """

    together: float
    apart: float
    standard_error: float
    is_error_rate: bool

    def is_clear(self, standard_errors: float = _STANDARD_ERRORS) -> bool:
        """Tell whether the learner does clearly worse without the suspected rows."""
        difference = self.apart - self.together
        least = max(standard_errors * self.standard_error, _LEAST_DIFFERENCE)
        ratio = _LEAST_RATIO_OF_ERRORS if self.is_error_rate else _LEAST_RATIO_OF_MISSES
        return difference > least and self.apart > ratio * self.together

    def in_words(self, suspected: str) -> str:
        """Return the evidence as a clause. `suspected` names the rows that were kept away."""
        if self.is_error_rate:
            return (
                f"a simple model errs on {self.together:.0%} of the rows, but on {self.apart:.0%} "
                f"when it may not learn from {suspected}"
            )
        increase = self.apart / max(self.together, 0.001)
        return (
            f"a simple model's error is {increase:.1f} times as large when it may not learn from "
            f"{suspected}"
        )


def compare(examples: Examples, points: np.ndarray, keys: np.ndarray, reach: int) -> Comparison:
    """Score the learner with and without the rows whose key is within `reach` of a row's own.

    Args:
        examples: At most `MOST_ROWS` examples, none of which is a copy of another.
        points: Their standardised features.
        keys: A whole number for each: its place in time, or the unit that it comes from.
        reach: The largest difference between the keys of two rows that belong together.
    """
    rng = np.random.default_rng(0)
    queries = rng.permutation(len(examples))[:_QUERIES]
    distances = squared_distances(points[queries], points)
    # Rows of one declared group may depend on each other, so they never count as evidence.
    units = pd.factorize(examples.units)[0].astype(np.int16)
    distances[units[queries, None] == units] = np.inf

    targets = examples.labels()
    has_classes = targets.ndim == 1
    if not has_classes:
        targets = pd.DataFrame(targets).rank(pct=True).to_numpy()

    def losses(keys: np.ndarray) -> np.ndarray:
        """Return each query's loss when the rows with a key near its own are hidden."""
        keys = keys.astype(np.int16)
        is_hidden = abs(keys[queries, None] - keys) <= reach
        nearest = np.where(is_hidden, np.inf, distances).argmin(axis=1)
        if has_classes:
            return np.asarray(targets[nearest] != targets[queries], float)
        return np.asarray(abs(targets[nearest] - targets[queries]).mean(axis=1))

    apart = losses(keys)
    together = losses(_shuffled_within(class_labels(examples), keys, rng))
    differences = apart - together
    by_unit = np.bincount(units[queries], differences - differences.mean())
    standard_error = float(np.linalg.norm(by_unit)) / len(queries)
    return Comparison(float(together.mean()), float(apart.mean()), standard_error, has_classes)


def _shuffled_within(classes: np.ndarray, keys: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deal each class's keys out again at random, so that sorting by label shows no difference."""
    by_class = np.argsort(classes, kind="stable")
    by_class_then_at_random = np.lexsort([rng.random(len(keys)), classes])
    shuffled = np.empty_like(keys)
    shuffled[by_class] = keys[by_class_then_at_random]
    return shuffled
