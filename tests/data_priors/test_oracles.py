"""SGLD and the toy task, against what can be computed exactly."""

import numpy as np
import pytest
from scipy import special

from thesis_repro.data_priors import langevin, toy
from thesis_repro.data_priors.settings import Langevin, Toy
from thesis_repro.gibbs.posterior import isotropic


def test_the_surrogate_fills_the_unit_interval():
    logits, cap = np.float32([[1e4, 0]]), np.float32(4)
    assert [float(langevin.bounded_loss(logits, [y], cap)) for y in (0, 1)] == pytest.approx(
        [0, 1], abs=1e-6
    )


def test_sgld_ends_in_the_gibbs_posterior_of_a_bias(rng):
    """With inputs of zero, only the biases' gap matters, and the kernel stays Gaussian."""
    x, y = np.zeros((4, 50), np.float32), np.zeros(4, np.int32)
    base, settings = (
        isotropic([np.zeros((51, 2), np.float32)], 0.5),
        Langevin(steps=200, batch_size=4),
    )
    ends = np.array([langevin.sgld(base, x, y, 12.0, settings, rng)[0] for _ in range(120)])
    gaps = np.linspace(-8, 8, 2001)
    loss = -np.log(np.exp(-4) + (1 - np.exp(-4)) * special.expit(gaps)) / 4
    density = special.softmax(-(gaps**2) / 2 - 12 * loss)
    mean = density @ gaps
    spread = np.sqrt(density @ (gaps - mean) ** 2)
    found = ends[:, -1, 0] - ends[:, -1, 1]
    assert found.mean() == pytest.approx(mean, abs=4 * spread / np.sqrt(120))
    assert mean > 8 * spread / np.sqrt(120)
    assert ends[:, :-1].var() == pytest.approx(0.5, rel=0.06)


def test_the_kl_estimate_is_the_log_mean_of_exponentials():
    expected = -np.log((np.exp(-1) + np.exp(-3)) / 2)
    assert langevin.kl_estimate(np.array([0.1, 0.3]), 10) == pytest.approx(expected)
    assert langevin.kl_estimate(np.array([0.1, 0.3]), 1e7) == pytest.approx(1e6 + np.log(2))


def test_the_toys_risk_and_kl_match_explicit_draws_and_the_mutual_information(rng):
    settings = Toy(size=6, dimension=5, noise_variance=2.0, posterior_variance=3.0)
    trials = np.array([toy.simulate(settings, np.array([0, 2]), rng) for _ in range(4000)])
    expected = [toy.expected_kl(settings, prefix) for prefix in (0, 2)]
    assert trials[:, :, 1].mean(axis=0) == pytest.approx(expected, rel=0.03)
    y = rng.choice([-1, 1], (40_000, 6, 1))
    x = np.concatenate([y, rng.normal(0, np.sqrt(2), (40_000, 6, 5))], axis=2)
    weights = (y * x / np.arange(1, 7)[:, None]).sum(axis=1, keepdims=True)
    weights[..., 1:] += rng.normal(0, np.sqrt(3), (40_000, 1, 5))
    wrong = (y * x * weights).sum(axis=2) <= 0
    assert trials[:, 1, 0].mean() == pytest.approx(wrong[:, 2:].mean(), abs=0.01)
