"""Looks for rows that follow from one another, in the order of the file or of a column of times.

Many honest tables are sorted, by their label or by a column. So rows that resemble the next row
are only a reason to test, and the quick learner decides.
"""

import warnings
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from thesis_repro.certification.checks import quick_learner
from thesis_repro.certification.checks.features import Features, features_of
from thesis_repro.certification.checks.objections import INDEPENDENT_ROWS, Objection
from thesis_repro.data.column_names import INDEX, names_a_time, names_an_id
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted
from thesis_repro.wording import argument

_DATE = r"\d{4}-\d\d|\w{1,9}[-/. ]\w{1,9}[-/., ]+\d{2,4}([ T]\d.*)?|\d{4}[-/]\d\d?[-/]\d\d?"
_MOST_TIME_COLUMNS, _LEAST_TIMES = 2, 20
# A row's neighbours are this share of the rows on each side of it, or at least so many rows.
_NEIGHBOURHOOD, _LEAST_NEIGHBOURS = 1 / 40, 6
_STANDARD_ERRORS = 4.0
# Sorting independent rows leaves the next row almost as far away as one further on. If its squared
# distance is below this share of that, the rows move in small steps, and no sorting explains it.
_SMALL_STEPS = 0.3
_STANDARD_ERRORS_IN_A_WALK = 2.5  # luck has been ruled out once already


def time_order(examples: Examples) -> Iterator[Objection]:
    """Object if rows that are close in time, or in the file, give each other's labels away."""
    if len(examples) < quick_learner.LEAST_ROWS:
        return
    times = dict(_time_columns(examples))
    counts = {name: len(np.unique(values)) for name, values in times.items()}
    for name in sorted(counts, key=counts.__getitem__, reverse=True)[:_MOST_TIME_COLUMNS]:
        if counts[name] < _LEAST_TIMES:
            break
        values = times[name]
        # Rows of one time keep the order of the file. Where the times are few, as years are, that
        # order may come from sorting by something else.
        known = np.flatnonzero(~np.isnan(values))
        ordered = examples.subset(known[np.argsort(values[known], kind="stable")])
        is_coarse = counts[name] <= 1 / _NEIGHBOURHOOD
        yield from _objections_to(ordered, name, times, may_be_sorted=is_coarse)
    for ordered in _orders_of_the_file(examples):
        yield from _objections_to(ordered, None, times, may_be_sorted=True)


def _orders_of_the_file(examples: Examples) -> Iterator[Examples]:
    """Yield the rows as they are, and as they were before a shuffle if a row number tells."""
    yield examples
    for name, whole in examples.table.items():
        if (name == INDEX or names_an_id(name)) and pd.api.types.is_numeric_dtype(whole):
            numbers = whole.iloc[examples.rows]
            if numbers.is_unique and not numbers.is_monotonic_increasing:
                yield examples.subset(np.argsort(numbers.to_numpy(float, na_value=np.nan)))
                return


def _objections_to(
    ordered: Examples, column: str | None, time_columns: Collection[str], *, may_be_sorted: bool
) -> Iterator[Objection]:
    """Test one order: that of a column of times, or with None that of the rows."""
    for stretch in _stretches(ordered):
        features = features_of(stretch)
        reach = max(_LEAST_NEIGHBOURS, round(_NEIGHBOURHOOD * len(stretch)))
        # The times, and whatever else the rows are sorted by, are bound to move in small steps.
        is_time = np.isin(features.inputs, list(time_columns))
        is_key = _is_sorted(features.values) & ~is_time
        free = features.columns(~(is_key | is_time)).standardised()
        step = _step_size(free, stretch.units, reach)
        if step is None:
            continue
        is_by_measurement = may_be_sorted and _is_by_measurement(stretch, features.columns(is_key))
        if is_by_measurement and _is_by_class(stretch):
            continue  # hiding a row's neighbours would leave only those of the other classes

        places = np.arange(len(stretch))
        is_walk = step < _SMALL_STEPS and not is_by_measurement
        # In a walk, the learner may also use a row's place to find its neighbours.
        points = np.c_[free, places / reach] if is_walk else features.standardised()
        found = quick_learner.compare(stretch, points.astype(np.float32), places, reach)
        is_clear = found.is_clear(_STANDARD_ERRORS_IN_A_WALK) if is_walk else found.is_clear()
        if is_clear and is_by_measurement:
            # Hiding a row's neighbours also cuts a hole into that measurement, which may show.
            is_clear = quick_learner.compare(stretch, free, places, reach).is_clear()
        if is_clear:
            has_groups = ordered.groups is not None
            yield _objection(found, column, is_refuted=is_walk, has_groups=has_groups)


def _is_by_measurement(stretch: Examples, keys: Features) -> bool:
    """Tell whether the rows are sorted by a column or a target that takes many values."""
    values = keys.values
    for name, whole in stretch.table.items():
        if not (name in (INDEX, *stretch.input_columns) or names_an_id(name) or names_a_time(name)):
            column = whole.iloc[stretch.rows]
            if column.is_monotonic_increasing or column.is_monotonic_decreasing:
                values = np.c_[values, pd.factorize(column)[0]]
    if stretch.y.ndim > 1:
        targets = stretch.labels().astype(float)
        values = np.c_[values, targets[:, _is_sorted(targets)]]
    return any(len(np.unique(column)) > 1 / _NEIGHBOURHOOD for column in values.T)


def _is_by_class(stretch: Examples) -> bool:
    """Tell whether each class's rows stand together."""
    y = stretch.labels()
    return y.ndim == 1 and np.count_nonzero(np.diff(y)) < len(np.unique(y))


def _objection(
    found: quick_learner.Comparison, column: str | None, *, is_refuted: bool, has_groups: bool
) -> Objection:
    order = f"close in {quoted(column)}" if column else "next to each other"
    message = (
        f"Rows that are {order} {'are not' if is_refuted else 'may not be'} independent: "
        f"{found.in_words('the rows just before and after')}. "
    )
    if has_groups:
        message += (
            f"Give {argument('group')} longer periods or larger units, which are independent."
        )
    else:
        message += (
            f"Give {argument('group')} a period, such as the week, or the unit that the rows come "
            "from, if those are independent of each other."
        )
    if is_refuted:
        return Objection(message)
    message += (
        f" If independent rows were merely sorted, say {argument('assume', INDEPENDENT_ROWS)}."
    )
    return Objection(message, INDEPENDENT_ROWS)


def _stretches(ordered: Examples) -> Iterator[Examples]:
    """Yield parts of a size that the learner takes: to show short memory, and then long memory."""
    count, most = len(ordered), quick_learner.MOST_ROWS
    if count >= quick_learner.LEAST_ROWS:
        start = max(0, (count - most) // 2)
        yield ordered.subset(slice(start, start + most))
    if count >= 2 * most:
        yield ordered.subset(np.linspace(0, count - 1, most // 2).astype(int))


def _is_sorted(values: np.ndarray) -> np.ndarray:
    """Tell for each column whether nearly all its changes go one way, as a sorting key's do."""
    changes = np.diff(values, axis=0)
    rises, falls = np.sum(changes > 0, axis=0), np.sum(changes < 0, axis=0)
    return np.asarray(np.minimum(rises, falls) <= 0.1 * (rises + falls))


def _step_size(points: np.ndarray, units: np.ndarray, reach: int) -> float | None:
    """Return the squared distance to the next row, as a share of that to the row `reach` on.

    Return None unless the next row is the nearer one more often than luck allows.
    """
    # Steps inside a declared group are no evidence against the groups.
    starts = np.flatnonzero(np.diff(units)[: len(units) - reach])
    near = np.square(points[starts + 1] - points[starts]).sum(axis=1)
    far = np.square(points[starts + reach] - points[starts]).sum(axis=1)
    signs = np.sign(far - near)
    if signs.sum() <= _STANDARD_ERRORS * np.sqrt(np.count_nonzero(signs)):
        return None
    return float(near.sum() / far.sum())


def _time_columns(examples: Examples) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each column that holds times, as numbers with NaN for a gap."""
    for name, whole in examples.table.items():
        if pd.api.types.is_numeric_dtype(whole):
            if names_a_time(name):
                yield name, whole.iloc[examples.rows].to_numpy(float, na_value=np.nan)
        elif whole.iloc[:200].dropna().astype(str).str.fullmatch(_DATE).any():
            codes, values = pd.factorize(whole.iloc[examples.rows])
            texts = pd.Index(values).astype(str)
            dates = _parsed(texts, dayfirst=False)
            if dates.hasnans:
                dates = max(dates, _parsed(texts, dayfirst=True), key=pd.Series.count)
            ranks = dates.rank().to_numpy()
            yield name, np.append(ranks, np.nan)[codes]


def _parsed(texts: pd.Index, *, dayfirst: bool) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on the format that it infers
        return pd.Series(pd.to_datetime(texts, errors="coerce", utc=True, dayfirst=dayfirst))
