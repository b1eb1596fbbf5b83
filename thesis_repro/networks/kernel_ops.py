"""The kernels as TensorFlow operations, for eager code and graphs alike. None has a gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.kernels import aligned, normals


def random(shape: Any, seed: Any, fill: Any = normals.fill_normal) -> tf.Tensor:
    """By one of `kernels.normals`. The default gives what tf.random.stateless_normal does."""

    def draw(size: np.ndarray, key: np.ndarray) -> np.ndarray:
        out = aligned.empty(int(size))
        fill(key.astype(np.int64), out)
        return out

    # Reshaping tells a graph as much of the shape as is known.
    return tf.reshape(call(draw, [tf.reduce_prod(shape), seed], [[None]])[0], shape)


def on_patches(
    fill: Any, images: tf.Tensor, places: np.ndarray, *others: tf.Tensor, shape: Sequence[int]
) -> tf.Tensor:
    """One of `kernels.patches`, which gives an array of this shape for each image."""

    def run(flat: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
        out = aligned.empty(len(flat), *shape)
        fill(flat, places, *arrays, out)
        return out

    flat = tf.reshape(images, (-1, images.shape[1:].num_elements()))
    return call(run, [*map(tf.stop_gradient, (flat, *others))], [[images.shape[0], *shape]])[0]


def share(array: Any) -> tf.Tensor:
    """A tensor over the array's own memory where that can be. Do not change the array after."""
    if isinstance(array, np.ndarray) and aligned.is_aligned(array):
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array)


def call(
    function: Callable[..., Any], inputs: Sequence[Any], shapes: Sequence[Any]
) -> list[tf.Tensor]:
    """A pure function from arrays to one or more of float32, with these shapes."""
    if tf.executing_eagerly():
        return [*map(share, tf.nest.flatten(function(*map(np.asarray, inputs))))]
    found = tf.numpy_function(function, inputs, [tf.float32] * len(shapes), stateful=False)
    return [*map(tf.ensure_shape, tf.nest.flatten(found), shapes)]
