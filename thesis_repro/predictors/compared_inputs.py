"""Put any model's inputs into a form in which the checks can compare rows.

No model ever sees this form, so it need only keep equal rows equal, and near rows near.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import without_columns
from thesis_repro.data.cells import number_in
from thesis_repro.data.columns import ColumnFinder, column_names, columns_of, is_numbered, listed
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.kinds.amounts import is_numeric
from thesis_repro.data.model_inputs import specs_of
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_sparse, without_tensors
from thesis_repro.wording import argument

# A wider sparse matrix is folded into this many columns. Each of its own goes to several of them,
# so that even rows with a single entry stay apart.
_FOLDED_COLUMNS = 64
_PLACES_FOR_EACH_COLUMN = 6


def comparable(x: Any) -> Any:
    """Return inputs as an array, a DataFrame or a dictionary, with gaps for infinite numbers."""
    x = without_tensors(x)
    if isinstance(x, pd.DataFrame):
        is_infinite = [_has_infinity(cells.to_numpy()) for _, cells in x.items()]
        return x.replace([np.inf, -np.inf], np.nan) if any(is_infinite) else x
    if is_several_inputs(x):
        x = {f"x{place}": part for place, part in enumerate(x)}
    if isinstance(x, Mapping):
        return {name: _as_array(part) for name, part in x.items()}
    array = _as_array(x)
    # Only a table may have gaps, and a dictionary counts as one.
    return {"x": array} if array.dtype.kind == "f" and np.isnan(array).any() else array


def is_several_inputs(x: Any) -> bool:
    """Tell whether a list or a tuple holds an array for each input, and not a row for each example.

    A test set has more rows than a model has inputs.
    """
    if not isinstance(x, list | tuple) or not x:
        return False
    shapes: list[Any] = [getattr(part, "shape", ()) for part in x]
    if not all(len(shape) for shape in shapes):
        return False
    lengths = {shape[0] for shape in shapes}
    return len(lengths) == 1 and (isinstance(x, tuple) or len(x) < min(8, *lengths))


def specs_for_copies(x: Any, *others: Any) -> list[InputSpec]:
    """Describe inputs that no model takes.

    A column is numbers if every cell of it is one, in `x` and in any other tables with its columns.
    """
    if not isinstance(x, pd.DataFrame):
        return specs_of(x)
    tables = [columns_of(table, "The data") or {} for table in (x, *others)]
    texts = {name for table in tables for name, cells in table.items() if not _is_numbers(cells)}
    if not texts:
        return [InputSpec("x", (x.shape[1],), "float64")]
    return [InputSpec(name, (), "string" if name in texts else "float64") for name in tables[0]]


def with_same_columns(test: Any, training: Any) -> tuple[Any, Any]:
    """Return two sets of comparable inputs with only the columns that both of them have.

    To compare fewer columns can only find more copies. An array's columns go by their positions.
    """
    names, others = column_names(test), column_names(training)
    if names is None and others is None:
        if isinstance(test, Mapping) == isinstance(training, Mapping):
            return test, training
        # Only one of the arrays has gaps.
        return (test, {"x": training}) if isinstance(test, Mapping) else ({"x": test}, training)
    if names is None or others is None or is_numbered(names) or is_numbered(others):
        return _matched_by_position(test, training)
    finder = ColumnFinder(others)
    lacking = [name for name in test if finder.find(str(name)) is None]
    if len(lacking) == len(names):
        raise UserError(
            f"{argument('trained_on')} has none of the test set's columns, {listed(names)}."
        )
    test = without_columns(test, lacking)
    shared = column_names(test) or []
    training = training.iloc[:, [others.index(name) for name in finder.find_all(shared)]]
    return test, training.set_axis(test.columns, axis=1)


def _matched_by_position(test: Any, training: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a DataFrame and an array as two DataFrames, with the names that one of them has."""
    parts: list[Any] = [
        each.get("x") if isinstance(each, Mapping) else each for each in (test, training)
    ]
    shapes = [np.shape(part)[1:] or (1,) for part in parts]
    if shapes[0] != shapes[1]:
        raise UserError(
            f"The test set has rows of shape {shapes[0]}, and {argument('trained_on')} has "
            f"{shapes[1]}. Give both in one form, so that their rows can be compared."
        )
    first, second = (pd.DataFrame(part) for part in parts)
    names = second.columns if is_numbered(column_names(first) or []) else first.columns
    return first.set_axis(names, axis=1), second.set_axis(names, axis=1)


def _as_array(part: Any) -> Any:
    """Return one input as an array or a Series. Rows of differing lengths become text."""
    if is_sparse(part):
        part = part.toarray() if part.shape[1] <= _FOLDED_COLUMNS else _folded(part)
    elif isinstance(part, list | tuple) and part and isinstance(part[0], str):
        part = np.array(part, object)  # or each text would take as much room as the longest
    elif not isinstance(part, pd.Series):
        try:
            part = np.asarray(part)
        except ValueError:  # its rows differ in length
            part = np.array([str(np.asarray(row, object).tolist()) for row in part], object)
    return np.where(np.isinf(part), np.nan, part) if _has_infinity(part) else part


def _folded(matrix: Any) -> np.ndarray:
    """Return a few sums of a sparse matrix's columns, with signs that a hash decides."""
    from scipy import sparse

    rows = sparse.csr_matrix(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()  # this sorts each row, and a sum of floats depends on its order
    columns = np.unique(rows.indices).astype(np.int64)
    turns = np.arange(_PLACES_FOR_EACH_COLUMN)
    hashes = pd.util.hash_array((len(turns) * columns[:, None] + turns).ravel())
    signs = np.where(hashes >> np.uint64(63), 1.0, -1.0)
    places = columns.repeat(len(turns)), (hashes % np.uint64(_FOLDED_COLUMNS)).astype(np.int64)
    folding = sparse.csr_matrix((signs, places), shape=(rows.shape[1], _FOLDED_COLUMNS))
    return np.asarray((rows @ folding).toarray())


def _has_infinity(values: Any) -> bool:
    is_floats = isinstance(values.dtype, np.dtype) and values.dtype.kind == "f"
    return is_floats and bool(np.isinf(values).any())


def _is_numbers(cells: pd.Series) -> bool:
    """Tell whether every cell is a plain number. Amounts stay text, which finds copies as well."""
    if is_numeric(cells):
        return True
    return all(isinstance(c, str) and number_in(c) is not None for c in cells)
