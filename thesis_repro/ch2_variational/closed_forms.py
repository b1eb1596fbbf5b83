"""Posteriors that minimise the quadratic objective (2.5) in closed form."""

from collections.abc import Sequence

import numpy as np

from thesis_repro.ch2_variational.curvature import Spectra
from thesis_repro.gibbs.families import optimal_variance
from thesis_repro.gibbs.posterior import Covariance, Gaussian, diagonal
from thesis_repro.networks.mlp import Weights

# A weight that never moved would otherwise get a variance of zero.
_LEAST_SQUARED_SHIFT = 1e-12


def oracle_variances(
    curvature: np.ndarray, squared_shift: np.ndarray, *, kl_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior and prior variances that are optimal together, thesis (2.7) and (2.8)."""
    root = np.sqrt(curvature**2 + 4 * kl_weight * curvature / squared_shift)
    posterior = 2 * kl_weight / (curvature + root)
    return posterior, posterior + squared_shift


def diagonal_posterior(
    mean: Weights, fisher: Sequence[np.ndarray], kl_weight: float, prior_variance: float
) -> Gaussian:
    return diagonal(
        mean,
        [optimal_variance(h, kl_weight=kl_weight, prior_variance=prior_variance) for h in fisher],
    )


def oracle_pair(
    mean: Weights, prior_mean: Weights, fisher: Sequence[np.ndarray], kl_weight: float, floor: float
) -> tuple[Gaussian, Gaussian]:
    """The posterior and a prior whose variances have seen the data: no certificate follows."""
    pairs = [
        oracle_variances(
            np.maximum(curvature, floor),
            np.maximum(np.subtract(layer, start, dtype=np.float64) ** 2, _LEAST_SQUARED_SHIFT),
            kl_weight=kl_weight,
        )
        for curvature, layer, start in zip(fisher, mean, prior_mean, strict=True)
    ]
    posterior, prior = zip(*pairs, strict=True)
    return diagonal(mean, posterior), diagonal(prior_mean, prior)


def kronecker_posterior(
    mean: Weights, inputs: Spectra, outputs: Spectra | None, kl_weight: float, prior_variance: float
) -> Gaussian:
    """(2.6) for the curvature A x G of thesis 2.5.1. Without `outputs`, G = I: that is sK-FAC."""
    covariances = []
    for depth, values in enumerate(inputs.values):
        curvature = np.outer(values, outputs.values[depth] if outputs else 1.0)
        variances = optimal_variance(curvature, kl_weight=kl_weight, prior_variance=prior_variance)
        output_basis = outputs.bases[depth] if outputs else None
        covariances.append(Covariance(variances, inputs.bases[depth], output_basis))
    return Gaussian(mean, covariances)
