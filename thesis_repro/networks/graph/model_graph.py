"""A Sequential or Functional model as a flat list of steps, so that it can be run in parts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.graph.vocabularies import has_vocabulary


class Slot:
    """Stands for a tensor that flows between steps."""


class Step(NamedTuple):
    layer: Any
    arguments: tuple[Any, Any]  # positional and named, with slots in place of tensors
    outputs: list[Slot]

    @property
    def inputs(self) -> list[Slot]:
        return [leaf for leaf in tf.nest.flatten(self.arguments) if isinstance(leaf, Slot)]


Values = dict[Slot, tf.Tensor]
# Gives a step's outputs from its layer, its positional arguments and its named ones.
Caller = Callable[[Any, Any, Any], Any]


def call_plainly(layer: Any, args: Any, kwargs: Any) -> Any:
    return layer(*args, **kwargs)


def layer_label(layer: Any) -> str:
    return f"{layer.name!r} ({type(layer).__name__})"


def is_composite(layer: Any) -> bool:
    return isinstance(layer, keras.Sequential) or compat.is_functional(layer)


def weights_of(layer: Any) -> list[np.ndarray]:
    """The layer's numbers. A Normalization layer may hold its own as constants, not variables."""
    if isinstance(layer, keras.layers.Normalization):
        return [np.array(layer.mean), np.array(layer.variance)]
    return [np.array(variable) for variable in getattr(layer, "weights", [])]


class Graph:
    """Nested models are opened up, and a layer that is used twice has two steps."""

    def __init__(self, model: keras.Model) -> None:
        self.steps: list[Step] = []
        self.inputs = [Slot() for _ in model.inputs]
        self.outputs = self._add_model(model, self.inputs)
        self.layers = list({id(step.layer): step.layer for step in self.steps}.values())
        self.weighted = [
            layer
            for layer in self.layers
            if (getattr(layer, "weights", None) and not has_vocabulary(layer))
            or isinstance(layer, keras.layers.Normalization)
        ]
        self.vocabularies = [*filter(has_vocabulary, self.layers)]

    def leading_to(self, slot: Slot) -> list[Step]:
        needed, found = {slot}, []
        for step in reversed(self.steps):
            if needed.intersection(step.outputs):
                needed.update(step.inputs)
                found.append(step)
        return found[::-1]

    def _add_model(self, model: keras.Model, inputs: list[Slot]) -> list[Slot]:
        if isinstance(model, keras.Sequential):
            for layer in model.layers:
                if not isinstance(layer, keras.layers.InputLayer):
                    argument = inputs[0] if len(inputs) == 1 else inputs
                    inputs = self._add_layer(layer, ((argument,), {}), 1)
            return inputs
        slots = dict(zip(map(id, model.inputs), inputs, strict=True))
        for call in compat.calls_of(model):
            if call.kwargs.get("training") is True:
                raise UserError(
                    f"Layer {layer_label(call.layer)} is called with training=True, so it has no "
                    "inference mode. Build the model without that argument."
                )
            arguments = tf.nest.map_structure(
                lambda leaf: slots.get(id(leaf), leaf), (tuple(call.args), dict(call.kwargs))
            )
            outputs = self._add_layer(call.layer, arguments, len(call.outputs))
            slots.update(zip(map(id, call.outputs), outputs, strict=True))
        return [slots[id(tensor)] for tensor in model.outputs]

    def _add_layer(self, layer: Any, arguments: tuple[Any, Any], outputs: int) -> list[Slot]:
        step = Step(layer, arguments, [Slot() for _ in range(outputs)])
        if is_composite(layer):
            given = arguments[0][0] if arguments[0] else arguments[1]["inputs"]
            return self._add_model(layer, tf.nest.flatten(given))
        if isinstance(layer, keras.layers.Layer):
            # Some layers, such as those that augment, take training mode unless told otherwise.
            arguments[1]["training"] = False
        self.steps.append(step)
        return step.outputs


def run(
    steps: Iterable[Step], given: Mapping[Slot, tf.Tensor], caller: Caller = call_plainly
) -> Values:
    """Every tensor that the steps compute from the given ones, in inference mode."""
    values = dict(given)
    for step in steps:
        args, kwargs = tf.nest.map_structure(
            lambda leaf: values[leaf] if isinstance(leaf, Slot) else leaf, step.arguments
        )
        outputs = tf.nest.flatten(caller(step.layer, args, kwargs))
        values.update(zip(step.outputs, outputs, strict=True))
    return values
