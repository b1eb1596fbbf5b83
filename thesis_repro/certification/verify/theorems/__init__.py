"""This package states the theorems of docs/certificates.md a second time, one in each file.

Each theorem is a test that excludes some risks, and a bound follows if the test excludes it. The
tests use only Python's own arithmetic, so they share no library's mistake with the bounds.

To add a theorem, define `THEOREM` in a new file and list it in `_THEOREMS`.
"""

import math
from collections.abc import Mapping

from thesis_repro.certification.verify.findings import Entry, Settled, require
from thesis_repro.certification.verify.theorems import (
    auc,
    compression,
    disagreement,
    holdout,
    margin,
    one_draw,
    ordered_test,
    pac_bayes,
    private_network,
    private_prior,
)
from thesis_repro.certification.verify.theorems.base import (
    MEAN,
    MONTE_CARLO,
    PARTS,
    ROUNDING,
    SAMPLE,
    TAIL,
    Excludes,
    Split,
    least,
)
from thesis_repro.certification.verify.theorems.private_run import (
    BESIDE_GIBBS,
    MECHANISM,
    check_max_information,
    check_mechanism,
    has_mechanism,
)

__all__ = [
    "BESIDE_GIBBS",
    "MEAN",
    "MECHANISM",
    "MONTE_CARLO",
    "PARTS",
    "SAMPLE",
    "SPLITS",
    "TAIL",
    "check_bound",
    "check_mechanism",
    "check_shares",
]

# The keys are a ledger's method and its classifier.
_THEOREMS = {
    ("auc", "deterministic"): auc.THEOREM,
    ("compression", "deterministic"): compression.THEOREM,
    ("disagreement", "deterministic"): disagreement.THEOREM,
    ("holdout", "deterministic"): holdout.THEOREM,
    ("margin", "deterministic"): margin.THEOREM,
    ("one_draw", "deterministic"): one_draw.THEOREM,
    ("ordered_test", "deterministic"): ordered_test.THEOREM,
    ("pac_bayes", "gibbs"): pac_bayes.THEOREM,
    ("private", "deterministic"): private_network.THEOREM,
    ("private", "gibbs"): private_prior.THEOREM,
}
# A theorem's usual split is the one without a DP-SGD run, if it has such a split.
SPLITS = {kind: theorem.split or theorem.private_split for kind, theorem in _THEOREMS.items()}


def check_bound(entry: Entry) -> Settled:
    """Raise ValueError unless the bound follows from the ledger's other fields."""
    method, classifier = entry["method"], entry["classifier"]
    theorem = _THEOREMS.get((method, classifier))
    if theorem is None:
        raise ValueError(f"no theorem covers {method!r} with a {classifier!r} classifier")
    require(0 <= entry["empirical_risk"] <= 1, "n, the risk or the KL is out of range")
    settled = ["bound", "max_information"]
    if theorem.split and not has_mechanism(entry):
        _check_parts(entry, theorem.split)
    elif theorem.private_split:
        _check_parts(entry, theorem.private_split)
        check_max_information(entry)
        settled += ["inputs.s", "inputs.l"]
    else:
        raise ValueError(f"a {method} ledger cannot have a private mechanism behind it")
    _check_excluded(entry, theorem.test(entry))
    return Settled(settled)


def check_shares(
    entry: Entry, delta: float, events: Mapping[str, float], split: tuple[float, ...] | None = None
) -> Settled:
    """Raise ValueError unless each share of delta is divided among at least these `events`."""
    require(0 < delta < 1 and entry["delta"] == delta, "its delta is not that of the others")
    fractions = split or SPLITS[entry["method"], entry["classifier"]]
    for part, fraction in zip(PARTS, fractions or (), strict=True):
        if fraction:
            needed = events.get(part, 1)
            listed = math.prod(u["count"] for u in entry["unions"] if part in u["paid_by"])
            require(
                listed >= needed,
                f"its unions pay for {listed} {part} events, not {needed}, so delta is not "
                "divided as it must be",
            )
            within = entry["delta_parts"][part] * listed <= delta * fraction * (1 + ROUNDING)
            require(within, f"its {part} share is more than the split of delta leaves it")
    return Settled(["unions", "delta_parts"])


def _check_parts(entry: Entry, split: Split) -> None:
    """Raise ValueError unless the ledger has a share for each part of the split, and no other."""
    for part, fraction in zip(PARTS, split, strict=True):
        share = entry["delta_parts"][part]
        fits = 0 < share < 1 if fraction else not share
        require(fits, f"its share of delta for {part} is wrong")


def _check_excluded(entry: Entry, excludes: Excludes) -> None:
    """Raise ValueError, and say what the ledger does prove, unless the test excludes its bound."""
    bound = entry["bound"]
    if bound >= entry["empirical_risk"] and excludes(bound * (1 + ROUNDING)):
        return
    highest = 1.0
    while highest < math.inf and not excludes(highest):  # a margin bound can exceed 1
        highest *= 2
    proved = least(excludes, highest)
    digits = 6 if f"{proved:.6g}" != f"{bound:.6g}" else 15
    raise ValueError(f"the ledger proves {proved:.{digits}g}, not {bound:.{digits}g}")
