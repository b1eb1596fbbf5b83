"""This module predicts SGD on all the examples by SGD on a prefix of them.

The two runs are coupled: they share their initial weights and their first batches.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.settings import Sgd
from thesis_repro.data_priors.setups import TalkSetup
from thesis_repro.lab.descent import mean_cross_entropy, warn_if_above_start
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.convolutions import pooled_outputs
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite
from thesis_repro.progress import track
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays

CHECKED_EXAMPLES = 4000
_PREDICTION_BATCH = 250
# On more examples than these, one epoch is enough to show that a run has turned away.
_LONG_EPOCH = 10_000


class Stop(NamedTuple):
    """A stop holds SGD's weights when its training error first reached a level."""

    level: float
    weights: mlp.Weights
    epochs: float
    reached: bool


class Nearest(NamedTuple):
    """This is the epoch at which a prior's run came nearest to a stop, with its weights."""

    weights: mlp.Weights
    epoch: int


class SgdRun:
    """This is momentum SGD from a setup's initial weights. It can read only the examples given."""

    def __init__(
        self,
        setup: TalkSetup,
        examples: Examples,
        rate: "float | keras.optimizers.schedules.LearningRateSchedule",
        momentum: float,
    ) -> None:
        model = setup.initial_model()
        self._model = model
        self._batch_size = setup.settings.batch_size
        self._x = tf.constant(examples.inputs(slice(None))[0])
        self._y = examples.labels()
        self._predict = tf.function(model)
        self._minimiser = Minimiser(
            lambda x, y, _: cross_entropy(pooled_outputs(model, x), y),
            model.trainable_variables,
            compat.FUSED.SGD(rate, momentum=momentum),
        )

    def follow(self, rows: np.ndarray) -> None:
        """Take one step for each batch of these rows, in their order."""
        self._minimiser.follow(self._x, self._y, rows, self._batch_size)

    def error(self, rows: np.ndarray) -> float:
        """Return the current weights' error on these rows."""
        return ZERO_ONE.mean(self._logits(rows), self._y[rows])

    def loss(self, rows: np.ndarray) -> float:
        """Return the current weights' mean cross-entropy on these rows."""
        return mean_cross_entropy(self._logits(rows), self._y[rows])

    def weights(self, flag: str) -> mlp.Weights:
        """Return the current weights. If they are not finite, blame the rate that `flag` sets."""
        return require_finite(mlp.join_biases(self._model.get_weights()), flag)

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        parts = np.array_split(rows, max(1, len(rows) // _PREDICTION_BATCH))
        return np.concatenate([self._predict(tf.gather(self._x, part)) for part in parts])


def epoch_orders(size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield each epoch's rows. The first keeps the examples' order, which couples two runs."""
    yield np.arange(size)
    while True:
        yield rng.permutation(size)


def posterior_rows(
    space: Workspace, setup: TalkSetup, size: int
) -> tuple[np.ndarray, Iterator[np.ndarray]]:
    """Return the rows on which the posterior's run checks its error, and its epochs' orders."""
    rng = space.random("sgd", *setup.name)
    checked = rng.permutation(size)[:CHECKED_EXAMPLES]
    return checked, epoch_orders(size, rng)


def prior_orders(space: Workspace, setup: TalkSetup, size: int) -> Iterator[np.ndarray]:
    """Return the orders of the epochs of a prior's run on `size` examples."""
    return epoch_orders(size, space.random("prior's sgd", *setup.name))


def rate_and_flag(settings: Sgd, setup: TalkSetup) -> tuple[float, str]:
    """Return the learning rate for the setup's data set, and the flag that sets it."""
    return getattr(settings, f"{setup.corpus}_rate"), f"--sgd_{setup.corpus}_rate"


def sgd_stops(space: Workspace, setup: TalkSetup, size: int, levels: Sequence[float]) -> list[Stop]:
    """Return where one run on the first `size` examples reaches each error, the highest first.

    The run serves every prefix, since each prefix is a start of its order.
    """
    settings = space.settings(Sgd)
    levels = sorted(set(levels), reverse=True)
    rate, flag = rate_and_flag(settings, setup)

    def compute() -> Values:
        run = SgdRun(setup, setup.train.subset(slice(size)), rate, settings.momentum)
        checked, orders = posterior_rows(space, setup, size)
        first_loss = run.loss(checked)
        batch = setup.settings.batch_size
        stride = batch * math.ceil(size / (batch * settings.checks))
        stops: list[Stop] = []
        for epochs in _advance(run, orders, settings.epochs, stride):
            # It must pass the whole prefix, and the rest, before it may stop.
            if epochs < 1:
                continue
            error = run.error(checked)
            for level in levels[len(stops) :]:
                if error <= level:
                    stops.append(Stop(level, run.weights(flag), epochs, reached=True))
            if len(stops) == len(levels):
                break
        for level in levels[len(stops) :]:
            stops.append(Stop(level, run.weights(flag), settings.epochs, reached=False))
        warn_if_above_start(f"{setup.title}: SGD", first_loss, run.loss(checked), flag)
        details = [(stop.epochs, stop.reached) for stop in stops]
        return {"rest": details} | _numbered([stop.weights for stop in stops])

    key = [setup.key, size, levels, rate, settings.momentum, settings.epochs, settings.checks]
    values = space.cached("sgd_run", key, compute)
    return [
        Stop(level, values[str(index)], *values["rest"][index])
        for index, level in enumerate(levels)
    ]


def candidate_priors(space: Workspace, setup: TalkSetup, seen: Examples) -> Iterator[mlp.Weights]:
    """Yield the initial weights, and those after each epoch on `seen`: a prefix and any ghosts."""
    settings = space.settings(Sgd)
    rate, flag = rate_and_flag(settings, setup)
    run = SgdRun(setup, seen, rate, settings.momentum)
    yield run.weights(flag)
    if len(seen) == 0:
        return
    for order in itertools.islice(prior_orders(space, setup, len(seen)), settings.checkpoints - 1):
        run.follow(order)
        yield run.weights(flag)


def nearest_priors(
    space: Workspace, setup: TalkSetup, rows: np.ndarray, stops: Sequence[Stop]
) -> list[Nearest]:
    """Return each stop's nearest candidate from those rows. This choice has seen all the data."""
    settings = space.settings(Sgd)
    patience = 1 if len(rows) > _LONG_EPOCH else 2

    def compute() -> Values:
        nearest = [Nearest([], 0)] * len(stops)
        least = [math.inf] * len(stops)
        candidates = candidate_priors(space, setup, setup.train.subset(rows))
        shown = track(candidates, "SGD on the prefix", settings.checkpoints)
        for epoch, weights in enumerate(shown):
            for index, stop in enumerate(stops):
                distance = mlp.squared_distance(weights, stop.weights)
                if distance < least[index]:
                    least[index] = distance
                    nearest[index] = Nearest(weights, epoch)
            # Past its nearest point a run tends to move away.
            if epoch >= max(each.epoch for each in nearest) + patience:
                break
        details = [(each.epoch,) for each in nearest]
        return {"rest": details} | _numbered([each.weights for each in nearest])

    targets = digest_arrays([rows, *(layer for stop in stops for layer in stop.weights)])
    rate = rate_and_flag(settings, setup)
    key = [setup.key, targets, rate, settings.momentum, settings.checkpoints]
    values = space.cached("prefix_run", key, compute)
    return [Nearest(values[str(index)], *rest) for index, rest in enumerate(values["rest"])]


def with_ghosts(prefix_size: int, size: int) -> np.ndarray:
    """Return a prefix's rows, filled up to `size` with ghosts: rows beyond the first `size`."""
    return np.concatenate([np.arange(prefix_size), size + np.arange(size - prefix_size)])


def _advance(
    run: SgdRun, orders: Iterator[np.ndarray], epochs: int, stride: int
) -> Iterator[float]:
    """Train on `stride` rows at a time, and yield the epochs done after each such stretch."""
    for epoch, order in zip(track(range(epochs), "SGD"), orders, strict=False):
        for start in range(0, len(order), stride):
            run.follow(order[start : start + stride])
            yield epoch + min(1, (start + stride) / len(order))


def _numbered(networks: Sequence[mlp.Weights]) -> Values:
    """Return each network's weights under its index, since the cache holds no nested lists."""
    return {str(index): weights for index, weights in enumerate(networks)}
