"""This module gives the norms of the linear operator that a layer applies.

Biases are left out, as in the thesis.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.sparse import linalg

from thesis_repro.networks.locally_connected import patch_indices


@dataclasses.dataclass(frozen=True)
class Norms:
    """These are the three norms of a layer that R and R' are made of."""

    operator: float
    frobenius: float
    two_one: float  # the sum, over output units, of the 2-norm of the incoming weights


def dense_norms(kernel: np.ndarray) -> Norms:
    """Return the norms of a dense layer's kernel."""
    kernel = kernel.astype(np.float64)
    return _with_units(float(np.linalg.norm(kernel, 2)), np.sum(kernel**2, axis=0))


def circular_norm(kernel: np.ndarray, size: Sequence[int]) -> float:
    """Return the operator norm of a convolution that wraps round a map of this size."""
    spectrum = np.fft.rfftn(kernel.astype(np.float64), size, axes=range(len(size)))
    return float(np.linalg.svd(spectrum, compute_uv=False).max())


def convolution_norms(
    kernel: np.ndarray, map_size: Sequence[int], padding: str, strides: Sequence[int] = (1, 1)
) -> Norms:
    """Return a convolution's norms on a map of this size.

    The operator norm is an upper bound, since the layer is a part of a circular convolution.
    """
    padded = np.add(map_size, np.subtract(kernel.shape[:2], 1) if padding == "same" else 0)
    # On an image of ones, the squared kernel gives each output unit's squared incoming norm.
    ones = np.ones((1, *map_size, kernel.shape[2]))
    squares = tf.nn.conv2d(ones, kernel.astype(np.float64) ** 2, list(strides), padding.upper())
    return _with_units(circular_norm(kernel, padded.tolist()), squares.numpy())


def locally_connected_norms(
    kernel: np.ndarray, map_size: Sequence[int], filter_size: tuple[int, int]
) -> Norms:
    """Return the norms for a kernel of shape (positions, taps * channels, filters)."""
    pixels = patch_indices(map_size[0], map_size[1], filter_size)
    channels = kernel.shape[1] // pixels.shape[1]
    taps = (pixels[..., None] * channels + np.arange(channels)).reshape(len(pixels), -1)
    shape = len(kernel) * kernel.shape[2], math.prod(map_size) * channels

    def forward(image: np.ndarray) -> np.ndarray:
        return (image.ravel().astype(kernel.dtype)[taps][:, None] @ kernel).ravel()

    def backward(outputs: np.ndarray) -> np.ndarray:
        patches = kernel @ outputs.astype(kernel.dtype).reshape(len(kernel), -1, 1)
        return np.bincount(taps.ravel(), patches.ravel(), shape[1])

    unit_squares = np.einsum("ptf,ptf->pf", kernel, kernel).astype(np.float64)
    operator = math.sqrt(unit_squares.sum())
    if min(shape) > 1 and operator:
        matrix = linalg.LinearOperator(shape, forward, backward, dtype=np.float64)
        operator = sparse_norm(matrix, np.random.default_rng(0))
    return _with_units(operator, unit_squares)


def sparse_norm(
    matrix: sparse.csr_array | linalg.LinearOperator, rng: np.random.Generator
) -> float:
    """Return the largest singular value, by Lanczos iteration."""
    start = rng.standard_normal(min(matrix.shape))
    return float(linalg.svds(matrix, 1, tol=1e-3, v0=start, return_singular_vectors=False)[0])


def neyshabur_complexity(layers: Sequence[Norms]) -> float:
    """Return R of thesis (1.3): prod ||W||_2 * sqrt(sum ||W||_F^2 / ||W||_2^2)."""
    product = math.prod(layer.operator for layer in layers)
    if product == 0:
        return 0.0
    return product * math.hypot(*(layer.frobenius / layer.operator for layer in layers))


def bartlett_complexity(layers: Sequence[Norms]) -> float:
    """Return R' of thesis (1.4): prod ||W||_2 * (sum (||W||_2,1 / ||W||_2)^(2/3))^(3/2)."""
    product = math.prod(layer.operator for layer in layers)
    if product == 0:
        return 0.0
    return product * sum((w.two_one / w.operator) ** (2 / 3) for w in layers) ** 1.5


def _with_units(operator: float, unit_squares: np.ndarray) -> Norms:
    """Return the norms, given the squared norm of each output unit's incoming weights."""
    return Norms(operator, float(np.sqrt(unit_squares.sum())), float(np.sqrt(unit_squares).sum()))
