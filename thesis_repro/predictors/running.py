"""Run a user's model on the test set, and refuse it unless each row's output is that row's own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.labels import dense
from thesis_repro.errors import UserError, counted, first_line
from thesis_repro.other_libraries import is_sparse, without_tensors
from thesis_repro.predictors.compared_inputs import is_several_inputs
from thesis_repro.wording import argument

BATCH = 256
# Two runs may differ by this share of the largest output, since a batch's size changes the sums.
SINGLE_PRECISION, HALF_PRECISION = 1e-5, 0.03
_SHARE_OF_RANGE = 1e-3
_PROBED_ROWS = 64
_FEW_ROWS = 3


class ModelFailure(UserError):
    """This error reports an exception that the user's model raised."""


def outputs_of(
    predict: Callable[[Any], Sequence[Any]],
    x: Any,
    count: int,
    divide_by: float = 1.0,
    rounding: float = SINGLE_PRECISION,
) -> list[Any]:
    """Return each of a model's outputs for all the rows, as an array or a table.

    Args:
        predict: Gives the model's outputs, such as its classes and its probabilities, for any rows.
        x: The inputs, as the user gave them.
        count: The number of labels.
        divide_by: The number by which the inputs are divided first.
        rounding: The share of the largest output by which two runs may differ.
    """
    if x is None:
        raise UserError(
            "A model needs the inputs of the test set, so give them as x. They may be None only "
            "with saved predictions."
        )
    if (given := row_count(x)) != count or not count:
        raise UserError(
            f"The held-out data has {counted(given, 'input')} and {counted(count, 'label')}. Give "
            "one label for each input."
        )
    x = _divided(x, divide_by)
    # These rows are copied before the model runs, in case it changes its inputs.
    probed = np.random.default_rng(0).permutation(count)[:_PROBED_ROWS]
    probe = rows_of(x, probed)
    outputs = _call(predict, x, count)

    expected = [np.asarray(rows_of(output, probed)).reshape(len(probed), -1) for output in outputs]
    # A model that ranks or scales by the batch shows it best on rows that it finds alike.
    order = np.argsort(pd.factorize(expected[-1][:, 0], sort=True)[0], kind="stable")
    for rows in (order[:_FEW_ROWS], order[-_FEW_ROWS:], np.arange(len(probed))):
        again = _call(predict, rows_of(probe, rows), len(rows))
        for whole, alone in zip(expected, again, strict=True):
            differs = _differs(whole, rows, np.asarray(alone).reshape(len(rows), -1), rounding)
            if differs.any():
                raise UserError(
                    f"The model's output for row {probed[rows[differs.argmax()]]} (counting from "
                    "0) changes when it is run again among other rows. It is random, or it looks "
                    "at the other rows, and no bound covers either. Turn off dropout and "
                    "sampling, and fix any scaling or threshold beforehand."
                )
    return outputs


def row_count(x: Any) -> int:
    """Return the number of examples in any kind of inputs."""
    if isinstance(x, Mapping) and x:
        return row_count(next(iter(x.values())))
    if is_several_inputs(x):
        return row_count(x[0])
    if len(getattr(x, "shape", ())):
        return int(x.shape[0])
    if not isinstance(x, list | tuple):
        raise UserError(
            f"The inputs must be an array, a table or a list, and not a {type(x).__name__}."
        )
    return len(x)


def rows_of(x: Any, rows: np.ndarray) -> Any:
    """Return a copy of some rows, in the form that all the rows have."""
    if isinstance(x, pd.DataFrame | pd.Series):
        return x.take(rows)
    if isinstance(x, Mapping):
        return {name: rows_of(part, rows) for name, part in x.items()}
    if is_several_inputs(x):
        return type(x)(rows_of(part, rows) for part in x)
    if isinstance(x, list | tuple):
        return [x[row] for row in rows]
    return x.tocsr()[rows] if is_sparse(x) else x[rows]


def _call(predict: Callable[[Any], Sequence[Any]], x: Any, count: int) -> list[Any]:
    """Return the outputs for these rows, or turn whatever goes wrong into a clear error."""
    try:
        # A function that adds a column to its table should not add it to the user's.
        returned = predict(x.copy(deep=False) if isinstance(x, pd.DataFrame) else x)
        outputs = [dense(without_tensors(each)) for each in returned]
        outputs = [o if isinstance(o, pd.Series | pd.DataFrame) else np.asarray(o) for o in outputs]
    except UserError as error:
        raise ModelFailure(str(error)) from error
    except Exception as error:
        raise ModelFailure(
            f"The model fails on {counted(count, 'row')} of the test set, with "
            f"{type(error).__name__}: {first_line(error)}"
        ) from error
    for output in outputs:
        if output.ndim not in (1, 2) or len(output) != count or not output.size:
            raise UserError(
                f"The model gives an output of shape {output.shape} for {counted(count, 'row')}. "
                "It must give one class, one number or one row of scores for each."
            )
    return outputs


def _differs(whole: np.ndarray, rows: np.ndarray, alone: np.ndarray, rounding: float) -> np.ndarray:
    """Tell for each of some `rows` of the outputs whether it was another in a run of its own."""
    before = whole[rows]
    if before.shape != alone.shape:
        return np.ones(len(rows), bool)
    if before.dtype.kind == alone.dtype.kind == "f":
        finite = whole[np.isfinite(whole)].astype(np.float64)
        slack = 0.0
        if finite.size:
            slack = _SHARE_OF_RANGE * np.ptp(finite) + rounding * abs(finite).max()
        return np.asarray(~np.isclose(before, alone, 0, slack, equal_nan=True).all(axis=1))
    is_same = pd.isna(before) & pd.isna(alone)
    are_known = ~pd.isna(before) & ~pd.isna(alone)
    is_same[are_known] = before[are_known] == alone[are_known]
    return np.asarray(~is_same.all(axis=1))


def _divided(x: Any, divisor: float) -> Any:
    if divisor == 1:
        return x
    if not 0 < divisor < np.inf:
        raise UserError(f"{argument('divide_by')} must be positive and finite, not {divisor}.")
    if isinstance(x, Mapping):
        return {name: _divided(part, divisor) for name, part in x.items()}
    if is_several_inputs(x):
        return type(x)(_divided(part, divisor) for part in x)
    try:
        return (np.asarray(x) if isinstance(x, list | tuple) else x) / divisor
    except TypeError:
        raise UserError(
            f"The inputs are not all numbers, so {argument('divide_by')} does not apply. Leave it "
            "out."
        ) from None
