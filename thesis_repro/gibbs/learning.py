"""Learns a diagonal Gaussian posterior, and its prior's variance, by descent on the bound."""

import dataclasses
import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import PRIOR_VARIANCES
from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.layer_gaussian import LayerGaussian
from thesis_repro.gibbs.posterior import Gaussian, diagonal
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.networks import compat
from thesis_repro.networks.mlp import Weights
from thesis_repro.networks.training import Minimiser, batches
from thesis_repro.progress import track

_ROUND = 20  # steps between updates of the KL's weight


@dataclasses.dataclass(frozen=True)
class Descent:
    """The settings of one descent on the bound."""

    steps: int
    rate: float
    batch_size: int
    first_variance: float  # where the prior's starts


@dataclasses.dataclass(frozen=True)
class Learnt:
    """A posterior in units of its prior, so that its KL does not depend on the prior's variance."""

    prior_mean: Weights
    variance_step: int  # a position on the grid of prior variances
    shifts: Sequence[np.ndarray]
    log_ratios: Sequence[np.ndarray]

    @property
    def prior_variance(self) -> float:
        """The variance of the prior, on its grid."""
        return PRIOR_VARIANCES[self.variance_step]

    def posterior(self) -> Gaussian:
        """Return the posterior in the weights' own units."""
        deviation = np.float32(math.sqrt(self.prior_variance))
        mean = [m + deviation * u for m, u in zip(self.prior_mean, self.shifts, strict=True)]
        return diagonal(mean, [deviation**2 * np.exp(ratio) for ratio in self.log_ratios])

    def shrunk(self, factor: float) -> "Learnt":
        """Return the posterior that lies this share of the way from the prior to this one."""
        shifts = [factor * shift for shift in self.shifts]
        log_ratios = [factor * ratio for ratio in self.log_ratios]
        return dataclasses.replace(self, shifts=shifts, log_ratios=log_ratios)


def minimise_bound(
    network: StochasticModel,
    prior_mean: Weights,
    examples: Examples,
    descent: Descent,
    rng: np.random.Generator,
) -> Learnt:
    """Descend on a smooth risk plus the KL, weighted as the master bound weighs it there."""
    objective = _Objective(network, prior_mean, descent.first_variance, len(examples))
    rate = keras.optimizers.schedules.CosineDecay(descent.rate, descent.steps)
    minimiser = Minimiser(objective.loss, objective.variables, compat.FUSED.Adam(rate))
    size = min(descent.batch_size, len(examples))
    order = batches(len(examples), descent.steps * size, rng)
    for start in track(range(0, descent.steps, _ROUND), "minimising the bound"):
        objective.reweigh(start / descent.steps)
        part = examples.subset(order[start * size : (start + _ROUND) * size])
        data = network.features_of(part), part.labels(), np.arange(len(part))
        minimiser.follow(*data, size, rng.integers(2**62))
    return objective.learnt()


def kl_weight(risk: float, kl: float, n: int) -> float:
    """Return what one nat costs in the master bound, in units of empirical risk: 1 / (beta n)."""
    risk = min(max(risk, 1 / n), 0.9)
    bound = min(master_bound(risk, kl=kl, n=n, delta=1e-4), 0.99)
    return 1 / (n * math.log(bound * (1 - risk) / (risk * (1 - bound))))


class _Objective:
    """The variables of a descent, and the loss that stands in for the bound."""

    def __init__(
        self, network: StochasticModel, prior_mean: Weights, first_variance: float, n: int
    ) -> None:
        self._network, self._prior_mean, self._n = network, prior_mean, n
        self._shifts = [tf.Variable(tf.zeros(layer.shape)) for layer in prior_mean]
        self._log_ratios = [tf.Variable(tf.zeros(layer.shape)) for layer in prior_mean]
        self._log_variance = tf.Variable(math.log(first_variance))
        self._kl_weight = tf.Variable(0.0)
        self._power = tf.Variable(1.0)  # of the smooth risk
        self._risk = tf.Variable(0.5)  # a running mean over the recent batches
        self.variables = [*self._shifts, *self._log_ratios, self._log_variance]

    def loss(self, features: Features, y: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the batch's smooth risk under one draw, plus the weighted KL."""
        # The variance is always on its grid, and its gradient passes straight through the rounding.
        snapped = tf.gather(np.log(PRIOR_VARIANCES, dtype=np.float32), self._variance_step())
        variance = tf.exp(self._log_variance + tf.stop_gradient(snapped - self._log_variance))
        layers = zip(self._prior_mean, self._shifts, self._log_ratios, strict=True)
        gaussians = [
            LayerGaussian(m + tf.sqrt(variance) * u, variance * tf.exp(r)) for m, u, r in layers
        ]
        # Adam's epsilon expects gradients of about this size.
        return self._n * (
            self._sampled_risk(features, y, gaussians, seed) + self._kl_weight * self._kl()
        )

    def _sampled_risk(
        self, features: Features, y: tf.Tensor, gaussians: Sequence[LayerGaussian], seed: tf.Tensor
    ) -> tf.Tensor:
        """Return a value whose gradient is that of the smooth risk under one draw."""
        network = self._network

        def risk(outputs: tf.Tensor) -> tf.Tensor:
            task, logits = network.classifier.task, network.classifier.logits(outputs)
            self._risk.assign_add(0.1 * (task.rough_risk(logits, y) - self._risk))
            return task.smooth_risk(logits, y, self._power)

        if not any(noisy.variables for noisy in network.noisy_layers):
            return risk(network.sampled_outputs(features, gaussians, seed, shared=True))
        # No gradient passes through an assignment to a layer, so it is carried across.
        seeds = tf.random.experimental.stateless_split(seed, len(gaussians))
        drawn = [gaussian.draw(seeds[index]) for index, gaussian in enumerate(gaussians)]
        slopes = network.gradients(features, [tf.stop_gradient(each) for each in drawn], risk)
        pairs = zip(slopes, drawn, strict=True)
        return sum(tf.reduce_sum(tf.stop_gradient(slope) * matrix) for slope, matrix in pairs)

    def _kl(self) -> tf.Tensor:
        ratios = (tf.reduce_sum(tf.math.expm1(ratio) - ratio) / 2 for ratio in self._log_ratios)
        return tf.add_n([*map(tf.nn.l2_loss, self._shifts), *ratios])

    def _variance_step(self) -> tf.Tensor:
        """Return the position on the grid that is nearest to the prior's variance."""
        return tf.argmin(abs(np.log(PRIOR_VARIANCES, dtype=np.float32) - self._log_variance))

    def reweigh(self, progress: float) -> None:
        """Update the KL's weight and the risk's power, when this share of the steps is done."""
        self._kl_weight.assign(kl_weight(float(self._risk), max(0.0, float(self._kl())), self._n))
        # The 0-1 loss has no gradient for an example that is far wrong, as most are at first.
        self._power.assign(min(1.0, 0.2 + 2 * progress))

    def learnt(self) -> Learnt:
        """Return the posterior that the variables stand for now."""
        shifts = [variable.numpy() for variable in self._shifts]
        log_ratios = [variable.numpy() for variable in self._log_ratios]
        return Learnt(self._prior_mean, int(self._variance_step()), shifts, log_ratios)
