"""Gaussian distributions over a network's weight matrices, and their exact KL divergence."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from thesis_repro.networks.mlp import Weights


@dataclasses.dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance of one layer's matrix.

    Its noise is input_basis @ (sqrt(variances) * Z) @ output_basis.T, with Z standard normal.
    Both bases are orthogonal, and None stands for the identity. The shape of `variances` gives
    the family: (1, 1) isotropic; (inputs + 1, 1) with an input basis, sK-FAC; (inputs + 1, units)
    diagonal, or Kronecker with both bases.
    """

    variances: np.ndarray
    input_basis: np.ndarray | None = None
    output_basis: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.variances.ndim != 2:
            raise ValueError(f"variances must be a matrix, not of shape {self.variances.shape}")
        if not (self.variances.min() > 0 and self.variances.max() < np.inf):
            raise ValueError("every variance must be positive and finite")

    def rotate(self, noise: np.ndarray) -> np.ndarray:
        """Return noise along the covariance's own axes as noise on the weights."""
        noise = noise if self.input_basis is None else self.input_basis @ noise
        return noise if self.output_basis is None else noise @ self.output_basis.T

    def require_orthogonal(self) -> None:
        """Refuse a basis that is not orthogonal, since the KL assumes that it is.

        A few random vectors check that far faster than the full product would.
        """
        for basis in (self.input_basis, self.output_basis):
            if basis is not None:
                probes = np.random.default_rng(0).standard_normal((len(basis), 4), np.float32)
                square = basis.shape == (len(basis),) * 2
                if not square or not np.allclose(basis @ (basis.T @ probes), probes, 0, 1e-4):
                    raise ValueError("a covariance's basis is not orthogonal")


@dataclasses.dataclass(frozen=True, eq=False)
class Gaussian:
    """A posterior or a prior. Its layers are independent."""

    mean: Weights
    covariances: Sequence[Covariance]

    def __post_init__(self) -> None:
        for layer, covariance in zip(self.mean, self.covariances, strict=True):
            if covariance.variances.shape not in ((1, 1), (len(layer), 1), layer.shape):
                raise ValueError(
                    f"variances of shape {covariance.variances.shape} do not fit a layer of "
                    f"shape {layer.shape}"
                )

    def sample(self, rng: np.random.Generator) -> Weights:
        """Return the weights of one whole network, drawn at random."""
        weights = []
        for layer, covariance in zip(self.mean, self.covariances, strict=True):
            noise = rng.standard_normal(layer.shape, np.float32)
            noise *= np.sqrt(covariance.variances)
            weights.append((layer + covariance.rotate(noise)).astype(np.float32))
        return weights


def isotropic(mean: Weights, variance: float) -> Gaussian:
    """Return the Gaussian with this one variance for every weight."""
    return Gaussian(mean, [Covariance(np.full((1, 1), variance))] * len(mean))


def layerwise(mean: Weights, variances: Sequence[float]) -> Gaussian:
    """Return the Gaussian with one variance for each layer."""
    return Gaussian(mean, [Covariance(np.full((1, 1), variance)) for variance in variances])


def diagonal(mean: Weights, variances: Sequence[np.ndarray]) -> Gaussian:
    """Return the Gaussian with a variance for each weight."""
    return Gaussian(mean, [Covariance(layer) for layer in variances])


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> float:
    """Return KL(posterior || prior) in nats, accumulated in float64."""
    total = 0.0
    layers = zip(posterior.mean, posterior.covariances, prior.mean, prior.covariances, strict=True)
    for mean, own, prior_mean, other in layers:
        if mean.shape != prior_mean.shape:
            raise ValueError(f"a layer has shape {mean.shape}, and its prior {prior_mean.shape}")
        # An isotropic prior is diagonal in every basis; any other must share the posterior's axes.
        if _is_rotated(other) or (_is_rotated(own) and other.variances.size > 1):
            raise ValueError("the prior must be isotropic, or diagonal for a diagonal posterior")
        ratio = np.divide(own.variances, other.variances, dtype=np.float64)
        total += mean.size * np.mean(ratio - 1 - np.log(ratio))
        total += np.sum(np.subtract(mean, prior_mean, dtype=np.float64) ** 2 / other.variances)
    return float(total) / 2


def _is_rotated(covariance: Covariance) -> bool:
    return covariance.input_basis is not None or covariance.output_basis is not None
