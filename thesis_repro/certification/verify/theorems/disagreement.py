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
from thesis_repro.certification.verify.theorems.betting import betting_test
from thesis_repro.certification.verify.theorems.holdout import held_out_test


def terms_of(entry: Entry) -> tuple[Entry, Entry]:
    """Return the surrogate's risk and the disagreement as hold-out ledgers without their bounds."""
    inputs = entry["inputs"]
    half = entry["delta_parts"][SAMPLE] / 2
    surrogate = entry | {"delta_parts": {SAMPLE: half}}
    gap = surrogate | {"n": inputs["unlabelled"], "empirical_risk": inputs["disagreement"]}
    if "betting" in inputs:
        gap["inputs"] = {"reading": inputs["gap_reading"], "betting": inputs["gap_betting"]}
        gap["hashes"] = {"data": entry["hashes"]["unlabelled"]}
    return surrogate, gap


def _test(entry: Entry) -> Excludes:
    """Return the test of a sum of two hold-out bounds, each with half of the sample's share."""
    require_no_posterior(entry)
    excludes_risk, excludes_gap = map(_test_of_term, terms_of(entry))
    surrogate_risk = least(excludes_risk)
    return lambda p: p >= 1 or excludes_gap(p - surrogate_risk)


def _test_of_term(term: Entry) -> Excludes:
    if "betting" in term["inputs"]:
        return betting_test(term)
    delta = term["delta_parts"][SAMPLE]
    return held_out_test(term["inputs"], term["empirical_risk"], term["n"], delta)


THEOREM = Theorem(test=_test, split=Split(sample=1))
