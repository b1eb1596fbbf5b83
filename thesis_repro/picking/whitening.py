"""Prepare frozen features for a Gaussian kernel, by statistics of the picks alone."""

import dataclasses

import keras
import numpy as np
from scipy import linalg

from thesis_repro.networks.compat import Symbolic

_MOST_DIRECTIONS = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Whitening:
    """A whitening centres features, damps their noisiest directions, and gives them length 1.

    A direction is noisy if examples of one class vary much along it. The result does not depend on
    the features' common scale.

    Attributes:
        mean: The features' centre.
        directions: The noisy directions, as orthonormal columns.
        corrections: For each direction, a row that takes away the share of it that is damped.
    """

    mean: np.ndarray
    directions: np.ndarray
    corrections: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, labels: np.ndarray, tolerance: float) -> "Whitening":
        """Return the whitening that these labelled examples suggest.

        A direction that has the share s of all the variance within the classes is multiplied by
        1 / sqrt(1 + s / tolerance).
        """
        residuals = features.copy()
        for label in np.unique(labels):
            residuals[labels == label] -= features[labels == label].mean(axis=0)
        _, sizes, axes = linalg.svd(residuals, full_matrices=False)
        variances = sizes.astype(np.float64) ** 2
        shares = variances[:_MOST_DIRECTIONS] / max(variances.sum(), np.finfo(float).tiny)
        axes = axes[:_MOST_DIRECTIONS]
        corrections = ((1 + shares / tolerance) ** -0.5 - 1).astype(np.float32)[:, None] * axes
        return cls(features.mean(axis=0), np.ascontiguousarray(axes.T), corrections)

    def apply(self, features: np.ndarray) -> np.ndarray:
        """Return the whitened features, with a row for each example."""
        with np.errstate(invalid="ignore", over="ignore"):
            rows = features - self.mean
            rows += rows @ self.directions @ self.corrections
            # The floor is that of Keras's UnitNormalization.
            rows /= np.sqrt(np.maximum(np.einsum("ij,ij->i", rows, rows), 1e-12))[:, None]
        return np.asarray(rows)

    def in_keras(self, features: Symbolic) -> Symbolic:
        """Return the same function of a model's symbolic features, in stock Keras layers."""
        mean = self.mean.tolist()
        centred = keras.layers.Normalization(mean=mean, variance=[1.0] * len(mean))(features)
        damped = dense_with(dense_with(centred, self.directions), self.corrections)
        return keras.layers.UnitNormalization()(keras.layers.Add()([centred, damped]))


def dense_with(
    inputs: Symbolic,
    kernel: np.ndarray,
    bias: np.ndarray | None = None,
    activation: str | None = None,
) -> Symbolic:
    """Return the output of a new Dense layer that has these weights."""
    layer = keras.layers.Dense(
        kernel.shape[1], activation, use_bias=bias is not None, kernel_initializer="zeros"
    )
    outputs = layer(inputs)
    layer.set_weights([kernel] if bias is None else [kernel, bias])
    return outputs
