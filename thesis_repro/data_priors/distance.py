"""This module measures how well a prefix predicts SGD's weights, with and without ghosts."""

import functools

import numpy as np

from thesis_repro.data_priors.coupling import nearest_priors, sgd_stops, with_ghosts
from thesis_repro.data_priors.settings import TASKS, Distance
from thesis_repro.data_priors.setups import TalkSetup, map_setups
from thesis_repro.lab.results import Point, Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import squared_distance


def scaled_distances(space: Workspace) -> Result:
    """Return each task's curve of scaled squared distances against the prefix fraction."""
    groups = map_setups(space, functools.partial(_points, space), TASKS)
    return {"curves": [{**setup.labels, "points": points} for setup, points in groups]}


def _points(space: Workspace, setup: TalkSetup) -> list[Point]:
    """Return one repeat's points. SGD trains on half of the data, and the rest supplies ghosts."""
    settings = space.settings(Distance)
    half = len(setup.order) // 2
    (stop,) = sgd_stops(space, setup, half, [getattr(settings, f"{setup.corpus}_error")])

    def at(fraction: float) -> Point:
        size = setup.prefix_size(fraction, of=half)
        point = {"fraction": fraction, "repeat": setup.repeat, "reached": stop.reached}
        for name, rows in (("prefix", np.arange(size)), ("ghost", with_ghosts(size, half))):
            (prior,) = nearest_priors(space, setup, rows, [stop])
            point[name] = squared_distance(stop.weights, prior.weights) / (half - size)
        return point

    return space.map(at, sorted(set(settings.fractions)))
