"""This module picks the reader for a table by the ending of its name."""

import contextlib
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.column_names import INDEX
from thesis_repro.data.kinds.amounts import marks_shown
from thesis_repro.data.origin import Notation, Origin
from thesis_repro.data.readers import typed_files, workbooks
from thesis_repro.data.readers.compressed import format_suffix
from thesis_repro.data.readers.delimited import read_delimited
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.errors import UserError, first_line, quoted

_SUFFIXES = (
    ".csv",
    ".tsv",
    *workbooks.SUFFIXES,
    *typed_files.ARROW_FORMATS,
    *typed_files.JSON_SUFFIXES,
)


class TableFile(NamedTuple):
    """A table file is what was read from a file, with notes for the user."""

    table: pd.DataFrame  # with its `Origin` attached, and its rows numbered from 0
    index_columns: tuple[str, ...]  # those of its columns that the file stored as an index
    notes: list[str]


def is_named_as_table(path: Path) -> bool:
    """Say whether the name shows that this is a table. A file with another name may be one too."""
    path, _ = _file_and_sheet(path)
    if path.is_dir():
        return typed_files.is_parquet_folder(path)
    return format_suffix(path) in _SUFFIXES or path.suffix.lower() == ".zip"


def require_present(path: Path) -> None:
    """Refuse a path at which there is no file or folder."""
    with _reading(path):
        _file_and_sheet(path)[0].stat()


def read_table(path: Path, request: TableRequest) -> TableFile:
    """Read the table in a file, or in a folder of Parquet parts."""
    require_present(path)
    path, sheet = _file_and_sheet(path)
    suffix = ".parquet" if path.is_dir() else format_suffix(path)
    notes: list[str] = []
    with _reading(path):
        if suffix in workbooks.SUFFIXES:
            table, lines = workbooks.read_workbook(path, sheet, request)
            origin = _typed_origin(table, path, request, lines)
        elif suffix in typed_files.ARROW_FORMATS:
            table = typed_files.read_arrow(path, typed_files.ARROW_FORMATS[suffix])
            origin = _typed_origin(table, path, request)
        elif suffix in typed_files.JSON_SUFFIXES:
            table = typed_files.read_json_lines(path)
            origin = _typed_origin(table, path, request)
        else:
            table, origin, notes = read_delimited(path, request)
    if table.empty:
        raise UserError(f"{path} has no rows.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise UserError(f"{path} has two columns named {quoted(twice)}. Rename one.")
    table.columns = [str(name) for name in table.columns]
    if INDEX in table and _has_content(table[INDEX]):
        notes.append(f"The first column of {path.name} has no name, and was left out as an index.")
    elif INDEX in table:
        del table[INDEX]
    index_columns = _index_as_columns(table)
    origin.attach_to(table)
    return TableFile(table, index_columns, notes)


def _file_and_sheet(path: Path) -> tuple[Path, str | None]:
    """Split a name such as book.xlsx#train."""
    name, _, sheet = path.name.rpartition("#")
    if name.lower().endswith(workbooks.SUFFIXES) and not path.exists():
        return path.with_name(name), sheet
    return path, None


def _typed_origin(
    table: pd.DataFrame, path: Path, request: TableRequest, lines: np.ndarray | None = None
) -> Origin:
    """Return the origin of a table whose format has types, so that only its texts show a mark."""
    shown = marks_shown(cells for _, cells in table.items())
    return Origin(str(path), Notation.settled(shown, None, request.decimal, request.trained), lines)


def _has_content(cells: pd.Series) -> bool:
    return bool((cells.notna() & (cells != "")).any())


def _index_as_columns(table: pd.DataFrame) -> tuple[str, ...]:
    """Move the index among the columns, where the checks can see it, and return its names."""
    index = table.index
    names = [INDEX] if INDEX in table else []
    table.index = pd.RangeIndex(len(table))
    for level, name in enumerate(index.names):
        is_mere_count = name is None and isinstance(index, pd.RangeIndex)
        name = INDEX if name is None else str(name)
        if name not in table and not is_mere_count:
            table[name] = index.get_level_values(level)
            names.append(name)
    return tuple(names)


def _signs_of_damage() -> tuple[type[Exception], ...]:
    """Return the errors that the libraries raise for a file that they cannot read."""
    # They are slow to import, and this is called only once something has failed.
    from pyarrow import ArrowException
    from python_calamine import CalamineError

    of_compression = lzma.LZMAError, zipfile.BadZipFile, zlib.error
    return OSError, EOFError, ValueError, ArrowException, CalamineError, *of_compression


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn a failure to read the file into a message for the user."""
    try:
        yield
    except UserError:
        raise
    except _signs_of_damage() as error:
        reason = getattr(error, "strerror", None)
        if reason:
            raise UserError(f"Cannot read {path}: {reason}.") from error
        raise UserError(
            f"Cannot read {path}: {first_line(error).rstrip('.')}. Check that it is whole, and "
            "that its ending names its format."
        ) from error
