"""Count the losses behind a betting bound again, in each way of reading the sample's copies."""

import math

import numpy as np

from thesis_repro.certification.verify.findings import StoredLedger, require
from thesis_repro.certification.verify.theorems.base import ROUNDING
from thesis_repro.certification.verify.theorems.betting import UNITS, betting_test, level_of
from thesis_repro.data.duplicates import Sample

# Another machine's network may give a loss that differs by this much, and so has the next level.
_ARITHMETIC = 1e-5

RECOUNTED = ("n", "empirical_risk", "inputs.betting", "inputs.reading")


def readings_of(sample: Sample, losses: np.ndarray) -> dict[str, np.ndarray]:
    """Return the losses of the independent draws under each reading that the copies allow.

    There is one of the `losses` for each row of the sample, in its order.
    """
    kept = {"all": np.ones(len(losses), bool)}
    if not sample.repeats:
        losses = np.where(sample.is_seen, 1.0, losses)
        if sample.is_repeat.any():
            kept["distinct"] = ~sample.is_repeat
        if sample.is_echo.any():
            kept["distinct within groups"] = ~sample.is_repeat & ~sample.is_echo
    if sample.examples.groups is None:
        return {name: losses[rows] for name, rows in kept.items()}
    units = sample.examples.units
    return {name: _mean_of_each_group(losses[rows], units[rows]) for name, rows in kept.items()}


def check_bets(ledger: StoredLedger, sample: Sample, losses: np.ndarray) -> None:
    """Fail unless the ledger has these losses, under the reading that gives the largest bound."""
    readings = readings_of(sample, losses)
    name, stored = ledger["inputs"]["reading"], ledger["inputs"]["betting"]
    require(name in readings, f"its copied rows cannot be counted as {name!r}")
    own = np.sort(readings.pop(name))
    require(ledger["n"] == len(own), f"the data gives n = {len(own)}, not {ledger['n']}")
    risk = _mean(own)
    is_counted = risk <= ledger["empirical_risk"] + 1e-7
    require(is_counted, f"its risk is {risk:.6g}, more than the ledger counts")

    # The losses that the ledger puts at one level lie side by side, so its ends speak for all.
    start = 0
    for level, count in zip(stored["levels"], stored["counts"], strict=True):
        most = level_of(min(1.0, own[start] + _ARITHMETIC))
        least = level_of(max(0.0, own[start + count - 1] - _ARITHMETIC))
        require(least <= level <= most, "its counts are not those of the losses")
        start += count

    for other, values in readings.items():
        excludes = betting_test(_with_losses(ledger, values))
        failure = f"counting its copied rows as {other!r} gives a larger bound"
        require(excludes(ledger["bound"] * (1 + ROUNDING)), failure)


def _with_losses(ledger: StoredLedger, losses: np.ndarray) -> StoredLedger:
    """Return the ledger as it would be for other losses, with the same seed and share."""
    counts: dict[int, int] = {}
    units, sizes = np.unique(np.ceil(losses * UNITS), return_counts=True)
    for unit, size in zip(units.tolist(), sizes.tolist(), strict=True):
        level = level_of(unit / UNITS)
        counts[level] = counts.get(level, 0) + size
    betting = ledger["inputs"]["betting"] | {"levels": [*counts], "counts": [*counts.values()]}
    measured = {"n": len(losses), "empirical_risk": _mean(losses)}
    return ledger | measured | {"inputs": {"betting": betting}}


def _mean(losses: np.ndarray) -> float:
    return math.fsum(losses) / max(len(losses), 1)


def _mean_of_each_group(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    # Each group is summed from its least loss up, so that the rows' order changes no digit.
    order = np.lexsort([losses, units])
    places = np.unique(units[order], return_inverse=True)[1]
    return np.minimum(np.bincount(places, losses[order]) / np.bincount(places), 1.0)
