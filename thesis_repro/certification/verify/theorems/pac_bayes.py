"""This module restates the master bound, for a prior that never saw the examples."""

import math

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    MONTE_CARLO,
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    is_count,
    kl_test,
    least,
    require_examples_and_kl,
)


def gibbs_test(entry: Entry) -> Excludes:
    """Return the PAC-Bayes-kl test, at Chernoff's bound on the Gibbs empirical risk."""
    require_examples_and_kl(entry)
    require(is_count(entry["mc_samples"]), "a Gibbs risk needs Monte Carlo samples")
    n = entry["n"]
    parts = entry["delta_parts"]
    sampling_budget = -math.log(parts[MONTE_CARLO]) / entry["mc_samples"]
    gibbs_risk = least(kl_test(entry["empirical_risk"], sampling_budget))
    nats = entry["kl"] + entry["max_information"] - math.log(parts[SAMPLE])
    return kl_test(gibbs_risk, (nats + math.log(2 * math.sqrt(n))) / n)


THEOREM = Theorem(test=gibbs_test, split=Split(sample=0.8, monte_carlo=0.2))
