"""Tables are matched by the names of their columns, never by position."""

from collections.abc import Sequence
from typing import Any

from thesis_repro.errors import UserError

Names = list[str] | None


def column_names(table: Any) -> Names:
    columns = getattr(table, "columns", None)
    return None if columns is None else [str(name) for name in columns]


def is_numbered(names: Sequence[str]) -> bool:
    """Say whether these are the names 0, 1, 2 that pandas gives the columns of a bare array."""
    return list(names) == [str(place) for place in range(len(names))]


def own_names(table: Any) -> Names:
    """Return the names of a table's several columns, unless pandas merely numbered them."""
    names = column_names(table)
    return None if names is None or len(names) < 2 or is_numbered(names) else names


def in_order(table: Any, wanted: Sequence[str] | None, source: str) -> Any:
    """The table with its columns as the training data had them. Arrays have no names to match."""
    names = column_names(table)
    if names is None or wanted is None or names == list(wanted):
        return table
    if sorted(names) == sorted(set(wanted)) and len(names) == len(wanted):
        return table[[table.columns[names.index(name)] for name in wanted]]
    if is_numbered(names) or is_numbered(wanted):
        return table
    if odd := set(names) ^ set(wanted):
        raise UserError(f"{source} and the training data differ in the column {min(odd)!r}.")
    raise UserError(f"{source} has two columns of one name, in another order than in training.")
