"""This module does mean-field variational inference on TF-Probability's layers."""

import functools

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from thesis_repro.networks import compat, kernel_ops, mlp
from thesis_repro.networks.training import Minimiser, cross_entropy


class MeanField:
    """This is the objective (2.3) as a function of each weight's log standard deviation.

    With the mean fixed, the prior's mean adds only a constant to the KL, so one fit serves the
    prior at zero and the prior at the initial weights.
    """

    def __init__(
        self,
        mean: mlp.Weights,
        *,
        prior_variance: float,
        kl_weight: float,
        estimator: str,
        rng: np.random.Generator,
    ) -> None:
        self._prior_variance = prior_variance
        self._kl_weight = kl_weight
        parts = mlp.split_biases(mean)
        start = np.log(prior_variance) / 2
        self.log_deviations = [tf.Variable(np.full(p.shape, start, np.float32)) for p in parts]
        posteriors = [_normal(*pair) for pair in zip(parts, self.log_deviations, strict=True)]
        self._layers = []
        for depth, layer in enumerate(mean):
            kind = tfp.layers.DenseLocalReparameterization
            if estimator == "flipout":
                kind = functools.partial(tfp.layers.DenseFlipout, seed=int(rng.integers(2**31)))
            self._layers.append(
                kind(
                    layer.shape[1],
                    activation="relu" if depth < len(mean) - 1 else None,
                    kernel_posterior_fn=lambda *_, found=posteriors[2 * depth]: found,
                    # The layers' default leaves the bias without noise.
                    bias_posterior_fn=lambda *_, found=posteriors[2 * depth + 1]: found,
                    # `variance_kl` covers kernels and biases, in far fewer operations.
                    kernel_prior_fn=None,
                    kernel_divergence_fn=None,
                    bias_divergence_fn=None,
                )
            )

    def logits(self, x: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the logits of a batch, under weight noise that the seed fixes."""
        seeds = tfp.random.split_seed(tf.cast(seed % 2**31, tf.int32), 2 * len(self._layers))
        for layer, kernel, bias in zip(self._layers, seeds[::2], seeds[1::2], strict=True):
            layer.kernel_posterior_tensor_fn = functools.partial(_sample, seed=kernel)
            layer.bias_posterior_tensor_fn = lambda normal, seed=bias: normal.sample(seed=seed)
            if isinstance(layer, tfp.layers.DenseLocalReparameterization):
                # It takes a square root, whose gradient is NaN if all of an example's inputs are 0.
                x = x + 1e-8
            x = layer(x)
        return x

    def variance_kl(self) -> tf.Tensor:
        """Return the KL divergence from the prior, less the terms that no variance changes."""
        return tf.add_n(
            [
                tf.nn.l2_loss(tf.exp(logs)) / self._prior_variance - tf.reduce_sum(logs)
                for logs in self.log_deviations
            ]
        )

    def loss(self, x: tf.Tensor, y: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the objective on a batch: its mean cross-entropy plus the weighted KL."""
        return cross_entropy(self.logits(x, seed), y) + self._kl_weight * self.variance_kl()

    def minimiser(self, rate: float) -> Minimiser:
        """Return Adam at this rate, over the log standard deviations."""
        return Minimiser(
            self.loss, self.log_deviations, compat.keras_2().optimizers.legacy.Adam(rate)
        )

    def variances(self) -> list[np.ndarray]:
        """Return the variances, as one matrix for each layer with the bias in its last row."""
        return mlp.join_biases([np.exp(2 * logs.numpy()) for logs in self.log_deviations])


def _sample(normal: tfp.distributions.Normal, seed: tf.Tensor) -> tf.Tensor:
    """Return the same values as `normal.sample(seed=seed)`, by a faster generator."""
    return normal.loc + normal.scale * kernel_ops.random(tf.shape(normal.loc), seed)


def _normal(mean: np.ndarray, log_deviation: tf.Variable) -> tfp.distributions.Independent:
    """Return the diagonal Gaussian that follows the variable as it changes."""
    normal = tfp.distributions.Normal(mean, tfp.util.DeferredTensor(log_deviation, tf.exp))
    return tfp.distributions.Independent(normal, mean.ndim)
