import numpy as np
import pytest
from scipy import stats

from thesis_repro.bounds.choices import draws_union
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.gibbs.draws import draw
from thesis_repro.gibbs.posterior import Covariance, Gaussian, isotropic, kl_divergence


@pytest.fixture
def rotated(rng):
    bases = [stats.ortho_group.rvs(size, random_state=rng) for size in (3, 2)]
    mean, centre = rng.normal(size=(2, 3, 2))
    return Gaussian([mean], [Covariance(rng.uniform(0.1, 1, (3, 2)), *bases)]), [centre]


def test_the_log_ratio_is_that_of_the_explicit_densities(rotated, rng):
    posterior, centre = rotated
    (own,) = posterior.covariances
    basis = np.kron(own.input_basis, own.output_basis)
    covariance = basis * own.variances.ravel() @ basis.T
    (weights,), log_ratio = draw(posterior, centre, [0.7], rng)
    above = stats.multivariate_normal(posterior.mean[0].ravel(), covariance)
    below = stats.multivariate_normal(centre[0].ravel(), 0.7)
    expected = above.logpdf(weights.ravel()) - below.logpdf(weights.ravel())
    assert log_ratio == pytest.approx(expected, abs=1e-4)


def test_its_mean_is_the_kl(rotated, rng):
    ratios = [draw(*rotated, [0.7], rng).log_ratio for _ in range(1500)]
    kl = kl_divergence(rotated[0], isotropic(rotated[1], 0.7))
    assert np.mean(ratios) == pytest.approx(kl, abs=4 * stats.sem(ratios))


def test_a_very_negative_log_ratio_leaves_the_risk_itself():
    assert Ledger(100, 0.05).one_draw(0.2, -50.0).bound == 0.2


def test_the_best_of_many_draws_needs_its_union(rng):
    """Linear classifiers from the prior, on fair labels: every true risk is a half."""
    n, count, false = 60, 50_000, np.zeros(2)
    for _ in range(10):
        margins = rng.standard_normal((count, 30), np.float32) @ rng.normal(size=(30, n))
        risk = np.mean(margins <= 0, axis=1).min()
        ledgers = Ledger(n, 0.05), Ledger(n, 0.05, [draws_union(count)])
        false += [ledger.one_draw(risk, 0.0).bound < 0.5 for ledger in ledgers]
    assert false.tolist() == [10, 0]
