"""This module reads Pareto fronts of (empirical risk, complexity), and the gaps between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds.pareto import pareto_front
from thesis_repro.lab.results import Point, published_pairs

Pair = tuple[float, float]


class FrontGap(NamedTuple):
    """This is the distance between two fronts at one empirical risk."""

    risk: float
    lower: float  # the complexity of the front that should be the lower
    upper: float

    @property
    def size(self) -> float:
        """The size is negative if the fronts are in the other order."""
        return self.upper - self.lower


def front_of(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs that no other beats in both risk and complexity, by rising risk."""
    return [pairs[index] for index in pareto_front(pairs)]


def widest_gap(lower: Sequence[Point], upper: Sequence[Point]) -> FrontGap | None:
    """Return where the first series lies furthest below the second, or None if no risk is shared.

    The fronts are joined by straight lines on a logarithmic risk axis, as the figures draw them.
    """
    fronts = [_positive_front(points) for points in (lower, upper)]
    if not all(len(front) for front in fronts):
        return None
    first = max(front[0, 0] for front in fronts)
    last = min(front[-1, 0] for front in fronts)
    # The difference of two broken lines is largest at a corner of one of them.
    risks = [risk for risk in np.concatenate(fronts)[:, 0] if first <= risk <= last]

    def gap_at(risk: float) -> FrontGap:
        heights = [np.interp(np.log(risk), np.log(front[:, 0]), front[:, 1]) for front in fronts]
        return FrontGap(float(risk), float(heights[0]), float(heights[1]))

    return max(map(gap_at, risks), key=lambda gap: gap.size, default=None)


def _positive_front(points: Sequence[Point]) -> np.ndarray:
    """Return the unproved front as rows, without a risk of 0, which has no logarithm."""
    return np.array([pair for pair in front_of(published_pairs(points)) if pair[0] > 0])
