"""Turn whatever a user calls a model into a `Predictor`.

An adapter is a module with two functions. `recognises(model)` must import no heavy library, and
`adapt(model, holdout, asked)` returns an `Adapted`.
"""

import dataclasses
import importlib
import os
from typing import Any

import numpy as np

from thesis_repro.data.annotated import annotated
from thesis_repro.data.groups import set_apart
from thesis_repro.data.labels import dense
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_dataset, without_tensors
from thesis_repro.predictors.adapters import keras_models, predictions
from thesis_repro.predictors.model_files import open_model
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.wording import argument

# The first adapter that recognises a model takes it. A Keras model can also be a PyTorch module,
# and both are functions.
ADAPTERS = [
    "thesis_repro.predictors.adapters.predictions",
    "thesis_repro.predictors.adapters.keras_models",
    "thesis_repro.predictors.adapters.other_keras_models",
    "thesis_repro.predictors.adapters.torch_modules",
    "thesis_repro.predictors.adapters.onnx_models",
    "thesis_repro.predictors.adapters.xgboost_boosters",
    "thesis_repro.predictors.adapters.lightgbm_boosters",
    "thesis_repro.predictors.adapters.estimators",
    "thesis_repro.predictors.adapters.functions",
]
_SOURCE = "The held-out data"


def predictor_of(model: object, holdout: Any, asked: Asked, groups: Any) -> Adapted:
    """Return a user's model as a predictor, with the test set and the classes as it reads them."""
    if isinstance(model, str | os.PathLike):
        model = open_model(model)
    adapter = _adapter_for(model)
    if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
        if adapter is keras_models:
            return keras_models.adapt(model, holdout, asked)
        if adapter is predictions:
            raise UserError(
                "With saved predictions, give holdout as (x, y) or (None, y), with its rows in "
                "the order of the predictions."
            )
        holdout = _as_arrays(holdout)

    # The adapter sees only the columns that may be inputs.
    given = annotated(holdout[0])
    x, labels_and_groups = given.inputs, [without_tensors(each) for each in holdout[1:]]
    if isinstance(groups, str) and len(labels_and_groups) == 1:
        x, group_column = set_apart(x, groups, _SOURCE)
        labels_and_groups.append(group_column)
    if adapter is not keras_models:
        labels_and_groups[0] = _checked_labels(labels_and_groups[0])
    adapted: Adapted = adapter.adapt(model, (x, *labels_and_groups), asked)

    # It may have set some more columns aside.
    taken = annotated(adapted.holdout[0])
    other_columns = {**given.other_columns, **taken.other_columns}
    x = dataclasses.replace(given, inputs=taken.inputs, other_columns=other_columns)
    return adapted._replace(holdout=(x, *adapted.holdout[1:]))


def _adapter_for(model: object) -> Any:
    for adapter in map(importlib.import_module, ADAPTERS):
        if adapter.recognises(model):
            return adapter
    raise UserError(
        f"A {type(model).__name__} cannot predict. Give a model of Keras, PyTorch or ONNX, an "
        "estimator with predict, a function of the inputs, or a prediction for each row."
    )


def _as_arrays(holdout: Any) -> tuple[Any, Any]:
    """Return the inputs and the labels in a `tf.data.Dataset`, which only Keras can take whole."""
    if not is_dataset(holdout):
        raise UserError(
            f"{argument('holdout')} must be (x, y), (x, y, groups) or a tf.data.Dataset."
        )
    from thesis_repro.data.datasets import read_dataset

    return read_dataset(holdout, [], _SOURCE)


def _checked_labels(y: Any) -> Any:
    """Return labels that have a length, and refuse any others."""
    y = dense(y)
    try:
        has_rows = np.ndim(y) > 0
    except ValueError:
        raise UserError(f"{_SOURCE} has rows of labels that differ in length.") from None
    if not has_rows:
        raise UserError(f"{_SOURCE} must have a label for each row.")
    return y
