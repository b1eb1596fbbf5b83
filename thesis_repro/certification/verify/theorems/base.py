"""This module says what a theorem is to `verify`, and has the arithmetic that theorems share."""

import dataclasses
import decimal
import math
from collections.abc import Callable
from typing import NamedTuple

from thesis_repro.certification.verify.findings import Entry, require

SAMPLE, MONTE_CARLO, TAIL, MEAN = PARTS = ("sample", "monte_carlo", "privacy_tail", "privacy_mean")
# Another machine, or another way to write a formula, may differ by this relative error.
ROUNDING = 1e-12
# With 60 digits and no practical limit on exponents, formulas can be evaluated as they are stated.
DECIMALS = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])

# A test says whether a theorem excludes this risk, and with it every larger one.
Excludes = Callable[[float], bool]


class Split(NamedTuple):
    """A split gives the fraction of delta for each kind of event, in the order of `PARTS`."""

    sample: float
    monte_carlo: float = 0
    privacy_tail: float = 0
    privacy_mean: float = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Theorem:
    """A theorem is a test that excludes some risks, with the split of delta that it may use.

    Attributes:
        test: Checks the theorem's conditions on a ledger, and returns its test for that ledger.
        split: The split without a DP-SGD run, or None if the theorem needs such a run.
        private_split: The split after a DP-SGD run, or None if the theorem allows none.
    """

    test: Callable[[Entry], Excludes]
    split: Split | None = None
    private_split: Split | None = None


def least(excludes: Excludes, high: float = 1.0) -> float:
    """Return the least risk that a test excludes, by bisection. It must exclude `high`."""
    low = 0.0
    middle = high / 2
    while low < middle < high:
        if excludes(middle):
            high = middle
        else:
            low = middle
        middle = (low + high) / 2
    return high


def kl_test(risk: float, budget: float) -> Excludes:
    """Return the test that excludes each p above `risk` with kl(risk || p) >= budget."""

    def excludes(p: float) -> bool:
        if not risk <= p < 1:
            return p >= 1
        # These forms keep their digits when p is near the risk, near 0 or near 1.
        divergence = (1 - risk) * math.log1p((p - risk) / (1 - p))
        if risk:
            is_near = risk > p / 2
            divergence += risk * (math.log1p((risk - p) / p) if is_near else math.log(risk / p))
        return max(divergence, 0) >= budget

    return excludes


def excludes_only_one(p: float) -> bool:
    """Return whether p is the trivial bound, which is all that an empty sample proves."""
    return p >= 1


def is_count(value: object) -> bool:
    """Return whether a value is a whole number, at least 1."""
    return isinstance(value, int | float) and value >= 1 and value % 1 == 0


def require_examples_and_kl(entry: Entry) -> None:
    """Raise ValueError unless the ledger has some examples, and a KL that is not negative."""
    require(is_count(entry["n"]) and entry["kl"] >= 0, "n, the risk or the KL is out of range")


def require_no_posterior(entry: Entry) -> None:
    """Raise ValueError if the ledger has a KL divergence or Monte Carlo samples."""
    has_none = entry["kl"] == 0 and entry["mc_samples"] is None
    require(has_none, "only a Gibbs classifier has a KL or samples")
