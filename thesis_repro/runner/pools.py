"""What a pool of workers offers, and the pool of local processes, which share the cache."""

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
from thesis_repro.startup import import_tensorflow

KEPT = "Finished stages are kept, so run the same command again."
_IDLE_SECONDS = 60  # after which a worker ends, as it must if its parent was killed
_OWN_BYTES, _WORKER_BYTES = 1.4e9, 2.3e9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def fitting_workers(threads: int) -> int:
    """As many as there are cores for, and free memory."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    return max(1, min(joblib.cpu_count() // threads, int((free - _OWN_BYTES) // _WORKER_BYTES)))


class Pool(Protocol):
    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        """A future. `corpora` are the data sets that the job has read so far."""

    def collect(self, job: Job, future: Any) -> None:
        """Bring a finished future's stages into the job's cache, or raise its error."""

    def check(self) -> None:
        """Called when nothing has finished for a while, to say why if the pool knows."""

    def close(self) -> None: ...


class LocalPool(Pool):
    def __init__(self, workers: int, threads: int) -> None:
        if workers * threads > (cores := joblib.cpu_count()):
            print(f"{workers * threads} threads will share {cores} cores.", file=sys.stderr)
        # loky takes the loading of a data set for a leak, and harmlessly replaces the worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        share = threads, max(1, cores // workers), workers
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=share
        )
        # loky cannot be stopped cleanly with a backlog, so the backlog waits here.
        self._backlog: queue.PriorityQueue[Any] = queue.PriorityQueue()
        self._feeders, self._order = ThreadPoolExecutor(workers), itertools.count()

    def start(self) -> None:
        """Let the workers start up now, and not with their first stage."""
        self._executor.submit(int)

    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        # A stage that rests on others goes first: workers cannot share a chain.
        self._backlog.put((not gap.inputs, next(self._order), job, gap, future := Future[None]()))
        self._feeders.submit(self._feed)
        return future

    def _feed(self) -> None:
        *_, job, gap, future = self._backlog.get()
        try:
            future.set_result(self._executor.submit(job.advance, gap.place).result())
        except BaseException as error:
            future.set_exception(error)

    def collect(self, job: Job, future: Any) -> None:
        try:
            future.result()
        except loky.BrokenProcessPool as error:
            text = f"A worker was killed. If memory ran out, lower --workers.\n{KEPT}"
            raise UserError(text) from error

    def check(self) -> None:
        """A local worker's death fails its future, so a long wait is only a long stage."""

    def close(self) -> None:
        self._feeders.shutdown(wait=False, cancel_futures=True)
        self._executor.shutdown(kill_workers=True)


def _start_worker(threads: int, cores: int, workers: int) -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_tensorflow(threads, cores)
    progress.share_among(workers)
