"""The theorem of docs/private-certificate.md, on mechanisms small enough to enumerate."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from thesis_repro.bounds.max_information import Exponents, best_exponents, max_information
from thesis_repro.bounds.privacy import Mechanism, renyi_divergence

TAIL, MEAN = 0.005, 0.02


def divergence(log_p, log_q, order):
    """The largest Renyi divergence between matching rows, in either direction."""
    pairs = (log_p, log_q), (log_q, log_p)
    moments = [special.logsumexp(order * a + (1 - order) * b, axis=-1) for a, b in pairs]
    return max(0.0, np.max(moments) / (order - 1))


def least_kappa(divergence_at, n):
    orders = np.unique(np.geomspace(3, 1500, 30).astype(int))
    return min(
        max_information(bound, Exponents(order - 1, tilt), n=n, tail=TAIL, mean=MEAN)
        for order, bound in ((order, divergence_at(order)) for order in orders)
        for tilt in np.geomspace(0.01, 1, 20)
    )


def exact_quantile(log_data, log_channel):
    """The least kappa that ln(p(Y | S) / p(Y)) exceeds with probability at most TAIL + MEAN."""
    log_joint = log_data[:, None] + log_channel
    information = (log_channel - special.logsumexp(log_joint, axis=0)).ravel()
    order = np.argsort(-information)
    beyond = np.cumsum(np.exp(log_joint).ravel()[order])
    return information[order][np.searchsorted(beyond, TAIL + MEAN, side="right")]


def normalised(scores):
    return special.log_softmax(scores, axis=-1)


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize(
    ("n", "noise", "rate"), [(40, 30, 1.0), (300, 25, 1.0), (300, 8, 0.2), (100, 2, 0.05)]
)
def test_a_noisy_count_of_sampled_bits(n, noise, rate, share):
    counts, outputs = np.arange(n + 1), np.arange(-10 * noise, n + 10 * noise)
    gaussian = normalised(-((outputs - counts[:, None]) ** 2) / (2 * noise**2))
    sampled = stats.binom.logpmf(counts, counts[:, None], rate)
    channel = np.array([special.logsumexp(row[:, None] + gaussian, axis=0) for row in sampled])
    # Removing a 0 changes nothing, and removing a 1 lowers the count by one.
    kappa = least_kappa(lambda order: divergence(channel[1:], channel[:-1], order), n)
    assert 0 < exact_quantile(stats.binom.logpmf(counts, n, share), channel) <= kappa


@pytest.mark.parametrize("seed", range(6))
def test_arbitrary_mechanisms_on_short_sequences(seed):
    rng, n, letters = np.random.default_rng(seed), 6, range(3)
    strength, shares = 10 ** rng.uniform(-2, -0.5), rng.dirichlet([1, 1, 1])
    channel = {
        data: normalised(strength * rng.normal(size=8))
        for size in (n - 1, n)
        for data in itertools.product(letters, repeat=size)
    }
    samples = list(itertools.product(letters, repeat=n))
    full = np.array([channel[data] for data in samples])
    removed = np.array([[channel[d[:i] + d[i + 1 :]] for d in samples] for i in range(n)])
    kappa = least_kappa(lambda order: divergence(full[None], removed, order), n)
    assert exact_quantile(np.log(shares)[np.array(samples)].sum(axis=1), full) <= kappa


@pytest.mark.parametrize(("n", "loss"), [(2000, 0.05), (50_000, 0.02), (50_000, 0.1)])
def test_randomised_response_where_the_bound_is_nearly_attained(n, loss):
    # Each example's bit is reported through a channel of its own, so the information grows with
    # n, as it does in the theorem. A removed example reports a fair coin.
    truthful = special.expit(2 * loss)
    report, coin = np.log([truthful, 1 - truthful]), np.log([0.5, 0.5])
    kappa = least_kappa(lambda order: divergence(report, coin, order), n)
    agreements = stats.binom.isf(TAIL + MEAN, n, truthful)
    exact = np.array([agreements, n - agreements]) @ (report - coin)
    assert exact <= kappa < 3 * exact


@pytest.mark.parametrize(
    ("bound", "s", "tilt"), [(0.02, 40, 0.1), (1e-5, 900, 1.0), (2.0, 2, 0.01)]
)
def test_kappa_is_the_theorems_formula_rounded_up(bound, s, tilt):
    with mpmath.workdps(50):
        level, t = bound + mpmath.log(2 / mpmath.mpf(MEAN)) / s, mpmath.mpf(tilt)
        c = s * mpmath.exp(level) / (s - 1) - 1 - 1 / t + s * mpmath.exp(-t * level) / (t * (s + t))
        exact = 50_000 * c - mpmath.log(TAIL) / t
    found = max_information(bound, Exponents(s, tilt), n=50_000, tail=TAIL, mean=MEAN)
    assert exact <= found <= exact * (1 + 1e-9)


@pytest.mark.parametrize(
    ("steps", "per_example"),
    [
        (800, [0.532, 0.098, 0.0425, 0.00971, 0.00273, 0.00063]),
        (2000, [1.02, 0.228, 0.106, 0.0230, 0.00606, 0.00127]),
    ],
)
def test_kappa_for_dp_sgd_matches_an_independent_implementation(steps, per_example):
    for noise, expected in zip((1, 1.5, 2, 4, 8, 20), per_example, strict=True):
        mechanism, given = Mechanism(noise, 0.005, steps), {"n": 50_000, "tail": TAIL, "mean": MEAN}
        exponents = best_exponents(mechanism, **given)
        kappa = max_information(renyi_divergence(mechanism, exponents.s + 1), exponents, **given)
        assert kappa / 50_000 == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("exponents", [(1, 0.5), (5, 0), (5, 1.1), (5, math.nan)])
def test_exponents_outside_the_theorem_are_refused(exponents):
    with pytest.raises(ValueError, match="the theorem needs"):
        max_information(0.1, Exponents(*exponents), n=10, tail=TAIL, mean=MEAN)
