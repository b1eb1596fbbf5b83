"""Pareto fronts of (empirical risk, complexity) pairs."""

import math
from collections.abc import Sequence


def pareto_front(pairs: Sequence[tuple[float, float]]) -> list[int]:
    """Indices of the pairs that no other pair beats in both entries, by rising first entry."""
    front, lowest = [], math.inf
    for index in sorted(range(len(pairs)), key=lambda index: pairs[index]):
        if pairs[index][1] < lowest:
            front.append(index)
            lowest = pairs[index][1]
    return front
