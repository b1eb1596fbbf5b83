"""Compute the loss that a Keras model was compiled with, on whichever backend it runs."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.other_libraries import is_instance, without_tensors


def compiled_loss(
    model: Any, outputs_of: Callable[[Examples], Any], examples: Examples
) -> float | None:
    """Return the mean loss without penalties, or None if it cannot be had from these labels.

    `outputs_of` gives the model's outputs for a part of the examples. We do not call
    `model.evaluate`, since that would change the user's model: on Keras 2 it wipes the history.
    """
    library = sys.modules["tf_keras" if is_instance(model, "tf_keras", "Model") else "keras"]
    given = model.loss
    if isinstance(given, Mapping | list | tuple):
        given = next(iter(given.values() if isinstance(given, Mapping) else given))
    total = 0.0
    for part in map(examples.subset, examples.chunks()):
        outputs, y = outputs_of(part), part.labels()
        try:
            total += _mean_loss(library.losses.get(given), outputs, y) * len(y)
        except Exception:
            return None  # a loss of the user's own may want labels in another form
    return total / len(examples)


def penalties_of(model: Any) -> float:
    """Return what the model's regularisers add to its loss."""
    return sum(float(penalty) for penalty in model.losses)


def _mean_loss(function: Callable[[Any, Any], Any], outputs: Any, y: np.ndarray) -> float:
    """Return the mean loss of some outputs, with the labels in the form that the loss takes."""
    name = getattr(function, "name", None) or getattr(function, "__name__", "")
    if y.ndim == 1 and "sparse" not in name:
        width = outputs.shape[1] if len(outputs.shape) > 1 else 1
        y = np.eye(width)[y] if width > 1 else y.reshape(outputs.shape)
    return float(np.mean(without_tensors(function(y.astype(np.float32), outputs))))
