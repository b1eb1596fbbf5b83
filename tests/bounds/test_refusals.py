"""Arguments and ledgers that prove nothing are refused, each with its cause."""

import dataclasses
import math

import pytest
from scipy import stats

from thesis_repro import bounds
from thesis_repro.bounds.inequalities import one_draw_bound
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.margin import output_shift
from thesis_repro.bounds.privacy import Mechanism, renyi_divergence
from thesis_repro.bounds.unions import Union

RUN = Mechanism(4.0, 0.005, 800)
USUAL = {"kl": 1.0, "n": 100, "delta": 0.05}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bounds.holdout_bound(1, n=10, delta=1.0), "strictly between 0 and 1"),
        (lambda: bounds.holdout_bound(11, n=10, delta=0.05), "a whole number from 0 to 10"),
        (lambda: bounds.holdout_bound(1.5, n=10, delta=0.05), "a whole number from 0 to 10"),
        (lambda: bounds.catoni_bound(0.1, **USUAL, beta=0), "beta must be positive"),
        (lambda: bounds.margin_bound(0.1, kl=1.0, n=1, delta=0.05), "cannot bound a loss"),
        (lambda: one_draw_bound(0.1, log_ratio=-math.inf, n=9, delta=0.05), "minus infinity"),
        (lambda: output_shift(-1, balanced_norm=1, noise_norms=[1], input_norm=1), "not negative"),
        (lambda: renyi_divergence(RUN, 1), "the order must be a whole number from 2"),
        (lambda: Union("seed", 2, ()), "a union is paid by some of"),
        (lambda: Union("seed", 2, ("luck",)), "a union is paid by some of"),
        (
            lambda: bounds.comparator_bound(0.1, **USUAL, comparator=lambda q, p: 1, log_moment=0),
            "within its budget where its arguments are equal",
        ),
        (
            lambda: dataclasses.replace(Ledger(100, 0.05).exact(0.1), mc_samples=5).check(),
            "only a Gibbs classifier has",
        ),
    ],
)
def test_what_proves_nothing_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_kl_from_a_certain_coin_is_infinite():
    assert bounds.binary_kl(0.5, 0) == bounds.binary_kl(0.5, 1) == math.inf


def test_a_class_has_its_own_examples_and_a_share_of_delta():
    certificate = Ledger(1000, 0.05).for_class(2, n=100, classes=5).exact(0.1)
    assert certificate.inputs == {"class": 2}
    assert certificate.bound == pytest.approx(stats.beta.isf(0.05 / 5, 11, 90))


def test_a_class_pays_for_all_the_examples_that_a_private_run_saw():
    ledger = Ledger(50_000, 0.05, mechanism=RUN)
    whole = ledger.exact(0.1, beside_gibbs=True)
    one_class = ledger.for_class(0, n=5000, classes=10).exact(0.1, beside_gibbs=True)
    assert one_class.max_information == whole.max_information
    # A tenth of delta is left for the Monte Carlo estimate of the Gibbs bound beside it.
    assert sum(whole.delta_parts.values()) == pytest.approx(0.9 * 0.05)
