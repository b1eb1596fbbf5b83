"""This module records how a table writes its numbers, and how a message can point at its rows."""

import dataclasses
from collections.abc import Collection

import numpy as np
import pandas as pd

from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

_ATTRIBUTE = "thesis_repro.origin"


@dataclasses.dataclass(frozen=True)
class Notation:
    """A notation records a table's decimal mark, which a cell such as 1.234 does not show alone."""

    decimal: str | None = None
    separator: str | None = None  # between the cells, if the table is a text file
    is_stated: bool = False  # whether the user gave the decimal mark
    is_mixed: bool = False  # whether there are signs of both marks, so that neither may be assumed
    encoding: str | None = None  # the code page that the user gave for a text file

    @classmethod
    def settled(
        cls,
        shown: Collection[str | None],
        separator: str | None,
        stated: str | None,
        trained: "Notation | None",
    ) -> "Notation":
        """Return a table's notation, from all that is known of its decimal mark.

        Args:
            shown: The decimal marks that its columns leave in no doubt.
            separator: The character between its cells, if it is a text file.
            stated: The mark that the user gave, which wins over the rest.
            trained: The notation of the training data, if this is a later table.
        """
        if stated not in (None, ".", ","):
            raise UserError(f"{argument('decimal')} must be '.' or ',', not {stated!r}.")
        if stated:
            return cls(stated, separator, is_stated=True)
        # A file with another separator was written by another program, and speaks for itself.
        if trained and (None in (separator, trained.separator) or separator == trained.separator):
            if trained.is_stated or trained.is_mixed or not shown:
                return dataclasses.replace(trained, separator=separator)
            # New rows must never be read otherwise than the training rows were, in silence.
            trained_mark = trained.decimal if trained.decimal else trained.decimal_given(".")
            shown = {*shown, trained_mark} - {None}
        if len(shown) == 1:
            return cls(next(iter(shown)), separator)
        return cls(None, separator, is_mixed=len(shown) > 1)

    def decimal_given(self, mark: str) -> str | None:
        """Return the decimal mark for cells that this mark leaves unclear, or None to ask."""
        if self.is_mixed:
            return None
        if self.is_stated or mark == ",":
            return self.decimal
        if self.separator == ",":
            return None if self.decimal == "," else "."
        if self.separator is None:
            return self.decimal or "."
        return self.decimal


@dataclasses.dataclass(frozen=True, eq=False)
class Origin:
    """An origin says where a table came from, so that a message can name its file and its line.

    A reader attaches one to its DataFrame. Any other table gets one that counts rows.
    """

    name: str
    notation: Notation | None = None  # None unless the table is a file
    lines: np.ndarray | None = None  # for each row, the number of its line in the file

    def __deepcopy__(self, memo: object) -> "Origin":
        # pandas copies a table's attributes for every column that is taken from it.
        return self

    @property
    def is_text_file(self) -> bool:
        """Say whether the table was read from a text file, such as a CSV file."""
        return self.notation is not None and self.notation.separator is not None

    def place(self, row: int) -> str:
        """Name a row as its owner would look it up."""
        if self.lines is None:
            return f"in row {row} (counting from 0)"
        return f"on line {self.lines[row]}"

    def at(self, cells: pd.Series, row: int) -> str:
        """Begin a message on one cell of a column, with its content and its place."""
        cell = quoted(cells.iloc[row])
        return f"{self.name} has {cell} {self.place(row)}, column {quoted(cells.name)}"

    def attach_to(self, table: pd.DataFrame | pd.Series) -> None:
        """Store this origin in a table, where `origin_of` finds it."""
        table.attrs[_ATTRIBUTE] = self


def origin_of(table: object, source: str) -> Origin:
    """Return the origin that a reader attached, or else one with the name `source`."""
    if isinstance(table, pd.DataFrame | pd.Series) and _ATTRIBUTE in table.attrs:
        attached: Origin = table.attrs[_ATTRIBUTE]
        return attached
    return Origin(source)
