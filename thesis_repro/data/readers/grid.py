"""This module finds a table among the rows of a text file or a sheet, below any titles."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from thesis_repro.data.cells import folded, name_of
from thesis_repro.data.column_names import INDEX
from thesis_repro.errors import UserError, quoted

_ROWS_SEARCHED = 50

Cell = TypeVar("Cell")  # text in a text file, and anything in a sheet
Row = tuple[int, list[Cell | str]]  # the number of its line, and its cells


class Header(NamedTuple):
    """A header is the row that names the columns, with the number of its line."""

    line: int
    names: list[str]  # with an empty one for each column that has none

    @property
    def width(self) -> int:
        """Count the names. pandas leaves the first column, its index, without one."""
        return 1 + sum(map(bool, self.names[1:]))


def find_header(rows: Iterable[Row[Cell]], known: str | None) -> Header | None:
    """Return the widest row that has the name `known`, since a title may have that name too."""
    headers = [
        Header(line, [name_of(cell) for cell in cells])
        for line, cells in itertools.islice(rows, _ROWS_SEARCHED if known else 1)
    ]
    if known:
        wanted = folded(known)
        # One search of a whole row rules it out far sooner than one of each cell.
        headers = [each for each in headers if wanted in folded(" ".join(each.names))]
        headers = [each for each in headers if wanted in map(folded, each.names)]
    return max(headers, key=lambda header: header.width, default=None)


def column_places(header: Header, source: str) -> dict[str, int]:
    """Return the place of each column in a row. An unnamed first column is the index."""
    counts = collections.Counter(filter(None, header.names))
    twice = [name for name, count in counts.items() if count > 1]
    if twice:
        raise UserError(f"{source} has two columns named {quoted(twice[0])}. Rename one.")
    names = [header.names[0] or INDEX, *header.names[1:]]
    return {name: place for place, name in enumerate(names) if name}


def body_rows(rows: Iterable[Row[Cell]], header: Header, source: str) -> Iterator[Row[Cell]]:
    """Yield the rows below the header, each with a cell for every column that has a name."""
    width = len(header.names)
    places = list(column_places(header, source).values())
    unnamed = sorted(set(range(width)) - set(places))
    for line, cells in rows:
        if line <= header.line:
            continue
        if len(cells) < width:
            if "\n" in str(cells[-1]):
                raise UserError(
                    f"{source} has a quote on line {line} that takes in other rows. Close that "
                    "quote, or remove it."
                )
            cells += [""] * (width - len(cells))
        for place in (*unnamed, *range(width, len(cells))):
            if cells[place] != "":
                raise UserError(
                    f"{source} has {quoted(cells[place])} on line {line} in column {place + 1}, "
                    "which has no name. Remove that column, or name it if it is an input."
                )
        if len(cells) != len(places):
            cells = [cells[place] for place in places]
        yield line, cells
