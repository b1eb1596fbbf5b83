"""This module gives the posteriors that minimise the quadratic objective (2.5) in closed form."""

from collections.abc import Sequence

import numpy as np

from thesis_repro.ch2_variational.curvature import Spectra
from thesis_repro.gibbs.families import Axes, PosteriorFamily
from thesis_repro.gibbs.posterior import Gaussian, diagonal
from thesis_repro.networks.mlp import Weights

# A weight that never moved would otherwise get a variance of zero.
_LEAST_SQUARED_SHIFT = 1e-12


def diagonal_family(mean: Weights, fisher: Sequence[np.ndarray]) -> PosteriorFamily:
    """Return the posteriors of thesis (2.6) for the diagonal Fisher."""
    return PosteriorFamily("closed_form", mean, [Axes(layer) for layer in fisher])


def skfac_family(mean: Weights, inputs: Spectra) -> PosteriorFamily:
    """Return the sK-FAC posteriors: (2.6) for the curvature A x I of thesis 2.5.1."""
    axes = [Axes(values[:, None], basis) for values, basis in zip(*inputs, strict=True)]
    return PosteriorFamily("skfac", mean, axes)


def kronecker_family(mean: Weights, inputs: Spectra, outputs: Spectra) -> PosteriorFamily:
    """Return the full Kronecker posteriors: (2.6) for the curvature A x G of thesis 2.5.1."""
    axes = []
    for depth in range(len(mean)):
        curvature = np.outer(inputs.values[depth], outputs.values[depth])
        axes.append(Axes(curvature, inputs.bases[depth], outputs.bases[depth]))
    return PosteriorFamily("kronecker", mean, axes)


def oracle_variances(
    curvature: np.ndarray, squared_shift: np.ndarray, *, kl_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior and prior variances that are best together, thesis (2.7) and (2.8)."""
    root = np.sqrt(curvature**2 + 4 * kl_weight * curvature / squared_shift)
    posterior = 2 * kl_weight / (curvature + root)
    return posterior, posterior + squared_shift


def oracle_pair(
    mean: Weights, prior_mean: Weights, fisher: Sequence[np.ndarray], kl_weight: float, floor: float
) -> tuple[Gaussian, Gaussian]:
    """Return the oracle's posterior and prior. The prior has seen the data, so nothing is proved.

    No weight's curvature counts as less than `floor`, since (2.7) divides by it.
    """
    posteriors, priors = [], []
    for curvature, layer, start in zip(fisher, mean, prior_mean, strict=True):
        squared_shift = np.subtract(layer, start, dtype=np.float64) ** 2
        posterior, prior = oracle_variances(
            np.maximum(curvature, floor),
            np.maximum(squared_shift, _LEAST_SQUARED_SHIFT),
            kl_weight=kl_weight,
        )
        posteriors.append(posterior)
        priors.append(prior)
    return diagonal(mean, posteriors), diagonal(prior_mean, priors)
