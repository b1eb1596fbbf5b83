"""Turns the data arguments of `certify`, `train` and `verify` into checked examples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.certification.doubts import IF_HONEST
from thesis_repro.certification.predictions import Predictions
from thesis_repro.data.columns import Names, column_names, in_order
from thesis_repro.data.copies import Sample, sample_of
from thesis_repro.data.datasets import read_dataset, read_inputs
from thesis_repro.data.examples import Examples, checked_examples, input_arrays, input_parts
from thesis_repro.data.labels import CLASSES, class_numbers, label_rows
from thesis_repro.errors import UserError
from thesis_repro.networks.classifier import Classifier
from thesis_repro.store.hashing import random_stream


class Reading(NamedTuple):
    """How the training data was read, which all later data must follow."""

    classes: list[Any] | None = None
    divide_by: float = 1.0
    columns: Sequence[Names] = ()  # for each input

    @classmethod
    def recorded_in(cls, content: dict[str, Any]) -> "Reading":
        return cls(content["classes"], content["divide_by"], content.get("columns", ()))


class Intake:
    """The training data comes first, because it settles the names of classes and columns."""

    def __init__(
        self,
        classifier: Classifier | Predictions,
        classes: Sequence[Any] | None,
        divide_by: float = 1.0,
        columns: Sequence[Names] = (),
    ) -> None:
        self._classifier = classifier
        self._label_columns: Names = None
        self.reading = Reading(None if classes is None else [*classes], float(divide_by), columns)

    def examples(self, x: Any, y: Any, source: str) -> Examples:
        specs, (names, divisor, columns) = self._classifier.specs, self.reading
        if isinstance(x, tf.data.Dataset) == (y is not None):
            raise UserError(
                f"{source} must be arrays x and y, or a tf.data.Dataset of pairs alone."
            )
        if y is None:
            x, y = read_dataset(x, specs, source)
        columns = columns or [*map(column_names, input_parts(x, specs, source))]
        if np.ndim(y) == 2 and np.shape(y)[1] > 1:
            self._label_columns = self._label_columns or column_names(y)
            y = in_order(y, self._label_columns, source)
        arrays = input_arrays(x, specs, source, columns)
        task, outputs = self._classifier.loss.task, self._classifier.classes
        if task == CLASSES:
            numbers, names = class_numbers(np.asarray(y), outputs, names, source)
        else:
            numbers = label_rows(y, task, outputs, source)
        self.reading = Reading(names, divisor, columns)
        return checked_examples(arrays, numbers, specs, source, divisor)

    def held_out(self, holdout: Any) -> Examples:
        pair = (holdout, None) if isinstance(holdout, tf.data.Dataset) else holdout
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UserError("holdout must be a pair (x, y) or a tf.data.Dataset.")
        return self.examples(pair[0], pair[1], "The held-out data")

    def unlabelled(self, x: Any) -> Examples:
        """Their labels are all 0."""
        specs, source = self._classifier.specs, "The unlabelled data"
        if isinstance(x, tf.data.Dataset):
            x = read_inputs(x, specs, source)
        arrays = input_arrays(x, specs, source, self.reading.columns)
        blank = np.zeros(len(arrays[0]), np.int32)
        return checked_examples(arrays, blank, specs, source, self.reading.divide_by)


def held_out_sample(
    held_out: Examples,
    training: Examples,
    repeats: str | None,
    allow_overlap: bool,
    kind: str = "held-out",
) -> Sample:
    sample = sample_of(held_out, training, repeats)
    rows = np.flatnonzero(np.isin(held_out.fingerprints, training.fingerprints))
    if rows.size and not (allow_overlap or repeats):
        twin = np.argmax(training.fingerprints == held_out.fingerprints[rows[0]])
        raise UserError(
            f"The {kind} data overlaps the training data: {len(rows):,} of its rows also occur "
            f"there, first row {rows[0]} as training row {twin}. {IF_HONEST} Otherwise count "
            "those rows as errors with --allow_overlap."
        )
    return sample


def prefix_split(examples: Examples, size: int, seed: int) -> tuple[Examples, Examples]:
    """The prefix and the rest. Only the seed decides, because files are often sorted."""
    order = random_stream(seed, "prefix").permutation(len(examples))
    return examples.subset(order[:size]), examples.subset(np.sort(order[size:]))
