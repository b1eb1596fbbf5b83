"""Whole commands with their default flags, beside those of an earlier commit."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.subjects import CIFAR, CONVNET, LENET, MNIST
from benchmarks.timing import Run, over_products, run_command, training
from thesis_repro.store.cache import Cache

_PLACES = ["--cache_dir=cache", "--out=out"]


class Slice(NamedTuple):
    """A group's slowest stages, each shortened, and enough of them to share out."""

    arguments: str
    multiplications: float  # in its large matrix products, as a direct implementation has them


SLICES = {
    "ch1": Slice(
        "fig1.3 --invariance_conv_epochs=3 --invariance_local_epochs=2",
        15 * 10_000 * (training(CONVNET) + 2 * sum(CONVNET)),
    ),
    "ch2": Slice(
        "fig2.2 --datasets=cifar10,cifar5 --cifar_epochs=20 --vi_epochs=3 --vi_beta_points=1 "
        "--vi_cifar_deviation_points=1 --isotropic_points=2 --mc_passes=1",
        2 * 50_000 * (20 * training(CIFAR) + (3 * 3 + 4) * sum(CIFAR)),
    ),
    "ch3": Slice(
        "fig3.1 --datasets=cifar10 --dp_noise_points=2 --cifar_epochs=1 --isotropic_points=1 "
        "--mc_passes=1",
        (2 * 2000 * 250 + 50_000) * training(CIFAR) + 4 * 60_000 * sum(CIFAR),
    ),
    "talk": Slice(
        "talk.direct --talk_tasks=mnist_lenet --talk_conv_seeds=2 --prefix_fractions=0.5",
        2 * (7 * 30_000 * training(LENET) + 100_000 * sum(LENET)),
    ),
}


def fig1(options: argparse.Namespace) -> None:
    """Time Figure 1 by default and with our own engine, each against the other commit's default."""
    steps = (10 * 50_000 + 10 * 800 * 250) * training(MNIST) + 11 * 60_000 * sum(MNIST)
    draws = (20 * 150_000 + 3 * (400 * 2500 + 16 * 150_000)) * sum(MNIST[1:])
    errors = 16 * 60_000 * sum(MNIST)  # of the networks that are drawn whole
    # Numba compiles its kernels only once for an installation, so no timed run should include that.
    for commit in (options.against, None):
        _fig1(commit, "--quick")
    before = _fig1(options.against)
    for engine in ("auto", "fast"):
        flag = f"--dp_engine={engine}"
        runs = before, _fig1(None, flag)
        show(f"Figure 1 with {flag}", runs, options.against, steps + draws + errors)


def _fig1(commit: str | None, *flags: str) -> Run:
    """Return the cost of Figure 1 from an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        return run_command(["reproduce", *_PLACES, *flags], commit, Path(folder))


def group(name: str, options: argparse.Namespace) -> None:
    """From the first stage's start to the last one's end. A group's hours dwarf its start-up."""
    arguments, runs = ["reproduce", *SLICES[name].arguments.split(), *_PLACES], []
    for commit in (options.against, None):
        with tempfile.TemporaryDirectory() as folder:
            whole = run_command(arguments, commit, Path(folder))
            runs.append((whole, whole._replace(seconds=_span(Cache(Path(folder, "cache"))))))
    (before, now), stages = zip(*runs, strict=True)
    show(f"{name}, slowest stages", stages, options.against, SLICES[name].multiplications)
    print(f"  with start-up and drawing: {now.seconds / before.seconds:.2f}")


def _span(cache: Cache) -> float:
    ends = {path.stem: path.stat().st_mtime for path in cache.folder.glob("*.npz")}
    starts = [end - entry.seconds for name, end in ends.items() if (entry := cache.find(name))]
    return max(ends.values()) - min(starts)


def show(title: str, runs: Sequence[Run], commit: str, multiplications: float) -> None:
    before, now = runs
    print(
        f"{title}: {now.seconds:.1f} s and {now.gigabytes:.1f} GB, against {before.seconds:.1f} s "
        f"for {commit}: {now.seconds / before.seconds:.2f}; "
        f"{over_products(now.seconds, multiplications)}"
    )
