"""Chapter 1's networks, thesis (1.10) and (1.11)."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np


def build_convnet(
    kind: Any, channels: Sequence[int], rng: np.random.Generator, *, use_bias: bool = True
) -> keras.Model:
    """3 x 3 layers of the class `kind`, each with pooling, then 10 logits, for CIFAR's images."""

    def options() -> dict[str, Any]:
        start = keras.initializers.GlorotUniform(seed=int(rng.integers(2**31)))
        return {"use_bias": use_bias, "kernel_initializer": start}

    layers = [keras.Input((32, 32, 3))]
    for filters in channels:
        # Pooling and ReLU commute, and this order gives the ReLU a quarter of the work.
        layers += [kind(filters, 3, **options()), keras.layers.MaxPool2D(), keras.layers.ReLU()]
    return keras.Sequential([*layers, keras.layers.Flatten(), keras.layers.Dense(10, **options())])
