"""This module says what a pool of workers offers, and has the pool of local processes."""

import contextlib
import itertools
import queue
import signal
import sys
import warnings
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import joblib
import psutil
from joblib.externals import loky

from thesis_repro import progress
from thesis_repro.errors import UserError
from thesis_repro.lab.replay import Gap
from thesis_repro.runner.jobs import Job
from thesis_repro.startup import import_tensorflow, tune_memory

KEPT = "Finished stages are kept, so run the same command again."
_IDLE_SECONDS = 60  # after which a worker ends, as it must if its parent was killed
_OWN_BYTES, _WORKER_BYTES = 1.4e9, 2.3e9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def fitting_workers(threads: int) -> int:
    """Return as many workers as there are cores and free memory for, and at least one."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    return max(1, min(joblib.cpu_count() // threads, int((free - _OWN_BYTES) // _WORKER_BYTES)))


class Pool(Protocol):
    """A pool computes the stages that a job's cache lacks."""

    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        """Start a stage and return its future. The job has read the data sets `corpora`."""

    def collect(self, job: Job, future: Any) -> None:
        """Bring a finished future's stages into the job's cache, or raise its error."""

    def check(self) -> None:
        """Say why nothing has finished for a while, if the pool knows."""

    def close(self) -> None:
        """Release the workers."""


class LocalPool(Pool):
    """This pool has processes on this machine, which write straight into the shared cache."""

    def __init__(self, workers: int, threads: int) -> None:
        if workers * threads > (cores := joblib.cpu_count()):
            print(f"{workers * threads} threads will share {cores} cores.", file=sys.stderr)
        # loky takes the loading of another data set for a leak, and harmlessly replaces the worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        share = threads, max(1, cores // workers), workers
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=share
        )
        # loky cannot be stopped cleanly with a backlog, so the backlog waits here.
        self._backlog: queue.PriorityQueue[Any] = queue.PriorityQueue()
        self._feeders, self._order = ThreadPoolExecutor(workers), itertools.count()

    def start(self, job: Job) -> None:
        """Let the workers start up now, and not with their first stage."""
        # loky replaces a worker that has grown much since its first task, and the new one must
        # import TensorFlow again. So that task loads the data. An error in it recurs in the parent.
        self._executor.submit(job.prepare)

    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        """Queue a stage, and return its future."""
        # The stage that rests on the most work goes first. It is likely to be part of a long chain,
        # which workers cannot share, and which would otherwise run alone at the end.
        rank = -sum(gap.inputs.values())
        self._backlog.put((rank, next(self._order), job, gap, future := Future[None]()))
        self._feeders.submit(self._feed)
        return future

    def _feed(self) -> None:
        """Run the most urgent stage of the backlog on a worker, and wait for it."""
        *_, job, gap, future = self._backlog.get()
        try:
            future.set_result(self._executor.submit(job.advance, gap.place).result())
        except BaseException as error:
            future.set_exception(error)

    def collect(self, job: Job, future: Any) -> None:
        """Raise a finished stage's error, if it has one. Its files are in the cache already."""
        try:
            future.result()
        except loky.BrokenProcessPool as error:
            text = f"A worker was killed. If memory ran out, lower --workers.\n{KEPT}"
            raise UserError(text) from error

    def check(self) -> None:
        """Do nothing: a local worker's death fails its future, so a long wait is a long stage."""

    def close(self) -> None:
        """Drop the backlog, and end the workers."""
        self._feeders.shutdown(wait=False, cancel_futures=True)
        self._executor.shutdown(kill_workers=True)


def _start_worker(threads: int, cores: int, workers: int) -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_memory()
    import_tensorflow(threads, cores)
    progress.share_among(workers)
