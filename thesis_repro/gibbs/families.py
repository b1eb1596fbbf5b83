"""The families of posteriors round a trained model: thesis (2.6) for four models of curvature."""

import dataclasses
import functools
import pkgutil
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds.choices import PRIOR_VARIANCES
from thesis_repro.gibbs.model_curvature import Curvature
from thesis_repro.gibbs.posterior import Covariance, Gaussian
from thesis_repro.networks.mlp import Weights

_BINS = 200


def optimal_variance(
    curvature: np.ndarray, *, kl_weight: float, prior_variance: float
) -> np.ndarray:
    """Return the best variance along each axis of curvature, thesis (2.6): 1 / (h/t + 1/lambda)."""
    return 1.0 / (curvature / kl_weight + 1.0 / prior_variance)


class Axes(NamedTuple):
    """A layer's curvature along the axes that a family gives its covariance."""

    curvature: np.ndarray
    input_basis: np.ndarray | None = None
    output_basis: np.ndarray | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class PosteriorFamily:
    """The posteriors round one mean that one model of curvature gives."""

    name: str
    mean: Weights
    axes: Sequence[Axes]

    def posterior(self, kl_weight: float, prior_variances: Sequence[float]) -> Gaussian:
        """Return the member for this weight of the KL and these prior variances, thesis (2.6)."""
        covariances = []
        for (curvature, *bases), prior in zip(self.axes, prior_variances, strict=True):
            variances = optimal_variance(curvature, kl_weight=kl_weight, prior_variance=prior)
            covariances.append(Covariance(np.maximum(variances, 1e-30).astype(np.float32), *bases))
        return Gaussian(self.mean, covariances)

    def objectives(self, kl_weight: float, squared_shifts: Sequence[float]) -> np.ndarray:
        """Return the least value of the quadratic objective (2.5), by layer and prior variance.

        Up to a factor it is sum(ln(1 + variance h / kl_weight)) + squared shift / variance.
        """
        grid = np.array(PRIOR_VARIANCES)
        return np.stack(
            [
                np.log1p(np.outer(grid / kl_weight, levels)) @ counts + shift / grid
                for (levels, counts), shift in zip(self._histograms, squared_shifts, strict=True)
            ]
        )

    @functools.cached_property
    def _histograms(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's curvatures in bins, as the bins' middles and their numbers of weights."""
        found = []
        for mean, axes in zip(self.mean, self.axes, strict=True):
            logs = np.log(np.maximum(axes.curvature, 1e-20), dtype=np.float64)
            counts, edges = np.histogram(logs, _BINS, (logs.min() - 0.01, logs.max() + 0.01))
            found.append((np.exp((edges[:-1] + edges[1:]) / 2), counts * mean.size / logs.size))
        return found


def families(
    mean: Weights, curvatures: Sequence[Curvature], names: Collection[str]
) -> list[PosteriorFamily]:
    """Return the named families, but no factored one unless some layer has factors."""
    has_factors = any(curvature.inputs for curvature in curvatures)
    found = []
    for name in names:
        if has_factors or name not in FACTORED:
            axes_of = pkgutil.resolve_name(FAMILIES[name])
            axes = [axes_of(curvature) for curvature in curvatures]
            found.append(PosteriorFamily(name, mean, axes))
    return found


def isotropic_axes(curvature: Curvature) -> Axes:
    """Return one curvature for the whole layer, the mean of the diagonal."""
    return Axes(curvature.diagonal.mean(keepdims=True))


def diagonal_axes(curvature: Curvature) -> Axes:
    """Return a curvature for each weight."""
    return Axes(curvature.diagonal)


def skfac_axes(curvature: Curvature) -> Axes:
    """Return the inputs' factor, the same for every unit. A layer without one stays diagonal."""
    _, inputs, outputs = curvature
    if not (inputs and outputs):
        return diagonal_axes(curvature)
    return Axes(inputs.values[:, None] * outputs.values.mean(), inputs.basis)


def kronecker_axes(curvature: Curvature) -> Axes:
    """Return the product of both factors. A layer without them stays diagonal."""
    _, inputs, outputs = curvature
    if not (inputs and outputs):
        return diagonal_axes(curvature)
    return Axes(np.outer(inputs.values, outputs.values), inputs.basis, outputs.basis)


# From the simplest to the richest, which the search tries first. Each function is named by its
# path, so that a new family can have a file of its own that imports this one.
FAMILIES = {
    "isotropic": "thesis_repro.gibbs.families:isotropic_axes",
    "diagonal": "thesis_repro.gibbs.families:diagonal_axes",
    "skfac": "thesis_repro.gibbs.families:skfac_axes",
    "kronecker": "thesis_repro.gibbs.families:kronecker_axes",
}
FACTORED = {"skfac", "kronecker"}
