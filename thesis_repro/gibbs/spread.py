"""One layer's Gaussian as tensors, and the two exact ways to sample it."""

from typing import NamedTuple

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
        shape = [*([] if count is None else [count]), *self.mean.shape]
        noise = tf.random.stateless_normal(shape, seed) * tf.sqrt(self.variances)
        if self.input_basis is not None:
            noise = tf.einsum("ik,...kj->...ij", self.input_basis, noise)
        if self.output_basis is not None:
            noise = tf.einsum("...ik,jk->...ij", noise, self.output_basis)
        return self.mean + noise

    def draw_products(self, inputs: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Each row of `inputs` times a matrix of its own, without drawing the matrices."""
        rotated = inputs if self.input_basis is None else inputs @ self.input_basis
        if self.variances.shape[0] == 1:
            variance = tf.reduce_sum(tf.square(rotated), axis=1, keepdims=True) * self.variances
        else:
            variance = tf.square(rotated) @ self.variances
        products = inputs @ self.mean
        # The square root has no gradient at 0, which a layer without a bias can meet.
        noise = tf.sqrt(variance + 1e-30) * tf.random.stateless_normal(tf.shape(products), seed)
        if self.output_basis is not None:
            noise = tf.matmul(noise, self.output_basis, transpose_b=True)
        return products + noise


def spreads_of(posterior: Gaussian) -> list[Spread]:
    spreads = []
    for mean, covariance in zip(posterior.mean, posterior.covariances, strict=True):
        covariance.require_orthogonal()
        parts = mean, covariance.variances, covariance.input_basis, covariance.output_basis
        spreads.append(Spread(*(p if p is None else tf.constant(p, tf.float32) for p in parts)))
    return spreads
