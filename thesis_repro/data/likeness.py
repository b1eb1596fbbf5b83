"""This module views rows without the details in which a copy may differ from its original.

Those are a text's case, spacing and punctuation; whether an image is mirrored; and stamps, which
are columns that give each copy a value of its own, such as a time or an order's number.
"""

import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.data.cell_hashes import cell_hashes, text_hashes
from thesis_repro.data.examples import Examples
from thesis_repro.data.stamps import find_stamps

_LEAST_IMAGE_SIDE = 4
_MOST_STAMPED_COLUMNS = 1000


class Likeness:
    """A likeness compares the rows of some sets of one shape, numbered one after the other."""

    def __init__(self, sets: Sequence[Examples]) -> None:
        self._sets = sets
        first = sets[0]
        self._width = sum(math.prod(shape) for shape in first.shapes)
        self._has_text = any(spec.is_text for spec in first.specs)
        is_table = all(len(shape) <= 1 for shape in first.shapes)
        self.stamps = np.arange(0)  # the places of those columns among all the inputs' values
        if is_table and 1 < self._width <= _MOST_STAMPED_COLUMNS:
            self.stamps = find_stamps(sets, self._width)

    def keys(self) -> np.ndarray:
        """Return a hash of each row, which is the same for rows that are equal in this view."""
        if not (self._has_text or self.stamps.size):
            return np.concatenate([each.fingerprints for each in self._sets])
        is_kept = ~np.isin(np.arange(self._width), self.stamps)
        keys = []
        for examples in self._sets:
            for rows in examples.chunks():
                keys.append(cell_hashes(examples, rows)[:, is_kept].sum(axis=1))
        return np.concatenate(keys)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return finite numbers for these rows, which are close only where the rows are alike."""
        ends = np.cumsum([len(examples) for examples in self._sets])
        owners = np.searchsorted(ends, rows, side="right")
        if len(rows) and owners.min() == owners.max():
            found = self._values_in(owners[0], rows - ends[owners[0]])
        else:
            found = np.empty((len(rows), self._width), np.float32)
            for owner in np.unique(owners):
                is_own = owners == owner
                found[is_own] = self._values_in(owner, rows[is_own] - ends[owner])
        found[:, self.stamps] = 0
        found[np.isnan(found)] = 0
        return found

    def _values_in(self, owner: int, rows_from_end: np.ndarray) -> np.ndarray:
        """Return the numbers of some rows of one set, whose places are counted from its end."""
        parts = [_as_numbers(part) for part in self._sets[owner].inputs(rows_from_end)]
        return np.asarray(np.hstack(parts) if len(parts) > 1 else parts[0], np.float32)


def _as_numbers(part: np.ndarray) -> np.ndarray:
    """Return one input as a row of numbers for each example."""
    if part.dtype == object:
        part = text_hashes(part) / 2.0**63
    elif part.ndim in (3, 4) and min(part.shape[1:3]) >= _LEAST_IMAGE_SIDE:
        # With the examples last, each step of a fold works on long rows, which is faster.
        by_pixel = np.ascontiguousarray(np.moveaxis(part, 0, -1))
        part = np.moveaxis(_folded(_folded(by_pixel, axis=0), axis=1), -1, 0)
    return part.reshape(len(part), -1)


def _folded(images: np.ndarray, axis: int) -> np.ndarray:
    """Sort each pixel and its mirror image, so that mirroring along this axis changes nothing."""
    folded = np.empty_like(images)
    source, target = np.moveaxis(images, axis, 0), np.moveaxis(folded, axis, 0)
    half = len(source) // 2
    mirrored = source[::-1]
    np.minimum(source[:half], mirrored[:half], out=target[:half])
    np.maximum(source[half:], mirrored[half:], out=target[half:])
    return folded
