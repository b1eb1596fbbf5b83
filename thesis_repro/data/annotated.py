"""This module keeps beside the inputs those columns that are no input but matter to the checks."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.column_names import INDEX, names_a_time, names_a_unit, names_an_id
from thesis_repro.data.given import ColumnLike, InputsLike, TableLike
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

# Beyond this many columns, only those that are named like an id or a time are looked at.
_MOST_COLUMNS = 100


@dataclasses.dataclass(frozen=True)
class Annotated:
    """Annotated inputs carry other data for the checks, and can be given wherever inputs can.

    Attributes:
        inputs: What the model takes, or None for a table that has only labels.
        other_columns: Columns with a value for each row, such as ids that are to be ignored.
        training_inputs: For a test set, the training inputs that lay in the same file.
    """

    inputs: InputsLike | None
    other_columns: Mapping[str, ColumnLike] = dataclasses.field(default_factory=dict)
    training_inputs: InputsLike | None = None


def annotated(x: InputsLike | Annotated | None) -> Annotated:
    """Return the inputs with their annotations, of which there may be none."""
    return x if isinstance(x, Annotated) else Annotated(x)


def ignored_names(ignore: str | Iterable[str] | None, groups: object) -> list[str]:
    """Return the names in an `ignore` argument, but for the groups' column, which is no input."""
    # pandas may have numbered the columns, so a name can be a whole number too.
    names = [ignore] if isinstance(ignore, str | int) else list(ignore or ())
    if isinstance(groups, str):
        return [name for name in names if name != groups]
    return names


def ignoring(
    x: InputsLike | Annotated | None, names: Sequence[str], *, must_exist: bool
) -> InputsLike | Annotated | None:
    """Return the inputs with the named columns of a table set aside."""
    table: TableLike = x if isinstance(x, pd.DataFrame | Mapping) else {}
    present = [name for name in names if name in table]
    missing = [name for name in names if name not in present]
    if missing and must_exist:
        raise UserError(
            f"The data has no column {quoted(missing[0])}, which {argument('ignore')} names."
        )
    if not present:
        return x
    ignored = {str(name): table[name] for name in present}
    return Annotated(without_columns(table, present), ignored)


def without_columns(table: TableLike, names: Sequence[str]) -> TableLike:
    """Return a DataFrame or a dictionary without these columns, and without copying the others."""
    if not isinstance(table, pd.DataFrame):
        return {name: column for name, column in table.items() if name not in names}
    rest = table.copy(deep=False)
    for name in set(names):
        del rest[name]
    return rest


def table_of(inputs: object, other_columns: Mapping[str, ColumnLike]) -> dict[str, pd.Series]:
    """Return the columns in which the checks seek ids and times, with a DataFrame's index."""
    columns = dict(other_columns)
    if isinstance(inputs, pd.DataFrame):
        for level, name in enumerate(inputs.index.names):
            values = inputs.index.get_level_values(level)
            # After a shuffle, the index still tells the order that the rows had.
            if name is not None:
                columns[str(name)] = values
            elif not isinstance(values, pd.RangeIndex):
                columns[INDEX] = values
    if isinstance(inputs, pd.DataFrame | Mapping):
        for place, name in enumerate(inputs):
            if place < _MOST_COLUMNS or _is_telling(str(name)):
                columns[str(name)] = inputs[name]
    found = {name: _as_series(values) for name, values in columns.items()}
    return {name: column for name, column in found.items() if column is not None}


def _is_telling(name: str) -> bool:
    return names_an_id(name) or names_a_unit(name) or names_a_time(name)


def _as_series(values: ColumnLike) -> pd.Series | None:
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
