"""How often the hold-out theorems fail at their worst cases, beside a bound that is not valid.

Delta is large, so that a few hundred trials can tell the two apart.
"""

import functools

import numpy as np
import pytest
from scipy import stats

from thesis_repro.bounds.ledger import Ledger

DELTA = 0.2
TRIALS = 200
# A valid bound fails more often than this with probability below 0.001.
MOST_FAILURES = stats.binom.ppf(0.999, TRIALS, DELTA)


def assert_covers_and_the_control_does_not(certificates, truth):
    """Check the bounds, and as a control the same bounds with a tenth of their margins."""
    bounds = np.array([each.bound for each in certificates])
    observed = np.array([each.empirical_risk for each in certificates])
    assert np.sum(bounds < truth) <= MOST_FAILURES
    assert np.sum(observed + (bounds - observed) / 10 < truth) > MOST_FAILURES


# Each case has n, the probability of a loss of 1, and the range of the other losses.
@pytest.mark.parametrize(
    ("n", "rate", "low", "high"),
    [
        pytest.param(60, 0.5, 0, 0, id="two points"),
        pytest.param(100, 0.02, 0, 1e-4, id="rare large losses"),
        pytest.param(100, 0.02, 0.3, 0.3001, id="tiny variance that hides a large loss"),
        pytest.param(100, 0, 0.3, 0.3001, id="tiny variance"),
        pytest.param(3, 0.45, 0, 0.01, id="three examples"),
        pytest.param(1000, 0.1, 0, 1, id="several values in each round"),
    ],
)
def test_betting(rng, n, rate, low, high):
    samples = np.where(rng.random((TRIALS, n)) < rate, 1, rng.uniform(low, high, (TRIALS, n)))
    certificates = [Ledger(n, DELTA).graded(losses, seed) for seed, losses in enumerate(samples)]
    truth = rate + (1 - rate) * (low + high) / 2
    if rate:
        assert_covers_and_the_control_does_not(certificates, truth)
    else:
        # Here a valid margin dwarfs the spread, so the control has no margin at all.
        assert sum(each.bound < truth for each in certificates) <= MOST_FAILURES
        assert sum(each.empirical_risk < truth for each in certificates) > MOST_FAILURES


def misranked(positive_scores, negative_scores):
    return float(np.mean(1 - np.sign(positive_scores[:, None] - negative_scores)) / 2)


# A positive scores below, level with or above all the negatives, with these probabilities.
@pytest.mark.parametrize(
    ("positives", "negatives", "chances"),
    [
        pytest.param(40, 400, (0.3, 0, 0.7), id="all or nothing"),
        pytest.param(40, 400, (0.05, 0, 0.95), id="rarely nothing"),
        pytest.param(30, 300, (0.1, 0.6, 0.3), id="ties"),
        pytest.param(3, 50, (0.45, 0, 0.55), id="three positives"),
    ],
)
def test_auc(rng, positives, negatives, chances):
    ledger = Ledger(positives + negatives, DELTA)
    samples = rng.choice([-1, 0, 1], (TRIALS, positives), p=chances)
    shortfalls = [misranked(scores, np.zeros(negatives)) for scores in samples]
    certificates = [ledger.auc(s, positives=positives, negatives=negatives) for s in shortfalls]
    assert_covers_and_the_control_does_not(certificates, chances[0] + chances[1] / 2)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_a_conditional_rate_by_enumeration(rate):
    """The condition is met by each of 30 examples with probability 0.15, and at times by none."""

    @functools.cache
    def certificate(events, trials):
        return Ledger(trials, 0.05).exact(events / max(trials, 1))

    def failure_probability(bound_of):
        return sum(
            stats.binom.pmf(trials, 30, 0.15) * stats.binom.pmf(events, trials, rate)
            for trials in range(31)
            for events in range(trials + 1)
            if bound_of(certificate(events, trials)) < rate
        )

    def as_if_all_met_it(each):
        return certificate(round(30 * each.empirical_risk), 30).bound

    assert failure_probability(lambda each: each.bound) <= 0.05
    assert failure_probability(as_if_all_met_it) > 0.05
