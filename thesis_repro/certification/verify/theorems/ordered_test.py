"""This module restates the test that proves a rate at a threshold which the data chose.

Candidates are tested in a fixed order, each with the whole share of delta, until one fails. To
prove a false level, the order must pass the first candidate at which it is false. An order that
passes on to the start of another adds its share to that one's, and the ledger lists these `joins`.
"""

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    ROUNDING,
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    excludes_only_one,
    is_count,
    require_no_posterior,
)
from thesis_repro.certification.verify.theorems.binomial import binomial_test


def _test(entry: Entry) -> Excludes:
    """Return the test that excludes the ledger's level, if every step passes, and nothing less."""
    require_no_posterior(entry)
    inputs = entry["inputs"]
    level, steps = inputs["level"], inputs["steps"]
    is_binary = inputs.get("loss", {"binary": True})["binary"] and not inputs.get("groups")
    require(is_binary, "its failures are not binomial")
    require(0 <= level <= 1 and steps, "its level is out of range, or it has no steps")
    for failures, n in steps:
        are_counts = is_count(n) and (failures == 0 or is_count(failures)) and failures <= n
        require(are_counts, "the counts of a step are out of range")
    failures, n = steps[-1]
    is_last = n == entry["n"] and abs(entry["empirical_risk"] * n - failures) < 1e-6
    require(is_last, "its n and its risk are not those of its last step")

    for place, (failures, n) in enumerate(steps):
        orders = 1 + sum(join <= place for join in inputs["joins"])
        delta = orders * entry["delta_parts"][SAMPLE]
        if not binomial_test(failures / n, n, delta)(level * (1 + ROUNDING)):
            return excludes_only_one
    return lambda p: p >= level


# The other tenth of delta is for all else that is reported at the chosen threshold.
THEOREM = Theorem(test=_test, split=Split(sample=0.9))
