"""A fixed wavelet-scattering front end. It has no weights, and treats each image alone.

The cascade is that of Bruna and Mallat (2013). Its first order keeps the wavelets' phase by
rectifying them, as Mallat, Zhang and Rochette (2020) do.
"""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import linalg

from thesis_repro.networks.compat import Config, Shape
from thesis_repro.networks.deskewing import deskewed

_COARSE_ANGLES = 4  # of the second order, and of the colours
_POOL_WIDTH = 0.45  # of a cell
_SMALLEST_SIDE = 8


def morlet_filters(scale: int, angles: int) -> np.ndarray:
    """Return a kernel for one channel: the wavelets' real parts, then their imaginary parts.

    Each filter sums to 0.
    """
    width, frequency = 0.8 * 2**scale, 0.75 * math.pi / 2**scale
    radius = math.ceil(3.2 * width)
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1][..., None, None]
    turns = np.arange(angles) * math.pi / angles
    across = rows * np.cos(turns) + columns * np.sin(turns)
    along = columns * np.cos(turns) - rows * np.sin(turns)
    envelope = np.exp(-(across**2 + along**2 / 4) / (2 * width**2))
    envelope /= envelope.sum(axis=(0, 1))
    wave = np.exp(1j * frequency * across)
    wavelets = envelope * (wave - np.sum(envelope * wave, axis=(0, 1)))
    return np.concatenate([wavelets.real, wavelets.imag], axis=-1).astype(np.float32)


@keras.utils.register_keras_serializable(package="thesis_repro")
class Scattering2D(keras.layers.Layer):
    """A layer that turns images, channels last, into `cells` x `cells` vectors of features.

    Args:
        cells: The side of the grid that the features are pooled on.
        angles: How many directions the wavelets have.
        per_cell: Normalise each cell alone, which suits strokes better than photographs.
        order: 2 adds wavelets of wavelets, which describe texture; 1 leaves them out.
        gamma: Raise the pixels to this power first. Below 1, dark detail counts for more.
        mirror: Average the features of the image and of its mirror image.
        deskew: Centre, straighten and size each image by its own moments, as suits handwriting.
        **kwargs: As for any Keras layer.
    """

    def __init__(
        self,
        cells: int = 5,
        angles: int = 6,
        per_cell: bool = False,
        *,
        order: int = 2,
        gamma: float = 1.0,
        mirror: bool = False,
        deskew: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if cells < 1 or angles < 1:
            raise ValueError(f"cells and angles must be at least 1, not {cells} and {angles}")
        if order not in (1, 2) or not gamma > 0:
            raise ValueError(f"order must be 1 or 2, and gamma positive, not {order} and {gamma}")
        self.cells, self.angles, self.per_cell = cells, angles, per_cell
        self.order, self.gamma, self.mirror, self.deskew = order, gamma, mirror, deskew

    def build(self, shape: Shape) -> None:
        """Refuse inputs that are not images of a known, large enough size."""
        if len(shape) != 4 or None in tuple(shape)[1:] or min(shape[1:3]) < _SMALLEST_SIDE:
            raise ValueError(
                f"Scattering2D takes images of a known shape (height, width, channels), with "
                f"sides of {_SMALLEST_SIDE} or more, not {tuple(shape)[1:]}"
            )
        self.workspace = 12 * self.angles * shape[1] * shape[2]
        super().build(shape)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        """Return the features of a batch of images. Their entries are about 1 in size."""
        images = tf.cast(images, tf.float32)
        if self.gamma != 1:
            images = tf.sign(images) * tf.abs(images) ** self.gamma
        images = deskewed(images) if self.deskew else images
        features = self._features(images)
        if self.mirror:
            features = (features + self._features(tf.reverse(images, [2]))) / 2
        return tf.cast(features, self.compute_dtype)

    def _features(self, images: tf.Tensor) -> tf.Tensor:
        grey = tf.reduce_mean(images, axis=3, keepdims=True)
        fine, coarse = (_filter(grey, scale, self.angles) for scale in (0, 1))
        groups = [self._rectify(fine), self._rectify(coarse)]
        if self.order == 2:
            second = _filter(_modulus(*tf.split(fine, 2, axis=3)), 1, _COARSE_ANGLES)
            second = tf.reshape(second, (-1, *second.shape[1:3], self.angles, 2, _COARSE_ANGLES))
            second = _modulus(*tf.unstack(second, axis=4))
            second = tf.reshape(second, (-1, *second.shape[1:3], self.angles * _COARSE_ANGLES))
            groups.append(self._pool(second))
        if images.shape[3] > 1:
            colours = tf.tensordot(images, linalg.helmert(images.shape[3]).T.astype("float32"), 1)
            parts = colours, _filter(colours, 1, _COARSE_ANGLES)
            groups.append(tf.concat([self._rectify(part) for part in parts], axis=3))
        # Relative to the image's contrast, so that the pixels' scale does not matter.
        floor = 1e-3 * tf.reduce_mean(groups[0], axis=(1, 2, 3), keepdims=True)
        floor += 1e-4 * tf.reduce_mean(tf.abs(images), axis=(1, 2, 3), keepdims=True) + 1e-20
        return tf.concat([_normalise(group, floor, self.per_cell) for group in groups], axis=3)

    def compute_output_shape(self, shape: Shape) -> tuple[int | None, ...]:
        """Return the shape of the features."""
        colour = (shape[3] - 1) * (2 + 4 * _COARSE_ANGLES)
        grey = self.angles * (8 + _COARSE_ANGLES * (self.order - 1))
        return shape[0], self.cells, self.cells, grey + colour

    def get_config(self) -> Config:
        """Return the arguments that rebuild this layer."""
        own = "cells", "angles", "per_cell", "order", "gamma", "mirror", "deskew"
        return {**super().get_config(), **{name: getattr(self, name) for name in own}}

    def _rectify(self, maps: tf.Tensor) -> tf.Tensor:
        """Return the pooled positive parts of the maps, and then their pooled negative parts."""
        return tf.concat([self._pool(tf.nn.relu(maps)), self._pool(tf.nn.relu(-maps))], axis=3)

    def _pool(self, maps: tf.Tensor) -> tf.Tensor:
        down, across = (_gaussian_windows(self.cells, size) for size in maps.shape[1:3])
        return tf.einsum("jw,biwc->bijc", across, tf.einsum("ih,bhwc->biwc", down, maps))


def _filter(maps: tf.Tensor, scale: int, angles: int) -> tf.Tensor:
    """Apply every wavelet of this scale to each channel, at a stride of 2^scale."""
    kernel = morlet_filters(scale, angles)
    _, height, width, channels = maps.shape
    planes = tf.reshape(tf.transpose(maps, (0, 3, 1, 2)), (-1, height, width, 1))
    margin = (len(kernel) // 2,) * 2
    planes = tf.pad(planes, [(0, 0), margin, margin, (0, 0)], "SYMMETRIC")
    found = tf.nn.conv2d(planes, kernel, 2**scale, "VALID")
    _, height, width, filters = found.shape
    found = tf.transpose(tf.reshape(found, (-1, channels, height, width, filters)), (0, 2, 3, 1, 4))
    return tf.reshape(found, (-1, height, width, channels * filters))


def _modulus(real: tf.Tensor, imaginary: tf.Tensor) -> tf.Tensor:
    return tf.sqrt(tf.square(real) + tf.square(imaginary) + 1e-30)


def _gaussian_windows(cells: int, size: int) -> np.ndarray:
    """Return, for each cell along one side, the weights with which it averages the pixels."""
    gaps = np.arange(0.5, cells)[:, None] - np.arange(0.5, size) * cells / size
    exponents = (gaps / _POOL_WIDTH) ** 2 / 2
    windows = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
    return (windows / windows.sum(axis=1, keepdims=True)).astype(np.float32)


def _normalise(group: tf.Tensor, floor: tf.Tensor, per_cell: bool) -> tf.Tensor:
    """Return the features' centred square roots, with a mean square of about 1 in each image."""
    roots = tf.sqrt(group + floor)
    axes = [3] if per_cell else [1, 2, 3]
    contrast = tf.reduce_mean(group, axes, keepdims=True)
    contrast += 0.3 * tf.reduce_mean(contrast, (1, 2), keepdims=True) + floor
    cells = (roots - tf.reduce_mean(roots, axes, keepdims=True)) * tf.math.rsqrt(contrast)
    return cells * tf.math.rsqrt(tf.reduce_mean(tf.square(cells), (1, 2, 3), keepdims=True) + 1e-3)
