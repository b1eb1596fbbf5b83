"""This module reads the formats that store types: Parquet, Feather and JSON Lines."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from thesis_repro.data.examples import require_size
from thesis_repro.data.readers.compressed import open_bytes
from thesis_repro.data.readers.text_columns import holds_ids
from thesis_repro.errors import UserError

if TYPE_CHECKING:
    import pyarrow as pa

ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc"}
JSON_SUFFIXES = (".jsonl", ".ndjson")


def is_parquet_folder(path: Path) -> bool:
    """Say whether this is a table in parts, as Spark and Dask write it."""
    return path.is_dir() and next(path.rglob("*.parquet"), None) is not None


def read_arrow(path: Path, arrow_format: str) -> pd.DataFrame:
    """Read a Parquet or Feather file, or a folder of Parquet parts."""
    import pyarrow as pa  # it is slow to import
    from pyarrow import dataset

    stored = dataset.dataset(path, format=arrow_format, partitioning="hive")
    rows = stored.count_rows()
    require_size(rows, rows * len(stored.schema), str(path))
    table = _as_frame(stored.to_table())
    pa.default_memory_pool().release_unused()
    # Parquet restores a Categorical of strings, but not one of numbers.
    for column in (stored.schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical" and column["name"] in table:
            table[column["name"]] = table[column["name"]].astype("category")
    return table


def _as_frame(cells: "pa.Table") -> pd.DataFrame:
    """Return Arrow's table as a DataFrame, in which ids that are text stay in Arrow's memory."""
    index = (cells.schema.pandas_metadata or {}).get("index_columns", ())
    names = [name for name in cells.column_names if name not in index]
    texts = [name for name in names if str(cells[name].type) in ("string", "large_string")]
    ids = [name for name in texts if holds_ids(name) and not cells[name].null_count]
    # As floats, long ids beside a gap would lose their last digits.
    table: pd.DataFrame = cells.drop_columns(ids).to_pandas(integer_object_nulls=True)
    for name in ids:
        table.insert(names.index(name), name, pd.arrays.ArrowStringArray(cells[name]))
    return table


def read_json_lines(path: Path) -> pd.DataFrame:
    """Read one object from each line, and leave every value as it is written."""
    as_written = {"dtype": False, "convert_dates": False, "convert_axes": False}
    try:
        with open_bytes(path) as stream:
            return pd.read_json(
                stream, lines=True, precise_float=True, encoding="utf-8-sig", **as_written
            )
    except ValueError as error:
        raise UserError(
            f"Cannot read {path}: {_first_bad_line(path)} is not one whole JSON object in UTF-8. "
            'Write one on each line, as DataFrame.to_json(orient="records", lines=True) does.'
        ) from error


def _first_bad_line(path: Path) -> str:
    """Name the line at fault, which pandas's error leaves out."""
    with open_bytes(path) as stream:
        for number, line in enumerate(stream, 1):
            try:
                json.loads(line.strip() or "{}")
            except ValueError:
                return f"line {number}"
    return "a line"
