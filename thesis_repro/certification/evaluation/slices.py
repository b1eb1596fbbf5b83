"""This module divides a test set into the slices that `by` asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import annotated
from thesis_repro.data.cells import name_of, trimmed
from thesis_repro.data.columns import ColumnFinder
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.label_names import in_sorted_order
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

WHOLE = "all"
MISSING = "(missing)"
MOST_SLICES = 1000


def slicing_column(by: Any, x: Any, y: Any) -> pd.Series:
    """Return a value for each row, from the argument `by` or from the column that it names."""
    if isinstance(by, str):
        return _column_named(by, x)
    if isinstance(by, pd.DataFrame) and by.shape[1] == 1:
        by = by.iloc[:, 0]
    if np.ndim(by) == 2 and np.shape(by)[1] == 1:
        by = np.asarray(by)[:, 0]
    if np.ndim(by) != 1 or len(by) != np.shape(y)[0]:
        raise UserError(
            f"{argument('by')} must be the name of one column, or a value for each of the "
            f"{np.shape(y)[0]:,} rows. It has the shape {np.shape(by)}."
        )
    for table in (annotated(x).inputs, y):
        if not (isinstance(by, pd.Series) and isinstance(table, pd.Series | pd.DataFrame)):
            continue
        if not by.index.equals(table.index):
            raise UserError(
                f"The data and {argument('by')} have different indexes, so their rows may not "
                "match. Give both the same index, in the same order."
            )
    return pd.Series(by)


def slice_rows(column: pd.Series) -> dict[str, np.ndarray]:
    """Return the rows of each slice. A categorical column has a slice for every category."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if is_categorical:
        codes, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, values = pd.factorize(column)
    if len(values) > MOST_SLICES:
        raise UserError(
            f"{argument('by')} has {len(values):,} values, and the limit is {MOST_SLICES:,} "
            "slices. Put the values into ranges, which you choose without looking at the results."
        )
    # A gap has the code -1, so its name comes last.
    names = [*map(_slice_name, values), MISSING]
    named = dict.fromkeys(name for name in names if name != MISSING)
    order = list(named) if is_categorical else in_sorted_order(named)
    places = {name: place for place, name in enumerate([*order, MISSING])}
    slice_of_row = np.array([places[name] for name in names], np.int16)[codes]
    ends = np.cumsum(np.bincount(slice_of_row, minlength=len(places)))
    rows = np.split(np.argsort(slice_of_row, kind="stable"), ends[:-1])
    found = dict(zip(places, rows, strict=True))
    if not len(found[MISSING]):
        del found[MISSING]
    return found


def sliced(sample: Sample, rows_by_slice: Mapping[str, np.ndarray]) -> dict[str, Sample]:
    """Return the whole sample under the name "all", and then each slice of it."""
    slices = {name: sample.subset(rows) for name, rows in rows_by_slice.items()}
    if slices and sample.examples.groups is not None:
        counts = [part.examples.unit_count for part in slices.values()]
        if sum(counts) > sample.examples.unit_count:
            raise UserError(
                f"Some groups have rows in several slices, which no theorem here covers. Give "
                f"{argument('by')} a column that has one value in each group."
            )
    return {WHOLE: sample, **slices}


def _column_named(name: str, x: Any) -> pd.Series:
    given = annotated(x)
    columns: dict[str, Any] = dict(given.other_columns)
    if isinstance(given.inputs, pd.DataFrame):
        index = given.inputs.index
        columns |= {str(each): index.get_level_values(each) for each in index.names if each}
    if isinstance(given.inputs, pd.DataFrame | Mapping):
        columns |= {str(each): values for each, values in given.inputs.items()}
    if not columns:
        raise UserError(
            f"{argument('by')} names a column, but the data is not a table. Give a value for each "
            "row instead."
        )
    values = columns[ColumnFinder(list(columns)).require(name, "The data", argument("by"))]
    return pd.Series(values if np.ndim(values) == 1 else np.asarray(values).reshape(-1), name=name)


def _slice_name(value: Any) -> str:
    name = trimmed(name_of(value))
    if name == WHOLE:
        return f'"{WHOLE}"'  # the bare word stands for the whole test set
    return name or MISSING
