"""This module computes the geometry of Figure C.1, for a data set of two examples."""

import itertools

import numpy as np

from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace

_EXAMPLES = np.array([[2.0, 0.4], [0.6, 1.8]])  # one in each row
_RADIUS = 2


def privacy_schematic(space: Workspace) -> Result:
    """Return a ball of data sets, and their means.

    A vector x of weights stands for the data set Z Diag(x), whose mean is a linear image of x.
    """
    ball = _RADIUS * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    lattice = itertools.product(range(-_RADIUS, _RADIUS + 1), repeat=2)
    members = np.array([x for x in lattice if abs(x[0]) + abs(x[1]) <= _RADIUS])
    means = members @ _EXAMPLES / 2
    gaps = [np.linalg.norm(a - b) for a, b in itertools.combinations(means, 2)]
    return {
        "ball": ball.tolist(),
        "members": members.tolist(),
        "image": (ball @ _EXAMPLES / 2).tolist(),
        "means": means.tolist(),
        "packing_radius": float(min(gaps) / 2),
    }
