"""Tables in files: CSV and TSV as spreadsheets and people save them, and Parquet.

One parser, the csv module's, finds the header and reads the rows, so that they cannot disagree.
"""

import contextlib
import csv
import functools
import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import GAPS, number_in
from thesis_repro.data.examples import require_size
from thesis_repro.data.spool import Spool
from thesis_repro.errors import UserError, first_line, quoted

_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(",.", ".,")
_CELLS_AT_ONCE = 200_000
_IF_TEXT = " Leave the column out with --ignore, or give the model an input of dtype string."


class Wanted(NamedTuple):
    """The columns to read, by what they must hold."""

    numbers: Sequence[str] = ()
    texts: Sequence[str] = ()
    either: Sequence[str] = ()  # numbers if every cell is one
    filled: Sequence[str] = ()  # those that may have no gap


class Table(NamedTuple):
    numbers: pd.DataFrame
    others: dict[str, np.ndarray]


class ParquetFile:
    def __init__(self, path: Path) -> None:
        from pyarrow import parquet  # it is slow to import

        self._path, self.notes = path, list[str]()
        with self._reading():
            self._file = parquet.ParquetFile(path)
        schema, rows = self._file.schema_arrow, self._file.metadata.num_rows
        self.names = [name for name in schema.names if not name.startswith("__index_level_")]
        require_size(rows, rows * len(self.names), str(path))

    def read(self, wanted: Wanted, decimal: str | None) -> Table:
        others = [*wanted.texts, *wanted.either]
        with self._reading():
            columns = self._file.read([*dict.fromkeys([*wanted.numbers, *others])])
            frame = columns.to_pandas(ignore_metadata=True)
        for name in wanted.filled:
            if (gaps := frame[name].isna()).any():
                raise UserError(f"{self._path} has no {quoted(name)} in row {gaps.argmax()}.")
        return Table(frame[[*wanted.numbers]], {name: frame[name].to_numpy() for name in others})

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {self._path} as Parquet: {first_line(error)}") from error


class TextFile:
    """Its header is the row that names the column `known`."""

    def __init__(self, path: Path, known: str | None, labelled: bool) -> None:
        with _parsing(path):
            self._path, self._layout = path, _header(path, known, labelled)
        self.names = [name for name in self._layout.names if name]
        self._has_index = not self._layout.names[0] and self._counts_rows()
        self.notes = [
            f"The first column of {path.name} has no name, and was left out as an index."
        ] * self._has_index
        with path.open("rb") as stream:
            blocks = iter(functools.partial(stream.read, 1 << 22), b"")
            lines = sum(block.count(b"\n") for block in blocks) - self._layout.start
        require_size(lines, 0, f"{path}, with {lines:,} lines,")
        self._lines = lines

    def read(self, wanted: Wanted, decimal: str | None) -> Table:
        path, names, spool = self._path, self._layout.names, Spool()
        places = [names.index(name) for name in wanted.numbers]
        cells: dict[str, list[str]] = {name: [] for name in (*wanted.texts, *wanted.either)}
        require_size(self._lines, self._lines * (len(places) + len(cells)), str(path))
        count, size = 0, max(1, _CELLS_AT_ONCE // len(names))
        with _parsing(path):
            decimal = decimal or self._decimal([*wanted.numbers, *wanted.either])
            rows = self._checked_rows(wanted)
            while block := [*itertools.islice(rows, size)]:
                spool.append(np.array([self._numbers(*row, places, decimal) for row in block]))
                for name, column in cells.items():
                    place = names.index(name)
                    column += [row[place] for _, row in block]
                count += len(block)
        if not count:
            raise UserError(f"{path} has a header and no rows.")
        numbers = spool.array() if places else np.empty((count, 0))
        others = {
            name: _labels(column, decimal, f"{path}'s column {quoted(name)}")
            if name in wanted.filled
            else _column(column, decimal if name in wanted.either else None)
            for name, column in cells.items()
        }
        return Table(pd.DataFrame(numbers, columns=wanted.numbers, copy=False), others)

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        return _rows(self._path, self._layout.separator, self._layout.start)

    def _counts_rows(self) -> bool:
        with _parsing(self._path):
            return any(row[0] for _, row in itertools.islice(self._body(), 50))

    def _decimal(self, columns: Collection[str]) -> str:
        places = [self._layout.names.index(name) for name in columns]
        sample = itertools.islice(self._body(), 500)
        cells = [row[i] for _, row in sample for i in places if i < len(row)]
        return _decimal_mark(self._path, cells, self._layout.separator)

    def _checked_rows(self, wanted: Wanted) -> Iterator[tuple[int, list[str]]]:
        path, (separator, _, names) = self._path, self._layout
        unnamed = [i for i, name in enumerate(names) if not name][self._has_index :]
        filled = [names.index(name) for name in wanted.filled]
        for line, row in self._body():
            if "\n" in row[-1] and len(row) < len(names):
                raise UserError(f"{path} has a quote on line {line} that takes in other rows.")
            row += [""] * (len(names) - len(row))
            if stray := [i for i in (*unnamed, *range(len(names), len(row))) if row[i]]:
                raise UserError(
                    f"{path} has {quoted(row[stray[0]])} on line {line} in column {stray[0] + 1}, "
                    "which has no name. Remove that column, or name it if it is an input."
                )
            for i in filled:
                if "\n" in row[i] and row[i].count(separator) >= len(self.names) - 1:
                    raise UserError(f"{path} has a quote on line {line} that takes in other rows.")
                if row[i].lower() in ("", "nan", "n/a", "#n/a"):
                    what = "label" if i == filled[0] else quoted(names[i])
                    raise UserError(f"{path} has no {what} on line {line}.")
            yield line, row

    def _numbers(self, line: int, row: list[str], places: list[int], decimal: str) -> list[Any]:
        found = _numbers([row[i] for i in places], decimal)
        if None in found:
            place = places[found.index(None)]
            hint = " Use one decimal mark (see --decimal) and no thousands marks."
            raise UserError(
                f"{self._path} has {quoted(row[place])} on line {line}, column "
                f"{quoted(self._layout.names[place])}, where the model takes a finite number."
                + (hint if re.search(r"\d[.,' ]\d", row[place]) else _IF_TEXT)
            )
        return found


def open_table(path: Path, known: str | None, labelled: bool = True) -> ParquetFile | TextFile:
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    return ParquetFile(path) if is_parquet else TextFile(path, known, labelled)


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


def _rows(path: Path, separator: str, after: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line that it starts on."""
    with path.open(encoding="utf-8-sig") as stream:
        parse = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
        texts, again = itertools.tee(stream)
        reader, line = parse(texts), 1
        for row in reader:
            if len(own := [*itertools.islice(again, reader.line_num + 1 - line)]) > 1:
                try:
                    next(parse(own, strict=True))
                except csv.Error as error:
                    raise csv.Error(
                        f"it has a quote on line {line} that takes in other rows"
                    ) from error
            if line > after and any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1


def _header(path: Path, label: str | None, labelled: bool) -> _Layout:
    """Titles mislead csv.Sniffer."""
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
                    # pandas leaves the index without a name.
                    found.append((-1 - sum(map(bool, names[1:])), line, separator, names))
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
    return _Layout(separator, line, names)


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


def _numbers(cells: list[str], decimal: str) -> list[Any]:
    """NaN for each gap, and None for each cell that is no number."""
    texts = [cell.translate(_SWAP_MARKS) for cell in cells] if decimal == "," else cells
    with contextlib.suppress(ValueError):  # the quick way, for cells that are all plain numbers
        if math.isfinite(sum(numbers := list(map(float, texts)))):
            return numbers
    return [*map(number_in, texts)]


def _labels(cells: list[str], decimal: str, source: str) -> np.ndarray:
    """Words stay as they are written, and so does an id too long for a float."""
    numbers = np.array(_numbers(cells, decimal), float)
    words = {cell for cell in cells if not cell[-1].isdigit()}
    if words and words <= GAPS and not np.isnan(numbers).all():
        raise UserError(f"{source} has a gap, {min(words)}, among its numbers. Remove those rows.")
    is_word = any(word[-1].isalpha() for word in words)
    return np.array(cells, object) if is_word or not np.all(abs(numbers) < 2**53) else numbers


def _column(cells: list[str], decimal: str | None) -> np.ndarray:
    """Numbers, if there is a mark to read them by and every cell is one."""
    if decimal and None not in (numbers := _numbers(cells, decimal)):
        if {cell.lower() for cell in cells} <= {"true", "false"}:
            return np.array(numbers, bool)
        return np.array(numbers)
    return np.array(["" if cell in GAPS else cell for cell in cells], object)
