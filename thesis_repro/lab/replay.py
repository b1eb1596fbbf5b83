"""This module finds the stages that an experiment still needs, and computes some of them.

An experiment is deterministic, so running it again from the cache leads back to the same place.
That lets a worker reach any stage from the experiment's name and the entries before it, with no
code or live object sent along.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from thesis_repro.lab.workspace import R, T, Workspace
from thesis_repro.store.cache import CacheEntry, Values

# For each `map` on the way in: which call of `map` it is at its level, and which of its items.
Place = tuple[int, ...]


class Gap(NamedTuple):
    """A gap is a stage that is not in the cache, though all that comes before it is."""

    entry: str
    place: Place
    inputs: dict[str, float]  # the entries that it rests on, with the seconds that each took


class Unfinished(Exception):
    """This ends a replay early. Without gaps, the place that it was sent to is done."""

    def __init__(self, gaps: Sequence[Gap] = ()) -> None:
        self.gaps = gaps


class Replay(Workspace):
    """A replay is a workspace that goes to `place`, and there starts stages for `seconds`.

    If `seconds` is None, it only looks for gaps.
    """

    def __init__(self, *args: Any, place: Place, seconds: float | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.computed: list[str] = []
        self._place, self._seconds, self._started = place, seconds, time.monotonic()
        self._here: Place = ()
        self._calls = 0
        self._read: list[tuple[str, float]] = []

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Return the results in order, or raise `Unfinished` with the gaps of all the items."""
        outer, call, before = self._here, self._calls, self._read
        depth = len(outer) + 1
        if self._place[:depth] == (*outer, call):
            self._here, self._calls = self._place[: depth + 1], 0
            function(list(items)[self._here[-1]])
            raise Unfinished
        if self.computed:
            raise Unfinished  # so that other workers can take some of the items
        gaps: list[Gap] = []
        results, read = [], list(before)
        for index, item in enumerate(items):
            self._here, self._calls, self._read = (*outer, call, index), 0, list(before)
            try:
                results.append(function(item))
            except Unfinished as stop:
                gaps += stop.gaps
            read += self._read[len(before) :]
        self._here, self._calls, self._read = outer, call + 1, read
        if gaps:
            raise Unfinished(gaps)
        return results

    def _entry(self, name: str, compute: Callable[[], Values]) -> CacheEntry:
        if not (entry := self.cache.find(name)):
            if not self._may_compute():
                raise Unfinished([Gap(name, self._here, dict(self._read))])
            entry = self.cache.get(name, compute)
            self.computed.append(name)
        self._read.append((name, entry.seconds))
        return entry

    def _may_compute(self) -> bool:
        if self._seconds is None or self._here != self._place:
            return False
        return not self.computed or time.monotonic() - self._started < self._seconds
