"""This module tells which columns of a text file lose nothing if they are kept as numbers.

This only saves time and memory. A column is plain if its text, read by `data.kinds`, would give the
same kind and the same numbers on any prefix. Every other column stays text.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from thesis_repro.data.cells import GAPS
from thesis_repro.data.origin import Notation

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBER = r"^[-+]?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d\d?)?$"
# The mark in such a cell may be a decimal one, or stand between thousands.
_UNCLEAR = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}([eE].*)?$"


class PlainNumbers:
    """This reader turns cells into numbers, block by block, and notes how they are written."""

    def __init__(self, columns: int) -> None:
        self._has_other_cells = np.zeros(columns, bool)
        self._has_mark = {mark: np.zeros(columns, bool) for mark in ".,"}
        self._has_clear_mark = np.zeros(columns, bool)
        self._has_last_zero = np.zeros(columns, bool)
        self._fewest_decimals = np.full(columns, np.inf)
        self._most_decimals = np.zeros(columns)

    def read(self, columns: "Sequence[pa.Array]") -> np.ndarray:
        """Return a number for each cell, taking any mark for a decimal one, and else NaN.

        A column that earlier cells have ruled out is not looked at again, and is all NaN.
        """
        import pyarrow as pa  # it is slow to import

        numbers = np.full((len(columns[0]), len(columns)), np.nan)
        places = np.flatnonzero(self.might_be_plain)
        if len(places):
            cells = pa.concat_arrays([columns[place] for place in places])
            numbers[:, places] = self._read(cells, places)
        return numbers

    def _read(self, cells: "pa.Array", places: np.ndarray) -> np.ndarray:
        """Return the numbers of the columns at these places, whose cells stand end to end."""
        import pyarrow as pa
        from pyarrow import compute

        def by_row(values: pa.Array) -> np.ndarray:
            return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(len(places), -1).T

        is_number = compute.match_substring_regex(cells, _NUMBER)
        if is_number.false_count:
            is_gap = by_row(compute.is_in(cells, pa.array(GAPS, cells.type)))
            self._has_other_cells[places] |= ~(by_row(is_number) | is_gap).all(axis=0)
            cells = compute.if_else(is_number, cells, "nan")
        # A search of all the characters at once rules out a rare one far sooner than one by cell.
        characters = cells.buffers()[2].to_pybytes()
        points = by_row(compute.find_substring(cells, "."))
        self._has_mark["."][places] |= (points >= 0).any(axis=0)
        if b"," in characters:
            commas = by_row(compute.find_substring(cells, ","))
            self._has_mark[","][places] |= (commas >= 0).any(axis=0)
            points = np.maximum(points, commas)
            cells = compute.replace_substring(cells, ",", ".")
        if (points[:, ~self._has_clear_mark[places]] >= 0).any():
            is_unclear = by_row(compute.match_substring_regex(cells, _UNCLEAR))
            self._has_clear_mark[places] |= ((points >= 0) & ~is_unclear).any(axis=0)

        decimals = np.where(points < 0, 0, by_row(compute.binary_length(cells)) - points - 1)
        for exponent in "eE":
            if exponent.encode() in characters:
                decimals[by_row(compute.match_substring(cells, exponent))] = 0
        ends_with_zero = by_row(compute.ends_with(cells, "0"))
        self._has_last_zero[places] |= (ends_with_zero & (decimals > 1)).any(axis=0)
        fewest = np.where(decimals > 0, decimals, np.inf).min(axis=0)
        self._fewest_decimals[places] = np.minimum(self._fewest_decimals[places], fewest)
        self._most_decimals[places] = np.maximum(self._most_decimals[places], decimals.max(axis=0))
        return by_row(compute.cast(cells, pa.float64()))

    @property
    def might_be_plain(self) -> np.ndarray:
        """For each column, say whether its cells so far are numbers that lose nothing."""
        # Where the number of decimals varies, 250.10 may be another code than 250.1.
        may_be_codes = self._has_last_zero & (self._fewest_decimals < self._most_decimals)
        has_both_marks = self._has_mark["."] & self._has_mark[","]
        return np.asarray(~(self._has_other_cells | may_be_codes | has_both_marks))

    def marks_shown(self) -> set[str]:
        """Return the decimal marks that the plain columns leave in no doubt."""
        is_witness = self.might_be_plain & self._has_clear_mark
        return {mark for mark, has_mark in self._has_mark.items() if (has_mark & is_witness).any()}

    def are_plain(self, notation: Notation) -> np.ndarray:
        """For each column, say whether `read` gave its right numbers under this notation."""
        is_plain = self.might_be_plain
        for mark, has_mark in self._has_mark.items():
            if notation.decimal_given(mark) != mark:
                is_right = ~has_mark
                if not notation.is_stated:
                    # A column that shows its own mark clearly overrules the table's.
                    is_right = is_right | self._has_clear_mark
                is_plain = is_plain & is_right
        return is_plain
