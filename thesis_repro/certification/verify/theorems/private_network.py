"""This module restates the bound for the network that DP-SGD outputs."""

import math

from thesis_repro.certification.verify.findings import Entry
from thesis_repro.certification.verify.theorems.base import (
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    kl_test,
    require_examples_and_kl,
    require_no_posterior,
)


def _test(entry: Entry) -> Excludes:
    """Return the test of kl(risk || p) against (max-information + ln(1 / delta)) / n."""
    require_examples_and_kl(entry)
    require_no_posterior(entry)
    nats = entry["max_information"] - math.log(entry["delta_parts"][SAMPLE])
    return kl_test(entry["empirical_risk"], nats / entry["n"])


THEOREM = Theorem(test=_test, private_split=Split(sample=0.05, privacy_tail=0.05, privacy_mean=0.9))
