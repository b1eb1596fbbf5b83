"""This module runs jobs on a pool of workers, which only ever fill the cache.

Each result is then computed here, from the cache, by the very code of a serial run.
"""

import collections
import contextlib
import queue
from collections.abc import Iterator, Sequence
from typing import Any

from thesis_repro import progress
from thesis_repro.lab.replay import Gap, Place, Unfinished
from thesis_repro.lab.results import Result
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.pools import Pool
from thesis_repro.runner.reproduce import compute
from thesis_repro.store.cache import Cache

_CHECK_SECONDS = 5


def run_jobs(jobs: Sequence[Job], pool: Pool) -> Iterator[tuple[Job, Result]]:
    """Yield each job with its result, as soon as that is whole."""
    # The longest work starts first, so that it does not run alone at the end.
    sweep = _Sweep(sorted(jobs, key=lambda job: -job.entry.minutes), pool)
    with contextlib.closing(sweep.progress):
        for number in range(len(jobs)):
            yield from sweep.look(number, ())
            # Looking through many jobs takes a while, and the workers should not wait for that.
            while not sweep.finished.empty():
                yield from sweep.take(*sweep.next_finished())
        while sweep.waiting:
            yield from sweep.take(*sweep.next_finished())


class _Sweep:
    """A sweep tracks which stages the workers are computing, and which jobs wait for them."""

    def __init__(self, jobs: Sequence[Job], pool: Pool) -> None:
        self._jobs, self._pool = jobs, pool
        self.finished: queue.SimpleQueue[tuple[str, BaseException | None]] = queue.SimpleQueue()
        # For each entry that a worker is computing, the jobs that need it. The first one sent it.
        self.waiting: dict[str, list[tuple[int, Gap]]] = {}
        self._gaps: collections.Counter[int] = collections.Counter()
        self._futures: dict[str, Any] = {}  # Dask cancels a task that nobody holds
        self.progress = progress.Progress("stages found so far", 0)

    def look(self, number: int, place: Place) -> Iterator[tuple[Job, Result]]:
        """Send off what this place still needs. With nothing left out, look at the whole job."""
        job = self._jobs[number]
        space = job.replay(place)
        try:
            with progress.hidden_bars():
                result = compute(job.entry, space)
        except Unfinished as stop:
            gaps = stop.gaps
        else:
            yield job, result
            return
        # An experiment lists its largest work last.
        for gap in reversed(gaps):
            self._gaps[number] += 1
            self.waiting.setdefault(gap.entry, []).append((number, gap))
            if gap.entry not in self._futures:
                self._send(job, gap, [*space.used_data])
        if not self._gaps[number]:
            yield from self.look(number, ())

    def next_finished(self) -> tuple[str, BaseException | None]:
        """Wait for a stage to finish, and return its cache entry's name and its error, if any."""
        while True:
            with contextlib.suppress(queue.Empty):
                return self.finished.get(timeout=_CHECK_SECONDS)
            self._pool.check()

    def take(self, entry: str, error: BaseException | None) -> Iterator[tuple[Job, Result]]:
        """Resume the jobs that waited for this stage, and yield those that are now whole."""
        if error:
            raise error
        needs = self.waiting.pop(entry)
        job, gap = self._jobs[needs[0][0]], needs[0][1]
        del self._futures[entry]
        if not Cache(job.cache_dir).find(entry):
            # Another processor rounded the stage's inputs otherwise, and so gave it another name.
            job.advance(gap.place)
        for number, gap in needs:
            self._gaps[number] -= 1
            yield from self.look(number, gap.place)
        self.progress.advance()

    def _send(self, job: Job, gap: Gap, corpora: Sequence[str]) -> None:
        def collect(future: Any) -> None:
            # In the pool's thread, so that the stages are kept whatever this one is doing.
            try:
                self._pool.collect(job, future)
            except BaseException as error:
                self.finished.put((gap.entry, error))
            else:
                self.finished.put((gap.entry, None))

        self.progress.total += 1
        self._futures[gap.entry] = self._pool.submit(job, gap, corpora)
        self._futures[gap.entry].add_done_callback(collect)
