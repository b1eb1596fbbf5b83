"""This module reads Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thesis_repro.data.columns import listed
from thesis_repro.data.readers.grid import Row, body_rows, column_places, find_header
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.errors import UserError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(
    path: Path, sheet: str | None, request: TableRequest
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table, and the number of each of its rows in the sheet.

    Unless `sheet` names one, it is the only sheet whose header has the known column.
    """
    from python_calamine import CalamineWorkbook  # only workbooks need it

    with CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise UserError(f"{path} has no sheet {sheet!r}. It has {listed(book.sheet_names)}.")
        wanted = [sheet] if sheet else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name) for name in wanted}
    headers = {name: find_header(_rows(each), request.known) for name, each in sheets.items()}
    tables = {name: header for name, header in headers.items() if header}
    if not tables:
        raise UserError(
            f"{path} has no header row with a column {request.known!r}.{request.if_unknown}"
        )
    (name, header), *others = tables.items()
    if others:
        raise UserError(
            f"{path} has such a table on each of the sheets {listed(list(tables))}. Name one, as "
            f"in '{path.name}#{name}'."
        )
    rows = list(body_rows(_rows(sheets[name]), header, str(path)))
    names = list(column_places(header, str(path)))
    table = pd.DataFrame([cells for _, cells in rows], columns=names, dtype=object)
    return table.mask(table == "").infer_objects(), np.array([line for line, _ in rows], np.int32)


def _rows(sheet: "CalamineSheet") -> Iterator[Row[object]]:
    """Yield the rows that hold anything, from the first column that does."""
    first_line = sheet.start[0] + 1 if sheet.start else 1
    for line, row in enumerate(sheet.to_python(), first_line):
        cells: list[object] = [cell.strip() if isinstance(cell, str) else cell for cell in row]
        if any(cell != "" for cell in cells):
            yield line, cells
