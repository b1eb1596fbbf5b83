"""Check that the prefix alone gives a built network's columns the kinds that the file records."""

import numpy as np

from thesis_repro.certification.verify.findings import require
from thesis_repro.data.columns import ColumnFinder, columns_of
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import columns_from_prefix
from thesis_repro.errors import quoted


def require_kinds_of_prefix(layout: TableLayout, x: object, prefix: np.ndarray) -> None:
    """Decide each column's kind again from the prefix's rows, and fail if it is not the layout's.

    A kind that the user or a declared type gave owes nothing to the data, and so is kept.
    """
    given = columns_of(x, "The data") or {}
    finder = ColumnFinder(list(given))
    recorded = {finder.find(column.name): column for column in layout.columns}
    present = {name: cells for name, cells in given.items() if name in recorded}
    stated = {}
    for name in present:
        column = recorded[name]
        if column.decided_by != kinds.BY_PREFIX and column.kind != kinds.ARRAY:
            stated[name] = column.kind
    for again in columns_from_prefix(present, prefix, stated):
        column = recorded[again.name]
        if column.decided_by == kinds.BY_PREFIX and again.decided_by == kinds.BY_PREFIX:
            require(
                _is_same_kind(column.kind, again.kind) and column.one_hot == again.one_hot,
                f"the prefix gives the column {quoted(column.name)} another kind or other values",
            )


def _is_same_kind(first: str, second: str) -> bool:
    # A spreadsheet stores as a number what its CSV file has as an amount.
    return first == second or {first, second} == {kinds.NUMBER, kinds.AMOUNT}
