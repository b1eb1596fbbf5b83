"""Where stages run: in local processes, which share the cache, or on a Dask cluster."""

import dataclasses
import functools
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, Protocol

import joblib
from joblib.externals import loky

from thesis_repro import progress
from thesis_repro.data.problems import images_of
from thesis_repro.errors import UserError, first_line
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.provenance import code_versions
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.cache import Cache
from thesis_repro.store.replay import Gap

_KEPT = "Finished stages are kept, so run the same command again."
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 60  # after which a worker ends, as it must if its parent was killed
# Compiled networks are shared within a process, so its stages take turns.
_TURN = threading.Lock()


class Pool(Protocol):
    def submit(self, job: Job, gap: Gap, families: Iterable[str]) -> Any:
        """A future. `families` are the data sets that the job has read so far."""

    def collect(self, job: Job, future: Any) -> None:
        """Bring a finished future's stages into the job's cache, or raise its error."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, workers: int, threads: int) -> None:
        share = threads, max(1, joblib.cpu_count() // workers)
        self._executor = loky.ProcessPoolExecutor(
            workers, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=share
        )

    def submit(self, job: Job, gap: Gap, families: Iterable[str]) -> Any:
        try:
            return self._executor.submit(job.advance, gap.place)
        except loky.BrokenProcessPool as error:
            raise self._death() from error

    def collect(self, job: Job, future: Any) -> None:
        try:
            future.result()
        except loky.BrokenProcessPool as error:
            raise self._death() from error

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _death(self) -> UserError:
        return UserError(f"A worker was killed. If memory ran out, lower --workers.\n{_KEPT}")


class ClusterPool:
    """A task carries all that it reads, and Dask gives a dead worker's tasks to another."""

    def __init__(self, address: str, threads: int) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UserError(
                '--scheduler needs Dask. In a clone, run: pip install ".[cluster]"'
            ) from error
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {address}: {first_line(error)}"
            ) from error
        self._address, self._threads = address, threads
        self._killed = distributed.KilledWorker
        self._data: dict[str, Any] = {}
        if not self._client.nthreads():
            print(f"Waiting for workers to join {address}.", file=sys.stderr)

    def submit(self, job: Job, gap: Gap, families: Iterable[str]) -> Any:
        # MNIST is in the package. The others are tasks, because Dask cannot make scattered data
        # again when the worker that holds it dies.
        needed = set(families) - {"mnist"}
        for family in needed - set(self._data):
            self._data[family] = self._send(_keep, images_of(job.workspace(), family))
        data = {family: self._data[family] for family in needed}
        inputs = Cache(job.cache_dir).export(gap.inputs)
        task = functools.partial(_on_cluster, job, gap, code_versions(), self._threads)
        return self._send(task, inputs, data)

    def collect(self, job: Job, future: Any) -> None:
        try:
            files = future.result()
        except self._killed as error:
            raise UserError(
                f"A stage of {job.entry.id} killed several workers in turn. Give each more "
                f"memory.\n{_KEPT}"
            ) from error
        except CancelledError as error:
            raise self._lost() from error
        Cache(job.cache_dir).receive(files)

    def close(self) -> None:
        self._client.close()

    def _send(self, function: Any, *arguments: Any) -> Any:
        if self._client.status != "running":
            raise self._lost()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _lost(self) -> UserError:
        return UserError(f"The scheduler at {self._address} is gone.\n{_KEPT}")


def _keep(value: Any) -> Any:
    return value


@functools.cache
def _start_worker(threads: int, cores: int) -> None:
    import_tensorflow(threads, cores)
    progress.hide_bars()


def _on_cluster(
    job: Job,
    gap: Gap,
    versions: Mapping[str, Any],
    threads: int,
    inputs: Mapping[str, bytes],
    data: Mapping[str, Any],
) -> dict[str, bytes]:
    import distributed

    worker = distributed.get_worker()
    with _TURN, tempfile.TemporaryDirectory(dir=worker.local_directory) as folder:
        _start_worker(threads, worker.state.nthreads)
        if (own := code_versions()) != versions:
            name = next(name for name in (*versions, *own) if own.get(name) != versions.get(name))
            raise UserError(
                f"The worker at {worker.address} has {name} {own.get(name)}, not "
                f"{versions.get(name)}. Install the same versions on every machine."
            )
        cache = Cache(Path(folder))
        cache.receive(inputs)
        here = dataclasses.replace(job, cache_dir=cache.folder, data_dir=None)
        return cache.export(here.advance(gap.place, data))
