"""This module refuses the row of totals with which a spreadsheet's table may end."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from thesis_repro.data.cells import folded
from thesis_repro.data.origin import Origin
from thesis_repro.errors import UserError, quoted

_TOTAL = re.compile(
    r"((grand |sub ?)?totals?|sum|summe|gesamt(ergebnis)?|total général|totale|totaal|итого|合计"
    r"|总计|合計) ?:?"
)


def require_no_totals(columns: Iterable[object], origin: Origin) -> None:
    """Refuse a last row that has a word such as Total where no other row has it."""
    for column in columns:
        if not isinstance(column, pd.Series | pd.Index | np.ndarray | list):
            continue
        cells = column.array if isinstance(column, pd.Series) else column
        if len(cells) < 2:
            continue
        last = cells[-1]
        if not (isinstance(last, str) and _TOTAL.fullmatch(folded(last))):
            continue
        if sum(isinstance(cell, str) and cell == last for cell in cells) == 1:
            raise UserError(
                f"{origin.name} ends with a row of totals: it has {quoted(last)} "
                f"{origin.place(len(cells) - 1)}. Remove that row. If it is an example, move it up."
            )
