"""The adapter for Keras 3 on JAX or PyTorch, and for `tf_keras`. They are run by `predict`."""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.compared_inputs import is_several_inputs
from thesis_repro.predictors.model_outputs import adapt_scoring_function
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.running import BATCH, HALF_PRECISION, SINGLE_PRECISION
from thesis_repro.predictors.taken_columns import as_array, taken_by_model


def recognises(model: object) -> bool:
    """Tell whether this is any Keras model. Another adapter has taken those on TensorFlow."""
    return is_instance(model, "keras", "Model") or is_instance(model, "tf_keras", "Model")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the model's outputs on the test set as a predictor."""
    x, *labels_and_groups = holdout
    inputs = getattr(model, "inputs", None) or []
    names = _names_of_columns(model, x)
    width = None
    if len(inputs) == 1 and not names:
        width = math.prod(size or 0 for size in inputs[0].shape[1:]) or None
    taken = taken_by_model(x, asked, names, width)

    def predict(rows: Any) -> Any:
        if names:
            rows = {name: rows[name] for name in names}
        output = model.predict(_as_arrays(rows), batch_size=BATCH, verbose=0)
        if isinstance(output, Mapping | list | tuple):
            if len(output) > 1:
                raise UserError(
                    f"The model has {len(output)} outputs, and must have one. Wrap it in a model "
                    "that returns only the output to be bounded."
                )
            (output,) = output.values() if isinstance(output, Mapping) else output
        return output if output.dtype.kind in "biufOSU" else output.astype(np.float32)

    is_half = any("16" in str(layer.compute_dtype) for layer in model.layers)
    return adapt_scoring_function(
        _name(model),
        predict,
        (taken, *labels_and_groups),
        asked,
        is_network=True,
        rounding=HALF_PRECISION if is_half else SINGLE_PRECISION,
    )


def _names_of_columns(model: Any, x: Any) -> list[str] | None:
    """Return the names of the model's inputs, if each of them takes one column of a table."""
    if not isinstance(x, pd.DataFrame) or not getattr(model, "inputs", None):
        return None
    structure = getattr(model, "input", None)  # a Sequential model may have none
    if isinstance(structure, Mapping):
        return list(structure)
    return [each.name for each in model.inputs] if len(model.inputs) > 1 else None


def _as_arrays(x: Any) -> Any:
    if isinstance(x, Mapping):
        return {name: as_array(part) for name, part in x.items()}
    return [as_array(part) for part in x] if is_several_inputs(x) else as_array(x)


def _name(model: Any) -> str:
    library = "tf_keras"
    if is_instance(model, "keras", "Model"):
        backend = sys.modules["keras"].backend.backend()
        library = f"Keras on {({'jax': 'JAX', 'torch': 'PyTorch'}).get(backend, backend)}"
    count = sum(math.prod(weight.shape) for weight in model.weights)
    return f"{model.name} ({library}), with {count:,} weights"
