"""Every bound, and every theorem of `verify`, against mpmath over a wide seeded sweep.

The oracles are forward functions. A bound is safe if its theorem excludes it, and tight if the
theorem does not exclude a slightly smaller value.
"""

import dataclasses
import itertools
import json
import math

import mpmath
import numpy as np
import pytest
from mpmath import exp, log, mpf, sqrt

from thesis_repro import bounds
from thesis_repro.bounds import margin
from thesis_repro.bounds.inequalities import one_draw_bound
from thesis_repro.bounds.ledger import Estimate, Ledger
from thesis_repro.bounds.max_information import Exponents, max_information
from thesis_repro.bounds.privacy import Mechanism, moments_epsilon, renyi_divergence
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.verify import theorems
from thesis_repro.cli.main import main

# Ten times the rounding that `check` and `verify` allow for.
SLIGHTLY = 1e-11
# SciPy's beta quantile is wrong at 999 errors. Release 0.2.0 stated this for the first case.
FALSE_BOUND = 0.0031026792766694783
REPORTED = [(999, 70_081, 0.05), (999, 35_233, 0.025)]


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(60):
        yield


def log_uniform(rng, low, high):
    return float(10 ** rng.uniform(math.log10(low), math.log10(high)))


def any_delta(rng):
    ranges = [(1e-3, 0.5), (1e-15, 1e-3), (1e-300, 1e-15), (1e-300, 1e-280), (0.5, 0.999)]
    return log_uniform(rng, *ranges[rng.integers(len(ranges))])


def any_count(rng, n):
    """Return a count from 0 to n, often at or near either end."""
    count = int(log_uniform(rng, 1, n + 2)) - 1
    return [count, count, n - count, int(rng.integers(n + 1))][rng.integers(4)]


def cases(rng, number, largest=1e12):
    """Yield a risk, a KL divergence, n and delta."""
    for _ in range(number):
        n = int(log_uniform(rng, 1, largest))
        kl = log_uniform(rng, 1e-6, 3 * n) if rng.random() < 0.9 else 0.0
        yield any_count(rng, n) / n, kl, n, any_delta(rng)


def exact_kl(q, p):
    q, p = mpf(q), mpf(p)
    gain = q * log(q / p) if q else 0
    return gain + ((1 - q) * (mpmath.log1p(-q) - mpmath.log1p(-p)) if q < 1 else 0)


def exact_tail(errors, n, p):
    """Return P(Binomial(n, p) <= errors), term by term. The terms are integers, for speed."""
    p = mpf(p)
    odds, term, total = int((1 - p) / p * 2**200), 2**100, 0
    for count in range(errors, -1, -1):
        total += term
        term = (term * count * odds >> 200) // (n - count + 1)
        if not term:
            break
    return mpmath.binomial(n, errors) * p**errors * (1 - p) ** (n - errors) * total / 2**100


def kl_theorem(risk, budget):
    return lambda p: p >= 1 or (p >= risk and exact_kl(risk, p) >= budget)


def binomial_theorem(errors, n, delta):
    return lambda p: p >= 1 or (p >= mpf(errors) / n and exact_tail(errors, n, p) <= delta)


def formula_theorem(value):
    return lambda p: p >= value


def least(excludes):
    low, high = mpf(0), mpf(1)
    while high - low > high * 1e-19:
        middle = (low + high) / 2
        low, high = (low, middle) if excludes(middle) else (middle, high)
    return high


def maurer(n, delta):
    return log(2 * sqrt(n) / delta)


def exact_divergence(mechanism, order):
    rate, variance = mpf(mechanism.sampling_rate), mpf(mechanism.noise_multiplier) ** 2
    total, choices = 0, mpf(1)
    for k in range(order + 1):
        total += choices * rate**k * (1 - rate) ** (order - k) * exp(k * (k - 1) / (2 * variance))
        choices *= mpf(order - k) / (k + 1)
    return mechanism.steps * log(total) / (order - 1)


def exact_kappa(divergence, s, tilt, n, tail, mean):
    level, tilt = divergence + log(2 / mpf(mean)) / s, mpf(tilt)
    each = s * exp(level) / (s - 1) - 1 - 1 / tilt + s * exp(-tilt * level) / (tilt * (s + tilt))
    return n * each - log(tail) / tilt


def assert_safe_and_tight(bound, excludes, case, within=SLIGHTLY):
    assert type(bound) is float
    assert excludes(bound), f"{bound} is too low for {case}"
    assert not excludes(bound * (1 - within)), f"{bound} is too high for {case}"


def assert_both_checks_are_sharp(certificate, excludes):
    """Assert that the bound is right, and that `check` and `verify` reject a slightly lower one."""
    assert_safe_and_tight(certificate.bound, excludes, certificate)
    assert certificate.bound >= certificate.empirical_risk
    theorems.check_bound(certificate.to_dict())
    lower = dataclasses.replace(certificate, bound=certificate.bound * (1 - SLIGHTLY))
    with pytest.raises(ValueError, match="the ledger proves"):
        lower.check()
    with pytest.raises(ValueError, match="the ledger proves"):
        theorems.check_bound(lower.to_dict())


def test_binary_kl(rng):
    for q, _, _, _ in cases(rng, 1000):
        near = q * (1 - log_uniform(rng, 1e-12, 1)) or 5e-324
        for p in (near, log_uniform(rng, 1e-300, 1), 1 - log_uniform(rng, 1e-15, 1)):
            exact = exact_kl(q, p)
            assert abs(bounds.binary_kl(q, p) - exact) <= 2e-15 * (exact + abs(q - p)), (q, p)


def test_kl_inverse(rng):
    for risk, _, _, _ in cases(rng, 600):
        budget = log_uniform(rng, 1e-30, 100)
        for observed in (risk, log_uniform(rng, 1e-320, 1)):
            bound = bounds.kl_inverse(observed, budget)
            assert_safe_and_tight(bound, kl_theorem(observed, budget), (observed, budget), 1e-13)


def test_monte_carlo_bound(rng):
    for case in cases(rng, 500):
        risk, _, n, delta = case
        bound = bounds.monte_carlo_bound(risk, samples=n, delta=delta)
        assert_safe_and_tight(bound, kl_theorem(risk, -log(delta) / n), case)


def test_master_bound(rng):
    for case in [(0.1, 0.0, 10**12, 1e-305), *cases(rng, 500)]:
        risk, kl, n, delta = case
        kappa = kl * rng.random()
        bound = bounds.master_bound(risk, kl=kl, n=n, delta=delta, max_information=kappa)
        budget = (maurer(n, delta) + kl + kappa) / n
        assert_safe_and_tight(bound, kl_theorem(risk, budget), case)


def test_one_draw_bound_where_the_log_ratio_cancels_the_rest(rng):
    for case in cases(rng, 300):
        risk, _, n, delta = case
        log_ratio = -float(maurer(n, delta)) * (1 - log_uniform(rng, 1e-17, 1e-3))
        bound = one_draw_bound(risk, log_ratio=log_ratio, n=n, delta=delta)
        assert kl_theorem(risk, (maurer(n, delta) + log_ratio) / n)(bound), case


def test_mcallester_bound(rng):
    for case in cases(rng, 500):
        risk, kl, n, delta = case
        exact = min(1, risk + sqrt((kl + log(2 * n / mpf(delta))) / (2 * n - 1)))
        bound = bounds.mcallester_bound(risk, kl=kl, n=n, delta=delta)
        assert_safe_and_tight(bound, formula_theorem(exact), case)


def test_catoni_bound(rng):
    for case in cases(rng, 500):
        risk, kl, n, delta = case
        beta = mpf(log_uniform(rng, 1e-8, 1e3))
        exact = min(1, (1 - exp(-beta * risk - (kl - log(delta)) / n)) / (1 - exp(-beta)))
        bound = bounds.catoni_bound(risk, kl=kl, n=n, delta=delta, beta=float(beta))
        assert_safe_and_tight(bound, formula_theorem(exact), case)


def test_margin_bound(rng):
    for case in cases(rng, 500):
        risk, kl, n, delta = case
        exact = risk + 4 * sqrt((kl + log(6 * (n + 1) / mpf(delta))) / n)
        bound = bounds.margin_bound(risk, kl=kl, n=n + 1, delta=delta)
        assert_safe_and_tight(bound, formula_theorem(exact), case)


def test_comparator_bound(rng):
    for case in cases(rng, 300):
        risk, kl, n, delta = case
        given = {"kl": kl, "n": n, "delta": delta, "log_moment": math.log(2 * math.sqrt(n))}
        budget = (kl - log(delta) + given["log_moment"]) / n
        bound = bounds.comparator_bound(risk, comparator=bounds.binary_kl, **given)
        assert_safe_and_tight(bound, kl_theorem(risk, budget), case)
        bound = bounds.comparator_bound(risk, comparator=lambda q, p: 2 * (q - p) ** 2, **given)
        assert_safe_and_tight(bound, formula_theorem(min(1, risk + sqrt(budget / 2))), case)


@pytest.mark.parametrize(("as_printed", "factor"), [(False, 2), (True, 4)])
def test_lever_bound(rng, as_printed, factor):
    for case in cases(rng, 300):
        risk, temperature, n, delta = case
        scale, log_term = temperature / sqrt(factor * n), log(4 * sqrt(n) / delta)
        budget = (scale**2 + 2 * scale * sqrt(log_term) + log_term) / n
        bound = bounds.lever_bound(
            risk, inverse_temperature=temperature, n=n, delta=delta, as_printed=as_printed
        )
        assert_safe_and_tight(bound, kl_theorem(risk, budget), case)


def test_private_prior_bound_and_gibbs_epsilon(rng):
    for case in cases(rng, 500):
        risk, kl, n, delta = case
        temperature = log_uniform(rng, 1e-3, n)
        epsilon = bounds.gibbs_epsilon(temperature, n=n, loss_range=0.7)
        assert_safe_and_tight(epsilon, formula_theorem(2 * mpf(temperature) * 0.7 / n), case)
        privacy = mpf(epsilon) ** 2 / 2 + epsilon * sqrt(log(4 / mpf(delta)) / (2 * n))
        budget = (kl + log(4 * sqrt(n) / delta)) / n + privacy
        bound = bounds.private_prior_bound(risk, kl=kl, n=n, delta=delta, epsilon=epsilon)
        assert_safe_and_tight(bound, kl_theorem(risk, budget), case)
    assert bounds.private_prior_bound(0.1, kl=0, n=10, delta=0.05, epsilon=1e200) == 1


def test_holdout_bound(rng):
    small = [(k, n, delta) for n in (1, 2, 3, 9, 41) for k in range(n + 1) for delta in (0.05, 0.6)]
    edges = [
        (k, n, delta)
        for n in (2001, 10**7, 10**9, 10**15)
        for k in (0, 1, 2, 19, 20, 998, 999, 1000, n - 1000, n - 2, n - 1, n)
        for delta in (0.05, 1e-300, 5e-324, 1 - 2**-53)
    ]
    at_999 = [(999, int(log_uniform(rng, 1000, 1e8)), any_delta(rng)) for _ in range(100)]
    drawn = [(round(risk * n), n, delta) for risk, _, n, delta in cases(rng, 400, 1e9)]
    for case in (*REPORTED, *small, *edges, *at_999, *drawn, (5 * 10**9, 10**10, 0.05)):
        errors, n, delta = case
        bound = bounds.holdout_bound(errors, n=n, delta=delta)
        assert_safe_and_tight(bound, binomial_theorem(*case), case)


def test_holdout_bound_is_safe_where_its_sum_is_cut_short(monkeypatch):
    monkeypatch.setattr("thesis_repro.bounds.binomial.MOST_TERMS", 100)
    bound = bounds.holdout_bound(500_000, n=10**6, delta=0.05)
    assert_safe_and_tight(bound, binomial_theorem(500_000, 10**6, 0.05), "cut short", 1e-3)


@pytest.mark.parametrize(
    ("function", "extra"),
    [
        (bounds.master_bound, {"kl": 700}),
        (bounds.mcallester_bound, {"kl": 700}),
        (bounds.margin_bound, {"kl": 700}),
        (bounds.catoni_bound, {"kl": 700, "beta": 2}),
        (bounds.lever_bound, {"inverse_temperature": 700}),
        (bounds.private_prior_bound, {"kl": 700, "epsilon": 2**-7}),
    ],
)
def test_numpys_narrow_types_do_not_narrow_the_arithmetic(function, extra):
    given = {"delta": 2**-5, **extra}
    narrow = {name: np.float32(value) for name, value in given.items()}
    found = function(np.float32(0.125), n=np.int32(2 * 10**9), **narrow)
    assert type(found) is float
    assert found == function(0.125, n=2 * 10**9, **given)


def test_renyi_divergence(rng):
    orders = [2, 2**14, *(int(log_uniform(rng, 2, 1000)) for _ in range(80))]
    for order in orders:
        rate = log_uniform(rng, 1e-8, 1) if rng.random() < 0.9 else 1.0
        mechanism = Mechanism(log_uniform(rng, 0.1, 1000), rate, int(log_uniform(rng, 1, 1e7)))
        exact = formula_theorem(exact_divergence(mechanism, order))
        assert_safe_and_tight(renyi_divergence(mechanism, order), exact, (mechanism, order), 1e-8)


def test_moments_epsilon(rng):
    for _ in range(10):
        mechanism = Mechanism(rng.uniform(0.7, 1.5), log_uniform(rng, 0.01, 1), 1000)
        delta = log_uniform(rng, 1e-12, 0.1)
        exact = min(exact_divergence(mechanism, a) - log(delta) / (a - 1) for a in range(2, 40))
        assert_safe_and_tight(moments_epsilon(mechanism, delta), formula_theorem(exact), mechanism)


def test_max_information(rng):
    for _, _, n, tail in cases(rng, 1000):
        divergence, mean = log_uniform(rng, 1e-12, 50), log_uniform(rng, 1e-30, 0.9)
        exponents = Exponents(int(log_uniform(rng, 2, 2**14)), log_uniform(rng, 1e-6, 1))
        exact = exact_kappa(divergence, *exponents, n, tail, mean)
        found = max_information(divergence, exponents, n=n, tail=tail, mean=mean)
        assert_safe_and_tight(found, formula_theorem(exact), (divergence, exponents, n), 1e-9)


def test_the_margin_bounds_noise_and_shift(rng):
    for _ in range(300):
        a, b, size, map_size = rng.integers(1, 500, 4).tolist()
        delta = mpf(any_delta(rng))
        dense = margin.dense_noise(a, b, delta=float(delta))
        exact = sqrt(a) + sqrt(b) + sqrt(-2 * log(delta))
        assert_safe_and_tight(dense, formula_theorem(exact), (a, b, delta))
        found = margin.convolution_noise(a, b, size=size, map_size=map_size, delta=float(delta))
        exact = sqrt(2) * size * (sqrt(a) + sqrt(b) + sqrt(2 * log(2 * map_size**2 / delta)))
        assert_safe_and_tight(found, formula_theorem(exact), (a, b, size, map_size, delta))
        deviation, norm = log_uniform(rng, 1e-20, 1), log_uniform(rng, 1e-9, 1e6)
        norms = [dense, found] * int(rng.integers(1, 15))
        shift = margin.output_shift(deviation, balanced_norm=norm, noise_norms=norms, input_norm=28)
        grown = mpmath.fprod(norm + mpf(deviation) * each for each in norms)
        exact = 28 * (grown - mpf(norm) ** len(norms))
        assert_safe_and_tight(shift, formula_theorem(exact), (deviation, norm, norms))


def test_holdout_ledgers(rng):
    drawn = [(round(risk * n), n, delta) for risk, _, n, delta in cases(rng, 80, 1e8)]
    for errors, n, delta in (*REPORTED, (3, 10**15, 0.05), (50, 100, 0.9), *drawn):
        certificate = Ledger(n, delta).exact(errors / n)
        assert_both_checks_are_sharp(certificate, binomial_theorem(errors, n, delta))


@pytest.mark.parametrize("inputs", [{"loss": {"name": "costs", "binary": False}}, {"groups": True}])
def test_holdout_ledgers_of_a_graded_loss(rng, inputs):
    for risk, _, n, delta in cases(rng, 200):
        certificate = Ledger(n, delta, inputs=inputs).exact(risk)
        assert_both_checks_are_sharp(certificate, kl_theorem(risk, -log(delta) / n))


def test_disagreement_ledgers(rng):
    pairs = zip(cases(rng, 20, 1e5), cases(rng, 20, 1e7), strict=True)
    reported = (999 / 35_233, 0, 35_233, 0.05)
    for (risk, _, n, delta), (gap, _, m, _) in [(reported, reported), *pairs]:
        # Smaller rates keep most of the sums below 1.
        errors, differences = (
            round(r * k) // (1 + 3 * (r > 0.1)) for r, k in ((risk, n), (gap, m))
        )
        surrogate = least(binomial_theorem(errors, n, delta / 2))
        excludes_gap = binomial_theorem(differences, m, delta / 2)
        assert_both_checks_are_sharp(
            Ledger(n, delta).disagreement(errors / n, differences / m, m),
            lambda p, test=excludes_gap, rest=surrogate: p >= 1 or test(p - rest),
        )


def gibbs_theorem(certificate):
    parts, n = certificate.delta_parts, certificate.n
    budget = -log(parts["monte_carlo"]) / certificate.mc_samples
    risk = least(kl_theorem(certificate.empirical_risk, budget))
    nats = maurer(n, parts["sample"]) + certificate.kl + certificate.max_information
    return kl_theorem(risk, nats / n)


def test_pac_bayes_ledgers(rng):
    for _, kl, n, delta in cases(rng, 120):
        samples = int(log_uniform(rng, 1, 1e10))
        ledger = Ledger(n, delta, [Union("prior", 68, ("sample",))])
        certificate = ledger.gibbs(Estimate(any_count(rng, samples), samples), kl)
        assert_both_checks_are_sharp(certificate, gibbs_theorem(certificate))


def test_one_draw_ledgers(rng):
    for risk, kl, n, delta in cases(rng, 300):
        log_ratio = kl if rng.random() < 0.6 else -kl
        budget = (maurer(n, delta) + log_ratio) / n
        if risk or budget > 0:  # Otherwise the bound is 0, and none is lower.
            certificate = Ledger(n, delta).one_draw(risk, log_ratio)
            assert_both_checks_are_sharp(certificate, kl_theorem(risk, budget))


def test_margin_ledgers(rng):
    for risk, kl, n, delta in cases(rng, 100):
        sizes = {"deviation": log_uniform(rng, 1e-12, 1), "balanced_norm": rng.uniform(0.1, 10)}
        sizes |= {"noise_norms": rng.uniform(1, 100, 4).tolist(), "input_norm": 28.0}
        inputs = sizes | {"margin": 4 * margin.output_shift(**sizes)}
        inputs["squared_size"] = 2 * (kl + 1) * sizes["deviation"] ** 2
        certificate = Ledger(n + 1, delta, inputs=inputs).margin(risk, kl + 1)
        exact = risk + 4 * sqrt((kl + 1 + log(6 * (n + 1) / mpf(delta))) / n)
        assert_both_checks_are_sharp(certificate, formula_theorem(exact))
        for name, factor in (("margin", 1 - SLIGHTLY), ("squared_size", 1 + SLIGHTLY)):
            wrong = dataclasses.replace(certificate, inputs=inputs | {name: inputs[name] * factor})
            assert_both_checks_reject(wrong, "quarter margin|need a KL")


def assert_both_checks_reject(certificate, message):
    with pytest.raises(ValueError, match=message):
        certificate.check()
    with pytest.raises(ValueError, match=message):
        theorems.check_bound(certificate.to_dict())


def test_private_ledgers(rng):
    useful = 0
    for _ in range(25):
        n, delta = int(log_uniform(rng, 1e3, 1e8)), any_delta(rng)
        rate, steps = min(1.0, log_uniform(rng, 1e-5, 3)), int(log_uniform(rng, 10, 1e6))
        noise = max(1.0, rate * math.sqrt(steps) / log_uniform(rng, 0.01, 0.3))
        mechanism = Mechanism(noise, rate, steps)
        ledger = Ledger(n, delta, mechanism=mechanism)
        risk, kl = rng.uniform(0, 0.3), log_uniform(rng, 1, n / 10)
        alone, drawn = ledger.exact(risk), ledger.one_draw(risk, kl)
        gibbs = ledger.gibbs(Estimate(risk * 10**6, 10**6), kl)
        nats = alone.max_information - log(alone.delta_parts["sample"])
        assert_both_checks_are_sharp(alone, kl_theorem(risk, nats / n))
        nats = maurer(n, drawn.delta_parts["sample"]) + kl + drawn.max_information
        assert_both_checks_are_sharp(drawn, kl_theorem(risk, nats / n))
        assert_both_checks_are_sharp(gibbs, gibbs_theorem(gibbs))
        if alone.bound < 1:
            useful += 1
            s, tilt, parts = alone.inputs["s"], alone.inputs["l"], alone.delta_parts
            shares = parts["privacy_tail"], parts["privacy_mean"]
            exact = exact_kappa(exact_divergence(mechanism, s + 1), s, tilt, n, *shares)
            assert_safe_and_tight(alone.max_information, formula_theorem(exact), alone, 1e-8)
            cheaper = dataclasses.replace(alone, max_information=float(exact) * (1 - 2e-8))
            assert_both_checks_reject(cheaper, "max-information")
    assert useful >= 15


def test_a_rate_never_rounds_to_too_few_errors(rng):
    for risk, _, n, _ in cases(rng, 40, 1e9):
        errors = round(risk * n)
        expected = bounds.holdout_bound(errors, n=n, delta=0.05)
        for rate in (errors / n, 1 - (n - errors) / n, max(0, errors - 0.99) / n):
            assert Ledger(n, 0.05).exact(rate).bound == expected


def test_a_delta_too_small_to_divide_is_refused():
    for delta, count in itertools.product((1e-300, 0.05), (10**308, 10**400)):
        with pytest.raises(ValueError, match="too small to divide"):
            Ledger(100, delta, [Union("prior", count, ("sample",))]).exact(0.1)


def test_verify_rejects_the_false_bound_that_release_0_2_0_issued(tmp_path, capsys):
    errors, n, delta = REPORTED[0]
    certificate = Ledger(n, delta, inputs={"covers": "model"}).exact(errors / n)
    assert certificate.bound == pytest.approx(0.0150, abs=5e-5)
    for bound, is_verified in ((certificate.bound, True), (FALSE_BOUND, False)):
        entry = certificate.to_dict() | {"bound": bound}
        content = {"format": 2, "certificates": [entry], "examples": n, "training_data": False}
        (tmp_path / "certificate.json").write_text(json.dumps(content))
        assert (main(["verify", str(tmp_path)]) == 0) == is_verified
    output = capsys.readouterr()
    assert f"proves {certificate.bound:.6g}, not 0.00310268" in output.out + output.err
    assert_both_checks_reject(dataclasses.replace(certificate, bound=FALSE_BOUND), "proves")
