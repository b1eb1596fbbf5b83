"""Translations and elastic deformations of images with their channels last."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

_MODES = {"black": "grid-constant", "edge": "nearest"}


def translate(image: np.ndarray, rng: np.random.Generator, *, reach: int, fill: str) -> np.ndarray:
    """Shift by up to `reach` pixels along each axis, never by none."""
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


def replace_with_copies(
    x: np.ndarray, y: np.ndarray, fraction: float, change: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The same number of examples, the last `fraction` being changed copies of the first ones."""
    copies = int(fraction * len(y))
    kept = len(y) - copies
    images = np.array([*x[:kept], *map(change, x[:copies])])
    return images, np.concatenate([y[:kept], y[:copies]])
