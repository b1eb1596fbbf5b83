"""This module says what a claim is: a measure on one entry's result, and a criterion for it."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from thesis_repro.lab.results import Result
from thesis_repro.runner.claims.criteria import Criterion

# A measure gives NaN if the run never came to what the claim describes.
Measure = Callable[[Result], float]


@dataclasses.dataclass(frozen=True)
class Scope:
    """A scope is the part of its entry that a claim reads. An ablation computes only that."""

    experiment: str | None = None  # in place of the entry's
    arguments: tuple[object, ...] = ()
    dataset: str | None = None
    task: str | None = None
    fractions: tuple[float, ...] = ()

    @property
    def flags(self) -> dict[str, object]:
        """These flags narrow the experiment to the scope."""
        flags: dict[str, object] = {}
        if self.dataset:
            flags["datasets"] = (self.dataset,)
        if self.task:
            flags["talk_tasks"] = (self.task,)
        if self.fractions:
            flags["prefix_fractions"] = self.fractions
        return flags


@dataclasses.dataclass(frozen=True)
class Scoped:
    """This is a measure that reads only a part of the result."""

    read: Measure
    scope: Scope
    # For an entry that runs several seeds itself, this gives a result for each of them.
    split_seeds: Callable[[Result], list[Result]] | None = None

    def __call__(self, result: Result) -> float:
        """Return the value that `read` finds in the result."""
        return self.read(result)


@dataclasses.dataclass(frozen=True)
class Claim:
    """A claim is one effect or one number that a source states, on one data set."""

    # The entry, a slash and a name. Stored ablations go by it, so a new measure needs a new name.
    id: str
    text: str
    criterion: Criterion
    measure: Measure
    revised: bool = False  # written or reworded after a first run of its entry
    rests_on: str = ""  # an ablation whose default was chosen to give this very effect
    reading: str = ""  # how it reads a sentence that can be read in two ways
    other_reading: "Claim | None" = None

    @property
    def entry(self) -> str:
        """This is the id of the catalogue entry whose result decides the claim."""
        return self.id.split("/")[0]

    @property
    def scope(self) -> Scope:
        """This is the part of the entry that the measure reads."""
        return self.measure.scope if isinstance(self.measure, Scoped) else Scope()

    @property
    def readings(self) -> list["Claim"]:
        """These are the claim itself and its other reading, if it has one."""
        return [self, self.other_reading] if self.other_reading else [self]

    def holds(self, value: float) -> bool:
        """Return whether one value meets the criterion, with no allowance for other seeds."""
        return self.criterion.accepts(value)

    def measure_each_seed(self, result: Result) -> list[float]:
        """Return a value for each seed that the result itself holds, which is usually one."""
        if isinstance(self.measure, Scoped) and self.measure.split_seeds:
            return [self.measure(part) for part in self.measure.split_seeds(result)]
        return [self.measure(result)]


class Reading(NamedTuple):
    """A reading is one way to measure a sentence that can be read in two."""

    words: str  # they complete "It holds only ..."
    measure: Measure
    criterion: Criterion | None = None  # in place of the claim's


def revised(id: str, text: str, criterion: Criterion, measure: Measure) -> Claim:
    """Return a claim that was written or reworded after its entry had first run."""
    return Claim(id, text, criterion, measure, revised=True)


def with_two_readings(
    id: str, text: str, criterion: Criterion, first: Reading, second: Reading
) -> Claim:
    """Return one claim that is measured in two ways. The second has the id `<id>:2`."""

    def read(name: str, reading: Reading) -> Claim:
        own = reading.criterion or criterion
        return Claim(name, text, own, reading.measure, revised=True, reading=reading.words)

    return dataclasses.replace(read(id, first), other_reading=read(f"{id}:2", second))
