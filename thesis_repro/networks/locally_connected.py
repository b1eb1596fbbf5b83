"""A locally connected layer: a convolution whose filters are not shared between positions."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.networks.compat import Config, Shape


def patch_indices(height: int, width: int, size: tuple[int, int]) -> np.ndarray:
    """Return, for each output position, the flat indices of the pixels under its filter."""
    pixels = np.arange(height * width).reshape(height, width)
    return np.lib.stride_tricks.sliding_window_view(pixels, size).reshape(-1, size[0] * size[1])


@keras.utils.register_keras_serializable(package="thesis_repro")
class LocallyConnected2D(keras.layers.Layer):
    """A convolution without weight sharing, for valid padding, stride 1 and channels last.

    Its weights have the layout of Keras 2's layer.

    Args:
        filters: The number of output channels.
        kernel_size: A filter's side, or its height and width.
        activation: As for `Conv2D`.
        use_bias: Whether each output has a bias.
        kernel_initializer: As for `Conv2D`.
        **kwargs: As for any Keras layer.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int | tuple[int, int],
        activation: str | Callable[[tf.Tensor], tf.Tensor] | None = None,
        use_bias: bool = True,
        kernel_initializer: str | keras.initializers.Initializer = "glorot_uniform",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        rows, columns = (kernel_size,) * 2 if isinstance(kernel_size, int) else kernel_size
        self.filters, self.kernel_size, self.use_bias = filters, (rows, columns), use_bias
        self.activation = keras.activations.get(activation)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)

    def build(self, input_shape: Shape) -> None:
        """Create a filter for each output position."""
        if len(input_shape) != 4 or None in tuple(input_shape)[1:]:
            raise ValueError(f"{self.name!r} needs images of a fixed size, not {input_shape}")
        _, height, width, channels = input_shape
        self._output = (
            height - self.kernel_size[0] + 1,
            width - self.kernel_size[1] + 1,
            self.filters,
        )
        if min(self._output) < 1:
            raise ValueError(f"the filter of {self.name!r} does not fit inputs of {input_shape}")
        self._patches = patch_indices(height, width, self.kernel_size).astype(np.int32)
        positions, taps = self._patches.shape
        self.kernel = self.add_weight(
            name="kernel",
            shape=(positions, taps * channels, self.filters),
            initializer=self.kernel_initializer,
        )
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=self._output, initializer="zeros")

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """Return the activated feature maps of a batch of images."""
        _, height, width, channels = inputs.shape
        columns = tf.transpose(tf.reshape(inputs, (-1, height * width * channels)))
        outputs = self.with_batch_last(tf.reshape(columns, (height, width, channels, -1)))
        rows = tf.transpose(tf.reshape(outputs, (math.prod(self._output), -1)))
        return self.activation(tf.reshape(rows, (-1, *self._output)))

    def with_batch_last(self, maps: tf.Tensor) -> tf.Tensor:
        """Return the outputs before the activation, for maps whose last axis is the batch.

        In this order a patch is a few contiguous blocks, which are quick to gather.
        """
        height, width, channels, _ = maps.shape
        positions, fan_in, _ = self.kernel.shape
        pixels = tf.reshape(maps, (height * width, channels, -1))
        patches = tf.reshape(tf.gather(pixels, self._patches), (positions, fan_in, -1))
        outputs = tf.matmul(self.kernel, patches, transpose_a=True)
        if self.use_bias:
            outputs += tf.reshape(self.bias, (positions, self.filters, 1))
        return tf.reshape(outputs, (*self._output, -1))

    def get_config(self) -> Config:
        """Return the arguments that rebuild this layer."""
        return super().get_config() | {
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "activation": keras.activations.serialize(self.activation),
            "use_bias": self.use_bias,
            "kernel_initializer": keras.initializers.serialize(self.kernel_initializer),
        }
