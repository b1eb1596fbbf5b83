"""This module restates the disintegrated bound, for one network drawn from a posterior."""

import decimal
import math
from decimal import Decimal

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    DECIMALS,
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    is_count,
    kl_test,
)
from thesis_repro.certification.verify.theorems.private_run import BESIDE_GIBBS


def _test(entry: Entry) -> Excludes:
    """Return the kl test whose budget has the log-ratio, which the ledger keeps under `kl`."""
    n = entry["n"]
    require(is_count(n), "n, the risk or the KL is out of range")
    require(entry["mc_samples"] is None, "only a Gibbs classifier has samples")
    require(math.isfinite(entry["kl"]), "the log-ratio is not finite")
    # A negative log-ratio can cancel the other terms, and leave little but their rounding.
    with decimal.localcontext(DECIMALS):
        penalty = (2 * Decimal(n).sqrt() / Decimal(entry["delta_parts"][SAMPLE])).ln()
        nats = float(Decimal(entry["kl"]) + Decimal(entry["max_information"]) + penalty)
    return kl_test(entry["empirical_risk"], max(0, nats) / n)


THEOREM = Theorem(test=_test, split=Split(sample=1), private_split=BESIDE_GIBBS)
