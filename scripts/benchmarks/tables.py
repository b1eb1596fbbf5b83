"""The whole `train` command on a small table and on a large one, beside an earlier commit's."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.timing import Skipped, environment, run_command
from thesis_repro.store.files import read_json

RUNS_BY_ROWS = {5000: 3, 500_000: 1}
_COMMAND = ["train", "--data=table.csv", "--label=outcome"]
# As `train` does, it learns from one half of the rows and counts its errors on the other.
_PEER = """
import pandas
from sklearn.ensemble import HistGradientBoostingClassifier
x = pandas.read_csv("table.csv")
y = x.pop("outcome")
x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
model = HistGradientBoostingClassifier(categorical_features="from_dtype", random_state=0)
print(1 - model.fit(x[::2], y[::2]).score(x[1::2], y[1::2]))
"""


class _Outcome(NamedTuple):
    seconds: float
    error: float  # the tightest bound, or for the peer the error that it observed


def tables(options: argparse.Namespace) -> None:
    """Print the times and the tightest bounds for each size of table."""
    for rows in [options.rows] if options.rows else RUNS_BY_ROWS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            mixed_table(rows).to_csv(folder / "table.csv", index=False)
            rounds = [
                (_trained(options.against, folder), _trained(None, folder), _peer(folder))
                for _ in range(RUNS_BY_ROWS[rows])
            ]
        before, now, peer = map(_median, zip(*rounds, strict=True))
        print(
            f"train on {rows:,} rows: {now.seconds:.1f} s and a bound of {now.error:.2%}, against "
            f"{before.seconds:.1f} s and {before.error:.2%} for {options.against}: "
            f"{now.seconds / before.seconds:.2f}; scikit-learn's boosted trees take "
            f"{peer.seconds:.1f} s, and err on {peer.error:.2%}"
        )


def mixed_table(rows: int) -> pd.DataFrame:
    """Return 10 columns of numbers, 5 of whole numbers and 5 of categories, and a noisy label."""
    rng = np.random.default_rng(0)
    normals = rng.normal(size=(7, rows))
    normals[1] = 0.6 * normals[0] + 0.8 * normals[1]
    table = pd.DataFrame(normals.T.round(3)).add_prefix("measure_")
    table["income"] = rng.lognormal(10, 0.6, rows).round(2)
    table["balance"] = rng.exponential(800, rows).round(2)
    table["usage"] = rng.random(rows).round(3)
    table["age"] = rng.integers(18, 80, rows)
    table["visits"] = rng.poisson(4, rows)
    table["children"] = rng.poisson(1.2, rows)
    table["rating"] = rng.integers(1, 6, rows)
    table["tenure"] = rng.geometric(0.03, rows)
    effects = np.zeros(rows)
    for name, count in {"owner": 2, "plan": 3, "channel": 5, "region": 12, "trade": 30}.items():
        shares = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, rows, p=shares / shares.sum())
        table[name] = np.array([f"{name}_{code}" for code in range(count)])[codes]
        effects += 0.4 * np.cos(2.0 * codes + count)
    logits = (
        1.2 * normals[0]
        + normals[2] * normals[3]
        + 1.5 * np.sin(2 * normals[4])
        + np.log(table["income"] / 22_000)
        + 1.5 * ((table["age"] < 35) & (table["usage"] > 0.5))
        - 0.2 * table["visits"]
        + effects
    )
    table["outcome"] = np.where(rng.random(rows) < special.expit(1.5 * logits), "yes", "no")
    for name in ("measure_1", "income", "region"):
        table[name] = table[name].mask(rng.random(rows) < 0.03)
    return table


def _trained(commit: str | None, folder: Path) -> _Outcome:
    with tempfile.TemporaryDirectory() as out:
        run = run_command([*_COMMAND, f"--out={out}"], commit, folder)
        certificates = read_json(Path(out, "certificate.json"))["certificates"]
    return _Outcome(run.seconds, min(certificate["bound"] for certificate in certificates))


def _peer(folder: Path) -> _Outcome:
    program, start = [sys.executable, "-c", _PEER], time.perf_counter()
    done = subprocess.run(
        program, cwd=folder, env=environment(None), capture_output=True, text=True
    )
    if done.returncode:
        raise Skipped(done.stderr.strip()[-300:])
    return _Outcome(time.perf_counter() - start, float(done.stdout))


def _median(outcomes: tuple[_Outcome, ...]) -> _Outcome:
    return _Outcome(*map(statistics.median, zip(*outcomes, strict=True)))
