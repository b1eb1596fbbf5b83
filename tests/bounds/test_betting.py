"""The betting bound for graded losses: its figures, its arithmetic, and its ledgers."""

import hashlib
import json
import math

import mpmath
import numpy as np
import pytest

from thesis_repro.bounds import Certificate, holdout_bound, monte_carlo_bound
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.levels import UNITS, WIDEST_STEP, RoundedLosses, all_levels
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.verify.theorems import check_bound
from thesis_repro.certification.verify.theorems.betting import level_of

# A new model mends 30 of 1,000 examples and breaks 10.
TWO_MODELS = np.repeat([0, 1, 0.5], [30, 10, 960])


def graded(losses, seed=0, delta=0.05):
    return Ledger(len(losses), delta).graded(losses, seed)


def assert_both_reject(entry, message=None):
    with pytest.raises(ValueError, match=message):
        check_bound(entry)
    with pytest.raises(ValueError, match=message):
        Certificate.from_dict(entry).check()


def test_exponential_losses_get_a_far_tighter_bound_than_the_kl_one(rng):
    samples = np.minimum(rng.exponential(0.108, (100, 200)), 1)
    margins = [graded(losses, seed).bound - losses.mean() for seed, losses in enumerate(samples)]
    standard_error = np.std(margins) / math.sqrt(len(margins))
    assert 0.108 + np.mean(margins) == pytest.approx(0.127, abs=3 * standard_error)
    assert monte_carlo_bound(0.108, samples=200, delta=0.05) > 0.169


def test_thirty_mended_and_ten_broken_prove_a_gain_of_half_a_point():
    gains = [1 - 2 * graded(TWO_MODELS, seed).bound for seed in range(20)]
    assert np.median(gains) > 0.005
    assert 0 < min(gains) < max(gains) < 0.02


def test_rounding_costs_next_to_nothing_even_in_a_large_sample(rng):
    losses = rng.random(500_000)
    normal_margin = 1.645 * losses.std() / math.sqrt(len(losses))
    assert RoundedLosses.of(losses, 0).mean - losses.mean() > normal_margin
    assert 0.5 * normal_margin < graded(losses).bound - losses.mean() < 1.5 * normal_margin


def test_both_sides_round_each_loss_up_to_the_same_level():
    levels = all_levels()
    assert {0, UNITS // 2, UNITS} <= set(levels)
    assert np.diff(levels).max() == WIDEST_STEP * UNITS
    at_levels = levels / UNITS
    just_above = np.nextafter(at_levels[:-1], 1)
    for losses, expected in ((at_levels, levels), (just_above, levels[1:])):
        assert [level_of(loss) for loss in losses] == expected.tolist()
        assert RoundedLosses.of(losses, 0).levels == tuple(expected)


def true_log_wealth(losses, seed, candidate, delta):
    """Return the highest log-wealth of the documented bettor, who here meets the losses singly."""
    rounded = RoundedLosses.of(losses, seed)
    key = " ".join(map(str, (seed, *rounded.levels, *rounded.counts)))
    places = np.frombuffer(hashlib.shake_256(key.encode()).digest(len(losses)), np.uint8)
    m = mpmath.mpf(candidate)
    goal = -mpmath.log(0.998 * delta) + 1e-7 + 1e-11 * len(losses)
    wealth, seen, squares = mpmath.mpf(0), 0, 4 * m * (1 - m)
    for place in np.unique(places):
        if wealth >= goal:
            break
        aim = mpmath.sqrt(2 * (goal - wealth) * (seen + 4) / ((len(losses) - seen) * squares))
        stake = min(aim, 0.99 / (1 - m))
        for loss in np.sort(losses)[places == place].tolist():
            wealth += mpmath.log(1 + stake * (m - loss))
            squares += (m - loss) ** 2
            seen += 1
    return wealth


@pytest.mark.parametrize(("ones", "n", "delta"), [(3, 20, 0.05), (40, 400, 0.05), (9, 90, 1e-9)])
def test_a_two_valued_bound_is_where_the_exact_wealth_reaches_its_goal(ones, n, delta):
    losses = np.repeat([0.75, 0.125], [ones, n - ones])
    bound = graded(losses, 5, delta).bound
    steps = 512 * (math.isqrt(n) + 1)
    index = round(steps * math.sqrt(bound))
    assert bound == pytest.approx((index / steps) ** 2, rel=1e-14)
    with mpmath.workdps(40):
        below, *above = (
            true_log_wealth(losses, 5, (j / steps) ** 2, delta)
            for j in (index - 1, index, index + 1, index + 20)
        )
    assert below < -math.log(0.998 * delta) < min(above)


def test_no_sample_without_a_loss_beats_the_exact_binomial_bound():
    # Losses of 0 or 1 give this sample with probability (1 - mean)^n, so nothing lower is valid.
    for n in (1, 2, 10, 1000, 100_000):
        exact = holdout_bound(0, n=n, delta=0.05)
        assert exact <= graded(np.zeros(n)).bound < 1.2 * exact


def test_the_order_of_the_rows_changes_nothing_and_the_seed_does(rng):
    losses = rng.random(1000) ** 3
    assert graded(rng.permutation(losses)) == graded(losses)
    assert len({graded(losses, seed).bound for seed in range(4)}) > 1


def test_a_stored_ledger_keeps_its_bound():
    assert graded(TWO_MODELS).bound == pytest.approx(0.4950716495513925, rel=1e-12)


def test_the_bets_take_only_their_share_of_delta():
    shared = Ledger(1000, 0.2, [Union("metric", 4, ("sample",))]).graded(TWO_MODELS, 0)
    assert shared.bound == graded(TWO_MODELS, delta=0.05).bound


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-12])
@pytest.mark.parametrize("n", [1, 7, 3000])
def test_verify_accepts_each_bound_and_nothing_lower(rng, n, delta):
    uniform = rng.random(n)
    for losses in (uniform, 1e-7 * uniform, 1 - 1e-3 * uniform, np.full(n, 0.3), np.ones(n)):
        certificate = graded(losses, n, delta)
        assert certificate.empirical_risk == pytest.approx(losses.mean(), rel=1e-14)
        assert certificate.empirical_risk <= certificate.bound <= 1
        entry = json.loads(json.dumps(certificate.to_dict(), allow_nan=False))
        assert Certificate.from_dict(entry) == certificate
        check_bound(entry)
        if n < 3000 or losses is uniform:
            assert_both_reject(entry | {"bound": certificate.bound * (1 - 1e-9)}, "proves")


@pytest.mark.parametrize(
    ("fields", "stored", "message"),
    [
        ({"n": 1001}, {}, r"\bn\b"),
        ({"n": 0}, {}, r"\bn\b"),
        ({"empirical_risk": 0.48}, {}, "do not agree"),
        ({"empirical_risk": 0.491}, {}, "do not agree"),
        ({}, {"counts": [30, 961, 10]}, r"\bn\b"),
        ({}, {"counts": [40, 950, 10]}, "do not agree"),
        ({}, {"counts": [30, 970]}, "one count"),
        ({}, {"counts": [40, 970, -10]}, "at least 1"),
        ({}, {"counts": [29.5, 961, 9.5]}, "whole numbers"),
        ({}, {"levels": [0, UNITS // 2, UNITS - 1]}, "fixed"),
        ({}, {"levels": [0, UNITS // 2, 2 * UNITS]}, "fixed"),
        ({}, {"levels": [UNITS, UNITS // 2, 0], "counts": [10, 960, 30]}, "rising"),
        ({}, {"seed": None}, "whole numbers"),
        ({"kl": 1.0}, {}, "only a Gibbs"),
    ],
)
def test_a_tampered_ledger_is_rejected(fields, stored, message):
    entry = graded(TWO_MODELS).to_dict() | fields
    entry["inputs"]["betting"] |= stored
    assert_both_reject(entry, message)


def test_a_ledger_without_its_counts_proves_only_the_kl_bound():
    entry = graded(TWO_MODELS).to_dict()
    assert_both_reject(entry | {"inputs": {"groups": True}}, "proves 0.528")


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        ([0.1, math.nan], r"lie in \[0, 1\], not nan"),
        ([0.1, -1e-9], "lie in"),
        ([0.1, 1.5], "lie in"),
        ([[0.1], [0.2]], "one dimension"),
        ([0.1], "there are 1 losses"),
    ],
)
def test_bad_losses_are_refused(losses, message):
    with pytest.raises(ValueError, match=message):
        Ledger(2, 0.05).graded(losses, 0)


def test_examples_that_a_private_run_saw_are_refused():
    with pytest.raises(ValueError, match="DP-SGD has seen"):
        Ledger(2, 0.05, mechanism=Mechanism(4.0, 0.005, 800)).graded([0.1, 0.2], 0)
