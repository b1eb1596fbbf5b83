"""Checks that the prefix alone gives a built network's columns the kinds that the file records."""

from typing import Any

import numpy as np

from thesis_repro.certification.verify.findings import require
from thesis_repro.data.columns import ColumnFinder, columns_of
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import columns_from_prefix
from thesis_repro.errors import quoted


def require_kinds_of_prefix(layout: TableLayout, x: Any, prefix: np.ndarray) -> None:
    """Decide each column again. A kind that the user or a declared type gave is no data's doing."""
    given = columns_of(x, "The data") or {}
    finder = ColumnFinder(list(given))
    recorded = {finder.find(column.name): column for column in layout.columns}
    present = {name: cells for name, cells in given.items() if name in recorded}
    stated = {
        name: recorded[name].kind
        for name in present
        if recorded[name].decided_by != kinds.BY_PREFIX and recorded[name].kind != kinds.ARRAY
    }
    for again in columns_from_prefix(present, prefix, stated):
        own = recorded[again.name]
        if own.decided_by == again.decided_by == kinds.BY_PREFIX:
            # A spreadsheet stores as a number what its CSV file has as an amount.
            is_same_kind = own.kind == again.kind or {own.kind, again.kind} == {
                kinds.NUMBER,
                kinds.AMOUNT,
            }
            require(
                is_same_kind and own.one_hot == again.one_hot,
                f"the prefix gives the column {quoted(own.name)} another kind or other values",
            )
