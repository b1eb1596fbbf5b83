"""A Sequential or Functional model as a flat list of steps, so that it can be run in parts."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Args, Kwargs, Layer, Nested
from thesis_repro.networks.graph.vocabularies import has_vocabulary

_LIBRARIES = re.compile(r"(tf_)?keras(_hub)?\.|tensorflow\.|thesis_repro\.")
_FUNCTIONS = ("activation", "recurrent_activation", "function")


class Slot:
    """A placeholder for a tensor that flows between steps."""


class Step(NamedTuple):
    """One call of one layer."""

    layer: Layer
    arguments: tuple[Args, Kwargs]  # positional and named, with slots in place of tensors
    outputs: list[Slot]

    @property
    def inputs(self) -> list[Slot]:
        """The slots among its arguments."""
        return [leaf for leaf in tf.nest.flatten(self.arguments) if isinstance(leaf, Slot)]


Values = dict[Slot, tf.Tensor]
# Gives a step's outputs from its layer, its positional arguments and its named ones.
Caller = Callable[[Layer, Args, Kwargs], Nested]


def call_plainly(layer: Layer, args: Args, kwargs: Kwargs) -> Nested:
    """Call the layer as Keras would, and return its outputs."""
    return layer(*args, **kwargs)


def layer_label(layer: Layer) -> str:
    """Return the layer's name and class, for a message."""
    return f"{layer.name!r} ({type(layer).__name__})"


def is_composite(layer: Layer) -> bool:
    """Return whether the layer is a Sequential or Functional model, which can be opened up."""
    return isinstance(layer, keras.Sequential) or compat.is_functional(layer)


def has_users_code(layers: Iterable[Layer]) -> bool:
    """Return whether any of these layers is, or holds, a class or a function of the user's own."""
    parts = [part for layer in layers for part in compat.parts_of(layer)]
    held = (getattr(part, name, None) for part in parts for name in _FUNCTIONS)
    code = [*map(type, parts), *filter(callable, held)]
    return not all(_LIBRARIES.match(getattr(each, "__module__", "") or "") for each in code)


def weights_of(layer: Layer) -> list[np.ndarray]:
    """Return the layer's numbers, also those that a Normalization layer holds as constants."""
    if isinstance(layer, keras.layers.Normalization):
        return [np.array(layer.mean), np.array(layer.variance)]
    return [np.array(variable) for variable in getattr(layer, "weights", [])]


class Graph:
    """A model's steps, with its nested models opened up.

    Attributes:
        steps: The calls in an order that can be run. A layer that is used twice has two.
        inputs: The slots of the model's inputs.
        outputs: The slots of its outputs.
        layers: Each layer once, in the order of its first use.
        weighted: The layers that have weights or normalising statistics.
        vocabularies: The layers that have a vocabulary or bins.
    """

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

    def compiled(self, function: Callable[..., Nested], **options: Any) -> Any:
        """Return `tf.function` of a function that runs these layers.

        AutoGraph takes most of a trace's time, and only a user's own code can need it.
        """
        return tf.function(function, autograph=has_users_code(self.layers), **options)

    def leading_to(self, *slots: Slot) -> list[Step]:
        """Return the steps that are needed to compute these slots, in their order."""
        needed, found = set(slots), []
        for step in reversed(self.steps):
            if needed.intersection(step.outputs):
                needed.update(step.inputs)
                found.append(step)
        return found[::-1]

    def entrances(self, layers: Iterable[Layer]) -> list[Slot]:
        """Return the slots at which the model's inputs first reach these layers, or its outputs."""
        ends = {*map(id, layers)}
        reached, found = set(self.inputs), []
        for step in self.steps:
            if id(step.layer) in ends:
                found += step.inputs
            elif reached.intersection(step.inputs):
                reached.update(step.outputs)
        return [slot for slot in dict.fromkeys([*found, *self.outputs]) if slot in reached]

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

    def _add_layer(self, layer: Layer, arguments: tuple[Args, Kwargs], outputs: int) -> list[Slot]:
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
    """Run the steps in inference mode, and return the given tensors and all that they compute."""
    values = dict(given)
    for step in steps:
        args, kwargs = tf.nest.map_structure(
            lambda leaf: values[leaf] if isinstance(leaf, Slot) else leaf, step.arguments
        )
        outputs = tf.nest.flatten(caller(step.layer, args, kwargs))
        values.update(zip(step.outputs, outputs, strict=True))
    return values
