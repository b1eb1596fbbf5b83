import math

import mpmath
import numpy as np
import pytest

from thesis_repro.bounds.privacy import (
    Mechanism,
    moments_epsilon,
    renyi_divergence,
)


def integrated_divergence(noise, rate, order, reverse=False):
    """One step's Renyi divergence by quadrature: B of thesis (C.35), or A of (C.34)."""

    def integrand(z):
        ratio = 1 - rate + rate * mpmath.exp((2 * z - 1) / (2 * noise**2))
        return mpmath.npdf(z, 0, noise) * ratio ** (1 - order if reverse else order)

    with mpmath.workdps(25):
        moment = mpmath.quad(integrand, mpmath.linspace(-12 * noise, order + 12 * noise, 12))
        return float(mpmath.log(moment) / (order - 1))


def summed_divergence(noise, rate, order):
    """The finite sum of thesis (C.37) and (C.38)."""
    rate = mpmath.mpf(rate)
    terms = (
        mpmath.binomial(order, k)
        * (1 - rate) ** (order - k)
        * rate**k
        * mpmath.exp(mpmath.mpf(k * k - k) / (2 * noise**2))
        for k in range(order + 1)
    )
    return float(mpmath.log(mpmath.fsum(terms)) / (order - 1))


@pytest.mark.parametrize(
    ("noise", "rate", "order"), [(1, 0.005, 8), (3, 0.005, 60), (20, 0.005, 500), (2, 0.3, 5)]
)
def test_the_accountant_equals_appendix_c6_and_covers_both_directions(noise, rate, order):
    step = renyi_divergence(Mechanism(noise, rate, 800), order) / 800
    with mpmath.workdps(40):
        assert step == pytest.approx(summed_divergence(noise, rate, order), rel=1e-7)
    assert step == pytest.approx(integrated_divergence(noise, rate, order), rel=1e-6)
    # Lemma C.6.1 prints this inequality the other way round.
    assert integrated_divergence(noise, rate, order, reverse=True) < step


@pytest.mark.parametrize("noise", [1.0, 3.0, 8.0])
def test_the_search_over_orders_finds_the_least_epsilon(noise):
    mechanism = Mechanism(noise, 0.005, 800)
    scan = [renyi_divergence(mechanism, a) + math.log(1e5) / (a - 1) for a in range(2, 300)]
    assert moments_epsilon(mechanism, 1e-5) == pytest.approx(min(scan))


@pytest.mark.parametrize("values", [(0, 0.1, 5), (np.nan, 0.1, 5), (1, 0, 5), (1, 2, 5), (1, 1, 0)])
def test_an_impossible_mechanism_is_refused(values):
    with pytest.raises(ValueError, match="must"):
        Mechanism(*values)
