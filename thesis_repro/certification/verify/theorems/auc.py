"""This module restates the bound on 1 - AUC, for examples that the classifier never saw."""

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


def _test(entry: Entry) -> Excludes:
    """Return Hoeffding's test, with one independent pair for each example of the rarer class."""
    require_no_posterior(entry)
    inputs = entry["inputs"]
    require(not inputs.get("groups"), "no theorem here bounds the AUC of groups")
    sizes = inputs["positives"], inputs["negatives"]
    require(all(size == 0 or is_count(size) for size in sizes), "a class's size is out of range")
    require(sum(sizes) == entry["n"], "its positives and negatives do not add up to n")
    if 0 in sizes:
        return excludes_only_one
    return kl_test(entry["empirical_risk"], -math.log(entry["delta_parts"][SAMPLE]) / min(sizes))


THEOREM = Theorem(test=_test, split=Split(sample=1))
