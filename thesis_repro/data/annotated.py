"""Inputs together with what came with them and is no input, which the checks still look at."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.column_names import INDEX, names_a_time, names_a_unit, names_an_id
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

# Beyond this many columns, only those that are named like an id or a time are looked at.
_MOST_COLUMNS = 100


@dataclasses.dataclass(frozen=True)
class Annotated:
    """It can be given wherever inputs can.

    Attributes:
        inputs: What the model takes.
        other_columns: Columns with a value for each row, such as ids that are to be ignored.
        training_inputs: For a test set, the training inputs that lay in the same file.
    """

    inputs: Any
    other_columns: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    training_inputs: Any = None


def annotated(x: Any) -> Annotated:
    """Return the inputs with their annotations, of which there may be none."""
    return x if isinstance(x, Annotated) else Annotated(x)


def ignored_names(ignore: Any, groups: Any) -> list[Any]:
    """Return the names in an `ignore` argument, but for the groups' column, which is no input."""
    names = [ignore] if isinstance(ignore, str | int) else list(ignore or ())
    return [name for name in names if not (isinstance(groups, str) and name == groups)]


def ignoring(x: Any, names: Sequence[Any], *, must_exist: bool) -> Any:
    """Return the inputs with the named columns of a table set aside."""
    is_table = isinstance(x, pd.DataFrame | Mapping)
    present = [name for name in names if is_table and name in x]
    missing = [name for name in names if name not in present]
    if missing and must_exist:
        raise UserError(
            f"The data has no column {quoted(missing[0])}, which {argument('ignore')} names."
        )
    if not present:
        return x
    return Annotated(without_columns(x, present), {str(name): x[name] for name in present})


def without_columns(table: Any, names: Sequence[str]) -> Any:
    """Return a DataFrame or a dictionary without these columns, and without copying the others."""
    if not isinstance(table, pd.DataFrame):
        return {name: column for name, column in table.items() if name not in names}
    rest = table.copy(deep=False)
    for name in set(names):
        del rest[name]
    return rest


def table_of(inputs: Any, other_columns: Mapping[str, Any]) -> dict[str, pd.Series]:
    """Return the columns in which the checks seek ids and times, with a DataFrame's index."""
    columns = dict(other_columns)
    if isinstance(inputs, pd.DataFrame):
        for level, name in enumerate(inputs.index.names):
            values = inputs.index.get_level_values(level)
            # After a shuffle, the index still tells the order that the rows had.
            if name is not None or not isinstance(values, pd.RangeIndex):
                columns[INDEX if name is None else str(name)] = values
    if isinstance(inputs, pd.DataFrame | Mapping):
        for place, name in enumerate(inputs):
            is_telling = any(test(str(name)) for test in (names_an_id, names_a_unit, names_a_time))
            if place < _MOST_COLUMNS or is_telling:
                columns[str(name)] = inputs[name]
    found = {name: _as_series(values) for name, values in columns.items()}
    return {name: column for name, column in found.items() if column is not None}


def _as_series(values: Any) -> pd.Series | None:
    """Return one value for each row, or None if each row has several, as an image has."""
    if not isinstance(values, pd.Series | pd.Index | list):
        values = np.asarray(values)
        if values.shape[1:] not in ((), (1,)) or not values.ndim:
            return None
        values = values.reshape(-1)
    column = pd.Series(values, copy=False)
    if column.dtype == object:
        kind = pd.api.types.infer_dtype(column)
        if kind == "bytes":
            return column.str.decode("utf-8", "replace")
        if kind.startswith("mixed") and not all(map(pd.api.types.is_scalar, column)):
            return None
    return column
