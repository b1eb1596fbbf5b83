import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from thesis_repro import bounds

CASES = st.floats(0, 1), st.floats(0, 1e3), st.integers(8, 10**5)


def solve(risk, budget):
    def excess(p):
        return risk * mpmath.log(risk / p) + (1 - risk) * mpmath.log((1 - risk) / (1 - p)) - budget

    return float(mpmath.findroot(excess, (risk, 1 - 1e-12), solver="bisect", maxsteps=200))


@given(*CASES)
def test_each_comparator_gives_its_own_known_bound(risk, kl, n):
    common, moment = {"kl": kl, "n": n, "delta": 0.05}, math.log(2 * math.sqrt(n))

    def bound(comparator, log_moment):
        return bounds.comparator_bound(risk, comparator=comparator, log_moment=log_moment, **common)

    assert bound(bounds.binary_kl, moment) == pytest.approx(bounds.master_bound(risk, **common))
    pinsker = risk + math.sqrt((kl + moment + math.log(20)) / (2 * n))
    assert bound(lambda q, p: 2 * (q - p) ** 2, moment) == pytest.approx(min(1, pinsker))
    catoni = bound(lambda q, p: -math.log1p(p * math.expm1(-2)) - 2 * q, 0)
    assert catoni == pytest.approx(bounds.catoni_bound(risk, beta=2, **common))


def test_levers_and_the_private_bound_equal_the_slides():
    log = math.log(4 * 100 / 0.05)
    lever = bounds.lever_bound(0.1, inverse_temperature=2000, n=10_000, delta=0.05, as_printed=True)
    assert lever == pytest.approx(solve(0.1, (20 * math.sqrt(log) + 100 + log) / 10_000))
    assert bounds.lever_bound(0.1, inverse_temperature=2000, n=10_000, delta=0.05) > lever
    epsilon = bounds.gibbs_epsilon(250, n=10_000, loss_range=4)
    private = bounds.private_prior_bound(0.1, kl=50, n=10_000, delta=0.05, epsilon=epsilon)
    budget = (50 + log) / 10_000 + 0.02 + 0.2 * math.sqrt(math.log(80) / 20_000)
    assert private == pytest.approx(solve(0.1, budget))


def test_levers_bound_covers_an_exact_gibbs_posterior_on_coin_flips(rng):
    empirical = rng.binomial(50, 0.5, (200, 5000)) / 50
    for temperature in (5, 50, 500):
        risks = (special.softmax(-temperature * empirical, axis=1) * empirical).sum(axis=1)
        lowest = bounds.lever_bound(risks.min(), inverse_temperature=temperature, n=50, delta=0.05)
        assert risks.max() < 0.5 <= lowest


def test_a_gibbs_sample_is_as_private_as_the_lemma_says(rng):
    losses = rng.random((1000, 11, 3)).round()  # for each trial, 11 examples and 3 hypotheses
    first, second = (
        special.log_softmax(-4 * losses[:, rows].mean(axis=1), axis=1)
        for rows in (slice(10), slice(1, 11))
    )
    assert 0.4 < np.abs(first - second).max() <= bounds.gibbs_epsilon(4, n=10)


def test_margin_derandomisation_divides_by_n_minus_1():
    expected = 0.1 + 4 * math.sqrt((3 + math.log(6 * 101 / 0.05)) / 100)
    assert bounds.margin_bound(0.1, kl=3, n=101, delta=0.05) == pytest.approx(expected)
