"""One layer's Gaussian as tensors, and the two exact ways to sample it."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.gibbs.memo import Memo, no_memo
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.kernels.normals import fill_normal_by_halves
from thesis_repro.networks import kernel_ops


class LayerGaussian(NamedTuple):
    """The Gaussian over one layer's matrix. The fields mean what they do in `Covariance`."""

    mean: tf.Tensor
    variances: tf.Tensor
    input_basis: tf.Tensor | None = None
    output_basis: tf.Tensor | None = None

    @property
    def is_rotated(self) -> bool:
        """Whether the covariance has other axes than the weights'."""
        return self.input_basis is not None or self.output_basis is not None

    def draw(self, seed: tf.Tensor, count: tf.Tensor | None = None) -> tf.Tensor:
        """Return one matrix of weights, or `count` independent ones."""
        rows, columns = self.mean.shape
        size = 1 if count is None else count
        if not self.is_rotated:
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

    def draw_products(
        self, inputs: tf.Tensor, seed: tf.Tensor, passes: int = 1, memo: Memo = no_memo
    ) -> tf.Tensor:
        """Return each row of `inputs` times a matrix of its own, without drawing the matrices.

        The rows of further passes follow those of the first, and cost only their noise.
        """
        if self.variances.shape[0] == 1:
            energy = memo(_squared_norms, inputs)
        else:
            energy = memo(_squares, inputs, self.input_basis)
        products = memo(tf.matmul, inputs, self.mean)
        deviations = memo(_deviations, energy, self.variances)
        if passes > 1:
            products, deviations = (tf.tile(each, (passes, 1)) for each in (products, deviations))
        normals = kernel_ops.random(tf.shape(products), seed)
        noise = deviations * tf.ensure_shape(normals, products.shape)
        if self.output_basis is not None:
            noise = tf.matmul(noise, self.output_basis, transpose_b=True)
        return products + noise


def standard_normal(shape: kernel_ops.Sizes, seed: tf.Tensor) -> tf.Tensor:
    """Return the standard normals from which whole matrices are drawn."""
    return kernel_ops.random(shape, seed, fill_normal_by_halves)


def layer_gaussians(posterior: Gaussian, memo: Memo = no_memo) -> list[LayerGaussian]:
    """Return the posterior as tensors. With one memo, those that share an array share a tensor."""
    gaussians = []
    for mean, covariance in zip(posterior.mean, posterior.covariances, strict=True):
        covariance.require_orthogonal()
        parts = mean, covariance.variances, covariance.input_basis, covariance.output_basis
        tensors = [None if part is None else memo(_tensor, part) for part in parts]
        gaussians.append(LayerGaussian(*tensors))
    return gaussians


def _tensor(array: np.ndarray) -> tf.Tensor:
    return tf.constant(array, tf.float32)


def _squared_norms(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(rows), axis=1, keepdims=True)


def _squares(rows: tf.Tensor, basis: tf.Tensor | None) -> tf.Tensor:
    return tf.square(rows if basis is None else rows @ basis)


def _deviations(energy: tf.Tensor, variances: tf.Tensor) -> tf.Tensor:
    """Return the products' standard deviations, given the inputs' squares along the axes."""
    is_isotropic = variances.shape[0] == 1
    product_variances = energy * variances if is_isotropic else energy @ variances
    # The square root has no gradient at 0, which a layer without a bias can meet.
    return tf.sqrt(product_variances + 1e-30)
