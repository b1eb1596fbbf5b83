"""This module finds the Pareto front of (empirical risk, complexity) pairs."""

import math
from collections.abc import Sequence

import numpy as np


def pareto_front(pairs: Sequence[tuple[float, float]]) -> list[int]:
    """Return the indices of the pairs that no other beats in both entries, from left to right."""
    front, lowest = [], math.inf
    for index in sorted(range(len(pairs)), key=lambda index: pairs[index]):
        if pairs[index][1] < lowest:
            front.append(index)
            lowest = pairs[index][1]
    return front


def spread_along(front: Sequence[tuple[float, float]], count: int) -> list[int]:
    """Return the indices of the pairs nearest to `count` even steps along a front, end to end."""
    steps = np.linalg.norm(np.diff(front, axis=0), axis=1)
    distance = np.concatenate([[0], np.cumsum(steps)])
    targets = np.linspace(0, distance[-1], count)
    return [int(np.argmin(abs(distance - target))) for target in targets]
