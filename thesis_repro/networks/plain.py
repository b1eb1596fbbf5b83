"""A plain network for inputs of any shape, which holds nothing of any data."""

from collections.abc import Sequence
from typing import Any

import keras

from thesis_repro.data.examples import InputSpec

_FILTERS, _UNITS, _LEAST_SIDE = (32, 64, 96), 256, 4


def plain_network(specs: Sequence[InputSpec], outputs: int) -> keras.Model:
    """Convolutions for images, then dense layers. Its Normalization layers are not adapted."""
    layers, inputs = keras.layers, [keras.Input(spec.shape) for spec in specs]
    parts = [*map(_features, inputs)]
    x = layers.Concatenate()(parts) if len(parts) > 1 else parts[0]
    for _ in range(2):
        x = layers.Dense(_UNITS, "relu")(x)
    return keras.Model(inputs if len(inputs) > 1 else inputs[0], layers.Dense(outputs)(x))


def _features(x: Any) -> Any:
    layers = keras.layers
    is_image = len(x.shape) == 4
    x = layers.Normalization()(x if is_image else layers.Flatten()(x))
    for filters in _FILTERS:
        if is_image and min(x.shape[1:3]) >= 2 * _LEAST_SIDE:
            x = layers.ReLU()(layers.MaxPool2D()(layers.Conv2D(filters, 3, padding="same")(x)))
    return layers.Flatten()(x)
