import math

import mpmath
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, stats

from thesis_repro import bounds
from thesis_repro.bounds.pareto import pareto_front
from thesis_repro.bounds.published import published_pac_bayes, published_private

mpmath.mp.dps = 60
rates = st.floats(0, 1)


def exact_kl(q, p):
    q, p = mpmath.mpf(q), mpmath.mpf(p)
    return sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


def exact_inverse(q, budget):
    low, high = mpmath.mpf(q), mpmath.mpf(1)
    for _ in range(150):
        middle = (low + high) / 2
        if middle == 1 or exact_kl(q, middle) > budget:
            high = middle
        else:
            low = middle
    return low


@given(rates, st.floats(1e-30, 50))
@example(0.5, 1e-25)
@example(5e-324, 0.1)
@example(1 - 2**-53, 1e-18)
@example(0.1, 30.0)
def test_kl_inverse_is_tight_and_never_below_the_true_value(risk, budget):
    true = exact_inverse(risk, budget)
    assert true <= bounds.kl_inverse(risk, budget) <= true + 1e-13


@pytest.mark.parametrize(
    ("risk", "budget", "expected"),
    [(0, 0, 0), (1, 0, 1), (0.3, 0, 0.3), (0, math.inf, 1), (1, math.inf, 1), (1, 2, 1)],
)
def test_kl_inverse_at_the_ends(risk, budget, expected):
    assert bounds.kl_inverse(risk, budget) == expected


@pytest.mark.parametrize("budget", [1e-12, 0.01, 3.0])
def test_kl_inverse_at_risk_zero(budget):
    assert bounds.kl_inverse(0, budget) == pytest.approx(-math.expm1(-budget), rel=1e-13)


def test_kl_inverse_does_not_inherit_single_precision():
    risk = np.float32(0.1)
    assert bounds.kl_inverse(risk, np.float32(0.25)) == bounds.kl_inverse(float(risk), 0.25)


@pytest.mark.parametrize("pair", [(math.nan, 1), (0.5, math.nan), (-0.1, 1), (1.1, 1), (0.5, -1)])
def test_kl_inverse_refuses_nonsense(pair):
    with pytest.raises(ValueError, match="must"):
        bounds.kl_inverse(*pair)


@given(rates, st.floats(1e-9, 1 - 1e-9))
def test_binary_kl(q, p):
    assert bounds.binary_kl(q, p) == pytest.approx(float(exact_kl(q, p)), abs=1e-12)


def test_formulas_against_mpmath():
    risk, kl, n, delta = 0.1, 700, 20_000, mpmath.mpf("0.03")
    given = {"kl": kl, "n": n, "delta": 0.03}
    master = exact_inverse(risk, (kl + 55 + mpmath.log(2 * mpmath.sqrt(n) / delta)) / n)
    assert bounds.master_bound(risk, max_information=55, **given) == pytest.approx(float(master))
    mcallester = risk + mpmath.sqrt((kl + mpmath.log(2 * n / delta)) / (2 * n - 1))
    assert bounds.mcallester_bound(risk, **given) == pytest.approx(float(mcallester))
    inner = risk + (kl - mpmath.log(delta)) / (2 * n)
    catoni = (1 - mpmath.exp(-2 * inner)) / (1 - mpmath.exp(-2))
    assert bounds.catoni_bound(risk, beta=2, **given) == pytest.approx(float(catoni))
    chernoff = exact_inverse(risk, -mpmath.log(delta) / 1000)
    assert bounds.monte_carlo_bound(risk, samples=1000, delta=0.03) == pytest.approx(
        float(chernoff)
    )


@given(rates, st.floats(0, 1e5), st.integers(8, 10**6), st.floats(1e-6, 0.5))
def test_mcallester_is_never_tighter_than_the_master_bound(risk, kl, n, delta):
    # (1.13) divides by 2n - 1 and has the larger logarithm, so Pinsker's inequality decides.
    given = {"kl": kl, "n": n, "delta": delta}
    assert risk <= bounds.master_bound(risk, **given) <= bounds.mcallester_bound(risk, **given)


@pytest.mark.parametrize(("risk", "kl"), [(0.03, 500), (0.1, 13_000), (0.6, 4000)])
def test_catoni_at_its_best_beta_is_the_published_value(risk, kl):
    best = optimize.minimize_scalar(
        lambda beta: bounds.catoni_bound(risk, kl=kl, n=50_000, delta=0.05, beta=beta),
        bounds=(0.05, 4),
        method="bounded",
    )
    assert best.fun == pytest.approx(published_pac_bayes(risk, kl=kl + math.log(20), n=50_000))


def test_published_private_bound_against_mpmath():
    budget = (40 + mpmath.log(40)) / 50_000 + 0.3**2 / 2 + 0.3 * mpmath.sqrt(mpmath.log(80) / 1e5)
    found = published_private(0.13, epsilon=0.3, n=50_000, delta=0.05, kl=40)
    assert found == pytest.approx(float(exact_inverse(0.13, budget)))


@pytest.mark.parametrize(("errors", "n"), [(0, 1), (0, 1000), (7, 50), (49, 50), (363, 10_000)])
def test_holdout_bound_leaves_exactly_delta_in_the_binomial_tail(errors, n):
    p = mpmath.mpf(bounds.holdout_bound(errors, n=n, delta=0.05))
    tail = sum(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in range(errors + 1))
    assert 0.05 - 1e-6 < tail <= 0.05


def test_holdout_bound_with_every_example_wrong():
    assert bounds.holdout_bound(5, n=5, delta=0.05) == 1


@pytest.mark.parametrize("risk", [0.02, 0.3, 0.8])
def test_monte_carlo_step_fails_no_more_often_than_delta(risk):
    counts = np.arange(201)
    fails = [bounds.monte_carlo_bound(k / 200, samples=200, delta=0.05) < risk for k in counts]
    assert stats.binom.pmf(counts, 200, risk) @ fails <= 0.05


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=12))
def test_pareto_front_against_brute_force(pairs):
    beaten = {p for p in pairs for o in pairs if o != p and o[0] <= p[0] and o[1] <= p[1]}
    assert [pairs[index] for index in pareto_front(pairs)] == sorted(set(pairs) - beaten)
