"""This module fits a posterior's mean to the data near a private prior, thesis (3.5)."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.ch3_privacy.settings import Optimised, Refined
from thesis_repro.lab.descent import ObjectiveChange
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import kernel_ops, mlp
from thesis_repro.networks.training import Minimiser, cross_entropy
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays

_RATE_CUT = 3
_MOST_CUTS = 8


class MeanFit(NamedTuple):
    """A fit holds a posterior's mean, and how the descent to it went."""

    mean: mlp.Weights
    rate: float  # at the end of the descent
    objective: ObjectiveChange


def fit_near(
    centre: mlp.Weights,
    x: np.ndarray,
    y: np.ndarray,
    *,
    penalty: float,
    settings: Optimised | Refined,
    rng: np.random.Generator,
) -> MeanFit:
    """Minimise the cross-entropy plus penalty * ||weights - centre||^2, thesis (3.5).

    SGD at the thesis's rate often oscillates or overflows on a privately trained network. So an
    epoch that raises the objective is undone, and tried again at a lower rate. The fit therefore
    never ends above its start. It stops early if the rate has become too small to matter.
    """
    model = mlp.build_model(centre)
    pairs = list(zip(model.trainable_variables, mlp.split_biases(centre), strict=True))
    inputs = kernel_ops.share(x)

    def loss(batch: tf.Tensor, labels: tf.Tensor, _: tf.Tensor | None = None) -> tf.Tensor:
        distance = 2 * tf.add_n([tf.nn.l2_loss(variable - start) for variable, start in pairs])
        return cross_entropy(model(batch), labels) + penalty * distance

    rate = settings.rate
    optimizer = keras.optimizers.SGD(rate)
    minimiser = Minimiser(loss, model.trainable_variables, optimizer)
    start = objective = float(loss(inputs, y))
    epochs = cuts = 0
    while epochs < settings.epochs and cuts < _MOST_CUTS:
        before = model.get_weights()
        minimiser.run(x, y, epochs=1, batch_size=settings.batch_size, rng=rng)
        reached = float(loss(inputs, y))
        if reached <= objective:  # false for NaN too
            objective = reached
            epochs += 1
        else:
            model.set_weights(before)
            rate /= _RATE_CUT
            optimizer.learning_rate = rate
            cuts += 1
    mean = mlp.join_biases(model.get_weights())
    return MeanFit(mean, rate, ObjectiveChange(start=start, end=objective))


def fitted_mean(
    space: Workspace,
    problem: Problem,
    settings: Optimised | Refined,
    centre: mlp.Weights,
    penalty: float,
) -> MeanFit:
    """Return the cached fit. Its choice of rate shapes only the posterior, so it needs no union."""

    def compute() -> Values:
        rng = space.random("posterior mean", problem.name)
        fit = fit_near(centre, problem.x, problem.y, penalty=penalty, settings=settings, rng=rng)
        return fit._asdict()

    recipe = [penalty, settings.epochs, settings.rate, settings.batch_size]
    key = [problem.digest, digest_arrays(centre), recipe]
    return MeanFit(**space.cached("posterior_mean", key, compute))
