"""A quicker way to train pooled Conv2D layers on a CPU. It gives their values, up to rounding."""

import math
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.kernels import aligned
from thesis_repro.kernels.sparse_gradients import add_gradients
from thesis_repro.networks import kernel_ops
from thesis_repro.networks.compat import Layer

# From this many weights in a filter on, skipping zeros beat TensorFlow on the talk's networks.
_LEAST_TAPS = 400


def pooled_outputs(model: keras.Sequential, x: tf.Tensor) -> tf.Tensor:
    """Return the model's outputs, with gradients that skip the errors which are zero.

    It pays for convolutions with max-pooling and a ReLU after them, which stop most of the errors.
    """
    for layer in model.layers:
        if not _suits_kernel(layer, x):
            x = layer(x)
            continue
        x = _skipping_zeros(x, tf.identity(layer.kernel))
        if layer.use_bias:
            x = tf.nn.bias_add(x, layer.bias)
        x = layer.activation(x)
    return x


def _suits_kernel(layer: Layer, x: tf.Tensor) -> bool:
    """Return whether this is a plain Conv2D without padding, whose filters are large enough."""
    return (
        type(layer) is keras.layers.Conv2D
        and (layer.padding, layer.data_format) == ("valid", "channels_last")
        and {*layer.strides, *layer.dilation_rate, layer.groups} == {1}
        and len(layer.weights) == (2 if layer.use_bias else 1)
        and x.dtype.name == layer.compute_dtype == "float32"
        and x.shape.rank == 4
        and x.shape[1:].is_fully_defined()
        and math.prod(layer.kernel.shape[:3]) >= _LEAST_TAPS
    )


@tf.custom_gradient
def _skipping_zeros(
    x: tf.Tensor, kernel: tf.Tensor
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
    """Return TensorFlow's convolution, and our own function for its gradients."""

    def gradients(images: np.ndarray, filters: np.ndarray, errors: np.ndarray) -> list[np.ndarray]:
        found = [aligned.empty(*each.shape) for each in (images, filters)]
        for each in found:
            each.fill(0)
        add_gradients(images, filters, errors, *found)
        return found

    def backward(errors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        filters = tf.transpose(kernel, (3, 0, 1, 2))
        for_x, for_filters = kernel_ops.call(
            gradients, [x, filters, errors], [x.shape, filters.shape]
        )
        return for_x, tf.transpose(for_filters, (1, 2, 3, 0))

    return tf.nn.conv2d(x, kernel, 1, "VALID"), backward
