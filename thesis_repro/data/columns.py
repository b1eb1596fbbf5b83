"""This module finds a table's columns, and matches tables by name, never by position."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from thesis_repro.data.cells import folded
from thesis_repro.errors import UserError, quoted

Names = list[str] | None
Given = TypeVar("Given")

# The name under which a plain list of texts is read as a table of one column.
BARE_COLUMN = "x"


def column_names(table: object) -> Names:
    """Return the names of a DataFrame's columns as text, or None for anything else."""
    columns = getattr(table, "columns", None)
    return None if columns is None else [str(name) for name in columns]


def is_numbered(names: Sequence[str]) -> bool:
    """Say whether these are the names 0, 1, 2 that pandas gives the columns of a bare array."""
    return list(names) == [str(place) for place in range(len(names))]


def own_names(table: object) -> Names:
    """Return the names of a table's several columns, unless pandas merely numbered them."""
    names = column_names(table)
    if names is None or len(names) < 2 or is_numbered(names):
        return None
    return names


def in_order(table: Given, wanted: Sequence[str] | None, source: str) -> Given:
    """Return the table with its columns in the `wanted` order, which the training data had.

    An array has no names to match, and comes back as it is.
    """
    names = column_names(table)
    if names is None or wanted is None or names == list(wanted):
        return table
    if sorted(names) == sorted(set(wanted)) and len(names) == len(wanted):
        frame: pd.DataFrame = table
        return frame[[frame.columns[names.index(name)] for name in wanted]]
    if is_numbered(names) or is_numbered(wanted):
        return table
    odd = set(names) ^ set(wanted)
    if odd:
        raise UserError(
            f"{source} and the training data differ in the column {min(odd)!r}, which only one of "
            "them has. Give both the same columns."
        )
    raise UserError(
        f"{source} has two columns of one name, and its columns are in another order than in "
        "training, so they cannot be matched. Give each column its own name."
    )


class ColumnFinder:
    """A finder looks up a column by its name, and forgives a difference in case or spacing."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = set(names)
        self._similar = collections.defaultdict(list)
        for name in names:
            self._similar[folded(name)].append(name)

    def find(self, wanted: str) -> str | None:
        """Return the table's own spelling of a name, or None if no single column has it."""
        if wanted in self._exact:
            return wanted
        similar = self._similar.get(folded(wanted), [])
        return similar[0] if len(similar) == 1 else None

    def find_all(self, wanted: Sequence[str]) -> list[str]:
        """Return the table's own spellings of those of the names that it has."""
        return [name for name in map(self.find, wanted) if name]

    def require(self, wanted: str, source: str, named_by: str) -> str:
        """Find a column, or refuse it and blame `named_by`, the argument that gave its name."""
        name = self.find(wanted)
        if name is None:
            known = list(itertools.chain.from_iterable(self._similar.values()))
            raise UserError(
                f"{source} has no column {quoted(wanted)}, which {named_by} names. Its columns "
                f"are {listed(known)}."
            )
        return name


def listed(names: Sequence[str], most: int = 20) -> str:
    """Return names for a message, each in quotes, and cut short after the first `most`."""
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append("...")
    return ", ".join(shown)


def columns_of(x: object, source: str) -> dict[str, pd.Series] | None:
    """Return the columns of a DataFrame, a dictionary or a list of texts, and else None.

    Each is a Series, but for an entry of a dictionary that has more than one value in a row.
    """
    if isinstance(x, pd.DataFrame):
        columns = {str(name): cells for name, cells in x.items()}
        if len(columns) < x.shape[1]:
            counts = collections.Counter(map(str, x.columns))
            raise UserError(
                f"{source} has two columns named {quoted(counts.most_common(1)[0][0])}. Rename one."
            )
        return columns
    if isinstance(x, Mapping):
        return {str(name): _as_column(part, str(name), source) for name, part in x.items()}
    if _is_list_of_texts(x):
        return {BARE_COLUMN: _as_column(x, BARE_COLUMN, source)}
    return None


def _is_list_of_texts(x: object) -> bool:
    """Say whether the inputs are one bare column of texts, other objects or times."""
    if x is None or isinstance(x, str):
        return False
    if not isinstance(x, list | tuple):
        array = np.asarray(x)
    elif x and pd.api.types.is_scalar(x[0]):
        array = np.asarray(x[:1])
    elif x and np.shape(x[0]) == (1,):
        array = np.array(x, object)
    else:
        return False
    return array.ndim > 0 and array.shape[1:] in ((), (1,)) and array.dtype.kind in "OSUM"


def _as_column(part: object, name: str, source: str) -> pd.Series | np.ndarray:
    """Return a dictionary's entry as a Series, or as an array if a row has several values."""
    if isinstance(part, pd.Series):
        return part.rename(name)
    if pd.api.types.is_scalar(part):
        raise UserError(
            f"{source} has a single value for {quoted(name)}. Give a list, with one for each row."
        )
    if isinstance(part, list | tuple) and (not part or np.ndim(part[0]) == 0):
        return pd.Series(part, name=name)
    array = np.asarray(part)
    if array.shape[1:] not in ((), (1,)):
        return array
    column = array.reshape(-1)
    if column.dtype.kind in "SU":
        column = column.astype(object)
    return pd.Series(column, name=name)
