import numpy as np
import pytest
from scipy import linalg

from thesis_repro.gibbs.posterior import Covariance, Gaussian, diagonal, isotropic, kl_divergence


def explicit(gaussian):
    """The mean vector and the full covariance matrix of all the weights."""
    blocks = []
    for mean, layer in zip(gaussian.mean, gaussian.covariances, strict=True):
        bases = layer.input_basis, layer.output_basis
        axes = np.kron(
            *(np.eye(n) if b is None else b for b, n in zip(bases, mean.shape, strict=True))
        )
        blocks.append(axes * np.broadcast_to(layer.variances, mean.shape).ravel() @ axes.T)
    return flat(gaussian.mean), linalg.block_diag(*blocks)


def flat(weights):
    return np.concatenate([layer.ravel() for layer in weights]).astype(float)


def textbook_kl(posterior, prior):
    (mean, covariance), (centre, spread) = explicit(posterior), explicit(prior)
    ratio, shift = np.linalg.solve(spread, covariance), mean - centre
    mahalanobis = shift @ np.linalg.solve(spread, shift)
    return (np.trace(ratio) - len(mean) - np.linalg.slogdet(ratio)[1] + mahalanobis) / 2


def test_kl_equals_that_of_the_explicit_gaussians(grid, rng):
    prior = isotropic([rng.normal(size=layer.shape) for layer in grid[0].mean], 0.07)
    assert kl_divergence(grid[0], prior) == pytest.approx(textbook_kl(grid[0], prior), rel=1e-10)


def test_kl_from_a_diagonal_prior(tiny, rng):
    posterior, prior = (
        diagonal([w + shift for w in tiny[0]], [rng.uniform(0.1, 2, w.shape) for w in tiny[0]])
        for shift in (0, 0.3)
    )
    assert kl_divergence(posterior, prior) == pytest.approx(textbook_kl(posterior, prior))
    assert kl_divergence(posterior, posterior) == 0


def test_samples_have_the_covariance_that_the_kl_assumes(grid, rng):
    mean, covariance = explicit(grid[0])
    draws = np.array([flat(grid[0].sample(rng)) for _ in range(4000)])
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    assert abs(whitened @ whitened.T / 4000 - np.eye(len(mean))).max() < 0.1


def test_kl_is_accumulated_in_double_precision():
    zeros = [np.zeros((1000, 1000), np.float32)]
    posterior = diagonal(zeros, [np.full((1000, 1000), 1 + 2**-12, np.float32)])
    expected = 1e6 * (2**-12 - np.log1p(2**-12)) / 2
    assert kl_divergence(posterior, isotropic(zeros, 1.0)) == pytest.approx(expected, rel=1e-6)


def test_a_prior_on_other_axes_is_refused():
    mean = [np.zeros((2, 2))]
    rotated = Gaussian(mean, [Covariance(np.ones((2, 1)), np.eye(2)[::-1])])
    for pair in ((rotated, diagonal(mean, [np.ones((2, 2))])), (isotropic(mean, 1), rotated)):
        with pytest.raises(ValueError, match="the prior must be"):
            kl_divergence(*pair)


@pytest.mark.parametrize("variance", [0, -1, np.nan, np.inf])
def test_a_degenerate_variance_is_refused(tiny, variance):
    with pytest.raises(ValueError, match="positive and finite"):
        isotropic(tiny[0], variance)
