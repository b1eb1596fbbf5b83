import numpy as np
import pytest
from scipy import special

from thesis_repro.data_priors import steepest
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.networks import mlp


def test_a_steepest_move_has_its_kl_and_lowers_the_risk_by_the_gradients_norm(tiny, rng):
    weights, x, y = tiny
    variance, kl = 1e-10, 5000.0
    gradient = steepest.risk_gradient(weights, variance, x, y, rng)
    posterior = steepest.moved(weights, variance, gradient, kl)
    assert kl_divergence(posterior, isotropic(weights, variance)) == pytest.approx(kl, rel=1e-3)

    def smoothed_risk(mean):
        return special.expit(-mlp.margins(mlp.activations(mean, x)[-1], y) / 0.3).mean()

    gain = smoothed_risk(weights) - smoothed_risk(posterior.mean)
    norm = np.linalg.norm(np.concatenate([layer.ravel() for layer in gradient]))
    assert gain == pytest.approx(norm * np.sqrt(2 * kl * variance), rel=0.03)
