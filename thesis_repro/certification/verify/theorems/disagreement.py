"""This module restates the bound by a surrogate's risk and its disagreement with the model."""

from thesis_repro.certification.verify.findings import Entry
from thesis_repro.certification.verify.theorems.base import (
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    least,
    require_no_posterior,
)
from thesis_repro.certification.verify.theorems.holdout import held_out_test


def _test(entry: Entry) -> Excludes:
    """Return the test of a sum of two hold-out bounds, each with half of the sample's share."""
    require_no_posterior(entry)
    inputs = entry["inputs"]
    half = entry["delta_parts"][SAMPLE] / 2
    surrogate_risk = least(held_out_test(inputs, entry["empirical_risk"], entry["n"], half))
    excludes_gap = held_out_test(inputs, inputs["disagreement"], inputs["unlabelled"], half)
    return lambda p: p >= 1 or excludes_gap(p - surrogate_risk)


THEOREM = Theorem(test=_test, split=Split(sample=1))
