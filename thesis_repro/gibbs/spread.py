"""One layer's Gaussian as tensors, and the two exact ways to sample it."""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from thesis_repro.gibbs.posterior import Gaussian


class Spread(NamedTuple):
    """The fields mean what they do in `Covariance`."""

    mean: tf.Tensor
    variances: tf.Tensor
    input_basis: tf.Tensor | None = None
    output_basis: tf.Tensor | None = None

    def draw(self, seed: tf.Tensor, count: tf.Tensor | None = None) -> tf.Tensor:
        """One matrix of weights, or `count` independent ones."""
        rows, columns = self.mean.shape
        size = 1 if count is None else count
        if self.input_basis is None and self.output_basis is None:
            noise = standard_normal((size, rows, columns), seed) * tf.sqrt(self.variances)
        else:
            # With the draws in the middle, each rotation is one large product.
            noise = standard_normal((rows, size, columns), seed) * tf.sqrt(self.variances)[:, None]
            if self.input_basis is not None:
                noise = self.input_basis @ tf.reshape(noise, (rows, -1))
            if self.output_basis is not None:
                noise = tf.reshape(noise, (-1, columns)) @ tf.transpose(self.output_basis)
            noise = tf.transpose(tf.reshape(noise, (rows, size, columns)), (1, 0, 2))
        return self.mean + (noise[0] if count is None else noise)

    def draw_products(self, inputs: tf.Tensor, seed: tf.Tensor, passes: int = 1) -> tf.Tensor:
        """Each row of `inputs` times a matrix of its own, without drawing the matrices.

        The rows of further passes follow those of the first, and cost only their noise.
        """
        rotated = inputs if self.input_basis is None else inputs @ self.input_basis
        if self.variances.shape[0] == 1:
            variance = tf.reduce_sum(tf.square(rotated), axis=1, keepdims=True) * self.variances
        else:
            variance = tf.square(rotated) @ self.variances
        products = inputs @ self.mean
        if passes > 1:
            products, variance = (tf.tile(each, (passes, 1)) for each in (products, variance))
        # The square root has no gradient at 0, which a layer without a bias can meet.
        noise = tf.sqrt(variance + 1e-30) * tf.random.stateless_normal(tf.shape(products), seed)
        if self.output_basis is not None:
            noise = tf.matmul(noise, self.output_basis, transpose_b=True)
        return products + noise


def standard_normal(shape: tuple[Any, ...], seed: tf.Tensor) -> tf.Tensor:
    """Box and Muller's transform. TensorFlow's own is not vectorised, and is slower."""
    size = math.prod(shape)
    uniform = tf.random.stateless_uniform((2, (size + 1) // 2), seed)
    radius, angle = tf.sqrt(-2 * tf.math.log(1 - uniform[0])), 2 * math.pi * uniform[1]
    return tf.reshape(tf.concat([radius * tf.cos(angle), radius * tf.sin(angle)], 0)[:size], shape)


def spreads_of(posterior: Gaussian) -> list[Spread]:
    spreads = []
    for mean, covariance in zip(posterior.mean, posterior.covariances, strict=True):
        covariance.require_orthogonal()
        parts = mean, covariance.variances, covariance.input_basis, covariance.output_basis
        spreads.append(Spread(*(p if p is None else tf.constant(p, tf.float32) for p in parts)))
    return spreads
