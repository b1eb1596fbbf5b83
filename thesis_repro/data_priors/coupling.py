"""SGD on a prefix predicts SGD on everything: the two runs share their start and first batches."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.settings import Sgd
from thesis_repro.data_priors.tasks import Task
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.convolutions import pooled_outputs
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite
from thesis_repro.progress import track
from thesis_repro.store.hashing import digest_arrays

_CHECKED_EXAMPLES = 4000
_PATIENCE = 2


class Stop(NamedTuple):
    """SGD's weights when its training error first reached a level."""

    level: float
    weights: mlp.Weights
    epochs: float
    reached: bool


class Nearest(NamedTuple):
    weights: mlp.Weights
    epoch: int


class Run:
    """Momentum SGD from the task's initial weights, which can read only the examples given."""

    def __init__(self, task: Task, examples: Examples, rate: Any, momentum: float) -> None:
        model = self._model = task.initial_model()
        self._task, self._y = task, examples.labels()
        self._x = tf.constant(examples.inputs(slice(None))[0])
        self._predict = tf.function(model)
        self._minimiser = Minimiser(
            lambda x, y, _: cross_entropy(pooled_outputs(model, x), y),
            model.trainable_variables,
            compat.FUSED.SGD(rate, momentum=momentum),
        )

    def orders(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """The first epoch keeps the examples' order, which is what couples two runs."""
        yield np.arange(len(self._y))
        while True:
            yield rng.permutation(len(self._y))

    def follow(self, rows: np.ndarray) -> None:
        self._minimiser.follow(self._x, self._y, rows, self._task.settings.batch_size)

    def error(self, rows: np.ndarray) -> float:
        parts = np.array_split(rows, max(1, len(rows) // 250))
        logits = np.concatenate([self._predict(tf.gather(self._x, part)) for part in parts])
        return ZERO_ONE.mean(logits, self._y[rows])

    def weights(self, flag: str) -> mlp.Weights:
        return require_finite(mlp.join_biases(self._model.get_weights()), flag)


def sgd_stops(space: Workspace, task: Task, size: int, levels: Sequence[float]) -> list[Stop]:
    """One run on the first `size` examples. It serves every prefix, since all start its order."""
    settings, levels = space.settings(Sgd), sorted(set(levels), reverse=True)
    rate, flag = _rate(settings, task)

    def compute() -> dict[str, Any]:
        run = Run(task, task.train.subset(slice(size)), rate, settings.momentum)
        rng = space.random("sgd", *task.name)
        checked = rng.permutation(size)[:_CHECKED_EXAMPLES]
        batch = task.settings.batch_size
        stride = batch * -(-size // (batch * settings.checks))
        found: list[tuple[Any, ...]] = []
        for epoch, order in zip(
            track(range(settings.epochs), "SGD"), run.orders(rng), strict=False
        ):
            for start in range(0, size, stride):
                run.follow(order[start : start + stride])
                done = epoch + min(1, (start + stride) / size)
                # It must pass the whole prefix, and the rest, before it may stop.
                if done >= 1:
                    passed = sum(run.error(checked) <= np.array(levels)) - len(found)
                    found += [(run.weights(flag), done, True)] * passed
                if len(found) == len(levels):
                    return _pack(found)
        return _pack(
            found + [(run.weights(flag), settings.epochs, False)] * (len(levels) - len(found))
        )

    key = [task.key, size, levels, rate, settings.momentum, settings.epochs, settings.checks]
    rows = _unpack(space.cached("sgd_run", key, compute))
    return [Stop(level, *row) for level, row in zip(levels, rows, strict=True)]


def candidate_priors(space: Workspace, task: Task, seen: Examples) -> Iterator[mlp.Weights]:
    """The initial weights, and those after each epoch on `seen`: the prefix, then any ghosts."""
    settings = space.settings(Sgd)
    rate, flag = _rate(settings, task)
    run = Run(task, seen, rate, settings.momentum)
    yield run.weights(flag)
    orders = run.orders(space.random("prior's sgd", *task.name))
    for order in itertools.islice(orders, settings.checkpoints - 1 if len(seen) else 0):
        run.follow(order)
        yield run.weights(flag)


def nearest_priors(
    space: Workspace, task: Task, rows: np.ndarray, stops: Sequence[Stop]
) -> list[Nearest]:
    """For each stop, the nearest candidate from those rows. This choice has seen all the data."""
    settings = space.settings(Sgd)

    def compute() -> dict[str, Any]:
        best: list[tuple[float, int, mlp.Weights]] = [(np.inf, 0, [])] * len(stops)
        candidates = candidate_priors(space, task, task.train.subset(rows))
        for epoch, weights in enumerate(
            track(candidates, "SGD on the prefix", settings.checkpoints)
        ):
            distances = [mlp.squared_distance(weights, stop.weights) for stop in stops]
            best = [
                min(old, (new, epoch, weights)) for old, new in zip(best, distances, strict=True)
            ]
            # Past its nearest point a run tends to move away. A long epoch shows that at once.
            patience = 1 if len(rows) > 10_000 else _PATIENCE
            if epoch >= max(nearest for _, nearest, _ in best) + patience:
                break
        return _pack([(weights, epoch) for _, epoch, weights in best])

    targets = digest_arrays([rows, *(layer for stop in stops for layer in stop.weights)])
    key = [task.key, targets, _rate(settings, task), settings.momentum, settings.checkpoints]
    return [Nearest(*row) for row in _unpack(space.cached("prefix_run", key, compute))]


def _rate(settings: Sgd, task: Task) -> tuple[float, str]:
    return getattr(settings, f"{task.corpus}_rate"), f"--sgd_{task.corpus}_rate"


def _pack(rows: Sequence[tuple[Any, ...]]) -> dict[str, Any]:
    """Rows that each start with weights, in the types that the cache holds."""
    return {"rest": [row[1:] for row in rows]} | {str(i): row[0] for i, row in enumerate(rows)}


def _unpack(values: dict[str, Any]) -> list[tuple[Any, ...]]:
    return [(values[str(index)], *rest) for index, rest in enumerate(values["rest"])]
