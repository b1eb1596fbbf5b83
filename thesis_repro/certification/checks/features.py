"""Turn some examples into a small matrix of numbers, on which the checks measure distances."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.examples import Examples

# A random choice of this many pixels or columns keeps distances well enough for a check.
_MOST_COLUMNS = 128


class FeatureMatrix(NamedTuple):
    """A feature matrix has one row for each example, and knows where each column comes from.

    Attributes:
        values: Finite numbers. A text is replaced by a hash of it, and a gap by 0.
        inputs: For each column, the name of the model's input that it comes from.
        is_number: For each column, whether it held numbers rather than text.
    """

    values: np.ndarray
    inputs: np.ndarray
    is_number: np.ndarray

    def columns(self, is_kept: np.ndarray) -> "FeatureMatrix":
        """Return the features with only the columns that the mask keeps."""
        return FeatureMatrix(self.values[:, is_kept], self.inputs[is_kept], self.is_number[is_kept])

    def standardised(self) -> np.ndarray:
        """Return the values with each column at mean 0 and variance 1, so that none dominates."""
        centred = self.values - self.values.mean(axis=0)
        spreads = centred.std(axis=0)
        return np.asarray(centred / np.where(spreads > 0, spreads, 1), np.float32)


def features_of(examples: Examples) -> FeatureMatrix:
    """Return the features of these examples. Sets of one shape get the same columns."""
    # With all the inputs flattened and side by side, some of the columns are kept. Each has the
    # number of the input that owns it, and its place within that input.
    widths = [math.prod(shape) for shape in examples.shapes]
    kept = np.sort(np.random.default_rng(0).permutation(sum(widths))[:_MOST_COLUMNS])
    owners = np.repeat(np.arange(len(widths)), widths)[kept]
    places = kept - np.cumsum([0, *widths])[owners]

    values = np.empty((len(examples), len(kept)))
    for rows in examples.chunks():
        for owner, part in enumerate(examples.inputs(rows)):
            cells = part.reshape(len(part), -1)[:, places[owners == owner]]
            if cells.dtype == object:
                cells = pd.util.hash_array(cells.ravel()).reshape(cells.shape) / 2.0**64
            values[rows, owners == owner] = cells
    values[~np.isfinite(values)] = 0

    names = np.array([spec.name for spec in examples.specs], object)
    is_number = np.array([not spec.is_text for spec in examples.specs])
    return FeatureMatrix(values, names[owners], is_number[owners])


def class_labels(examples: Examples) -> np.ndarray:
    """Return each example's class. If the labels are no classes, all the examples are in one."""
    if examples.y.ndim == 1:
        return examples.labels()
    return np.zeros(len(examples), int)


def squared_distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the squared distance from each query to each point, less a constant for each query."""
    distances = queries @ (-2 * points.T)
    distances += np.einsum("ij,ij->i", points, points)
    return np.asarray(distances)


def random_part(examples: Examples, size: int) -> Examples:
    """Return at most `size` of the examples, chosen the same way on every run."""
    if len(examples) <= size:
        return examples
    chosen = np.random.default_rng(0).choice(len(examples), size, replace=False)
    return examples.subset(np.sort(chosen))
