"""Look for rows that follow from one another, in the order of the file or of a column of times.

Many honest tables are sorted, by their label or by a column. So rows that resemble the next row
are only a reason to test, and the quick learner decides.
"""

import warnings
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from thesis_repro.certification.checks import quick_learner
from thesis_repro.certification.checks.features import FeatureMatrix, features_of
from thesis_repro.certification.checks.objections import INDEPENDENT_ROWS, Objection
from thesis_repro.data.column_names import INDEX, names_a_time, names_an_id
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted
from thesis_repro.wording import argument

_DATE = (
    r"\d{4}-\d\d"  # 2015-01
    r"|\w{1,9}[-/. ]\w{1,9}[-/., ]+\d{2,4}([ T]\d.*)?"  # 31/01/2015 or Jan 31, 2015, and a time
    r"|\d{4}[-/]\d\d?[-/]\d\d?"  # 2015/1/3
)
_MOST_TIME_COLUMNS = 2
_LEAST_TIMES = 20
# A row's neighbours are this share of the rows on each side of it, or at least so many rows.
_NEIGHBOURHOOD = 1 / 40
_LEAST_NEIGHBOURS = 6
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
    finest_first = sorted(times, key=lambda name: counts[name], reverse=True)
    for name in finest_first[:_MOST_TIME_COLUMNS]:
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
    for name, column in examples.table.items():
        if (name == INDEX or names_an_id(name)) and is_numeric_dtype(column):
            numbers = column.iloc[examples.rows]
            if numbers.is_unique and not numbers.is_monotonic_increasing:
                yield examples.subset(np.argsort(numbers.to_numpy(float, na_value=np.nan)))
                return


def _objections_to(
    ordered: Examples, column: str | None, time_columns: Collection[str], *, may_be_sorted: bool
) -> Iterator[Objection]:
    """Yield the objections to one order: that of a column of times, or with None that of the file.

    `may_be_sorted` says whether the order could also come from sorting independent rows.
    """
    for stretch in _stretches(ordered):
        features = features_of(stretch)
        reach = max(_LEAST_NEIGHBOURS, round(_NEIGHBOURHOOD * len(stretch)))
        # The times, and whatever else the rows are sorted by, are bound to move in small steps.
        is_time = np.isin(features.inputs, list(time_columns))
        is_key = _is_sorted(features.values) & ~is_time
        unsorted = features.columns(~(is_key | is_time)).standardised()
        step = _step_size(unsorted, stretch.units, reach)
        if step is None:
            continue
        is_by_measurement = may_be_sorted and _is_by_measurement(stretch, features.columns(is_key))
        if is_by_measurement and _is_by_class(stretch):
            continue  # hiding a row's neighbours would leave only those of the other classes

        places = np.arange(len(stretch))
        is_walk = step < _SMALL_STEPS and not is_by_measurement
        if is_walk:
            # The learner may then also use a row's place to find its neighbours.
            points = np.column_stack([unsorted, places / reach]).astype(np.float32)
            comparison = quick_learner.compare(stretch, points, places, reach)
            is_clear = comparison.is_clear(_STANDARD_ERRORS_IN_A_WALK)
        else:
            comparison = quick_learner.compare(stretch, features.standardised(), places, reach)
            is_clear = comparison.is_clear()
        if is_clear and is_by_measurement:
            # Hiding a row's neighbours also cuts a hole into that measurement, which may show.
            is_clear = quick_learner.compare(stretch, unsorted, places, reach).is_clear()
        if is_clear:
            has_groups = ordered.groups is not None
            yield _objection(comparison, column, is_refuted=is_walk, has_groups=has_groups)


def _is_by_measurement(stretch: Examples, sorted_inputs: FeatureMatrix) -> bool:
    """Tell whether the rows are sorted by a column or a target that takes many values."""
    keys = list(sorted_inputs.values.T)
    for name, whole in stretch.table.items():
        if name == INDEX or name in stretch.input_columns:
            continue
        if names_an_id(name) or names_a_time(name):
            continue
        column = whole.iloc[stretch.rows]
        if column.is_monotonic_increasing or column.is_monotonic_decreasing:
            keys.append(pd.factorize(column)[0])
    if stretch.y.ndim > 1:
        targets = stretch.labels().astype(float)
        keys += list(targets[:, _is_sorted(targets)].T)
    return any(len(np.unique(key)) > 1 / _NEIGHBOURHOOD for key in keys)


def _is_by_class(stretch: Examples) -> bool:
    """Tell whether each class's rows stand together."""
    labels = stretch.labels()
    return labels.ndim == 1 and np.count_nonzero(np.diff(labels)) < len(np.unique(labels))


def _objection(
    comparison: quick_learner.Comparison, column: str | None, *, is_refuted: bool, has_groups: bool
) -> Objection:
    order = f"close in {quoted(column)}" if column else "next to each other"
    rows = f"Rows that are {order}"
    evidence = comparison.in_words("the rows just before and after")
    if has_groups:
        cure = (
            f"Give {argument('group')} longer periods or larger units, so that the groups are "
            "independent of each other."
        )
    else:
        cure = (
            f"Group the rows with {argument('group')}, by a period such as the week or by the "
            "unit that they come from, so that the groups are independent of each other."
        )
    if is_refuted:
        return Objection(f"{rows} are not independent: {evidence}. {cure}")
    return Objection(
        f"{rows} may not be independent: {evidence}. {cure}",
        INDEPENDENT_ROWS,
        true_if="the rows are independent and were merely sorted",
    )


def _stretches(ordered: Examples) -> Iterator[Examples]:
    """Yield parts of a size that the learner takes: to show short memory, and then long memory."""
    count = len(ordered)
    most = quick_learner.MOST_ROWS
    if count >= quick_learner.LEAST_ROWS:
        start = max(0, (count - most) // 2)
        yield ordered.subset(slice(start, start + most))
    if count >= 2 * most:
        yield ordered.subset(np.linspace(0, count - 1, most // 2).astype(int))


def _is_sorted(values: np.ndarray) -> np.ndarray:
    """Tell for each column whether nearly all its changes go one way, as a sorting key's do."""
    changes = np.diff(values, axis=0)
    rises = np.sum(changes > 0, axis=0)
    falls = np.sum(changes < 0, axis=0)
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
        if is_numeric_dtype(whole):
            if names_a_time(name):
                yield name, whole.iloc[examples.rows].to_numpy(float, na_value=np.nan)
        elif whole.iloc[:200].dropna().astype(str).str.fullmatch(_DATE).any():
            yield name, _ranks_of_dates(whole.iloc[examples.rows])


def _ranks_of_dates(column: pd.Series) -> np.ndarray:
    """Return each cell's place among the column's dates, or NaN if it holds no date."""
    codes, values = pd.factorize(column)
    texts = pd.Index(values).astype(str)
    dates = _parsed(texts, dayfirst=False)
    if dates.hasnans:
        with_day_first = _parsed(texts, dayfirst=True)
        if with_day_first.count() > dates.count():
            dates = with_day_first
    ranks = np.append(dates.rank().to_numpy(), np.nan)  # a gap has the code -1
    return np.asarray(ranks[codes])


def _parsed(texts: pd.Index, *, dayfirst: bool) -> pd.Series:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on the format that it infers
        return pd.Series(pd.to_datetime(texts, errors="coerce", utc=True, dayfirst=dayfirst))
