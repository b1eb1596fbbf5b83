"""Tell whether the columns beside saved predictions are the model's inputs.

A table of predictions often has a few other columns, such as a segment and a date. If those were
taken for the inputs, all the rows of one segment would count as copies of one example.
"""

from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import Annotated, table_of, without_columns
from thesis_repro.data.column_names import names_a_unit, names_an_id
from thesis_repro.data.kinds.amounts import is_numeric
from thesis_repro.predictors.outputs import Outputs

_MOST_SIDE_COLUMNS = 3  # besides ids
_LONGEST_NAME = 40  # a column with longer texts than this, on average, has free text
_SURVEYED_ROWS = 50_000
# Two scores differ clearly if by this share of the scores' range, which no rounding explains.
_CLEAR_DIFFERENCE = 0.01


def beside_predictions(x: Any, given: Any, outputs: Outputs) -> Annotated:
    """Return a table's inputs, or None for them if it has none, with its other columns beside.

    Args:
        x: What came as the inputs of the test set.
        given: The predictions as the user gave them, which may be columns of `x`.
        outputs: The predictions as they were read.
    """
    if not isinstance(x, pd.DataFrame) or len(x) != len(outputs.values):
        return Annotated(x)
    if x.columns.has_duplicates:
        return Annotated(x)  # the reader refuses it
    rest: pd.DataFrame = without_columns(x, _columns_that_hold(given, x))
    if rest.shape[1] and _may_be_inputs(rest, outputs):
        return Annotated(rest)
    return Annotated(None, table_of(rest, {}))


def _columns_that_hold(given: Any, x: pd.DataFrame) -> list[str]:
    """Return the columns of `x` that are the predictions themselves."""
    if isinstance(given, pd.Series):
        columns = [(given.name, given)]
    else:
        columns = list(given.items()) if isinstance(given, pd.DataFrame) else []
    return [name for name, cells in columns if name in x and x[name].equals(cells)]


def _may_be_inputs(x: pd.DataFrame, outputs: Outputs) -> bool:
    """Tell whether a model could have made these predictions from these columns."""
    names = [name for name in x if not (names_an_id(str(name)) or names_a_unit(str(name)))]
    if len(names) > _MOST_SIDE_COLUMNS:
        return True
    count = min(len(x), _SURVEYED_ROWS, outputs.chunk)
    rows = np.linspace(0, len(x) - 1, count).astype(int)
    columns = [x[name].iloc[rows] for name in names]
    if any(map(_is_rich, columns)):
        return True
    scores = pd.DataFrame(outputs.scores(rows)).replace([np.inf, -np.inf], np.nan)
    keys = [pd.factorize(cells)[0] for cells in columns] or np.zeros(count)
    among_equals = scores.groupby(keys)
    differences = (among_equals.max() - among_equals.min()).max()
    return not (differences > _CLEAR_DIFFERENCE * (scores.max() - scores.min())).any()


def _is_rich(cells: pd.Series) -> bool:
    """Tell whether a column holds fractional numbers, long texts, or several values in a cell."""
    known = cells.dropna()
    if is_numeric(known):
        values = known.to_numpy(np.float64)
        return bool(np.any(values > np.floor(values)))
    if known.dtype.kind in "Mm":
        return False
    if not all(map(pd.api.types.is_scalar, known)):
        return True
    return bool(known.astype(str).str.len().mean() > _LONGEST_NAME)
