"""Turns the data arguments of `certify` and `verify` into checked examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.data.datasets import read_dataset
from thesis_repro.data.examples import Examples, checked_examples, input_arrays
from thesis_repro.data.labels import class_numbers
from thesis_repro.errors import UserError
from thesis_repro.networks.classifier import Classifier
from thesis_repro.store.hashing import random_stream


class Intake:
    """The training data comes first, because it settles the classes' names."""

    def __init__(
        self, classifier: Classifier, names: Sequence[Any] | None, divisor: float = 1.0
    ) -> None:
        self._classifier, self._divisor = classifier, float(divisor)
        self.names = None if names is None else list(names)

    def examples(self, x: Any, y: Any, source: str) -> Examples:
        specs = self._classifier.specs
        if isinstance(x, tf.data.Dataset) == (y is not None):
            raise UserError(
                f"{source} must be arrays x and y, or a tf.data.Dataset of pairs alone."
            )
        if y is None:
            x, y = read_dataset(x, specs, source)
        arrays, y = input_arrays(x, specs, source), np.asarray(y)
        numbers, self.names = class_numbers(y, self._classifier.classes, self.names, source)
        return checked_examples(arrays, numbers, specs, source, self._divisor)

    def held_out(self, holdout: Any) -> Examples:
        pair = (holdout, None) if isinstance(holdout, tf.data.Dataset) else holdout
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UserError("holdout must be a pair (x, y) or a tf.data.Dataset.")
        return self.examples(pair[0], pair[1], "The held-out data")


def overlapping_rows(held_out: Examples, training: Examples, allowed: bool) -> list[int]:
    rows = np.flatnonzero(np.isin(held_out.fingerprints, training.fingerprints)).tolist()
    if rows and not allowed:
        twin = np.argmax(training.fingerprints == held_out.fingerprints[rows[0]])
        raise UserError(
            f"The held-out data overlaps the training data: {len(rows):,} of its rows also occur "
            f"there, first row {rows[0]} as training row {twin}. Split the data again, or count "
            "those rows as errors with --allow_overlap."
        )
    return rows


def unseen_rows(prior_rows: Any, x: Any, count: int) -> np.ndarray:
    """The rows that the prior did not see, from row numbers, a slice or a mask of those it did."""
    if isinstance(prior_rows, slice):
        prior_rows = range(count)[prior_rows]
    rows = np.asarray(sorted(prior_rows) if isinstance(prior_rows, set) else prior_rows)
    if rows.shape == (count,) and np.isin(rows, (0, 1)).all():
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise UserError(
            "--prior_rows must be a list of row numbers, or a mask with one for each row."
        )
    if rows.size in (1, 2):
        raise UserError(
            f"--prior_rows lists rows, and has only {rows.tolist()}. For a range, give start:stop "
            "(in Python, range(start, stop))."
        )
    if rows.size and isinstance(x, tf.data.Dataset):
        raise UserError(
            "A tf.data.Dataset may shuffle, so its rows have no numbers. Leave the prior's rows "
            "out of it and give prior_rows=[], or give arrays."
        )
    if (outside := rows[(rows < 0) | (rows >= count)]).size:
        raise UserError(f"--prior_rows has {outside[0]}, but the rows go from 0 to {count - 1}.")
    if not (unseen := np.setdiff1d(np.arange(count), rows)).size:
        raise UserError("The prior saw every row, which leaves none to compute a bound on.")
    return unseen


def prefix_split(examples: Examples, size: int, seed: int) -> tuple[Examples, Examples]:
    """The prefix and the rest. Only the seed decides, because files are often sorted."""
    order = random_stream(seed, "prefix").permutation(len(examples))
    return examples.subset(order[:size]), examples.subset(np.sort(order[size:]))
