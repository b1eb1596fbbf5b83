"""Learns a diagonal Gaussian posterior, and its prior's variance, by descent on the bound."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import MOST_LAYERS_WITH_OWN_VARIANCE, PRIOR_VARIANCES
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
_LOG_GRID = np.log(PRIOR_VARIANCES, dtype=np.float32)


@dataclasses.dataclass(frozen=True)
class Descent:
    """The settings of one descent on the bound."""

    steps: int
    rate: float
    batch_size: int
    first_variance: float  # where the prior's starts
    per_layer: bool = False  # whether each layer has a prior variance of its own


@dataclasses.dataclass(frozen=True)
class Learnt:
    """A posterior in units of its prior, so that its KL does not depend on the prior's variance."""

    prior_mean: Weights
    prior_variances: Sequence[float]  # one for each layer, from the declared grid
    shifts: Sequence[np.ndarray]
    log_ratios: Sequence[np.ndarray]

    @property
    def prior_variance(self) -> float:
        """The variance of the prior, if all its layers share one."""
        (shared,) = set(self.prior_variances)
        return shared

    def posterior(self) -> Gaussian:
        """Return the posterior in the weights' own units."""
        mean, variances = [], []
        for layer, prior_variance in enumerate(self.prior_variances):
            deviation = np.float32(math.sqrt(prior_variance))
            mean.append(self.prior_mean[layer] + deviation * self.shifts[layer])
            variances.append(deviation**2 * np.exp(self.log_ratios[layer]))
        return diagonal(mean, variances)

    def shrunk(self, factor: float) -> "Learnt":
        """Return the posterior that lies this share of the way from the prior to this one."""
        shifts = [factor * shift for shift in self.shifts]
        log_ratios = [factor * ratio for ratio in self.log_ratios]
        return dataclasses.replace(self, shifts=shifts, log_ratios=log_ratios)


class Coordinates(NamedTuple):
    """The tensors in which descent moves a posterior and its prior's variances.

    Attributes:
        prior_mean: The prior's mean, which does not move.
        shifts: How far each weight's mean is from the prior's, in the prior's deviations.
        log_ratios: The logarithm of each weight's variance over the prior's.
        log_variances: The logarithm of the prior's variance, for each layer or once for all.
    """

    prior_mean: Weights
    shifts: Sequence[tf.Tensor]
    log_ratios: Sequence[tf.Tensor]
    log_variances: Sequence[tf.Tensor]

    def gaussians(self) -> list[LayerGaussian]:
        """Return each layer's Gaussian, under the declared prior variance that is nearest."""
        # A variance is always on its grid, and its gradient passes straight through the rounding.
        variances = [
            tf.exp(free + tf.stop_gradient(tf.gather(_LOG_GRID, _grid_step(free)) - free))
            for free in self.log_variances
        ]
        variances *= len(self.shifts) // len(variances)
        layers = zip(self.prior_mean, self.shifts, self.log_ratios, variances, strict=True)
        return [LayerGaussian(m + tf.sqrt(v) * u, v * tf.exp(r)) for m, u, r, v in layers]

    def kl(self) -> tf.Tensor:
        """Return the KL divergence from the prior, in single precision and for training only."""
        ratios = (tf.reduce_sum(tf.math.expm1(ratio) - ratio) / 2 for ratio in self.log_ratios)
        return tf.add_n([*map(tf.nn.l2_loss, self.shifts), *ratios])

    def learnt(self) -> Learnt:
        """Return the posterior that the tensors stand for now."""
        variances = [PRIOR_VARIANCES[int(_grid_step(free))] for free in self.log_variances]
        variances *= len(self.shifts) // len(variances)
        shifts = [shift.numpy() for shift in self.shifts]
        log_ratios = [ratio.numpy() for ratio in self.log_ratios]
        return Learnt(self.prior_mean, variances, shifts, log_ratios)


def minimise_bound(
    network: StochasticModel,
    prior_mean: Weights,
    examples: Examples,
    descent: Descent,
    rng: np.random.Generator,
) -> Learnt:
    """Descend on a smooth risk plus the KL, weighted as the master bound weighs it there."""
    objective = _Objective(network, prior_mean, descent, len(examples))
    rate = keras.optimizers.schedules.CosineDecay(descent.rate, descent.steps)
    minimiser = Minimiser(objective.loss, objective.variables, compat.FUSED.Adam(rate))
    size = min(descent.batch_size, len(examples))
    order = batches(len(examples), descent.steps * size, rng)
    for start in track(range(0, descent.steps, _ROUND), "minimising the bound"):
        objective.reweigh(start / descent.steps)
        part = examples.subset(order[start * size : (start + _ROUND) * size])
        data = network.features_of(part), part.labels(), np.arange(len(part))
        minimiser.follow(*data, size, rng.integers(2**62))
    return objective.coordinates.learnt()


def kl_weight(risk: float, kl: float, n: int) -> float:
    """Return what one nat costs in the master bound, in units of empirical risk: 1 / (beta n)."""
    risk = min(max(risk, 1 / n), 0.9)
    bound = min(master_bound(risk, kl=kl, n=n, delta=1e-4), 0.99)
    return 1 / (n * math.log(bound * (1 - risk) / (risk * (1 - bound))))


def softening_power(progress: float | tf.Tensor) -> float | tf.Tensor:
    """Return the power of the smooth risk before it is capped at 1, this far into a descent.

    The 0-1 loss has no gradient for an example that is far wrong, as most are at first. So the
    smooth risk starts near the cross-entropy.
    """
    return 0.2 + 2 * progress


def sampled_loss(
    network: StochasticModel,
    features: Features,
    gaussians: Sequence[LayerGaussian],
    seed: tf.Tensor,
    loss: Callable[[tf.Tensor], tf.Tensor],
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the `loss` of the outputs under one draw, and those outputs.

    The loss's gradient reaches the Gaussians, whatever the layers are.
    """
    if not any(noisy.variables for noisy in network.noisy_layers):
        outputs = network.sampled_outputs(features, gaussians, seed, shared=True)
        return loss(outputs), outputs

    found = []

    def noted_loss(outputs: tf.Tensor) -> tf.Tensor:
        found.extend([loss(outputs), outputs])
        return found[0]

    # No gradient passes through an assignment to a layer, so it is carried across.
    seeds = tf.random.experimental.stateless_split(seed, len(gaussians))
    drawn = [gaussian.draw(seeds[index]) for index, gaussian in enumerate(gaussians)]
    slopes = network.gradients(features, [tf.stop_gradient(each) for each in drawn], noted_loss)
    pairs = zip(slopes, drawn, strict=True)
    carried = sum(tf.reduce_sum(tf.stop_gradient(slope) * matrix) for slope, matrix in pairs)
    value, outputs = found
    return with_gradient_of(carried, value), outputs


def with_gradient_of(source: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    """Return a tensor that equals `value`, and has the gradient of `source`."""
    return tf.stop_gradient(value) + (source - tf.stop_gradient(source))


def _grid_step(log_variance: tf.Tensor) -> tf.Tensor:
    """Return the position on the grid that is nearest to this variance."""
    return tf.argmin(abs(_LOG_GRID - log_variance))


class _Objective:
    """The variables of a descent, and the loss that stands in for the bound."""

    def __init__(
        self, network: StochasticModel, prior_mean: Weights, descent: Descent, n: int
    ) -> None:
        self._network, self._n = network, n
        shifts = [tf.Variable(tf.zeros(layer.shape)) for layer in prior_mean]
        log_ratios = [tf.Variable(tf.zeros(layer.shape)) for layer in prior_mean]
        is_per_layer = descent.per_layer and len(prior_mean) <= MOST_LAYERS_WITH_OWN_VARIANCE
        count = len(prior_mean) if is_per_layer else 1
        log_variances = [tf.Variable(math.log(descent.first_variance)) for _ in range(count)]
        self.coordinates = Coordinates(prior_mean, shifts, log_ratios, log_variances)
        self.variables = [*shifts, *log_ratios, *log_variances]
        self._kl_weight = tf.Variable(0.0)
        self._power = tf.Variable(1.0)  # of the smooth risk
        self._risk = tf.Variable(0.5)  # a running mean over the recent batches

    def loss(self, features: Features, y: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the batch's smooth risk under one draw, plus the weighted KL."""
        classifier = self._network.classifier

        def smooth_risk(outputs: tf.Tensor) -> tf.Tensor:
            task, logits = classifier.task, classifier.logits(outputs)
            self._risk.assign_add(0.1 * (task.rough_risk(logits, y) - self._risk))
            return task.smooth_risk(logits, y, self._power)

        gaussians = self.coordinates.gaussians()
        risk, _ = sampled_loss(self._network, features, gaussians, seed, smooth_risk)
        # Adam's epsilon expects gradients of about this size.
        return self._n * (risk + self._kl_weight * self.coordinates.kl())

    def reweigh(self, progress: float) -> None:
        """Update the KL's weight and the risk's power, when this share of the steps is done."""
        kl = max(0.0, float(self.coordinates.kl()))
        self._kl_weight.assign(kl_weight(float(self._risk), kl, self._n))
        self._power.assign(min(1.0, softening_power(progress)))
