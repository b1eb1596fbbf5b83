"""How the time of `train` on a wide table compares with that on the same numbers as an array."""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import thesis_repro
from benchmarks.timing import median_seconds
from thesis_repro.data.table_roles import TableFlags
from thesis_repro.data.user_files import DataReader

ROWS, COLUMNS = 600, 5000


def wide(options: argparse.Namespace) -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    array = (rng.normal(size=(ROWS, COLUMNS)) + 0.2 * y[:, None]).round(4)
    table = pd.DataFrame(array).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder) / "wide.csv"
        table.assign(label=y).to_csv(path, index=False)

        def from_file() -> None:
            data = DataReader([], TableFlags(["label"])).read(str(path))
            thesis_repro.train(None, data.x, data.y)

        seconds = median_seconds(
            {
                "an array": lambda: thesis_repro.train(None, array, y),
                "a DataFrame": lambda: thesis_repro.train(None, table, y),
                "a CSV file": from_file,
            }
        )
    for form, own in seconds.items():
        print(
            f"{ROWS} rows of {COLUMNS:,} columns as {form}: {own:.1f} s, "
            f"{own / seconds['an array']:.2f} times the array's"
        )
