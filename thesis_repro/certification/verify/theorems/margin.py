"""This module restates the margin bound for ReLU networks without biases."""

import math
from fractions import Fraction

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    ROUNDING,
    SAMPLE,
    Excludes,
    Split,
    Theorem,
    require_examples_and_kl,
)


def _test(entry: Entry) -> Excludes:
    """Return the test that excludes every risk from the margin bound up."""
    require_examples_and_kl(entry)
    n = entry["n"]
    require(n > 1, "a margin bound needs two examples")
    _check_margin(entry["inputs"], entry["kl"])
    nats = entry["kl"] - math.log(entry["delta_parts"][SAMPLE]) + math.log(6 * n)
    proved = entry["empirical_risk"] + 4 * math.sqrt(nats / (n - 1))
    return lambda p: bool(p >= proved)


def _check_margin(inputs: Entry, kl: float) -> None:
    """Raise ValueError unless the noise fits the margin, and the KL fits the weights."""
    names = ("balanced_norm", "deviation", "input_norm", "squared_size")
    numbers = [*(inputs[name] for name in names), *inputs["noise_norms"]]
    require(all(0 < number < math.inf for number in numbers), "a norm is out of range")
    norm, deviation, input_norm, squared_size, *noises = map(Fraction, numbers)
    growth = math.prod(norm + deviation * noise for noise in noises) - norm ** len(noises)
    fits = 0 < input_norm * growth <= inputs["margin"] / 4 * (1 + ROUNDING)
    require(fits, "the noise can move the logits by more than a quarter margin")
    needed = float(squared_size / (2 * deviation**2))
    require(kl >= needed * (1 - ROUNDING), f"weights of that size need a KL of {needed:.6g}")


THEOREM = Theorem(test=_test, split=Split(sample=1))
