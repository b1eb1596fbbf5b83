"""Quicker ways to train a Conv2D layer on a CPU. They give its values, up to rounding."""

import functools
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.kernels import aligned
from thesis_repro.kernels.sparse_gradients import add_gradients
from thesis_repro.networks import kernel_ops

# From these on, and up to this side, each way beat TensorFlow's on the lab's networks.
_SPARSE_TAPS, _WINOGRAD_CHANNELS, _WINOGRAD_SIDE = 400, 96, 8
_TILE, _POINTS = 4, (0, 1, -1, 2, -0.5)


def pooled_outputs(model: keras.Sequential, x: tf.Tensor) -> tf.Tensor:
    """For convolutions with max-pooling and a ReLU after them, which stop most of the gradient."""
    for layer in model.layers:
        sparse = _is_plain(layer, x, "valid") and math.prod(layer.kernel.shape[:3]) >= _SPARSE_TAPS
        x = _finish(layer, _skipping_zeros(x, tf.identity(layer.kernel))) if sparse else layer(x)
    return x


def call(layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Any layer's outputs. Deep and small feature maps take Winograd's way."""
    if len(args) == 1 and _is_plain(layer, args[0], "same") and layer.kernel_size == (3, 3):
        _, height, width, channels = args[0].shape
        if (
            max(height, width) <= _WINOGRAD_SIDE
            and min(channels, layer.filters) >= _WINOGRAD_CHANNELS
        ):
            return _finish(layer, _winograd(args[0], layer.kernel))
    return layer(*args, **kwargs)


def _is_plain(layer: Any, x: Any, padding: str) -> bool:
    return (
        type(layer) is keras.layers.Conv2D
        and (layer.padding, layer.data_format) == (padding, "channels_last")
        and {*layer.strides, *layer.dilation_rate, layer.groups} == {1}
        and len(layer.weights) == 1 + layer.use_bias
        and x.dtype.name == layer.compute_dtype == "float32"
        and x.shape.rank == 4
        and x.shape[1:].is_fully_defined()
    )


def _finish(layer: Any, outputs: tf.Tensor) -> tf.Tensor:
    return layer.activation(tf.nn.bias_add(outputs, layer.bias) if layer.use_bias else outputs)


@tf.custom_gradient
def _skipping_zeros(x: tf.Tensor, kernel: tf.Tensor) -> Any:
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


def _winograd(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Minimal filtering (Lavin and Gray 2016): 36 products for 4 x 4 outputs, in place of 144."""
    (_, height, width, channels), filters = x.shape, kernel.shape[3]
    to_tiles, to_filters, from_tiles = _transforms(height, width)
    pixels = tf.transpose(tf.reshape(x, (-1, height * width, channels)), (1, 0, 2))
    tiles = tf.matmul(to_tiles, tf.reshape(pixels, (height * width, -1)))
    weights = tf.matmul(to_filters, tf.reshape(kernel, (9, -1)))
    products = tf.reshape(tiles, (36, -1, channels)) @ tf.reshape(weights, (36, channels, filters))
    pixels = tf.matmul(from_tiles, tf.reshape(products, (len(to_tiles), -1)))
    outputs = tf.transpose(tf.reshape(pixels, (height * width, -1, filters)), (1, 0, 2))
    return tf.reshape(outputs, (-1, height, width, filters))


@functools.cache
def _transforms(height: int, width: int) -> list[np.ndarray]:
    """Evaluation at the points and at infinity, and interpolation, for all the tiles at once."""

    def powers(count: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])

    def along(size: int) -> tuple[np.ndarray, np.ndarray]:
        starts = range(0, size, _TILE)
        inputs = [np.linalg.inv(powers(6)).T @ np.eye(6, size, start - 1) for start in starts]
        outputs = [powers(_TILE) @ np.eye(_TILE, size, start) for start in starts]
        return np.stack(inputs, 1), np.stack(outputs, 1)

    inputs, outputs = (
        np.einsum("aih,bjw->abijhw", down, across).reshape(-1, height * width)
        for down, across in zip(along(height), along(width), strict=True)
    )
    return [each.astype(np.float32) for each in (inputs, np.kron(powers(3), powers(3)), outputs.T)]
