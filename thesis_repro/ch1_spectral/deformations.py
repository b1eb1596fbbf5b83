"""This module changes images and labels for chapter 1's data sets. Channels come last."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

_MODES = {"black": "grid-constant", "edge": "nearest"}


def translate(image: np.ndarray, rng: np.random.Generator, *, reach: int, fill: str) -> np.ndarray:
    """Return the image shifted by up to `reach` pixels along each axis, but never by none."""
    shift = np.zeros(2, np.int64)
    while not shift.any():
        shift = rng.integers(-reach, reach + 1, size=2)
    return ndimage.shift(image, (*shift, 0), order=0, mode=_MODES[fill])


def deform(
    image: np.ndarray, rng: np.random.Generator, *, strength: float, smoothness: float, fill: str
) -> np.ndarray:
    """Move each pixel by `strength` times a uniform random field, blurred over `smoothness`."""
    field = rng.uniform(-1, 1, (2, *image.shape[:2]))
    moves = strength * ndimage.gaussian_filter(field, (0, smoothness, smoothness), mode="constant")
    places = np.indices(image.shape[:2]) + moves
    channels = np.moveaxis(image, -1, 0)
    return np.stack(
        [ndimage.map_coordinates(c, places, order=1, mode=_MODES[fill]) for c in channels], -1
    )


def scramble(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the images with their pixels in one random order, which all of them share."""
    count, height, width, channels = images.shape
    pixels = images.reshape(count, height * width, channels)
    return pixels[:, rng.permutation(height * width)].reshape(images.shape)


def randomise_labels(y: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return the labels with their first `fraction` drawn uniformly from the ten classes."""
    count = int(fraction * len(y))
    labels = y.copy()
    labels[:count] = rng.integers(10, size=count)
    return labels


def replace_with_copies(
    x: np.ndarray, y: np.ndarray, fraction: float, change: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the examples with their last `fraction` replaced by changed copies of the first."""
    copies = int(fraction * len(y))
    kept = len(y) - copies
    images = np.array([*x[:kept], *map(change, x[:copies])])
    return images, np.concatenate([y[:kept], y[:copies]])
