"""CSV and TSV files with a header row, as spreadsheets and people save them.

One parser, the csv module's, finds the header and reads the rows, so that they cannot disagree.
"""

import array
import contextlib
import csv
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.examples import require_size
from thesis_repro.errors import UserError

_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(",.", ".,")


def read_table(
    path: Path, label: str | None, decimal: str | None, columns: Sequence[str] | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Every column but the label's is an input, in the file's order or in that of `columns`."""
    with _parsing(path):
        layout, label = _header(path, label)
        named = [name for name in layout.names if name and name != label]
        columns = named if columns is None else columns
        if odd := set(columns) ^ set(named):
            raise UserError(
                f"The column {min(odd)!r} is in only one of {path} and the training data."
            )
        return _read(path, layout, columns, label, decimal)


def read_columns(path: Path, columns: Sequence[str], decimal: str | None) -> pd.DataFrame:
    """These inputs, from a table that need have no labels."""
    with _parsing(path):
        layout = _header(path, columns[0], labelled=False)[0]
        if missing := [name for name in columns if name not in layout.names]:
            raise UserError(f"{path} lacks the training data's column {missing[0]!r}.")
        return _read(path, layout, columns, None, decimal)[0]


class _Layout(NamedTuple):
    separator: str
    start: int  # the header's line
    names: list[str]


@contextlib.contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text or a whole NumPy array of numbers. Save it as CSV UTF-8 or "
            "with numpy.savez: a pickle could run code, and is never read."
        ) from error
    except csv.Error as error:
        raise UserError(f"{path} is not a regular table: {error}. Is a quote open?") from error


def _read(
    path: Path, layout: _Layout, columns: Sequence[str], label: str | None, decimal: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    separator, start, names = layout
    inputs = [names.index(name) for name in columns]
    if not decimal:
        sample = itertools.islice(_rows(path, separator, start), 500)
        cells = [row[i] for _, row in sample for i in inputs if i < len(row)]
        decimal = _decimal_mark(path, cells, separator)
    unnamed = [index for index, name in enumerate(names) if not name]
    others = [index for index, name in enumerate(names) if name and index not in inputs]
    values, labels, source = array.array("d"), [], str(path)
    for line, row in _rows(path, separator, start):
        row += [""] * (len(names) - len(row))
        if stray := [i for i in (*unnamed, *range(len(names), len(row))) if row[i]]:
            raise UserError(
                f"{path} has {row[stray[0]][:60]!r} on line {line} in column {stray[0] + 1}, "
                "which has no name. Remove that column, or name it if it is an input."
            )
        if any("\n" in row[i] and row[i].count(separator) >= len(inputs) for i in others):
            raise UserError(f"{path} has a quote on line {line} that takes in other rows.")
        labels.append(row[others[0]] if label else "")
        if label and labels[-1].lower() in ("", "nan", "n/a", "#n/a"):
            raise UserError(f"{path} has no label on line {line}.")
        if (numbers := _numbers([row[i] for i in inputs], decimal)) is None:
            bad = next(i for i in inputs if _numbers([row[i]], decimal) is None)
            raise _not_a_number(path, row[bad], line, names[bad])
        values.fromlist(numbers)
        require_size(len(labels), len(values), source)
    if not labels:
        raise UserError(f"{path} has a header and no rows.")
    x = pd.DataFrame(np.frombuffer(values).reshape(len(labels), -1), columns=columns, copy=False)
    return x, np.array(_numbers(labels, decimal) or labels)


def _rows(path: Path, separator: str, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line that it starts on."""
    with path.open(encoding="utf-8-sig") as stream:
        reader, line = csv.reader(stream, delimiter=separator, skipinitialspace=True), 1
        for row in reader:
            if line > after and any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1


def _header(path: Path, label: str | None, labelled: bool = True) -> tuple[_Layout, str]:
    """With its spelling of the label, or of another column. Titles mislead csv.Sniffer."""
    found, wanted = [], (label or "").casefold()
    for separator in ",;\t|":
        # With the wrong separator, a wide row is one cell beyond the parser's limit.
        with contextlib.suppress(csv.Error):
            for line, names in itertools.islice(_rows(path, separator), 50):
                if (
                    wanted
                    and wanted in map(str.casefold, names)
                    and sum(map(bool, names)) > labelled
                ):
                    found.append((-sum(map(bool, names)), line, separator, names))
    if not found:
        with path.open(encoding="utf-8-sig") as stream:
            start = stream.read(2000).strip().partition("\n")[0][:120]
        problem = f"has no header row with a column {label!r}" if label else "needs --label"
        cure = " Set --label to the classes' column." * labelled
        raise UserError(f"{path} {problem}.{cure} It starts: {start}")
    # A title may hold the label's name too, but the header has more cells.
    _, line, separator, names = min(found)
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]!r}.")
    spellings = [name for name in names if name.casefold() == wanted]
    return _Layout(separator, line, names), label if label in spellings else spellings[0]


def _decimal_mark(path: Path, cells: Sequence[str], separator: str) -> str:
    commas = [cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)]
    # Only where semicolons part the cells is a point likely to group thousands.
    marked = commas or [cell for cell in cells if "." in cell and separator == ";"]
    if marked and all(map(_MAYBE_THOUSANDS.fullmatch, marked)):
        raise UserError(
            f"{path} has numbers such as {marked[0]}, whose mark may be decimal or group "
            f"thousands. If it is decimal, add --decimal={',' if commas else '.'}"
        )
    return "," if commas else "."


def _numbers(cells: list[str], decimal: str) -> list[float] | None:
    """None unless every cell is a finite number."""
    texts = [cell.translate(_SWAP_MARKS) for cell in cells] if decimal == "," else cells
    try:
        numbers = list(map(float, texts))
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None


def _not_a_number(path: Path, cell: str, line: int, column: str) -> UserError:
    hint = " Use one decimal mark (see --decimal) and no thousands marks."
    return UserError(
        f"{path} has {repr(cell[:60]) if cell else 'an empty cell'} on line {line}, column "
        f"{column!r}, where a finite number must be, not text or NaN."
        + (hint if re.search(r"\d[.,' ]\d", cell) else "")
    )
