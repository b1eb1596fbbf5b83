"""This module runs stages on Dask workers, which share no disk with us or with each other."""

import dataclasses
import functools
import importlib.util
import logging
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from thesis_repro import progress
from thesis_repro.errors import UserError, first_line
from thesis_repro.lab.problems import images_of
from thesis_repro.lab.replay import Gap
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.pools import KEPT, Pool
from thesis_repro.runner.provenance import code_versions
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.cache import Cache

_CONNECT_SECONDS = 10
# Compiled networks are shared within a process, so its stages take turns.
_TURN = threading.Lock()
_first_threads: list[int] = []


class ClusterPool(Pool):
    """A task carries all that it reads, and Dask gives a dead worker's tasks to another."""

    def __init__(self, address: str, threads: int) -> None:
        try:
            import distributed
        except ImportError as error:
            raise UserError(
                "--scheduler needs Dask, which is not installed. Run: pip install distributed"
            ) from error
        # It logs a lost scheduler with tracebacks, where one message will do.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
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
        self._had_workers = True
        try:
            self._require_package()
        except UserError:
            self.close()
            raise
        self.check()

    def submit(self, job: Job, gap: Gap, corpora: Iterable[str]) -> Any:
        """Send a stage with all that it reads, and return its future."""
        # MNIST is in the package. The others are tasks, because Dask cannot make scattered data
        # again when the worker that holds it dies.
        needed = set(corpora) - {"mnist"}
        for corpus in needed - set(self._data):
            self._data[corpus] = self._send(_keep, images_of(job.workspace(), corpus))
        data = {corpus: self._data[corpus] for corpus in needed}
        inputs = Cache(job.cache_dir).export(gap.inputs)
        task = functools.partial(_on_cluster, job, gap, code_versions(), self._threads)
        return self._send(task, inputs, data)

    def collect(self, job: Job, future: Any) -> None:
        """Copy a finished stage's files into the job's cache, or raise its error."""
        try:
            files = future.result()
        except self._killed as error:
            raise UserError(
                f"A stage of {job.entry.id} killed several workers in turn. Give each more "
                f"memory.\n{KEPT}"
            ) from error
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        Cache(job.cache_dir).receive(files)

    def check(self) -> None:
        """Raise an error if the scheduler is gone, and say so once if it has no workers."""
        if self._client.status != "running":
            raise self._lost()
        try:
            has_workers = bool(self._client.nthreads())
        except OSError as error:
            raise self._lost() from error
        if self._had_workers and not has_workers:
            print(f"{self._address} has no workers. Waiting for some to join.", file=sys.stderr)
        self._had_workers = has_workers

    def close(self) -> None:
        """Disconnect from the scheduler, which stays running."""
        self._client.close()

    def _require_package(self) -> None:
        """Refuse a cluster on which a process lacks the package: it would die as it read a task."""
        question = importlib.util.find_spec, "thesis_repro"
        found = {self._address: self._client.run_on_scheduler(*question)}
        for address, spec in (found | self._client.run(*question)).items():
            if spec is None:
                raise UserError(f"thesis-repro is not installed at {address}. Install it there.")

    def _send(self, function: Any, *arguments: Any) -> Any:
        if self._client.status != "running":
            raise self._lost()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)

    def _lost(self) -> UserError:
        return UserError(f"The scheduler at {self._address} is gone.\n{KEPT}")


def _keep(value: Any) -> Any:
    """Return the value, so that a task can hold it on the cluster."""
    return value


def _start_worker(threads: int, cores: int) -> None:
    """Load TensorFlow at a worker's first task, and refuse other thread counts after that."""
    if not _first_threads:
        import_tensorflow(threads, cores)
        progress.hide_bars()
        _first_threads.append(threads)
    if _first_threads != [threads]:
        raise UserError(
            f"A worker has run with --threads={_first_threads[0]}, and TensorFlow cannot change "
            "that. Give the same number, or restart the workers."
        )


def _on_cluster(
    job: Job,
    gap: Gap,
    versions: Mapping[str, Any],
    threads: int,
    inputs: Mapping[str, bytes],
    data: Mapping[str, Any],
) -> dict[str, bytes]:
    """Compute stages in a temporary cache on a worker, and return the new cache files."""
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
        here = dataclasses.replace(job, cache_dir=cache.folder, data_dir=None)
        try:
            cache.receive(inputs)
            return cache.export(here.advance(gap.place, data))
        except UserError as error:
            text = str(error).replace("--cache_dir", "its --local-directory")
            raise UserError(f"On the worker at {worker.address}: {text}") from error
