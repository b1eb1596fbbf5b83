"""Times functions and whole commands, here and in an earlier commit."""

import contextlib
import functools
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

ROOT = Path(__file__).parents[2]


class Skipped(Exception):
    """Something that a benchmark needs is not here."""


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # the peak over all its processes, with shared pages counted once


def median_seconds(tasks: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Time the tasks in turn, so that a drift in the machine's speed falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    # The first round compiles.
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def over_products(seconds: float, multiplications: float) -> str:
    """How far a time is from that of so many multiplications in large matrix products."""
    square = np.ones((2000, 2000), np.float32)
    each = median_seconds({"": lambda: square @ square}, 5)[""] / len(square) ** 3
    return f"{seconds / (each * multiplications):.1f} times its products"


def training(layers: Sequence[int]) -> int:
    """One example's multiplications in a step, given those of each layer's forward pass."""
    return 3 * sum(layers) - layers[0]


@functools.cache
def _checkout(commit: str) -> tempfile.TemporaryDirectory[str]:
    done = subprocess.run(["git", "archive", commit, "thesis_repro"], cwd=ROOT, capture_output=True)
    if done.returncode:
        raise Skipped(f"git has no commit {commit} here")
    folder = tempfile.TemporaryDirectory()
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder.name, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder.name], check=True)
    return folder


# As it was before this process imported TensorFlow, which adds the working tree's choices to it.
_ENVIRONMENT = dict(os.environ)


def environment(commit: str | None) -> dict[str, str]:
    """In which Python imports that commit's package, or with None the working tree's."""
    return _ENVIRONMENT | {"PYTHONPATH": _checkout(commit).name if commit else str(ROOT)}


def run_command(arguments: Sequence[str], commit: str | None, folder: Path) -> Run:
    program, peak = [sys.executable, "-m", "thesis_repro", *arguments], 0
    with tempfile.TemporaryFile("w+") as log:
        variables, start = environment(commit), time.perf_counter()
        process = psutil.Popen(program, cwd=folder, env=variables, stdout=log, stderr=log)
        while not psutil.wait_procs([process], timeout=3)[0]:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(map(_bytes, [process, *process.children(recursive=True)])))
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise Skipped(log.read().strip().splitlines()[-1])
    return Run(seconds, peak / 1e9)


def _bytes(process: Any) -> int:
    memory = process.memory_full_info()
    return int(getattr(memory, "pss", memory.rss))


@contextlib.contextmanager
def serving(program: Sequence[str], commit: str | None = None) -> Iterator[Callable[[], None]]:
    """A task in another process, which does its work and prints a line for each line it reads."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(program, env=environment(commit), **pipes) as process:

        def task() -> None:
            assert process.stdin and process.stdout
            print(file=process.stdin, flush=True)
            if not process.stdout.readline():
                raise Skipped(f"{Path(program[1]).name} failed")

        yield task
