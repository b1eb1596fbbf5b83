"""Find the columns of a table that a model takes, and give them the types that it needs."""

import collections
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import Annotated, without_columns
from thesis_repro.data.columns import ColumnFinder, column_names, listed
from thesis_repro.data.kinds.amounts import is_numeric, read_numbers
from thesis_repro.data.origin import Notation, origin_of
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_sparse, without_tensors
from thesis_repro.predictors.protocol import Asked
from thesis_repro.wording import argument

_SOURCE = "The held-out data"


def taken_by_model(
    x: Any, asked: Asked, names: Sequence[Any] | None = None, width: int | None = None
) -> Annotated:
    """Return the columns that a model takes, with a table's other columns set aside.

    Args:
        x: The inputs of the test set. Only a DataFrame has columns to set aside.
        asked: What the call wants. Its spare columns are set aside if the model has no room.
        names: The names of the model's columns in order, if it knows them. It is left to the model
            to refuse a table that lacks some, since a pipeline may drop them anyway.
        width: How many columns the model takes, if it knows that.
    """
    if not isinstance(x, pd.DataFrame):
        return Annotated(x)
    found = [] if names is None else [name for name in columns_named(x, names) if name is not None]
    if found:
        wanted = set(found)
        others = {str(name): x[name] for name in x if name not in wanted}
        return Annotated(x if found == list(x) else x[found], others)
    if width is None or x.shape[1] <= width:
        return Annotated(x)
    taken = without_spare_columns(x, asked)
    if x.shape[1] - len(taken.other_columns) != width:
        raise UserError(
            f"The model takes {width} columns, and the data has {x.shape[1]}: "
            f"{listed(column_names(x) or [])}. Leave out those that it does not take with "
            f"{argument('ignore')}."
        )
    return taken


def without_spare_columns(x: Any, asked: Asked) -> Annotated:
    """Return the inputs with any spare columns set aside."""
    if not isinstance(x, pd.DataFrame):
        return Annotated(x)
    spare = ColumnFinder(column_names(x) or []).find_all(asked.spare_columns)
    present = [name for name in x if str(name) in spare]
    return Annotated(without_columns(x, present), {str(name): x[name] for name in present})


def columns_named(x: pd.DataFrame, names: Sequence[Any]) -> list[Any]:
    """Return the table's own name for each of a model's columns, or None where it has none.

    LightGBM and the converters to ONNX write an underscore for a space or a sign in a name.
    """
    spellings: list[Callable[[Any], str]] = [str, _without_spaces, _without_signs]
    by_spelling: list[dict[str, list[Any]]] = [collections.defaultdict(list) for _ in spellings]
    for spell, columns in zip(spellings, by_spelling, strict=True):
        for name in x:
            columns[spell(name)].append(name)
    found = []
    for name in names:
        matches = (each[spell(name)] for spell, each in zip(spellings, by_spelling, strict=True))
        found.append(next((match[0] for match in matches if len(match) == 1), None))
    return found


def as_array(x: Any) -> np.ndarray:
    """Return one input of a network as an array. A table's columns become numbers."""
    x = without_tensors(x)
    if is_sparse(x):
        return np.asarray(x.toarray())
    if not isinstance(x, pd.DataFrame):
        return np.asarray(x)
    return np.column_stack([numbers_in(cells) for _, cells in x.items()])


def numbers_in(cells: pd.Series) -> np.ndarray:
    """Return a column as numbers, with NaN for gaps, and refuse a cell that is neither."""
    if isinstance(cells.dtype, np.dtype) and is_numeric(cells):
        return np.asarray(cells)
    origin = origin_of(cells, _SOURCE)
    cure = (
        "The model takes numbers. If it does not take this column, leave it out with "
        f"{argument('ignore')}."
    )
    return read_numbers(cells, origin, origin.notation or Notation(), cure=cure)


def _without_spaces(name: Any) -> str:
    return str(name).replace(" ", "_")


def _without_signs(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name))
