"""This module reads and writes files that hold a table of predictions."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from thesis_repro.data.cells import as_text
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.given import ColumnLike
from thesis_repro.data.origin import origin_of
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import read_table
from thesis_repro.errors import UserError, quoted
from thesis_repro.store.files import atomic_write
from thesis_repro.wording import argument

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def read_predictions(
    path: Path, request: TableRequest, held_out: Mapping[str, pd.Series | np.ndarray]
) -> pd.DataFrame:
    """Return the columns of predictions. Any ids beside them must be those of `held_out`."""
    table, index_columns, _ = read_table(path, request)
    origin = origin_of(table, "")
    ids = [name for name in table if name in index_columns or names_an_id(name)]
    if len(ids) == table.shape[1]:
        ids = []  # they cannot all be ids, or there would be no predictions
    for name in ids:
        if name in held_out and len(held_out[name]) == len(table):
            held_out_ids = as_text(held_out[name], argument("holdout"))
            differs = as_text(table[name], str(path)) != held_out_ids
            if differs.any():
                raise UserError(
                    f"{origin.at(table[name], int(differs.argmax()))}, where the held-out data "
                    f"has another {quoted(name)}. Put the rows of both files in the same order."
                )
    return table.drop(columns=ids)


def write_predictions(path: Path, columns: Mapping[str, ColumnLike]) -> None:
    """Write a CSV file in UTF-8, whole or not at all."""
    cells = [_cells_of(values) for values in columns.values()]
    with atomic_write(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(map(_as_plain_text, columns))
        writer.writerows(zip(*cells, strict=True))
        text.detach()  # this flushes the text, and leaves the file open to be moved


def _cells_of(values: ColumnLike) -> list[str]:
    """Return a column's values as the texts that are written for them."""
    array = np.asarray(values)
    if array.dtype == np.float32:
        array = np.where(np.isnan(array), "", array.astype(str))  # without a float64's false digits
    return [_as_plain_text(text) for text in as_text(array, "The data")]


def _as_plain_text(text: str) -> str:
    """Keep a spreadsheet from running the user's text as a formula."""
    is_formula = _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text
