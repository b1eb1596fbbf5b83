"""CSV and TSV files with a header row, as spreadsheets and people save them."""

import csv
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.examples import require_size
from thesis_repro.errors import UserError, first_line

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 500
_CELLS_PER_CHUNK = 500_000
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class TableData(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    columns: list[str]


class _Layout(NamedTuple):
    line: int  # of the header, from 0
    separator: str
    names: list[str]
    label: str  # as the header spells it
    decimal: str


def read_table(
    path: Path, label: str | None, decimal: str | None, columns: Sequence[str] | None = None
) -> TableData:
    """Every column but the label's is an input, in the file's order or in that of `columns`."""
    try:
        layout = _layout(path, label, decimal)
        named = [name for name in layout.names if name and name != layout.label]
        if columns is not None and (odd := set(columns) ^ set(named)):
            raise UserError(f"The column {min(odd)!r} is in only one of {path} and --data.")
        return _read(path, layout, list(columns or named))
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise UserError(f"{path} is not a regular table: {first_line(error)}") from error


def _layout(path: Path, label: str | None, decimal: str | None) -> _Layout:
    with path.open(encoding="utf-8-sig") as stream:
        lines = list(itertools.islice(stream, _SAMPLE_LINES))
    headers = []
    for (number, line), separator in itertools.product(enumerate(lines[:50]), _SEPARATORS):
        names = _cells([line], separator)[0]
        if label and label.casefold() in map(str.casefold, names) and sum(map(bool, names)) > 1:
            headers.append((-sum(map(bool, names)), number, separator, names))
    if not headers:
        start = next((line.strip() for line in lines if line.strip()), "")[:120]
        problem = f"has no header row with a column {label!r}" if label else "needs --label"
        raise UserError(f"{path} {problem}. Set --label to the classes' column. It starts: {start}")
    # A title may hold the label's name too, but the header has more cells.
    _, number, separator, names = min(headers)
    if label not in names:
        label = next(name for name in names if name.casefold() == str(label).casefold())
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]!r}.")
    rows = _cells(lines[number + 1 :], separator)
    cells = [c for row in rows for name, c in zip(names, row, strict=False) if name != label]
    return _Layout(
        number, separator, names, label, decimal or _decimal_mark(path, cells, separator)
    )


def _cells(lines: Sequence[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _decimal_mark(path: Path, cells: Sequence[str], separator: str) -> str:
    commas = [cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)]
    points = [cell for cell in cells if "." in cell]
    # Only where semicolons part the cells is a point likely to group thousands.
    marked = commas or (points if separator == ";" else [])
    if marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
        raise UserError(
            f"{path} has numbers such as {marked[0]}, whose mark may be decimal or group "
            f"thousands. If it is decimal, add --decimal={',' if commas else '.'}"
        )
    return "," if commas else "."


def _read(path: Path, layout: _Layout, columns: list[str]) -> TableData:
    # One column more than the header has, so that a row with too many cells is seen.
    names, label = [*layout.names, ""], layout.label
    chunks = pd.read_csv(
        path,
        sep=layout.separator,
        encoding="utf-8-sig",
        header=None,
        names=range(len(names)),
        skiprows=layout.line + 1,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=max(1, _CELLS_PER_CHUNK // len(names)),
    )
    inputs = [names.index(name) for name in columns]
    store, found, line = bytearray(), [], layout.line + 2
    with chunks:
        for chunk in chunks:
            if not isinstance(chunk.index, pd.RangeIndex):
                raise UserError(f"{path} has more cells on line {line} than its header has names.")
            cells, lines = chunk.to_numpy(), line + np.arange(len(chunk))
            line += len(chunk)
            filled = np.array([any(map(str.strip, row)) for row in cells], bool)
            cells, lines = cells[filled], lines[filled]
            _require_regular(path, cells, lines, names, label)
            store.extend(_numbers(path, cells[:, inputs], lines, columns, layout.decimal).tobytes())
            found += [cell.strip() for cell in cells[:, names.index(label)]]
            require_size(len(found), len(found) * len(columns), str(path))
    if not found:
        raise UserError(f"{path} has a header and no rows.")
    x = np.frombuffer(store, np.float64).reshape(len(found), -1)
    return TableData(x, _labels(found, layout.decimal), columns)


def _require_regular(
    path: Path, cells: np.ndarray, lines: np.ndarray, names: list[str], label: str
) -> None:
    for index in (index for index, name in enumerate(names) if name in ("", label)):
        for line, cell in zip(lines, map(str.strip, cells[:, index]), strict=True):
            if names[index] and cell.lower() in ("", "nan", "n/a", "#n/a"):
                raise UserError(f"{path} has no label on line {line}.")
            if cell and not names[index]:
                raise UserError(
                    f"{path} has {cell!r} on line {line} in column {index + 1}, which has no name. "
                    "Remove that column, or name it if it is an input."
                )


def _numbers(
    path: Path, cells: np.ndarray, lines: np.ndarray, columns: list[str], decimal: str
) -> np.ndarray:
    values = _to_floats(cells, decimal)
    if not (good := np.isfinite(values)).all():
        row, column = np.argwhere(~good)[0]
        cell = cells[row, column].strip()
        hint = " Use one decimal mark (see --decimal) and no thousands marks."
        raise UserError(
            f"{path} has {repr(cell) if cell else 'an empty cell'} on line {lines[row]}, column "
            f"{columns[column]!r}, where a finite number must be, not text or NaN."
            + (hint if re.search(r"\d[.,' ]\d", cell) else "")
        )
    return values


def _to_floats(cells: np.ndarray, decimal: str) -> np.ndarray:
    """NaN where a cell is not a number."""
    if decimal == ",":
        swap = str.maketrans(",.", ".,")
        cells = np.frompyfunc(lambda cell: cell.translate(swap), 1, 1)(cells)
    try:
        return cells.astype(np.float64)
    except ValueError:
        return np.asarray(pd.to_numeric(cells.ravel(), errors="coerce"), float).reshape(cells.shape)


def _labels(found: list[str], decimal: str) -> np.ndarray:
    numbers = _to_floats(np.array(found, object), decimal)
    return numbers if np.isfinite(numbers).all() else np.array(found)
