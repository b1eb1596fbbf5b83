"""A claim, and how a result decides it."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

from thesis_repro.reporting.results import Result


class Criterion(NamedTuple):
    """The reported value with its tolerance. Fix it before the run, and never move it to match."""

    reported: float | str
    low: float
    high: float


def near(value: float, tolerance: float) -> Criterion:
    return Criterion(value, value - tolerance, value + tolerance)


def within_factor(value: float, factor: float) -> Criterion:
    return Criterion(value, value / factor, value * factor)


def between(low: float, high: float, tolerance: float) -> Criterion:
    return Criterion(f"{low:g} to {high:g}", low - tolerance, high + tolerance)


def at_least(low: float, reported: str) -> Criterion:
    return Criterion(reported, low, math.inf)


def at_most(high: float, reported: str) -> Criterion:
    return Criterion(reported, -math.inf, high)


@dataclasses.dataclass(frozen=True)
class Claim:
    id: str  # the catalogue entry, a slash, and a name
    text: str
    criterion: Criterion
    measure: Callable[[Result], float]

    @property
    def entry(self) -> str:
        return self.id.split("/")[0]

    def holds(self, value: float) -> bool:
        return self.criterion.low <= value <= self.criterion.high

    @property
    def tolerance(self) -> str:
        _, low, high = self.criterion
        if math.isinf(low):
            return f"at most {high:.4g}"
        return f"at least {low:.4g}" if math.isinf(high) else f"{low:.4g} to {high:.4g}"
