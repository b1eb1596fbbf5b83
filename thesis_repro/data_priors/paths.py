"""This module follows SGD on all the examples, and SGD on a prefix, through weight space."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thesis_repro.data_priors import coupling
from thesis_repro.data_priors.coupling import SgdRun, Stop
from thesis_repro.data_priors.settings import Paths, Sgd
from thesis_repro.data_priors.setups import TalkSetup, make_setup
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights, squared_distance
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays

_STEPS_BETWEEN_POINTS = 10


class PathKey(NamedTuple):
    """A path key names a run, and the share of the examples that it trains on.

    Its kind is "full" for the run on all the examples, "coupled" for one on a prefix, and
    "reordered" for a control that takes the same prefix in another order from its first step.
    """

    kind: str
    fraction: float


def sgd_paths(space: Workspace) -> Result:
    """Return the path of each run of the MNIST MLP, for as many examples as the full run takes."""
    settings = space.settings(Paths)
    setup = make_setup(space, "mnist_mlp", repeat=0)
    (stop,) = coupling.sgd_stops(space, setup, len(setup.order), [settings.error])
    keys = [PathKey("full", 1.0)]
    for fraction in sorted(set(settings.fractions)):
        keys += [PathKey("coupled", fraction), PathKey("reordered", fraction)]
    return {
        **setup.labels,
        "stopping_error": stop.level,
        "reached": stop.reached,
        "epochs": stop.epochs,
        "paths": space.map(functools.partial(_path, space, setup, stop), keys),
    }


def position(weights: Weights, start: Weights, end: Weights) -> dict[str, float]:
    """Return how far the weights are `along` the line from start to end, and `across` from it.

    The unit is the length of that line. These two coordinates keep the true distances from both
    of its ends, and `distance` is that from its end.
    """
    length = squared_distance(start, end)
    from_start = squared_distance(weights, start) / length
    from_end = squared_distance(weights, end) / length
    along = (1 + from_start - from_end) / 2
    across = math.sqrt(max(0.0, from_start - along**2))
    return {"along": along, "across": across, "distance": math.sqrt(from_end)}


def _path(space: Workspace, setup: TalkSetup, stop: Stop, key: PathKey) -> Result:
    """Return a run's positions, measured against the initial weights and the full run's stop."""
    settings = space.settings(Sgd)
    rate, flag = coupling.rate_and_flag(settings, setup)
    batch = setup.settings.batch_size
    size = len(setup.order)
    if key.kind != "full":
        size = max(batch, setup.prefix_size(key.fraction))

    def compute() -> Values:
        run = SgdRun(setup, setup.train.subset(slice(size)), rate, settings.momentum)
        start = run.weights(flag)
        points = [{"step": 0} | position(start, start, stop.weights)]
        orders = _orders(space, setup, key.kind, size)
        total = round(stop.epochs * len(setup.order))
        step = 0
        for rows in _stretches(orders, _STEPS_BETWEEN_POINTS * batch, total):
            run.follow(rows)
            step += math.ceil(len(rows) / batch)
            points.append({"step": step} | position(run.weights(flag), start, stop.weights))
        return {"points": points}

    target = [stop.epochs, digest_arrays(stop.weights)]
    recipe = [setup.key, key.kind, size, rate, settings.momentum, target]
    points = space.cached("sgd_path", recipe, compute)["points"]
    return key._asdict() | {"first_epoch_steps": math.ceil(size / batch), "points": points}


def _orders(space: Workspace, setup: TalkSetup, kind: str, size: int) -> Iterator[np.ndarray]:
    """Return the orders of the epochs of this kind of run."""
    if kind == "full":
        _, orders = coupling.posterior_rows(space, setup, size)
        return orders
    orders = coupling.prior_orders(space, setup, size)
    if kind == "reordered":
        return itertools.islice(orders, 1, None)
    return orders


def _stretches(orders: Iterator[np.ndarray], length: int, total: int) -> Iterator[np.ndarray]:
    """Yield the epochs' rows, at most `length` at a time, until there have been `total`."""
    left = total
    for order in orders:
        for start in range(0, len(order), length):
            rows = order[start : start + min(length, left)]
            yield rows
            left -= len(rows)
            if left == 0:
                return
