"""A workspace gives an experiment what it works with, and records what it used."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from thesis_repro.setting_fields import Section
from thesis_repro.startup import arithmetic
from thesis_repro.store.cache import Cache, CacheEntry, Values, entry_name
from thesis_repro.store.hashing import random_stream
from thesis_repro.store.stages import STAGE_VERSIONS

_ARITHMETIC = "__arithmetic__"

S = TypeVar("S", bound=Section)
T = TypeVar("T")
R = TypeVar("R")


class Workspace:
    """A workspace holds the settings, seed, data folder and cache, and notes each use of them."""

    def __init__(
        self,
        cache_dir: Path,
        *,
        data_dir: Path | None = None,
        seed: int = 0,
        sections: Iterable[Section] = (),
        given_data: Mapping[str, Any] | None = None,
    ) -> None:
        self.cache = Cache(cache_dir)
        self.data_dir = data_dir
        self.given_data = given_data or {}  # data sets that need not be read from a disk
        self.seed = seed
        self._sections = {type(section): section for section in sections}
        self._changes: Mapping[str, Any] = {}
        self.used_settings: dict[str, Any] = {}
        self.used_stages = {"bounds": STAGE_VERSIONS["bounds"]}
        self.used_data: dict[str, str] = {}
        self.used_arithmetic: list[Any] = []  # of the processes that computed the stages
        self._meters: list[dict[str, float]] = []

    def settings(self, kind: type[S]) -> S:
        """Return a group of settings, with any changes that `varied` has made."""
        section = cast(S, self._sections.get(kind) or kind())
        self.used_settings.update(section.as_flags())
        flags = {kind.prefix + field.name: field.name for field in dataclasses.fields(kind)}
        changes = {flags[flag]: value for flag, value in self._changes.items() if flag in flags}
        return dataclasses.replace(section, **changes)

    @contextlib.contextmanager
    def varied(self, changes: Mapping[str, Any], seed_step: int = 0) -> Iterator[None]:
        """Give these flags these values within the block. The provenance keeps the given ones."""
        before = self._changes, self.seed
        self._changes, self.seed = {**self._changes, **changes}, self.seed + seed_step
        try:
            yield
        finally:
            self._changes, self.seed = before

    def random(self, *purpose: str | float) -> np.random.Generator:
        """Return the random stream that the seed gives for this purpose."""
        return random_stream(self.seed, *purpose)

    def cached(self, stage: str, key: Any, compute: Callable[[], Values]) -> Values:
        """Run a stage once. `key` names all that it reads; upstream work goes in by its digest.

        Fetch upstream stages before this call, not inside `compute`: a repeat from the cache must
        record the same provenance as a cold run.
        """
        name = entry_name(stage, [self.seed, key])
        entry = self._entry(name, lambda: compute() | {_ARITHMETIC: arithmetic()})
        used = entry.values.pop(_ARITHMETIC)
        if used not in self.used_arithmetic:
            self.used_arithmetic.append(used)
        self.used_stages[stage] = STAGE_VERSIONS[stage]
        for meter in self._meters:
            meter[entry.name] = entry.seconds
        return entry.values

    def adopt(self, result: Mapping[str, Any]) -> None:
        """Note all that a stored result used, since our numbers will rest on it."""
        versions = result["versions"]
        self.used_settings = result["settings"] | self.used_settings
        self.used_stages = versions["stages"] | self.used_stages
        self.used_data = versions["data"] | self.used_data
        for used in versions["arithmetic"]:
            if used not in self.used_arithmetic:
                self.used_arithmetic.append(used)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Return the results in order. No call may depend on another: workers may share them."""
        return [function(item) for item in items]

    def _entry(self, name: str, compute: Callable[[], Values]) -> CacheEntry:
        return self.cache.get(name, compute)

    @contextlib.contextmanager
    def meter(self) -> Iterator[dict[str, float]]:
        """Collect the seconds that each stage used in the block took when it was computed."""
        self._meters.append({})
        try:
            yield self._meters[-1]
        finally:
            self._meters.pop()
