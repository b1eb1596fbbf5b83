"""The time and memory of the whole `evaluate` command, beside a script that calibrates MAPIE."""

import argparse
import importlib.util
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv, parquet

from benchmarks.timing import Skipped, environment

FEW, MANY = 10_000, 5_000_000
ROUNDS_OF_FEW = 3
_MAPIE = """
import numpy, pandas
from mapie.risk_control import BinaryClassificationController
table = pandas.read_csv("plain.csv")
controller = BinaryClassificationController(
    lambda p: numpy.column_stack([1 - p, p]), "precision", 0.7, confidence_level=0.95
)
print(controller.calibrate(table["p"].to_numpy(), table["churn"]).best_predict_param)
"""
_COMMAND = ["-m", "thesis_repro", "evaluate", "--label=churn", "--predictions=p", "--out=out"]
_THRESHOLD = [*_COMMAND, "--threshold=auto", "--require=precision>=0.7"]
_METRICS = "error,precision,recall,specificity,f1,auc,balanced_accuracy,macro_f1,brier"
PROGRAMS = {
    "a threshold, plain.csv": [*_THRESHOLD, "--data=plain.csv"],
    "a threshold, full.csv": [*_THRESHOLD, "--data=full.csv"],
    "a threshold, full.parquet": [*_THRESHOLD, "--data=full.parquet"],
    "nine metrics by region, full.csv": [
        *_COMMAND,
        f"--metrics={_METRICS}",
        "--by=region",
        "--data=full.csv",
    ],
}


class Cost(NamedTuple):
    """A cost is what one whole process took."""

    processor_seconds: float
    wall_seconds: float
    gigabytes: float


def evaluate(options: argparse.Namespace) -> None:
    """Print the cost of each command on few and on many rows, as ratios to MAPIE's on few."""
    if not importlib.util.find_spec("mapie"):
        raise Skipped("mapie is not installed")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write(folder, FEW)
        programs = {"MAPIE, plain.csv": ["-c", _MAPIE], **PROGRAMS}
        # They take turns, so that a drift in the machine's speed falls on all of them.
        rounds = [[_cost(each, folder) for each in programs.values()] for _ in range(ROUNDS_OF_FEW)]
        costs = [_median(own) for own in zip(*rounds, strict=True)]
        for title, cost in zip(programs, costs, strict=True):
            _print(f"{FEW:,} rows, {title}", cost, costs[0])
        _write(folder, MANY)
        for title, program in PROGRAMS.items():
            _print(f"{MANY:,} rows, {title}", _cost(program, folder), costs[0])


def _write(folder: Path, rows: int) -> None:
    """Write labels of 0 and 1 with probabilities, and the same as words with ids and regions."""
    rng = np.random.default_rng(0)
    p = rng.beta(1, 2, rows)
    y = (rng.random(rows) < p).astype(int)
    numbers = pa.array(10**7 + rng.permutation(rows)).cast(pa.string())
    columns = {
        "customer_id": compute.binary_join_element_wise("C", numbers, ""),
        "region": pa.array(["east", "north", "south", "west"]).take(rng.integers(4, size=rows)),
        "churn": pa.array(["no", "yes"]).take(y),
        "p": p,
    }
    as_pandas_would = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.table({"churn": y, "p": p}), folder / "plain.csv", as_pandas_would)
    csv.write_csv(pa.table(columns), folder / "full.csv", as_pandas_would)
    parquet.write_table(pa.table(columns), folder / "full.parquet")


def _cost(program: list[str], folder: Path) -> Cost:
    """Run Python under GNU time, since a child of this process would inherit its peak memory."""
    timed = ["time", "--format=%U %S %e %M", sys.executable, *program]
    done = subprocess.run(timed, cwd=folder, env=environment(None), capture_output=True, text=True)
    if done.returncode:
        raise Skipped(done.stderr.strip()[-300:])
    user, system, wall, kibibytes = map(float, done.stderr.split()[-4:])
    return Cost(user + system, wall, 1024e-9 * kibibytes)


def _median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _print(title: str, cost: Cost, mapie: Cost) -> None:
    print(
        f"{title}: {cost.processor_seconds:.1f} s of processor time "
        f"({cost.processor_seconds / mapie.processor_seconds:.2f} of MAPIE's), "
        f"{cost.wall_seconds:.1f} s on the clock ({cost.wall_seconds / mapie.wall_seconds:.2f}), "
        f"{cost.gigabytes:.2f} GB"
    )
