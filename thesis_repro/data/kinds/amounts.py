"""This module reads numbers that have a decimal comma, marks between thousands, or a unit."""

import decimal as decimals
import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import distinct_cells, is_missing, trimmed
from thesis_repro.data.origin import Notation, Origin
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

MARKS = (".", ",")
NO_UNIT = "no unit"  # that of a column which had only bare numbers in training
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₪₫฿₺]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_UNIT = rf"%|{_CURRENCY}|°?[^\W\d_]{{1,6}}(?:/[^\W\d_]{{1,3}})?[23]?|°"
_TEXTS_AT_ONCE = 50_000
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


class Amount(NamedTuple):
    """An amount is the number in a cell, with the unit that is written beside it, if any."""

    value: float
    unit: str = ""


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """Return the pattern of an amount that has this decimal mark and this mark for thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return re.compile(
        rf"(?P<bracket>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<late_sign>-)?"
        rf"(?=[{decimal}]?\d)(?P<whole>{grouped}|{in_lakhs}|\d*)(?:[{decimal}](?P<fraction>\d*))?"
        rf"(?:[eE](?P<exponent>[-+]?\d{{1,3}}))? ?(?P<after>{_UNIT})?"
        r"(?(bracket)\)|(?(sign)|(?P<last_sign>-)?))"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def amount_in(cell: object, decimal: str) -> Amount | None:
    """Read a cell with this decimal mark. A gap is NaN, and what is no number gives None."""
    if isinstance(cell, numbers.Real | decimals.Decimal | np.bool_):
        return Amount(float(cell))
    if not isinstance(cell, str):
        return None
    text = unicodedata.normalize("NFKC", trimmed(cell)).replace("\u2212", "-")
    if is_missing(text):
        return Amount(math.nan)
    if text.lower() in _TRUTH_VALUES:
        return Amount(_TRUTH_VALUES[text.lower()])
    match = _PATTERNS[decimal].fullmatch(text)
    if not match or (match["before"] and match["after"]):
        return None
    unit = match["before"] or match["after"] or ""
    exponent = int(match["exponent"] or 0)
    if unit == "%":
        exponent -= 2  # as a spreadsheet stores it, so that its CSV file gives the same number
    whole = re.sub(r"\D", "", match["whole"])
    value = float(f"{whole}.{match['fraction'] or 0}e{exponent}")
    if match["bracket"] or match["late_sign"] or match["last_sign"] or match["sign"] == "-":
        value = -value
    return Amount(value, unit) if math.isfinite(value) else None


def best_reading(cells: Sequence[object]) -> list[Amount | None]:
    """Read the cells with the decimal mark under which more of them are numbers."""
    with_point = [amount_in(cell, ".") for cell in cells]
    if None not in with_point:
        return with_point
    with_comma = [amount_in(cell, ",") for cell in cells]
    return with_comma if with_comma.count(None) < with_point.count(None) else with_point


def marks_that_fit(cells: Iterable[object]) -> list[str]:
    """Return the decimal marks with which every cell is a number or a gap."""
    fitting = list(MARKS)
    seen = set()
    for cell in cells:
        if isinstance(cell, str) and cell not in seen:
            seen.add(cell)
            fitting = [mark for mark in fitting if amount_in(cell, mark) is not None]
            if not fitting:
                break
    return fitting


def marks_shown(columns: Iterable[pd.Series]) -> set[str]:
    """Return the decimal mark of each column of text that can be read with only one."""
    shown = set()
    for column in columns:
        if is_numeric(column):
            continue
        if isinstance(column.dtype, pd.StringDtype):
            marks = marks_that_fit(_beyond_digits(pd.Series(column, copy=False)))
        else:
            cells = np.asarray(column)
            marks = marks_that_fit(cells) if cells.dtype.kind in "OU" else []
        if len(marks) == 1:
            shown.add(marks[0])
    return shown


def _beyond_digits(texts: pd.Series) -> Iterator[str]:
    """Yield the texts that are more than digits, which fit both marks. They may be many ids."""
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = texts.iloc[start : start + _TEXTS_AT_ONCE]
        yield from part[~part.str.fullmatch("[0-9]{1,30}", na=True)].tolist()


def is_numeric(cells: pd.Series | np.ndarray) -> bool:
    """Say whether the type of a Series or an array is one of numbers or truth values."""
    return bool(cells.dtype.kind in "biuf")


def is_one_unit(amounts: Iterable[Amount]) -> bool:
    """Say whether these amounts can all be taken to have the same unit."""
    return _with_other_unit(list(amounts), "") is None


def read_numbers(
    cells: pd.Series, origin: Origin, notation: Notation, cure: str, unit: str = ""
) -> np.ndarray:
    """Return the numbers of a column, with NaN for each gap.

    Args:
        cells: The column, under its name.
        origin: The table that it belongs to.
        notation: What that table shows of its decimal mark.
        cure: What else to advise if a cell is no number.
        unit: The unit that the column had in training, if it had one.
    """
    if is_numeric(cells):
        is_nullable = not isinstance(cells.dtype, np.dtype)
        return np.asarray(cells.to_numpy(float, na_value=np.nan) if is_nullable else cells)
    if cells.dtype.kind == "m":
        return np.asarray(cells / pd.Timedelta(days=1), float)
    distinct, places = distinct_cells(cells)

    def fault(place: int) -> str:
        return origin.at(cells, int(np.argmax(places == place)))

    amounts = _amounts_in(distinct, notation, fault, cure)
    stray = _with_other_unit(amounts, unit)
    if stray is not None:
        raise UserError(
            f"{fault(stray)}, whose unit is not that of the column's other amounts, here or in "
            f"training. Write them all in one unit. {cure}"
        )
    return np.array([amount.value for amount in amounts], float)[places]


def _amounts_in(
    cells: Sequence[object], notation: Notation, fault: Callable[[int], str], cure: str
) -> list[Amount]:
    """Read all the cells with one decimal mark. `fault` begins a message on the cell at a place."""
    marks = [] if notation.is_stated else marks_that_fit(cells)
    if not marks and notation.decimal:
        marks = [notation.decimal]
    reading = [amount_in(cell, marks[0]) for cell in cells] if marks else best_reading(cells)
    if None in reading:
        place = reading.index(None)
        advice = f"Correct that cell, or leave it empty. {cure}"
        if isinstance(cells[place], str) and marks_that_fit([cells[place]]):
            advice = f"Use one decimal mark throughout the column (see {argument('decimal')})."
        raise UserError(f"{fault(place)}, which is not a finite number. {advice}")
    amounts = [amount for amount in reading if amount]
    if len(marks) < 2:
        return amounts

    # Both marks fit every cell, as they do for 1.234. The first reading was with the point.
    with_comma = [amount for amount in (amount_in(cell, ",") for cell in cells) if amount]
    for place, (by_point, by_comma) in enumerate(zip(amounts, with_comma, strict=True)):
        if not _differ(by_point, by_comma):
            continue
        decimal = notation.decimal_given("," if "," in str(cells[place]) else ".")
        if decimal is None:
            point, comma = argument("decimal", "."), argument("decimal", ",")
            raise UserError(
                f"{fault(place)}, which is {by_point.value:.15g} with a decimal point and "
                f"{by_comma.value:.15g} with a decimal comma. "
                f"Give {point} or {comma} to say which, or turn the column into numbers first."
            )
        return amounts if decimal == "." else with_comma
    return amounts


def _differ(first: Amount, second: Amount) -> bool:
    return first.value != second.value and not math.isnan(first.value)


def _with_other_unit(amounts: Sequence[Amount], unit: str) -> int | None:
    """Return the place of an amount whose unit is not `unit`, or else not the first one's."""
    written = next((amount.unit for amount in amounts if amount.unit), "")
    if unit == NO_UNIT:
        # A spreadsheet stores as a bare number what its CSV file writes as $5 or as 12.5%.
        if not written or re.fullmatch(f"%|{_CURRENCY}", written):
            unit = ""
    elif unit:
        written = unit
    # A currency's sign is often left off, but 13 beside 12% or 5k could mean either of two sizes.
    may_be_bare = not written or re.fullmatch(_CURRENCY, written)
    for place, amount in enumerate(amounts):
        if amount.unit and amount.unit != (unit or written):
            return place
        if not amount.unit and not may_be_bare and abs(amount.value) > 0:
            return place
    return None
