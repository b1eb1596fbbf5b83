"""How well a prefix predicts SGD's weights, with and without ghost samples. No bound follows."""

import functools
from typing import Any

import numpy as np

from thesis_repro.data_priors.coupling import nearest_priors, sgd_stops
from thesis_repro.data_priors.settings import TASKS, Distance
from thesis_repro.data_priors.tasks import Task, map_tasks
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import squared_distance


def scaled_distances(space: Workspace) -> dict[str, Any]:
    curves = []
    for task, points in map_tasks(space, functools.partial(_points, space), TASKS):
        names = {"dataset": f"{task.corpus}10", "architecture": task.architecture}
        curves.append(names | {"points": points})
    return {"curves": curves}


def _points(space: Workspace, task: Task) -> list[dict[str, Any]]:
    """SGD trains on half of the data. The other half supplies the ghosts."""
    settings, half = space.settings(Distance), len(task.order) // 2
    (stop,) = sgd_stops(space, task, half, [getattr(settings, f"{task.corpus}_error")])

    def at(fraction: float) -> dict[str, Any]:
        size = task.prefix_size(fraction, of=half)
        point = {"fraction": fraction, "repeat": task.repeat, "reached": stop.reached}
        for name, ghosts in (("prefix", 0), ("ghost", half - size)):
            rows = np.concatenate([np.arange(size), half + np.arange(ghosts)])
            (prior,) = nearest_priors(space, task, rows, [stop])
            point[name] = squared_distance(stop.weights, prior.weights) / (half - size)
        return point

    return space.map(at, sorted(set(settings.fractions)))
