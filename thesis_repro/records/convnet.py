"""This module builds the prefix cells' convolutional network, and trains it in a few epochs.

The layout and the rates are those of Jordan's airbench (arXiv:2404.00498, and its Muon variant):
a whitening first layer, filters that start as the identity, and orthogonalised steps.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from llvmlite import binding

from thesis_repro.data.examples import Examples
from thesis_repro.progress import track
from thesis_repro.startup import arithmetic

layers = keras.layers

_BATCH_SIZE = 2000
_PART = 100  # examples that are normalised together, few enough to stay in the processor's cache
_FILTER_RATE, _SHIFT_RATE, _HEAD_RATE, _DECAY = 0.24, 0.053, 0.67, 0.004
_FILTER_MOMENTUM, _MOMENTUM, _SMOOTHING, _EPSILON = 0.6, 0.85, 0.2, 1e-4


class Convolutional(NamedTuple):
    """This design gives a convolutional network, its augmentation and its prefix."""

    widths: Sequence[int]  # of stages with two 3 x 3 convolutions and a pooling between them
    padding: str  # of the first layer, which decides whether the sides halve evenly
    shift: int  # the most pixels by which augmentation moves an image
    warp: float  # the deviation of each entry of its linear map
    flip: bool
    prefix_fraction: float
    epochs: int


def build(design: Convolutional, shape: Sequence[int]) -> keras.Model:
    """Return the untrained network, which averages over views of its image.

    The views are the image, the image moved by a pixel, and their mirrors if training mirrors.
    """
    whitening = layers.Conv2D(8 * shape[2], 2, 1, design.padding, use_bias=False)
    body = [whitening, layers.Activation("swish")]
    for width in design.widths:
        for pooling in ([layers.MaxPool2D()], []):
            body += [layers.Conv2D(width, 3, 1, "same", use_bias=False), *pooling]
            body += [layers.BatchNormalization(epsilon=_EPSILON, scale=False)]
            body += [layers.Activation("swish")]
    body.append(layers.GlobalMaxPooling2D())
    image = keras.Input(tuple(shape))
    centred = layers.Rescaling(4.0, -2.0)(image)
    views = [centred]
    if design.flip:
        views.append(centred[:, :, ::-1])
    views += [layers.Cropping2D(((1, 0), (1, 0)))(view) for view in views]
    for layer in body:
        views = [*map(layer, views)]
    return keras.Model(
        image, layers.Dense(10, use_bias=False, name="head")(layers.Average()(views))
    )


def train(
    model: keras.Model, design: Convolutional, prefix: Examples, rng: np.random.Generator
) -> None:
    """Set every weight of a model from `build`, by training on the prefix and nothing else."""
    (x,), y = prefix.inputs(slice(None)), prefix.labels()
    network = _Network(design, _whitening(4 * x[:5000] - 2), rng)
    size = min(_BATCH_SIZE, len(y))
    steps = math.ceil(design.epochs * len(y) / size)
    order = np.concatenate([rng.permutation(len(y)) for _ in range(design.epochs + 1)])
    # Each image is mirrored in every second epoch, which shows more than tossing coins would.
    mirrored = design.flip * (rng.integers(2, size=len(y))[order] + np.arange(len(order)) // len(y))
    for step in track(range(steps), "training"):
        total = [tf.zeros_like(weight) for weight in network.weights]
        for places in np.array_split(np.arange(size) + step * size, math.ceil(size / _PART)):
            maps = random_maps(design.shift, design.warp, x.shape[1], mirrored[places] % 2, rng)
            total = network.add_gradients(total, x[order[places]], maps, y[order[places]])
        network.step(total, tf.constant(1 - step / steps))
    some = np.array_split(x[:5000], math.ceil(len(x[:5000]) / _PART))
    network.write(model, [network.moments(part) for part in some])


def _whitening(images: np.ndarray) -> np.ndarray:
    """Return filters that decorrelate 2 x 2 patches, each with both signs."""
    patches = np.lib.stride_tricks.sliding_window_view(images, (1, 2, 2, 1))[..., 0, :, :, 0]
    rows = np.moveaxis(patches, 3, -1).reshape(-1, 4 * images.shape[3])
    energies, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    filters = (axes / np.sqrt(np.abs(energies) + 5e-4)).reshape(2, 2, images.shape[3], -1)
    return np.concatenate([filters, -filters], axis=3).astype(np.float32)


def random_maps(
    shift: int, warp: float, side: int, mirrored: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return each image's affine map from a pixel to its source, as TensorFlow takes it."""
    count, middle = len(mirrored), (side - 1) / 2
    linear = np.eye(2) + rng.normal(0, warp, (count, 2, 2))
    linear[:, :, 0] *= 1 - 2 * mirrored[:, None]
    moves = rng.integers(-shift, shift + 1, (count, 2))
    affine = np.dstack([linear, middle + moves - middle * linear.sum(axis=2)])
    return np.pad(affine.reshape(count, 6), [(0, 0), (0, 2)]).astype(np.float32)


def moved(images: tf.Tensor, maps: tf.Tensor) -> tf.Tensor:
    """Return the images, each under its own map from `random_maps`."""
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=maps,
        output_shape=images.shape[1:3],
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="REFLECT",
    )


class _Network:
    """This is `build`'s network for one view, on bare tensors."""

    def __init__(self, design: Convolutional, whitening: np.ndarray, rng: np.random.Generator):
        self._whitening, self._padding = whitening, design.padding.upper()
        sizes = [whitening.shape[3], *np.repeat(design.widths, 2).tolist()]
        self._filters = [tf.Variable(_identity(a, b, rng)) for a, b in itertools.pairwise(sizes)]
        self._shifts = [tf.Variable(tf.zeros(size)) for size in sizes[1:]]
        self._head = tf.Variable(rng.standard_normal((sizes[-1], 10), np.float32))
        self.weights = [*self._filters, *self._shifts, self._head]
        self._momenta = [tf.Variable(tf.zeros_like(weight)) for weight in self.weights]
        # Nearly twice as fast where the processor has it. The certified network has float32.
        is_native = binding.get_host_cpu_features().get("avx512bf16") and arithmetic()["onednn"]
        self._dtype = tf.bfloat16 if is_native else tf.float32

    def _run(self, images: tf.Tensor) -> tuple[tf.Tensor, list[Any]]:
        """Return the logits, and each normalisation's mean and variance over these images."""

        def convolved(maps: tf.Tensor, filters: Any, padding: str) -> tf.Tensor:
            return tf.nn.conv2d(maps, tf.cast(filters, self._dtype), 1, padding)

        maps, moments = tf.cast(4 * images - 2, self._dtype), []
        maps = _swish(convolved(maps, self._whitening, self._padding))
        for number, (filters, shift) in enumerate(zip(self._filters, self._shifts, strict=True)):
            maps = convolved(maps, filters, "SAME")
            maps = maps if number % 2 else tf.nn.max_pool2d(maps, 2, 2, "VALID")
            maps, *found = tf.compat.v1.nn.fused_batch_norm(
                maps, tf.ones_like(shift), shift, epsilon=_EPSILON
            )
            maps = _swish(maps)
            moments.append(found)
        features = tf.reduce_max(tf.cast(maps, tf.float32), (1, 2))
        return features @ self._head / len(self._head.value()), moments

    @tf.function(reduce_retracing=True)
    def moments(self, images: tf.Tensor) -> list[Any]:
        """Return each normalisation's mean and variance over these images."""
        return self._run(images)[1]

    @tf.function
    def add_gradients(
        self, total: list[tf.Tensor], images: tf.Tensor, maps: tf.Tensor, y: tf.Tensor
    ) -> list[tf.Tensor]:
        """Return `total` plus the gradients of the summed loss on the moved images."""
        inputs = moved(images, maps)
        targets = tf.one_hot(y, 10) * (1 - _SMOOTHING) + _SMOOTHING / 10
        with tf.GradientTape() as tape:
            loss = tf.nn.softmax_cross_entropy_with_logits(targets, self._run(inputs)[0])
        return [*map(tf.add, total, tape.gradient(loss, self.weights))]

    @tf.function
    def step(self, gradients: list[tf.Tensor], share: tf.Tensor) -> None:
        """Take one step with Nesterov's momentum, at this share of each rate."""
        for weight, momentum, gradient in zip(self.weights, self._momenta, gradients, strict=True):
            if weight.shape.rank == 4:
                ahead = gradient + _FILTER_MOMENTUM * momentum.assign(
                    _FILTER_MOMENTUM * momentum + gradient
                )
                even = weight * math.sqrt(weight.shape[3]) / tf.norm(weight)
                weight.assign(even - share * _FILTER_RATE * orthogonalised(ahead))
            else:
                rate = _HEAD_RATE if weight is self._head else _SHIFT_RATE
                move = rate * gradient + _DECAY * weight
                weight.assign_sub(
                    share * (move + _MOMENTUM * momentum.assign(_MOMENTUM * momentum + move))
                )

    def write(self, model: keras.Model, moments: Sequence[Any]) -> None:
        """Copy the weights, and the means of these moments, into a model from `build`."""
        arrays = [[self._whitening]]
        for number, (filters, shift) in enumerate(zip(self._filters, self._shifts, strict=True)):
            arrays += [[filters], [shift, *np.mean([each[number] for each in moments], axis=0)]]
        arrays.append([self._head / len(self._head.value())])
        for layer, own in zip(
            (x for x in model.layers if getattr(x, "weights", [])), arrays, strict=True
        ):
            layer.set_weights([*map(np.array, own)])


def _identity(inputs: int, outputs: int, rng: np.random.Generator) -> np.ndarray:
    """Return filters of which as many as possible copy an input. The others are random."""
    filters = rng.uniform(-1, 1, (3, 3, inputs, outputs)) / math.sqrt(9 * inputs)
    filters[..., :inputs] = 0
    filters[1, 1] += np.eye(inputs, outputs)
    return filters.astype(np.float32)


@tf.custom_gradient
def _swish(maps: tf.Tensor) -> Any:
    """Return swish with a gradient that, unlike TensorFlow's own, reuses the sigmoid."""
    gate = tf.sigmoid(maps)
    outputs = maps * gate
    return outputs, lambda slopes: slopes * (gate + outputs * (1 - gate))


def orthogonalised(filters: tf.Tensor) -> tf.Tensor:
    """Bring each singular value near to 1, by three steps of Newton and Schulz."""
    matrix = tf.reshape(filters, (-1, filters.shape[-1]))
    matrix /= tf.norm(matrix) + 1e-7
    for _ in range(3):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return tf.reshape(matrix, filters.shape)
