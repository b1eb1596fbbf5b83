"""Lets a subclass of Model, whose layers cannot be followed, be run as a single layer."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.groups import set_apart
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.compat import Config, Nested, Symbolic
from thesis_repro.networks.graph import model_graph


class Subclassed(keras.layers.Layer):
    """A layer that holds a subclass of Model, and runs it in inference mode."""

    def __init__(self, inner: keras.Model) -> None:
        super().__init__(name=inner.name, autocast=False)
        self.inner = inner

    def call(self, inputs: Nested) -> Nested:
        """Return the inner model's outputs."""
        return self.inner(inputs, training=False)

    def get_config(self) -> Config:
        """Refuse, because such a model cannot be rebuilt from a config."""
        raise NotImplementedError("it is a subclass of Model")


def as_functional(model: keras.Model, x: Nested, groups: Any = None) -> keras.Model:
    """Return a subclass of Model as a Functional model for inputs like `x`, and others as is."""
    if not isinstance(model, keras.Model) or model_graph.is_composite(model):
        return model
    if isinstance(x, tf.data.Dataset):
        raise UserError("A subclass of Model has no input shape, so give its data as arrays.")
    x = set_apart(x, groups, "The data")[0]
    if not model.weights:
        raise UserError("The model has no weights yet. Train it, or load them.")

    def input_like(part: Nested, name: str | None = None) -> Symbolic:
        first = np.asarray(part[:1])
        return keras.Input(first.shape[1:], name=name, dtype=_dtype(first))

    if isinstance(x, Mapping):
        inputs: Nested = {name: input_like(part, name) for name, part in x.items()}
    elif isinstance(x, list | tuple):
        inputs = [input_like(part) for part in x]
    else:
        inputs = input_like(x)
    try:
        return keras.Model(inputs, Subclassed(model)(inputs), name=model.name)
    except Exception as error:
        raise UserError(f"The model fails on inputs like these: {first_line(error)}") from error


def _dtype(array: np.ndarray) -> str:
    """Return an input's type. Wide whole numbers may be indices, and narrow ones are pixels."""
    if array.dtype.kind in "OSU":
        return "string"
    return array.dtype.name if array.dtype.kind == "i" and array.itemsize > 2 else "float32"
