"""This module is the one place that decides what a column is.

A column's kind shapes the predictor, so it may not depend on the rows that the bound is on. Each
function here is given only the column's name, its type, the user's word and the prefix's cells.
"""

import collections
import dataclasses
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import (
    GAPS,
    distinct_cells,
    is_missing,
    is_na_a_code,
    name_of,
    trimmed,
)
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.kinds.amounts import (
    Amount,
    best_reading,
    is_numeric,
    is_one_unit,
    marks_that_fit,
)
from thesis_repro.data.kinds.column import Column, has_unspaced_script, spaced_out
from thesis_repro.data.kinds.dates import looks_like_date
from thesis_repro.data.kinds.free_text import is_free_text
from thesis_repro.data.kinds.vectors import is_gap, vector_in
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

_DATE_ORDERS = {"day_first": True, "month_first": False}
# The kinds that a user can ask for.
STATED_KINDS = (
    kinds.NUMBER,
    kinds.AMOUNT,
    kinds.DATE,
    *_DATE_ORDERS,
    kinds.CATEGORY,
    kinds.CODE,
    kinds.TEXT,
    kinds.VECTOR,
    kinds.ID,
)
# If this share of the cells are of one kind, the others are slips, which are refused by their row.
_NEARLY_ALL = 0.9
_FEW_VALUES = 10
_MANY_VALUES = 30
_FEW_WORDS = 3
_VECTORS_SURVEYED = 200
_LEAST_ROWS_FOR_ID = 20
_ID_BY_LUCK = 1e-4


class _Cells(NamedTuple):
    """These are the prefix's distinct cells that are no gaps, with how often each occurs."""

    values: list[object]
    counts: np.ndarray
    has_na: bool

    @classmethod
    def of(cls, cells: pd.Series) -> "_Cells":
        """Count a column's cells, without the padding round their texts."""
        distinct, places = distinct_cells(cells)
        counts: collections.Counter[object] = collections.Counter()
        for cell, count in zip(distinct, np.bincount(places), strict=True):
            counts[trimmed(cell) if isinstance(cell, str) else cell] += count
        values = [cell for cell in counts if not (isinstance(cell, str) and is_missing(cell))]
        return cls(values, np.array([counts[cell] for cell in values], int), "NA" in counts)

    @property
    def texts(self) -> list[str]:
        """Return each distinct cell as text."""
        return [name_of(cell) for cell in self.values]

    def share(self, is_counted: Sequence[bool]) -> float:
        """Return the share of the rows whose cells are marked."""
        return float(self.counts[np.array(is_counted, bool)].sum() / max(1, self.counts.sum()))


def require_known_kind(name: str, kind: str) -> None:
    """Refuse a kind that is not among those that a user can give a column."""
    if kind not in STATED_KINDS:
        raise UserError(
            f"{argument('kinds')} gives the column {quoted(name)} the kind {quoted(kind)}. Use one "
            f"of {', '.join(STATED_KINDS)}."
        )


def decide_column(name: str, prefix: pd.Series, stated: str | None = None) -> Column:
    """Say what a column is, for a network that is yet to be built.

    Args:
        name: The column's name.
        prefix: Its cells in the rows of the prefix, and in no others.
        stated: The kind that the user gave it, which wins over its type and its cells.
    """
    if stated in _DATE_ORDERS:
        return Column(name, kinds.DATE, kinds.BY_USER, day_first=_DATE_ORDERS[stated])
    if stated:
        return _with_details(Column(name, stated, kinds.BY_USER), prefix)
    if isinstance(prefix.dtype, pd.CategoricalDtype):
        return _with_details(Column(name, kinds.CATEGORY, kinds.BY_TYPE), prefix)
    if prefix.dtype.kind == "M":
        return Column(name, kinds.DATE, kinds.BY_TYPE)
    if prefix.dtype.kind == "m":  # durations
        return Column(name, kinds.NUMBER, kinds.BY_TYPE)
    if is_numeric(prefix):
        kind = _kind_of_numbers(name, prefix.to_numpy(float, na_value=np.nan))
    elif _vector_length(prefix):
        kind = kinds.VECTOR
    else:
        kind = _kind_of_cells(name, _Cells.of(prefix))
    return _with_details(Column(name, kind, kinds.BY_PREFIX), prefix)


def require_free_text(name: str, prefix: pd.Series) -> None:
    """Refuse the kind text for a column that the built network would take for categories."""
    cells = _Cells.of(prefix)
    if not is_free_text([spaced_out(text) for text in cells.texts], cells.counts):
        raise UserError(
            f"The column {quoted(name)} is too short or repeats too often to be learnt as text, "
            "which needs at least three words in a cell on average. Leave it as a category, or "
            f"give a pretrained {argument('backbone')}."
        )


def column_for_input(
    name: str, spec: InputSpec, is_alone: bool, is_trimmed: bool, stated: str | None
) -> Column:
    """Say what a column is to the user's own model.

    Args:
        name: The column's name.
        spec: The model's input that takes it.
        is_alone: Whether that input takes no other column.
        is_trimmed: Whether the table is a text file, in which padding and NA are notation.
        stated: The kind that the user gave it, which must suit the input.
    """
    length = math.prod(size or 0 for size in spec.shape)
    if spec.is_text:
        suitable = [kinds.CATEGORY, kinds.CODE, kinds.TEXT]
        keeps_na = stated == kinds.CODE
        column = Column(
            name, kinds.STRING, kinds.BY_MODEL, is_trimmed=is_trimmed, keeps_na=keeps_na
        )
    elif is_alone and length > 1:
        suitable = [kinds.VECTOR]
        column = Column(name, kinds.VECTOR, kinds.BY_MODEL, length=length)
    else:
        suitable = [kinds.NUMBER, kinds.AMOUNT]
        column = Column(name, kinds.NUMBER, kinds.BY_MODEL)
    if stated and stated not in suitable:
        raise UserError(
            f"{argument('kinds')} gives the column {quoted(name)} the kind {stated}, but the model "
            f"takes it as {spec.dtype}. Use one of {', '.join(suitable)}."
        )
    return column


def _kind_of_numbers(name: str, values: np.ndarray) -> str:
    """Return the kind of a column of numbers, which may be ids or numbered categories."""
    values = values[~np.isnan(values)]
    if not len(values):
        return kinds.EMPTY
    if not np.isfinite(values).all() or np.any(values % 1):
        return kinds.NUMBER
    distinct = len(np.unique(values))
    if names_an_id(name):
        return kinds.ID if 2 * distinct > len(values) else kinds.CATEGORY
    # Measurements in so narrow a range would repeat, as birthdays do. Row numbers never do.
    luck = math.exp(-len(values) * (len(values) - 1) / (2 * (np.ptp(values) + 1)))
    return kinds.ID if distinct == len(values) and luck < _ID_BY_LUCK else kinds.NUMBER


def _kind_of_cells(name: str, cells: _Cells) -> str:
    """Return the kind of a column whose type does not settle it, such as one of texts."""
    if not cells.values:
        return kinds.EMPTY
    rows = cells.counts.sum()
    texts = cells.texts
    if not _are_numeric_codes(cells):
        kind = _numeric_kind(name, cells)
        if kind:
            return kind
        if cells.share([looks_like_date(cell) for cell in cells.values]) >= _NEARLY_ALL:
            return kinds.DATE
    if names_an_id(name) and 2 * len(texts) > rows:
        return kinds.ID
    if is_free_text([spaced_out(text) for text in texts], cells.counts):
        return kinds.TEXT
    if len(texts) == rows >= _LEAST_ROWS_FOR_ID:
        return kinds.ID  # no value occurs twice, so none can teach anything
    return kinds.CATEGORY


def _numeric_kind(name: str, cells: _Cells) -> str | None:
    """Return the kind of a column of numbers that are written as text, or None for another."""
    amounts = best_reading(cells.values)
    readable = [amount for amount in amounts if amount]
    share = cells.share([amount is not None for amount in amounts])
    # Many numbers beside a word such as "unknown", or with both decimal marks, get a question.
    others = [cell for cell, amount in zip(cells.values, amounts, strict=True) if amount is None]
    words = [cell for cell in others if not marks_that_fit([cell])]
    is_mostly_numbers = share >= 0.5 and len(readable) > _MANY_VALUES
    if share < _NEARLY_ALL and len(words) <= _FEW_WORDS and (is_mostly_numbers or not words):
        return None if names_an_id(name) or len(readable) <= _FEW_VALUES else kinds.NUMBER
    # A few numbers beside a word, as in 0, 1, 2 and 3+, are categories.
    if share < _NEARLY_ALL or (share < 1 and len(readable) <= _FEW_VALUES):
        return None
    if any(amount.unit for amount in readable):
        # Many amounts in mixed units are refused when they are read. 1st and 2nd are categories.
        is_amount = is_one_unit(readable) or _has_usual_unit(amounts, cells)
        return kinds.AMOUNT if is_amount else None
    if share < 1:
        return None if names_an_id(name) else kinds.NUMBER
    return _kind_of_numbers(name, np.repeat([amount.value for amount in readable], cells.counts))


def _has_usual_unit(amounts: Sequence[Amount | None], cells: _Cells) -> bool:
    """Say whether there are many amounts, and nearly all rows have the same unit."""
    units = [amount.unit if amount else None for amount in amounts]
    usual = collections.Counter(units).most_common(1)[0][0]
    is_usual = [unit == usual for unit in units]
    return len(units) > _FEW_VALUES and cells.share(is_usual) >= _NEARLY_ALL


def _are_numeric_codes(cells: _Cells) -> bool:
    """Say whether the cells would lose something as numbers: zeros, or digits beyond a float's."""
    texts = [cell for cell in cells.values if isinstance(cell, str)]
    if any(re.fullmatch(r"0\d+|\d{16,}", text) for text in texts):
        return True
    # One price that was typed as 05.50 makes no column of codes.
    if sum(bool(re.fullmatch(r"0\d+\.\d+", text)) for text in texts) > 0.02 * len(texts):
        return True
    # Measurements may be typed as 2.5 and as 2.50 too, but they seldom repeat as codes do.
    decimals = [text for text in texts if re.fullmatch(r"\d+\.\d+", text)]
    has_twins = len({float(text) for text in decimals}) < len(decimals)
    return has_twins and 4 * len(cells.values) <= cells.counts.sum()


def _vector_length(prefix: pd.Series) -> int:
    """Return the length that nearly all the cells have as lists of numbers, or 0."""
    filled = [cell for cell in prefix.iloc[:_VECTORS_SURVEYED] if not is_gap(cell)]
    vectors = (vector_in(cell) for cell in filled)
    lengths = collections.Counter(len(vector) for vector in vectors if vector is not None)
    if not lengths:
        return 0
    length, count = lengths.most_common(1)[0]
    return length if count >= _NEARLY_ALL * len(filled) else 0


def _with_details(column: Column, prefix: pd.Series) -> Column:
    """Add what reading a column of this kind needs to know."""
    if column.kind == kinds.VECTOR:
        length = _vector_length(prefix)
        if not length:
            raise UserError(
                f"{argument('kinds')} calls the column {quoted(column.name)} a vector, but its "
                "cells are not lists of equally many numbers, such as [0.5, 2]."
            )
        return dataclasses.replace(column, length=length)
    if column.kind == kinds.AMOUNT:
        units = (amount.unit for amount in best_reading(_Cells.of(prefix).values) if amount)
        commonest = collections.Counter(filter(None, units)).most_common(1)
        return dataclasses.replace(column, unit=commonest[0][0] if commonest else "")
    if column.kind == kinds.TEXT:
        is_split = any(map(has_unspaced_script, _Cells.of(prefix).texts))
        return dataclasses.replace(column, is_split=is_split)
    if column.kind in (kinds.CATEGORY, kinds.CODE):
        return _as_category_or_code(column, _Cells.of(prefix))
    return column


def _as_category_or_code(column: Column, cells: _Cells) -> Column:
    """Return the column as a category, or as a code, which is compared just as it is written."""
    texts = [text for text in cells.texts if text not in GAPS]
    if _are_numeric_codes(cells):
        lengths = {len(text) if text.isdecimal() else 0 for text in texts}
        # A float keeps every digit only of codes that are shorter than 16.
        length = lengths.pop() if len(lengths) == 1 and max(lengths) < 16 else 0
        return dataclasses.replace(column, kind=kinds.CODE, has_numbers=True, length=length)
    if not any(isinstance(cell, str) for cell in cells.values):
        # These have lost any leading zeros already, so a later file's 02134 must be this 2134.
        return dataclasses.replace(column, kind=kinds.CATEGORY, has_numbers=True)
    if is_free_text(cells.texts, cells.counts):
        return dataclasses.replace(column, is_joined=True)
    if column.kind == kinds.CODE or (cells.has_na and is_na_a_code(texts)):
        return dataclasses.replace(column, kind=kinds.CODE, keeps_na=True)
    return dataclasses.replace(column, has_numbers=None not in best_reading(cells.values))
