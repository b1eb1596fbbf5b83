"""A claim, and how a result decides it."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from thesis_repro.lab.results import Result


class Criterion(NamedTuple):
    """The reported value with its tolerance. Fix it before the run, and never move it to match."""

    reported: float | str
    low: float
    high: float
    # A value this near the lower or the upper end might cross it on another seed.
    reach: tuple[float, float]


def near(value: float, tolerance: float) -> Criterion:
    return between(value, value, tolerance)._replace(reported=value)


def within_factor(value: float, factor: float) -> Criterion:
    low, high, share = value / factor, value * factor, math.log(factor) / 4
    return Criterion(value, low, high, (share * low, share * high))


def between(low: float, high: float, tolerance: float) -> Criterion:
    reach = tolerance / 4
    return Criterion(f"{low:g} to {high:g}", low - tolerance, high + tolerance, (reach, reach))


def at_least(low: float, reported: str, reach: float = 1) -> Criterion:
    return Criterion(reported, low, math.inf, (reach, 0))


def at_most(high: float, reported: str, reach: float = 1) -> Criterion:
    return Criterion(reported, -math.inf, high, (0, reach))


@dataclasses.dataclass(frozen=True)
class Scope:
    """The part of its entry that a claim reads. An ablation computes only that."""

    experiment: str | None = None  # in place of the entry's
    arguments: tuple[Any, ...] = ()
    dataset: str | None = None
    task: str | None = None
    fractions: tuple[float, ...] = ()

    @property
    def flags(self) -> dict[str, Any]:
        flags = {
            "datasets": self.dataset and (self.dataset,),
            "talk_tasks": self.task and (self.task,),
            "prefix_fractions": self.fractions,
        }
        return {name: value for name, value in flags.items() if value}


@dataclasses.dataclass(frozen=True)
class Scoped:
    """A measure that reads only a part of the result."""

    read: Callable[[Result], float]
    scope: Scope

    def __call__(self, result: Result) -> float:
        return self.read(result)


@dataclasses.dataclass(frozen=True)
class Claim:
    id: str  # the catalogue entry, a slash, and a name
    text: str
    criterion: Criterion
    measure: Callable[[Result], float]
    revised: bool = False  # written or reworded after a first run of its entry

    @property
    def entry(self) -> str:
        return self.id.split("/")[0]

    @property
    def scope(self) -> Scope:
        return self.measure.scope if isinstance(self.measure, Scoped) else Scope()

    def holds(self, value: float) -> bool:
        return bool(self.criterion.low <= value <= self.criterion.high)

    def is_close(self, value: float | None) -> bool:
        _, low, high, (below, above) = self.criterion
        return value is not None and (abs(value - low) < below or abs(value - high) < above)

    @property
    def tolerance(self) -> str:
        _, low, high, _ = self.criterion
        if math.isinf(low):
            return f"at most {high:.4g}"
        return f"at least {low:.4g}" if math.isinf(high) else f"{low:.4g} to {high:.4g}"


def revised(id: str, text: str, criterion: Criterion, measure: Callable[[Result], float]) -> Claim:
    return Claim(id, text, criterion, measure, revised=True)
