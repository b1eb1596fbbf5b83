"""This module restates the hold-out bound, for examples that the classifier never saw."""

import math

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    excludes_only_one,
    is_count,
    kl_test,
    require_no_posterior,
)
from thesis_repro.certification.verify.theorems.betting import betting_test
from thesis_repro.certification.verify.theorems.binomial import binomial_test

_MOST_EXAMPLES = 2**53  # a float cannot tell larger counts apart


def _test(entry: Entry) -> Excludes:
    """Return the hold-out test for the ledger's examples, with the sample's whole share."""
    require_no_posterior(entry)
    if "betting" in entry["inputs"]:
        return betting_test(entry)
    if entry["n"] == 0:
        return excludes_only_one
    delta = entry["delta_parts"][SAMPLE]
    return held_out_test(entry["inputs"], entry["empirical_risk"], entry["n"], delta)


def held_out_test(inputs: Entry, risk: float, n: int, delta: float) -> Excludes:
    """Return the binomial test if the loss is only ever 0 or 1, and otherwise Hoeffding's."""
    require(is_count(n) and n <= _MOST_EXAMPLES and 0 <= risk <= 1, "n or a rate is out of range")
    loss = inputs.get("loss", {"name": "", "binary": True})
    require(not (loss["binary"] and loss["name"].startswith("absolute")), "its loss is not binary")
    if not loss["binary"] or inputs.get("groups"):
        return kl_test(risk, -math.log(delta) / n)
    return binomial_test(risk, n, delta)


THEOREM = Theorem(test=_test, split=Split(sample=1))
