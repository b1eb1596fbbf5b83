"""This module reads dates and times, and turns each into the numbers that stand for it."""

import datetime
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.cells import distinct_cells, is_missing, trimmed
from thesis_repro.data.origin import Origin
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

_CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:,?[ T]{_CLOCK})?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
# In each of these forms, the day, the month and the year cannot be mistaken for each other.
_CLEAR = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ](?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}})"
    rf"{_TIME}|\d{{4}}-(?:0\d|1[0-2])"
)
# Here the day may come before the month or after it. 1.2.10 is more likely a version.
_YEAR_LAST = re.compile(
    r"(?=\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?[-.]\d\d?[-.]\d{4})"
    rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})"
)
_SHORT_YEAR = re.compile(rf"^(\d\d?[- ]{_MONTH}[- ])(\d\d)(?!\d)")
TIME_FEATURES = 8
_FIRST_DAY = np.datetime64("2000-01-01", "s")
_FIRST_SHORT_YEAR = 69  # as in POSIX, 69 is 1969 and 68 is 2068


def looks_like_date(cell: object) -> bool:
    """Say whether a cell has the form of a date or a time of day, in either order of its parts."""
    return any(_written_clearly(cell, day_first) for day_first in (True, False))


def day_comes_first(cells: pd.Series, origin: Origin) -> bool | None:
    """Return the only order of day and month that fits the column, or None if it needs none."""
    if cells.dtype.kind == "M":
        return None
    distinct, places = distinct_cells(cells)
    unclear = None
    for place, cell in enumerate(distinct):
        match = _YEAR_LAST.fullmatch(trimmed(cell)) if isinstance(cell, str) else None
        if match:
            first, second = int(match[1]), int(match[2])
            if max(first, second) > 12:
                return first > 12
            if unclear is None and first != second:
                unclear = place
    if unclear is not None:
        name = str(cells.name)
        raise UserError(
            f"{origin.at(cells, int(np.argmax(places == unclear)))}, and no date there shows "
            "whether the day or the month comes first. Write the dates as 2024-01-31, or give "
            f"{quoted(name)} the kind day_first or month_first with {argument('kinds')}."
        )
    return None


def read_times(cells: pd.Series, origin: Origin, day_first: bool | None) -> np.ndarray:
    """Return a column as whole seconds of time, with NaT for each gap. Zones become UTC."""
    if cells.dtype.kind == "M":
        return _in_seconds(pd.to_datetime(cells, utc=True))
    if day_first is None:
        day_first = bool(day_comes_first(cells, origin))
    distinct, places = distinct_cells(cells)
    times = _parsed([_written_clearly(cell, day_first) for cell in distinct])
    for place in np.flatnonzero(np.isnat(times)):
        cell = distinct[place]
        if isinstance(cell, str) and is_missing(trimmed(cell)):
            continue
        fault = f"{origin.at(cells, int(np.argmax(places == place)))}, which is not a date"
        if _YEAR_LAST.fullmatch(str(cell)):
            fault += f" with the {'day' if day_first else 'month'} first, as the others have it"
        raise UserError(
            f"{fault}. Write it as 2024-01-31, or leave the cell empty. If the column does not "
            f"hold dates, give it another kind with {argument('kinds')}, or leave it out with "
            f"{argument('ignore')}."
        )
    return np.asarray(times[places])


def time_features(times: np.ndarray) -> np.ndarray:
    """Return `TIME_FEATURES` numbers for each time. They depend on that time alone.

    They are the days since the year 2000, the day of the month, the weekday, the hour, and the
    sine and cosine of the place in the year and in the day.
    """
    day = np.timedelta64(1, "D")
    elapsed = (times - _FIRST_DAY) / day
    in_year = (times - times.astype("datetime64[Y]")) / day / 365.25
    in_month = np.floor((times - times.astype("datetime64[M]")) / day)
    in_day = (times - times.astype("datetime64[D]")) / day
    weekday = (np.floor(elapsed) + 5) % 7  # the first day of 2000 was a Saturday
    angles = 2 * np.pi * np.column_stack([in_year, in_day])
    # Rounding hides the last bits of a sine, which differ between machines and would alter a hash.
    cycles = np.round(np.hstack([np.sin(angles), np.cos(angles)]), 6)
    return np.column_stack([elapsed, in_month + 1, weekday, 24 * in_day, cycles])


def _written_clearly(cell: object, day_first: bool) -> str | None:
    """Return the cell as text that pandas can read in only one way, or None if it is no date."""
    if isinstance(cell, datetime.date | datetime.time | np.datetime64 | pd.Period):
        cell = str(cell.start_time if isinstance(cell, pd.Period) else cell)
    if not isinstance(cell, str):
        return None
    text = trimmed(cell)
    if _CLEAR.fullmatch(text):
        # pandas would place a year of two digits by today's date, and so otherwise in later years.
        return _SHORT_YEAR.sub(lambda found: f"{found[1]}{_whole_year(int(found[2]))}", text)
    if re.fullmatch(_CLOCK, text):
        return f"2000-01-01 {text}" if int(text.partition(":")[0]) < 24 else None
    match = _YEAR_LAST.fullmatch(text)
    if not match:
        return None
    first, second, year = int(match[1]), int(match[2]), int(match[3])
    day, month = (first, second) if day_first else (second, first)
    if len(match[3]) == 2:
        year = _whole_year(year)
    is_possible = 1 <= month <= 12 and 1 <= day <= 31
    return f"{year:04}-{month:02}-{day:02}{match[4].lstrip(',')}" if is_possible else None


def _whole_year(last_digits: int) -> int:
    return last_digits + (1900 if last_digits >= _FIRST_SHORT_YEAR else 2000)


def _parsed(texts: Sequence[str | None]) -> np.ndarray:
    """Return the time in each text, with NaT where there is none."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cells = pd.Series(texts, dtype=object)
        return _in_seconds(pd.to_datetime(cells, format="mixed", errors="coerce", utc=True))


def _in_seconds(times: pd.Series) -> np.ndarray:
    """Return times in whole seconds, since formats keep different fractions of a second."""
    return np.asarray(times.dt.tz_localize(None).to_numpy().astype("datetime64[s]"))
