"""What a pool of workers offers, and the pool of local processes, which share the cache."""

import signal
import sys
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import joblib
from joblib.externals import loky

from thesis_repro import progress
from thesis_repro.errors import UserError
from thesis_repro.lab.replay import Gap
from thesis_repro.runner.jobs import Job
from thesis_repro.startup import import_tensorflow

KEPT = "Finished stages are kept, so run the same command again."
_IDLE_SECONDS = 60  # after which a worker ends, as it must if its parent was killed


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
        share = threads, max(1, cores // workers)
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=share
        )
        # loky cannot be stopped cleanly with a backlog, so the backlog waits here.
        self._backlog = ThreadPoolExecutor(workers)

    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        return self._backlog.submit(lambda: self._executor.submit(job.advance, gap.place).result())

    def collect(self, job: Job, future: Any) -> None:
        try:
            future.result()
        except loky.BrokenProcessPool as error:
            text = f"A worker was killed. If memory ran out, lower --workers.\n{KEPT}"
            raise UserError(text) from error

    def check(self) -> None:
        """A local worker's death fails its future, so a long wait is only a long stage."""

    def close(self) -> None:
        self._backlog.shutdown(wait=False, cancel_futures=True)
        self._executor.shutdown(kill_workers=True)


def _start_worker(threads: int, cores: int) -> None:
    # Ctrl-C reaches every process, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_tensorflow(threads, cores)
    progress.hide_bars()
