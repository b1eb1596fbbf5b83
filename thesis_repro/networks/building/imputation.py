"""Puts a model behind layers that fill each missing number with its column's mean."""

import re
from collections.abc import Sequence

import keras
import tensorflow as tf

from thesis_repro.data.examples import InputSpec
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Layer, Symbolic

_FILLER = re.compile(r"means_for_gaps_(\d+)")


def with_gaps_filled(model: keras.Model, specs: Sequence[InputSpec]) -> keras.Model:
    """Return the model behind layers that fill each gap with its column's mean.

    The means are held by Normalization layers, which await adapting.
    """
    names = (tensor.name.partition(":")[0] for tensor in model.inputs)
    inputs = [
        keras.Input(spec.shape, dtype=spec.dtype, name=name)
        for spec, name in zip(specs, names, strict=True)
    ]
    filled = [
        _filled(x, place) if "float" in spec.dtype else x
        for place, (x, spec) in enumerate(zip(inputs, specs, strict=True))
    ]
    structure = compat.input_structure(model)
    given, handed = (tf.nest.pack_sequence_as(structure, each) for each in (inputs, filled))
    return keras.Model(given, model(handed), name=model.name)


def filled_input(layer: Layer) -> int | None:
    """Return the place of the input whose means this layer holds, or None if it holds none."""
    match = _FILLER.fullmatch(layer.name)
    return int(match[1]) if match else None


def _filled(x: Symbolic, place: int) -> Symbolic:
    """Return the input with its gaps filled. An inverted Normalization turns 0 into the mean."""
    axis = -1 if len(x.shape) > 1 and x.shape[-1] else None
    means = keras.layers.Normalization(axis, invert=True, name=f"means_for_gaps_{place}")
    return compat.where(compat.is_nan(x), compat.cast(means(compat.zeros_like(x)), x.dtype), x)
