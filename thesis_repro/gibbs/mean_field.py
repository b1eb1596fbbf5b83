"""This module does mean-field variational inference with Flipout, as in thesis 2.3."""

import functools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.noisy_layers import NoisyLayer, NoisyLinear, first_input
from thesis_repro.gibbs.posterior import Gaussian, diagonal
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.networks import compat, kernel_ops
from thesis_repro.networks.compat import Args, Kwargs, Nested
from thesis_repro.networks.training import Minimiser, batches

# The thesis's five epochs, in batches of a tenth of its examples. Its rate of 0.1 is for the log
# variances, which is 0.05 for the log deviations.
STEPS = 50
_RATE = 0.05
_DENSE_BATCH, _OTHER_BATCH = 5000, 500
_VALUES_IN_BATCH = 20_000_000


def fit_variances(
    network: StochasticModel,
    examples: Examples,
    *,
    prior_variance: float,
    beta: float,
    rng: np.random.Generator,
) -> Gaussian:
    """Return the diagonal posterior round the network's weights that Adam finds for (2.3)."""
    objective = MeanField(
        network,
        prior_variance=prior_variance,
        kl_weight=1 / (beta * len(examples)),
        estimator="flipout",
        rng=rng,
    )
    minimiser = objective.minimiser(_RATE)
    size = _DENSE_BATCH if network.is_dense else min(_OTHER_BATCH, network.chunk)
    size = min(size, len(examples), 1 + _VALUES_IN_BATCH // network.feature_size)
    for rows in batches(len(examples), STEPS * size, rng).reshape(STEPS, size):
        batch = examples.subset(rows)
        features = network.features_of(batch)
        minimiser.follow(features, batch.labels(), np.arange(size), size, rng.integers(2**62))
    # Where a gradient overflowed, the weight keeps the prior's variance.
    variances = [
        np.where(np.isfinite(layer) & (layer > 0), layer, np.float32(prior_variance))
        for layer in objective.variances()
    ]
    return diagonal(network.mean, variances)


class MeanField:
    """This is the objective (2.3) as a function of each weight's log standard deviation.

    With the mean fixed, the prior's mean adds only a constant to the KL, so one fit serves the
    prior at zero and the prior at the initial weights.

    A Dense layer that is used once runs as TF-Probability's layer for the `estimator`. Convolutions
    and other Dense layers get the same Flipout here, and all else one draw for each batch. The
    examples of a batch share their noise in part, so none of this may estimate a bound's risk.
    """

    def __init__(
        self,
        network: StochasticModel,
        *,
        prior_variance: float,
        kl_weight: float,
        estimator: str,
        rng: np.random.Generator,
    ) -> None:
        self._network = network
        self._prior_variance = prior_variance
        self._kl_weight = kl_weight
        # No gradient passes through an assignment to a layer, so then each matrix is drawn whole.
        self._assigns = any(noisy.variables for noisy in network.noisy_layers)
        self._by_layer: list[list[tf.Variable]] = []
        self._layers: dict[int, tfp.layers.DenseFlipout] = {}
        start = np.log(prior_variance) / 2
        for index, (noisy, mean) in enumerate(zip(network.noisy_layers, network.mean, strict=True)):
            is_plain = isinstance(noisy, NoisyLinear) and noisy.meets_once and not self._assigns
            parts = [mean[:-1], mean[-1]] if is_plain and noisy.layer.use_bias else [mean]
            variables = [tf.Variable(np.full(part.shape, start, np.float32)) for part in parts]
            self._by_layer.append(variables)
            if is_plain:
                self._layers[index] = _dense_layer(parts, variables, estimator, rng)
        self.log_deviations = [variable for layer in self._by_layer for variable in layer]

    def logits(self, features: Features, seed: tf.Tensor) -> tf.Tensor:
        """Return the logits of a batch, under weight noise that the seed fixes."""
        seeds = self._seeds(seed)

        def run_noisy(index: int, noisy: NoisyLayer, args: Args, kwargs: Kwargs) -> Nested:
            first, second = seeds[2 * index : 2 * index + 2]
            if not isinstance(noisy, NoisyLinear):
                drawn = self._network.mean[index] + self._noise(index, first)
                return noisy.apply(args, kwargs, drawn)
            given = first_input(args, kwargs)
            x = tf.cast(given, tf.float32)
            if index in self._layers:
                return noisy.finish(given, _run_dense(self._layers[index], x, first, second))
            mean = tf.constant(self._network.mean[index])
            return noisy.finish(given, _flipout(noisy, x, mean, self._noise(index, first), second))

        return self._network.classifier.logits(self._network.outputs(features, run_noisy))

    def variance_kl(self) -> tf.Tensor:
        """Return the KL divergence from the prior, less the terms that no variance changes."""
        return tf.add_n(
            [
                tf.nn.l2_loss(tf.exp(logs)) / self._prior_variance - tf.reduce_sum(logs)
                for logs in self.log_deviations
            ]
        )

    def loss(self, features: Features, y: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return a value with the gradient of a batch's mean training loss plus the weighted KL."""
        return self._training_loss(features, y, seed) + self._kl_weight * self.variance_kl()

    def minimiser(self, rate: float) -> Minimiser:
        """Return Adam at this rate, over the log standard deviations."""
        return Minimiser(
            self.loss, self.log_deviations, compat.keras_2().optimizers.legacy.Adam(rate)
        )

    def variances(self) -> list[np.ndarray]:
        """Return the variances, as one matrix for each layer with any bias in its last row."""
        return [np.vstack([np.exp(2 * logs.numpy()) for logs in each]) for each in self._by_layer]

    def _training_loss(self, features: Features, y: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        network, task = self._network, self._network.classifier.task
        if not self._assigns:
            return tf.reduce_mean(task.surprise(self.logits(features, seed), y))
        noises = [self._noise(index, each) for index, each in enumerate(self._seeds(seed)[::2])]
        drawn = [tf.stop_gradient(m + noise) for m, noise in zip(network.mean, noises, strict=True)]
        slopes = network.gradients(
            features, drawn, lambda outputs: tf.reduce_mean(task.surprise(task.logits(outputs), y))
        )
        pairs = zip(slopes, noises, strict=True)
        return tf.add_n([tf.reduce_sum(tf.stop_gradient(slope) * noise) for slope, noise in pairs])

    def _seeds(self, seed: tf.Tensor) -> list[tf.Tensor]:
        """Return two seeds for each layer."""
        return list(tfp.random.split_seed(tf.cast(seed % 2**31, tf.int32), 2 * len(self._by_layer)))

    def _noise(self, index: int, seed: tf.Tensor) -> tf.Tensor:
        """Return one draw of the noise on a matrix whose layer is not TF-Probability's."""
        (logs,) = self._by_layer[index]
        return tf.exp(logs) * tf.random.stateless_normal(logs.shape, seed)


def _flipout(
    noisy: NoisyLinear, x: tf.Tensor, mean: tf.Tensor, noise: tf.Tensor, seed: tf.Tensor
) -> tf.Tensor:
    """Return a layer's pre-activations, with other signs on the one `noise` for each example."""

    def flipped(values: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        # One sign for each example and channel, which is the same at every position.
        shape = [tf.shape(values)[0], *[1] * (values.shape.rank - 2), values.shape[-1]]
        return values * tfp.random.rademacher(shape, seed=seed)

    before, after = tfp.random.split_seed(seed)
    return noisy.transform(x, mean) + flipped(noisy.transform(flipped(x, before), noise), after)


def _dense_layer(
    means: Sequence[np.ndarray],
    log_deviations: Sequence[tf.Variable],
    estimator: str,
    rng: np.random.Generator,
) -> tfp.layers.DenseFlipout:
    """Return TF-Probability's layer for a kernel and any bias, without an activation."""
    kernel, *bias = (_normal(*pair) for pair in zip(means, log_deviations, strict=True))
    kind = tfp.layers.DenseLocalReparameterization
    if estimator == "flipout":
        kind = functools.partial(tfp.layers.DenseFlipout, seed=int(rng.integers(2**31)))
    return kind(
        means[0].shape[1],
        kernel_posterior_fn=lambda *_: kernel,
        # The layers' default leaves the bias without noise.
        bias_posterior_fn=(lambda *_: bias[0]) if bias else None,
        # `variance_kl` covers kernels and biases, in far fewer operations.
        kernel_prior_fn=None,
        kernel_divergence_fn=None,
        bias_divergence_fn=None,
    )


def _run_dense(
    layer: tfp.layers.DenseFlipout, x: tf.Tensor, kernel_seed: tf.Tensor, bias_seed: tf.Tensor
) -> tf.Tensor:
    """Return the pre-activations of TF-Probability's layer, under noise from these seeds."""
    layer.kernel_posterior_tensor_fn = functools.partial(_sample, seed=kernel_seed)
    layer.bias_posterior_tensor_fn = lambda normal: normal.sample(seed=bias_seed)
    if isinstance(layer, tfp.layers.DenseLocalReparameterization):
        # It takes a square root, whose gradient is NaN if all of an example's inputs are 0.
        x = x + 1e-8
    return layer(x)


def _sample(normal: tfp.distributions.Normal, seed: tf.Tensor) -> tf.Tensor:
    """Return the same values as `normal.sample(seed=seed)`, by a faster generator."""
    return normal.loc + normal.scale * kernel_ops.random(tf.shape(normal.loc), seed)


def _normal(mean: np.ndarray, log_deviation: tf.Variable) -> tfp.distributions.Independent:
    """Return the diagonal Gaussian that follows the variable as it changes."""
    normal = tfp.distributions.Normal(mean, tfp.util.DeferredTensor(log_deviation, tf.exp))
    return tfp.distributions.Independent(normal, mean.ndim)
