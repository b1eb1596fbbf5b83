"""Turns the data arguments of `certify`, `train` and `verify` into checked examples."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from thesis_repro.certification.notes import IF_HONEST
from thesis_repro.data.annotated import annotated, table_of
from thesis_repro.data.columns import Names, column_names, in_order
from thesis_repro.data.copies import Sample, sample_of
from thesis_repro.data.datasets import read_dataset, read_inputs
from thesis_repro.data.examples import (
    Examples,
    InputSpec,
    checked_examples,
    input_arrays,
    input_parts,
    is_table,
)
from thesis_repro.data.groups import GroupNumbers, require_aligned, require_whole_groups, set_apart
from thesis_repro.data.labels import CLASSES, class_numbers, label_rows
from thesis_repro.errors import UserError
from thesis_repro.networks.losses import Loss
from thesis_repro.store.hashing import random_stream


class Reading(NamedTuple):
    """How the training data was read, which all later data must follow."""

    classes: list[Any] | None = None
    divide_by: float = 1.0
    columns: Sequence[Names] = ()  # for each input

    @classmethod
    def recorded_in(cls, content: dict[str, Any]) -> "Reading":
        return cls(content["classes"], content["divide_by"], content.get("columns", ()))


class Predictor(Protocol):
    @property
    def specs(self) -> Sequence[InputSpec]: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def classes(self) -> int: ...


class Intake:
    """The training data comes first, because it settles the names of classes and columns."""

    def __init__(
        self,
        classifier: Predictor,
        classes: Sequence[Any] | None,
        divide_by: float = 1.0,
        columns: Sequence[Names] = (),
    ) -> None:
        self._classifier = classifier
        self._label_columns: Names = None
        self._group_numbers = GroupNumbers()
        self.reading = Reading(None if classes is None else [*classes], float(divide_by), columns)

    def examples(self, x: Any, y: Any, source: str, groups: Any = None) -> Examples:
        specs, (names, divisor, columns) = self._classifier.specs, self.reading
        x, other_columns = annotated(x).inputs, annotated(x).other_columns
        if isinstance(x, tf.data.Dataset) == (y is not None):
            raise UserError(
                f"{source} must be arrays x and y, or a tf.data.Dataset of pairs alone."
            )
        if y is None and groups is not None and not isinstance(groups, str):
            raise UserError("A tf.data.Dataset may shuffle, so --group must name one of its keys.")
        if y is None:
            x, y = read_dataset(x, specs, source)
        x, groups = set_apart(x, groups, source)
        require_aligned(groups, [y, *(x.values() if isinstance(x, dict) else [x])], source)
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
        found = checked_examples(arrays, numbers, specs, source, divisor, is_table(x))
        found = self._with_table(found, x, other_columns)
        if groups is None:
            return found
        return dataclasses.replace(found, groups=self._group_numbers(groups, len(found), source))

    def held_out(self, holdout: Any, groups: Any = None) -> Examples:
        """It may bring groups of its own, in place of these."""
        parts = (holdout, None) if isinstance(holdout, tf.data.Dataset) else holdout
        if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
            raise UserError("--holdout must be (x, y), (x, y, groups) or a tf.data.Dataset.")
        x, y, groups = (*parts, groups)[:3]
        return self.examples(x, y, "The held-out data", groups)

    def held_out_beside(self, holdout: Any, training: Examples, groups: Any) -> Examples:
        found = self.held_out(holdout, groups if isinstance(groups, str) else None)
        if (found.groups is None) != (training.groups is None):
            raise UserError(
                "Only one of the two sets has groups. Give groups=, and holdout=(x, y, groups)."
            )
        require_whole_groups(training, found, "the training and the held-out data")
        return found

    def unlabelled(self, x: Any) -> Examples:
        """Their labels are all 0."""
        specs, source = self._classifier.specs, "The unlabelled data"
        x, other_columns = annotated(x).inputs, annotated(x).other_columns
        if isinstance(x, tf.data.Dataset):
            x = read_inputs(x, specs, source)
        arrays = input_arrays(x, specs, source, self.reading.columns)
        blank = np.zeros(len(arrays[0]), np.int32)
        found = checked_examples(arrays, blank, specs, source, self.reading.divide_by, is_table(x))
        return self._with_table(found, x, other_columns)

    def _with_table(self, found: Examples, x: Any, other_columns: Mapping[str, Any]) -> Examples:
        """Return the examples with the named columns that they came from, for the checks."""
        names: list[str] = []
        if is_table(x):
            for spec, columns in zip(found.specs, self.reading.columns, strict=True):
                names += columns or [spec.name]
        table = table_of(x, other_columns)
        table = {name: column for name, column in table.items() if len(column) == len(found)}
        return dataclasses.replace(found, table=table, input_columns=names)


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
    rows = prefix_rows(examples.units, size, seed)
    is_rest = np.ones(len(examples), bool)
    is_rest[rows] = False
    return examples.subset(rows), examples.subset(is_rest)


def prefix_rows(units: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Those of `size` whole groups, or that many single rows, in a random order."""
    distinct, places = np.unique(units, return_inverse=True)
    ranks = np.argsort(random_stream(seed, "prefix").permutation(len(distinct)))[places]
    return np.argsort(ranks, kind="stable")[: np.sum(ranks < size)]
