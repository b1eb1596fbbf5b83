"""This module restates the bound by sample compression (Campi and Garatti 2023, Theorem 4).

With k picks and errors among n examples, it excludes each risk p above k / n at which
delta P(B > k) >= n p P(B = k), where B is Binomial(n, p).
"""

import decimal
from decimal import Decimal

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    DECIMALS,
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    is_count,
    require_no_posterior,
)
from thesis_repro.certification.verify.theorems.binomial import (
    LEAST_BINOMIAL_BOUND,
    binomial_tail,
    binomial_term,
)

_MOST_EXAMPLES = 10**9  # with more, the tail's 25 digits would not settle the lowest bounds


def _test(entry: Entry) -> Excludes:
    """Return the test for the ledger's picks and errors, with the sample's whole share."""
    require_no_posterior(entry)
    inputs, n = entry["inputs"], entry["n"]
    require(inputs.get("loss", {"binary": True})["binary"], "its loss is not 0 or 1")
    picks, errors = inputs["picks"], inputs["errors"]
    are_counts = all(count == 0 or is_count(count) for count in (picks, errors))
    fits = are_counts and is_count(n) and picks + errors <= n <= _MOST_EXAMPLES
    require(fits, "n, the picks or the errors are out of range")
    require(abs(entry["empirical_risk"] * n - errors) < 1e-6, "its risk is not that of its errors")
    size, n = int(picks + errors), int(n)
    delta = Decimal(entry["delta_parts"][SAMPLE])

    def excludes(p: float) -> bool:
        if not max(size / n, LEAST_BINOMIAL_BOUND) < p < 1:
            return p >= 1
        with decimal.localcontext(DECIMALS):
            risk = Decimal(p)
            above = 1 - binomial_tail(size, n, risk)
            return delta * above >= n * risk * binomial_term(size, n, risk)

    return excludes


THEOREM = Theorem(test=_test, split=Split(sample=1))
