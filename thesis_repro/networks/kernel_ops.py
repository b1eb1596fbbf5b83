"""The kernels as TensorFlow operations, for eager code and graphs alike. None has a gradient."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from thesis_repro.kernels import aligned, normals

# A kernel that writes its result into its last argument.
Fill = Callable[..., None]
Sizes: TypeAlias = tf.Tensor | Sequence[int | tf.Tensor]


def random(shape: Sizes, seed: tf.Tensor, fill: Fill = normals.fill_normal) -> tf.Tensor:
    """Return random numbers from one of the kernels in `kernels.normals`.

    The default gives what `tf.random.stateless_normal` does.
    """

    def draw(size: np.ndarray, key: np.ndarray) -> np.ndarray:
        out = aligned.empty(int(size))
        fill(key.astype(np.int64), out)
        return out

    # Reshaping tells a graph as much of the shape as is known.
    return tf.reshape(call(draw, [tf.reduce_prod(shape), seed], [[None]])[0], shape)


def on_patches(
    fill: Fill, images: tf.Tensor, places: np.ndarray, *others: tf.Tensor, shape: Sequence[int]
) -> tf.Tensor:
    """Run a kernel of `kernels.patches`, and return an array of `shape` for each image."""

    def run(flat: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
        out = aligned.empty(len(flat), *shape)
        fill(flat, places, *arrays, out)
        return out

    flat = tf.reshape(images, (-1, images.shape[1:].num_elements()))
    inputs = [tf.stop_gradient(tensor) for tensor in (flat, *others)]
    return call(run, inputs, [[images.shape[0], *shape]])[0]


def share(array: np.ndarray | tf.Tensor) -> tf.Tensor:
    """Return a tensor over the array's own memory where that can be, so do not change the array."""
    if isinstance(array, np.ndarray) and aligned.is_aligned(array):
        return tf.experimental.dlpack.from_dlpack(array.__dlpack__())
    return tf.convert_to_tensor(array)


def call(
    function: Callable[..., np.ndarray | list[np.ndarray]],
    inputs: Sequence[tf.Tensor],
    shapes: Sequence[Sequence[int | None]],
) -> list[tf.Tensor]:
    """Run a pure function of arrays, and return its float32 results, which have these shapes."""
    if tf.executing_eagerly():
        results = function(*[np.asarray(tensor) for tensor in inputs])
        return [share(array) for array in tf.nest.flatten(results)]
    found = tf.numpy_function(function, inputs, [tf.float32] * len(shapes), stateful=False)
    pairs = zip(tf.nest.flatten(found), shapes, strict=True)
    return [tf.ensure_shape(tensor, shape) for tensor, shape in pairs]
