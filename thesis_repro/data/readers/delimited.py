"""This module reads CSV and TSV files as spreadsheets and people save them, compressed or not.

One parser, the csv module's, finds the header and reads the rows, so that they cannot disagree.
Lines that can be read in only one way are split by Arrow, which is many times faster.
"""

import codecs
import contextlib
import csv
import dataclasses
import functools
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import folded
from thesis_repro.data.examples import require_size
from thesis_repro.data.kinds.amounts import marks_shown
from thesis_repro.data.origin import Notation, Origin
from thesis_repro.data.readers.compressed import open_bytes
from thesis_repro.data.readers.grid import Header, Row, body_rows, column_places, find_header
from thesis_repro.data.readers.plain_numbers import PlainNumbers
from thesis_repro.data.readers.regular_lines import has_plain_quotes, split_lines
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.text_columns import TextColumn
from thesis_repro.data.spool import Spool
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

if TYPE_CHECKING:
    import pyarrow as pa

# Code pages of one byte cannot be told apart reliably, so the user must name any other.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SEPARATORS = "\t,;|"
_BYTES_AT_ONCE = 100_000
CELLS_AT_ONCE = 200_000
_CHARACTERS_PER_CELL = 8  # as a rough guess
_LONGEST_CELL = 2**31 - 1


class _Columns(NamedTuple):
    """These are the columns, by their places, that one pass over the rows gives."""

    numbers: dict[int, np.ndarray]
    texts: dict[int, np.ndarray | pd.arrays.ArrowStringArray]
    lines: np.ndarray


class _Block(NamedTuple):
    """A block is some rows, as the cells of each named column, with the lines they start on."""

    columns: "list[pa.Array]"
    lines: np.ndarray


def read_delimited(path: Path, request: TableRequest) -> tuple[pd.DataFrame, Origin, list[str]]:
    """Return the table, its origin, and notes. Plain numbers stay in a temporary file."""
    with _parsing(path):
        file = _TextFile(path, request)
        names = list(file.places)
        require_size(file.lines, file.lines * len(names), f"{path}, with {file.lines:,} lines,")
        wanted = None if request.texts is None else {folded(name) for name in request.texts}
        is_text = np.array([wanted is None or folded(name) in wanted for name in names])
        plain = PlainNumbers(len(names))
        columns = file.read(is_text, plain)
        # A column that turns out not to be plain only late in the file needs another pass.
        if not plain.might_be_plain[list(columns.numbers)].all():
            columns = file.read(is_text, plain)
        shown = plain.marks_shown() | marks_shown(columns.texts.values())
        notation = Notation.settled(shown, file.separator, request.decimal, request.trained)
        notation = dataclasses.replace(notation, encoding=request.encoding or file.earlier_encoding)
        is_plain = plain.are_plain(notation)
        if not is_plain[list(columns.numbers)].all():
            columns = file.read(is_text | ~is_plain, plain)
    by_place = columns.numbers | columns.texts
    table = pd.DataFrame({name: by_place[place] for place, name in enumerate(names)}, copy=False)
    notes = []
    if file.encoding == "cp1252" and not request.encoding:
        notes.append(
            f"{path.name} is not Unicode, and was read as Windows-1252. If its letters look wrong, "
            f"give its code page, as in {argument('encoding', 'cp1250')}."
        )
    return table, Origin(str(path), notation, columns.lines), notes


class _TextFile:
    """A text file knows its encoding, separator and header, and can be read several times."""

    def __init__(self, path: Path, request: TableRequest) -> None:
        self._path = path
        with open_bytes(path) as stream:
            line_ends, sample = _survey(stream)
        self.encoding = _codec(path, request.encoding, sample)
        self.earlier_encoding = request.trained.encoding if request.trained else None
        if self.encoding == "cp1252" and not request.encoding and self.earlier_encoding:
            # The file is not Unicode, so it most likely has the training data's code page.
            self.encoding = _codec(path, self.earlier_encoding, sample)
        self.separator, self.header = self._find_header(request)
        self.lines = line_ends - self.header.line
        self.places = column_places(self.header, str(path))

    def read(self, is_text: np.ndarray, plain: PlainNumbers) -> _Columns:
        """Read every row. Besides `is_text`, the columns that the first rows rule out stay text."""
        import pyarrow as pa  # it is slow to import

        names = list(self.places)
        spool = Spool()
        texts: dict[int, TextColumn] = {}
        lines: list[np.ndarray] = []
        for block in self._blocks():
            numbers = plain.read(block.columns)
            if not lines:
                is_text = is_text | ~plain.might_be_plain
                texts = {int(place): TextColumn(names[place]) for place in np.flatnonzero(is_text)}
            spool.append(numbers[:, ~is_text])
            for place, column in texts.items():
                column.append(block.columns[place])
            lines.append(block.lines)
        if not lines:
            raise UserError(f"{self._path} has a header and no rows.")
        matrix = spool.array(np.float64, (sum(map(len, lines)), int(np.sum(~is_text))), "C")
        pa.default_memory_pool().release_unused()
        return _Columns(
            dict(zip(np.flatnonzero(~is_text).tolist(), matrix.T, strict=True)),
            {place: column.cells() for place, column in texts.items()},
            np.concatenate(lines),
        )

    @contextlib.contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        with open_bytes(self._path) as stream, io.TextIOWrapper(stream, self.encoding) as text:
            yield text

    def _blocks(self) -> Iterator[_Block]:
        """Yield the rows below the header, some at a time."""
        with self._opened() as stream:
            text, line = "".join(itertools.islice(stream, self.header.line)), 1
            # Unless a quote joins lines, each part of the text can be read by itself.
            while text and has_plain_quotes(text, self.separator):
                block = self._split_at_once(text, line) if line > self.header.line else None
                yield from [block] if block else self._parsed(io.StringIO(text), line)
                line += len(block.lines) if block else text.count("\n")
                text = stream.read(_CHARACTERS_PER_CELL * CELLS_AT_ONCE) + stream.readline()
            yield from self._parsed(itertools.chain(io.StringIO(text), stream), line)

    def _split_at_once(self, text: str, first_line: int) -> _Block | None:
        """Return the rows of some lines, or None if one is empty, short, long or at fault."""
        columns = split_lines(text, self.separator, len(self.header.names))
        if columns is None:
            return None
        from pyarrow import compute

        is_filled = np.array([compute.binary_length(column) for column in columns], bool)
        named = list(self.places.values())
        if not is_filled.any(axis=0).all() or np.delete(is_filled, named, axis=0).any():
            return None
        lines = np.arange(first_line, first_line + len(columns[0]), dtype=np.int32)
        return _Block([columns[place] for place in named], lines)

    def _parsed(self, texts: Iterable[str], first_line: int) -> Iterator[_Block]:
        """Yield the rows in these lines, as the csv module reads them one by one."""
        import pyarrow as pa

        rows = body_rows(_rows(texts, self.separator, first_line), self.header, str(self._path))
        size = max(1, CELLS_AT_ONCE // len(self.places))
        while block := list(itertools.islice(rows, size)):
            lines, cells = zip(*block, strict=True)
            columns = [pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)]
            yield _Block(columns, np.array(lines, np.int32))

    def _find_header(self, request: TableRequest) -> tuple[str, Header]:
        """Return the separator that gives the widest header, and that header.

        Each separator is tried, because csv.Sniffer would be misled by a title.
        """
        found = []
        for separator in _SEPARATORS:
            header = find_header(self._regular_rows(separator), request.known)
            if header:
                found.append((separator, header))
        if not found:
            with self._opened() as stream:
                start = stream.read(2000).strip().partition("\n")[0][:120]
            if not start:
                raise UserError(f"{self._path} is empty.")
            raise UserError(
                f"{self._path} has no header row with a column {request.known!r}."
                f"{request.if_unknown} It starts: {start}"
            )
        return max(found, key=lambda each: (each[1].width, -each[1].line))

    def _regular_rows(self, separator: str) -> Iterator[Row[str]]:
        """Yield the rows up to the first fault, which a wrong separator may well cause."""
        with contextlib.suppress(csv.Error), self._opened() as stream:
            yield from _rows(stream, separator, first_line=1)


def _rows(lines: Iterable[str], separator: str, first_line: int) -> Iterator[Row[str]]:
    """Yield the rows that hold anything, each with the line that it starts on."""
    parse = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
    texts, again = itertools.tee(lines)
    reader = parse(texts)
    line = first_line
    for row in reader:
        own_lines = list(itertools.islice(again, first_line + reader.line_num - line))
        if len(own_lines) > 1:
            try:
                next(parse(own_lines, strict=True))
            except csv.Error as error:
                raise csv.Error(
                    f"it has a quote on line {line} that takes in other rows"
                ) from error
        cells = list(map(str.strip, row))
        if any(cells):
            yield line, cells
        line = first_line + reader.line_num


def _survey(stream: BinaryIO) -> tuple[int, bytes]:
    """Return the number of line ends, and the first block of bytes that is more than ASCII."""
    line_ends = 0
    sample = b""
    while block := stream.read(_BYTES_AT_ONCE):
        line_ends += block.count(b"\n")
        if not sample or (sample.isascii() and not block.isascii()):
            sample = block
    return line_ends, sample


def _codec(path: Path, stated: str | None, sample: bytes) -> str:
    """Return the codec that the user stated, or else the one that a sample of bytes shows."""
    import chardet  # it is slow to import

    name = stated or chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if name is None:
        raise UserError(
            f"{path} is not a text file, a table of the format that its ending names, or a whole "
            "NumPy array of numbers. Save it as CSV or with numpy.savez. A pickle is never read, "
            "because it could run code."
        )
    try:
        codec = codecs.lookup(name).name
    except LookupError as error:
        raise UserError(
            f"{argument('encoding')} must be a name such as cp1250, not {name!r}."
        ) from error
    return "utf-8-sig" if codec in ("ascii", "utf-8") else codec


@contextlib.contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """Allow long cells, and turn a failure to decode or to parse into a message for the user."""
    usual_limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{path} cannot be decoded: {error}. Save it as CSV UTF-8, or give its code page, as "
            f"in {argument('encoding', 'cp1250')}."
        ) from error
    except csv.Error as error:
        raise UserError(
            f"{path} is not a regular table: {error}. Look for a quote that is not closed."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)
