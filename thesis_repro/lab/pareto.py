"""This module finds the Pareto front of (empirical risk, complexity) pairs."""

import math
from collections.abc import Sequence


def pareto_front(pairs: Sequence[tuple[float, float]]) -> list[int]:
    """Return the indices of the pairs that no other beats in both entries, from left to right."""
    front, lowest = [], math.inf
    for index in sorted(range(len(pairs)), key=lambda index: pairs[index]):
        if pairs[index][1] < lowest:
            front.append(index)
            lowest = pairs[index][1]
    return front
