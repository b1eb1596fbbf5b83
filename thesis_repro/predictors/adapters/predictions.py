"""The adapter for predictions that were saved in place of a model."""

from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.labels import dense
from thesis_repro.data.origin import origin_of
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_instance, is_sparse, without_tensors
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.reading_outputs import SOURCE, read_outputs
from thesis_repro.predictors.saved_predictions import Predictions
from thesis_repro.predictors.side_columns import beside_predictions


def recognises(model: object) -> bool:
    """Tell whether this is an array, a tensor or a table of predictions."""
    if isinstance(model, np.ndarray | list | pd.Series | pd.DataFrame | pd.Categorical):
        return True
    tensors = ("tensorflow", "Tensor"), ("torch", "Tensor"), ("jax", "Array")
    return is_sparse(model) or any(is_instance(model, *kind) for kind in tensors)


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the predictions as a predictor that looks each example up by its row."""
    x, y, *groups = holdout
    given = _as_array_or_table(model)
    _require_aligned(given, y)
    reading = read_outputs(given, y, asked, lone_class=asked.positive)
    if not asked.is_of_earlier_format:
        x = beside_predictions(x, given, reading.outputs)
    return Predictions(reading, (x, y, *groups), asked).adapted()


def _as_array_or_table(model: Any) -> Any:
    given = dense(without_tensors(model))
    if isinstance(given, pd.Series | pd.DataFrame):
        return given
    # NumPy would write a NaN among names as the name "nan".
    has_names = isinstance(given, list) and any(isinstance(each, str) for each in given)
    try:
        return np.asarray(given, object if has_names else None)
    except ValueError:
        raise UserError(f"{SOURCE} have rows that differ in length.") from None


def _require_aligned(values: Any, y: Any) -> None:
    if values.ndim not in (1, 2) or not values.size or len(values) != len(y):
        header = ", below a header" if origin_of(values, SOURCE).lines is not None else ""
        raise UserError(
            f"{SOURCE} have shape {np.shape(values)}, and the held-out labels {np.shape(y)}. Give "
            f"one class or one row of scores for each label{header}."
        )
    tables = [each for each in (values, y) if isinstance(each, pd.Series | pd.DataFrame)]
    if len(tables) == 2 and not tables[0].index.equals(tables[1].index):
        raise UserError(
            f"{SOURCE} and the labels have different indexes, so their rows may not match. Give "
            "both the same index, in the same order."
        )
