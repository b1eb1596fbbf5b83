"""This module builds chapter 1's networks, thesis (1.10) and (1.11)."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.networks.locally_connected import LocallyConnected2D


def build_convnet(
    kind: type[keras.layers.Layer],
    channels: Sequence[int],
    rng: np.random.Generator,
    *,
    use_bias: bool = True,
) -> keras.Model:
    """Return a network for CIFAR's images: 3 x 3 layers of this kind with pooling, then logits."""

    def options() -> dict[str, Any]:
        start = keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
        return {"use_bias": use_bias, "kernel_initializer": start}

    layers = [keras.Input((32, 32, 3))]
    for filters in channels:
        # Pooling and ReLU commute, and this order gives the ReLU a quarter of the work.
        layers += [kind(filters, 3, **options()), keras.layers.MaxPool2D(), keras.layers.ReLU()]
    return keras.Sequential([*layers, keras.layers.Flatten(), keras.layers.Dense(10, **options())])


def logits_of(model: keras.Sequential, images: tf.Tensor) -> tf.Tensor:
    """Return the same logits as calling a model from `build_convnet`, with less work."""
    weighted = model.layers[:-2:3]
    if isinstance(weighted[0], LocallyConnected2D):
        maps = tf.transpose(images, (1, 2, 3, 0))
        for layer in weighted:
            maps = layer.with_batch_last(maps)
            side, _, filters, _ = maps.shape
            pooled = tf.nn.max_pool2d(tf.reshape(maps, (1, side, side, -1)), 2, 2, "VALID")
            maps = tf.reshape(tf.nn.relu(pooled), (side // 2, side // 2, filters, -1))
        head = model.layers[-1]
        return head(tf.transpose(tf.reshape(maps, (head.kernel.shape[0], -1))))
    # Pooling drops the last row and column of an odd map, so some pixels reach no logit.
    seen = images.shape[1]
    for _ in weighted:
        seen = (seen - 2) // 2
    for _ in weighted:
        seen = 2 * seen + 2
    maps = images[:, :seen, :seen]
    for layer in model.layers:
        maps = layer(maps)
    return maps
