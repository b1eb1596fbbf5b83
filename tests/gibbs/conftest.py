import numpy as np
import pytest
from scipy import stats

from thesis_repro.gibbs.posterior import Covariance, Gaussian


@pytest.fixture(params=["isotropic", "diagonal", "skfac", "kronecker"])
def grid(request, tiny, rng):
    """Two posteriors of one family, with variances that differ widely from weight to weight."""
    weights, kind = tiny[0], request.param
    layers = []
    for rows, units in (layer.shape for layer in weights):
        shape = {"isotropic": (1, 1), "skfac": (rows, 1)}.get(kind, (rows, units))
        inputs, outputs = (stats.ortho_group.rvs(size, random_state=rng) for size in (rows, units))
        layers.append(
            (
                np.exp(rng.normal(-3.5, 1.5, shape)),
                inputs if kind in ("skfac", "kronecker") else None,
                outputs if kind == "kronecker" else None,
            )
        )
    return [
        Gaussian(weights, [Covariance(scale * variances, *bases) for variances, *bases in layers])
        for scale in (0.5, 3)
    ]
