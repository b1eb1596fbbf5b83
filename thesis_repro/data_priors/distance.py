"""How well a prefix predicts SGD's weights, with and without ghost samples. No bound follows."""

from typing import Any

import numpy as np

from thesis_repro.data_priors.coupling import nearest_priors, sgd_stops
from thesis_repro.data_priors.settings import TASKS, Distance
from thesis_repro.data_priors.tasks import Task, task_groups
from thesis_repro.networks.mlp import squared_distance
from thesis_repro.store.workspace import Workspace


def scaled_distances(space: Workspace) -> dict[str, Any]:
    curves = []
    for group in task_groups(space, TASKS):
        points = [point for task in group for point in _points(space, task)]
        names = {"dataset": f"{group[0].family}10", "architecture": group[0].architecture}
        curves.append(names | {"points": points})
    return {"curves": curves}


def _points(space: Workspace, task: Task) -> list[dict[str, Any]]:
    """SGD trains on half of the data. The other half supplies the ghosts."""
    settings, half = space.settings(Distance), len(task.order) // 2
    (stop,) = sgd_stops(space, task, half, [getattr(settings, f"{task.family}_error")])
    points = []
    for fraction in sorted(set(settings.fractions)):
        size = task.prefix_size(fraction, of=half)
        point = {"fraction": fraction, "repeat": task.repeat, "reached": stop.reached}
        for name, ghosts in (("prefix", 0), ("ghost", half - size)):
            rows = np.concatenate([np.arange(size), half + np.arange(ghosts)])
            (prior,) = nearest_priors(space, task, rows, [stop])
            point[name] = squared_distance(stop.weights, prior.weights) / (half - size)
        points.append(point)
    return points
