"""This module checks what a ledger pays for its DP-SGD run (docs/private-certificate.md)."""

import decimal
import functools
import math
from collections.abc import Mapping
from decimal import Decimal

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    DECIMALS,
    MEAN,
    ROUNDING,
    TAIL,
    Split,
    is_count,
)

MECHANISM = ("noise_multiplier", "sampling_rate", "steps")
# A network without noise takes these fractions if it shares its privacy events with a Gibbs bound.
BESIDE_GIBBS = Split(sample=0.05, privacy_tail=0.05, privacy_mean=0.8)
# Releases 0.1.0 and 0.2.0 took the Renyi divergence from dp-accounting, which keeps fewer digits.
_MAX_INFORMATION_ROUNDING = 1e-8


def has_mechanism(entry: Entry) -> bool:
    """Return whether the ledger names a DP-SGD run, or pays for one."""
    named = set(MECHANISM) & set(entry["inputs"])
    if entry["method"] == "ordered_test":
        named.discard("steps")  # those are the steps of its test
    return bool(entry["max_information"] or named)


def check_max_information(entry: Entry) -> None:
    """Raise ValueError if the ledger has less max-information than its run needs."""
    inputs = entry["inputs"]
    # A bound on one class pays for all the examples that the run saw.
    seen = inputs.get("mechanism_n", entry["n"])
    is_stated_for_class = ("class" in inputs) == ("mechanism_n" in inputs)
    fits = is_count(seen) and seen >= entry["n"] and is_stated_for_class
    require(fits, "it miscounts the examples that the run saw")
    # A bound of 1 needs no proof, and its max-information may have overflowed.
    needed = 0 if entry["bound"] >= 1 else _max_information(inputs, entry["delta_parts"], seen)
    is_enough = entry["max_information"] >= needed * (1 - _MAX_INFORMATION_ROUNDING)
    require(is_enough, f"the mechanism needs a max-information of {needed:.6g}")


def check_mechanism(entry: Entry, sampling_rate: float, steps: int, noise: float) -> None:
    """Raise ValueError unless the ledger pays for a run at least as revealing as this one."""
    own_noise, own_rate, own_steps = (entry["inputs"][name] for name in MECHANISM)
    require(
        own_noise <= noise * (1 + ROUNDING)
        and own_rate >= sampling_rate * (1 - ROUNDING)
        and own_steps >= steps,
        f"its settings give DP-SGD {steps} steps at rate {sampling_rate:.6g} with noise {noise:g}",
    )


def _max_information(inputs: Entry, parts: Mapping[str, float], n: int) -> float:
    """Return kappa, by the theorem of docs/private-certificate.md."""
    s, noise, sampling_rate, steps = (inputs[name] for name in ("s", *MECHANISM))
    require(is_count(s) and 1 < s <= 2**14 and 1e-20 < inputs["l"] <= 1, "s or l is out of range")
    require(noise > 0 and 0 < sampling_rate <= 1 and is_count(steps), "DP-SGD cannot run so")
    with decimal.localcontext(DECIMALS):
        s = int(s)
        tilt = Decimal(inputs["l"])
        log_moment = int(steps) * _log_moment(noise, sampling_rate, s + 1)
        level = (log_moment + (2 / Decimal(parts[MEAN])).ln()) / s
        each = s * level.exp() / (s - 1) - 1 + (s * (-tilt * level).exp() / (s + tilt) - 1) / tilt
        needed = float(int(n) * each - Decimal(parts[TAIL]).ln() / tilt)
    require(math.isfinite(needed), "the max-information cannot be computed")
    return needed


@functools.cache
def _log_moment(noise: float, sampling_rate: float, order: int) -> Decimal:
    """Return (order - 1) times the Renyi divergence of one step, thesis (C.37) and (C.38)."""
    precision = 1 / Decimal(noise) ** 2
    rate = Decimal(sampling_rate)
    if rate == 1:
        return order * (order - 1) * precision / 2
    # Term k is C(order, k) rate^k (1 - rate)^(order - k) exp(k (k - 1) precision / 2).
    term = total = (1 - rate) ** order
    factor = rate / (1 - rate)
    growth = precision.exp()
    for k in range(order):
        term *= factor * (order - k) / (k + 1)
        total += term
        factor *= growth
    return total.ln()
