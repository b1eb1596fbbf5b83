"""Turn the data arguments of the public calls into checked examples."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import annotated, table_of
from thesis_repro.data.columns import column_names, columns_of, in_order, own_names
from thesis_repro.data.duplicates import Sample, if_honest, sample_of
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.groups import GroupNumbers, require_aligned, require_whole_groups, set_apart
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.column import GROUP, IGNORED
from thesis_repro.data.kinds.layout import notation_of
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.data.label_names import spelling_notes
from thesis_repro.data.labels import (
    CLASSES,
    class_numbers,
    dense,
    label_rows,
    label_type,
    numbers_with_more_classes,
)
from thesis_repro.data.model_inputs import checked_examples, input_parts, is_table
from thesis_repro.data.origin import Notation, origin_of
from thesis_repro.data.totals import require_no_totals
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_dataset
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from thesis_repro.metrics.loss import Loss


class TakesExamples(Protocol):
    """Examples are read to fit these three properties of a predictor."""

    @property
    def specs(self) -> Sequence[InputSpec]:
        """These are the inputs that it takes."""

    @property
    def loss(self) -> "Loss":
        """This loss decides what form the labels have."""

    @property
    def classes(self) -> int:
        """This is how many scores it gives each example."""


class Intake:
    """An intake reads all the data of one call in the same way.

    The first set that it reads settles the names of the classes and of the columns, so the
    training data must come first.

    Attributes:
        reading: What has been settled about how inputs and labels are read.
        notes: What was put right while reading.
    """

    def __init__(
        self,
        predictor: TakesExamples,
        classes: Sequence[Any] | None,
        divide_by: float = 1.0,
        *,
        like: InputFormat | None = None,
        options: TableOptions | None = None,
    ) -> None:
        """Prepare to read for a predictor. `like` is how its training data was read, if known."""
        self._predictor, self._options = predictor, options or TableOptions()
        self._group_numbers = GroupNumbers()
        self._is_first = True
        self._label_order: list[str] | None = None
        names = None if classes is None else list(classes)
        self.reading = (like or InputFormat())._replace(classes=names, divide_by=float(divide_by))
        self.notes: list[str] = []

    def examples(
        self, x: Any, y: Any, source: str, groups: Any = None, *, has_more_classes: bool = False
    ) -> Examples:
        """Return labelled examples. `source` is what a message calls them.

        A set that only the checks read may have more classes than the predictor knows.
        """
        specs = self._predictor.specs
        x, other_columns, y = annotated(x).inputs, annotated(x).other_columns, dense(y)
        if is_dataset(x) == (y is not None):
            raise UserError(
                f"{source} must be arrays x and y, or a tf.data.Dataset of pairs alone."
            )
        if y is None and groups is not None and not isinstance(groups, str):
            raise UserError(
                f"A tf.data.Dataset may shuffle, so {argument('group')} must name one of its keys."
            )
        if y is None:
            from thesis_repro.data.datasets import read_dataset

            x, y = read_dataset(x, specs, source)
        x, groups = set_apart(x, groups, source)
        require_aligned(groups, [y, *(x.values() if isinstance(x, dict) else [x])], source)
        table = table_of(x, other_columns)
        require_no_totals([y, groups, *table.values()], origin_of(y, source))
        if self._is_first:
            self._settle_columns(x, source, other_columns, groups)
        arrays = self.reading.arrays(x, specs, source, self._options)
        labels = self._labels(y, source, self._notation_of(x), has_more_classes)
        self._is_first = False
        divisor, allows_gaps = self.reading.divide_by, self.reading.allows_gaps(x)
        found = checked_examples(arrays, labels, specs, source, divisor, allows_gaps)
        found = self._with_table(found, x, table, source)
        if groups is None:
            return found
        return dataclasses.replace(found, groups=self._group_numbers(groups, len(found), source))

    def held_out(self, holdout: Any, groups: Any = None) -> Examples:
        """Return the examples of a test set, whose own groups take the place of `groups`."""
        parts = (holdout, None) if is_dataset(holdout) else holdout
        if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
            raise UserError(
                f"{argument('holdout')} must be (x, y), (x, y, groups) or a tf.data.Dataset."
            )
        x, y, groups = (*parts, groups)[:3]
        return self.examples(x, y, "The held-out data", groups)

    def held_out_beside(self, holdout: Any, training: Examples, groups: Any) -> Examples:
        """Return the examples of a test set that shares no group with the training data."""
        found = self.held_out(holdout, groups if isinstance(groups, str) else None)
        if (found.groups is None) != (training.groups is None):
            raise UserError(
                "Only one of the two sets has groups. Give the training data's as groups=, and "
                "the test set's in holdout=(x, y, groups)."
            )
        require_whole_groups(training, found, "the training and the held-out data")
        return found

    def unlabelled(self, x: Any) -> Examples:
        """Return examples for inputs without labels. Each gets the label 0."""
        specs, source = self._predictor.specs, "The unlabelled data"
        x, other_columns = annotated(x).inputs, annotated(x).other_columns
        if is_dataset(x):
            from thesis_repro.data.datasets import read_inputs

            x = read_inputs(x, specs, source)
        found = self.reading.unlabelled(x, specs, source, self._options)
        return self._with_table(found, x, table_of(x, other_columns), source)

    def _settle_columns(
        self, x: Any, source: str, other_columns: Mapping[str, Any], groups: Any
    ) -> None:
        """Record which columns each input takes, and how they are read."""
        specs = self._predictor.specs
        layout = self.reading.layout_for(x, specs, source, self._options)
        if layout is None:
            if self._options.kinds:
                raise UserError(
                    f"{argument('kinds')} names columns, but {source.lower()} is not a table. "
                    "Leave that option out."
                )
            columns = [column_names(part) for part in input_parts(x, specs, source)]
        else:
            left_out = dict.fromkeys(other_columns, IGNORED)
            if isinstance(groups, pd.Series) and isinstance(groups.name, str):
                left_out[groups.name] = GROUP
            layout = layout.with_left_out(left_out)
            columns = [
                None if list(names) == [spec.name] else list(names)
                for spec, names in zip(specs, layout.taken_by(specs), strict=True)
            ]
        self.reading = self.reading._replace(columns=self.reading.columns or columns, table=layout)

    def _labels(
        self, y: Any, source: str, notation: Notation, has_more_classes: bool
    ) -> np.ndarray:
        """Return the labels as the loss takes them, and record how the first ones were written."""
        task, outputs = self._predictor.loss.task, self._predictor.classes
        names, label_columns = self.reading.classes, self.reading.label_columns
        if isinstance(y, pd.DataFrame) and y.shape[1] > 1:
            self._label_order = self._label_order or label_columns or column_names(y)
            y = in_order(y, self._label_order, source)
            label_columns = label_columns or own_names(y)
        if task != CLASSES:
            self.reading = self.reading._replace(label_columns=label_columns)
            return label_rows(y, task, outputs, source, notation)
        if has_more_classes:
            return numbers_with_more_classes(y, outputs, names, source)
        numbers, names = class_numbers(y, outputs, names, source)
        self.notes += spelling_notes(y, names)
        given_as = self.reading.label_type or label_type(y)
        self.reading = self.reading._replace(
            classes=names, label_type=given_as, label_columns=label_columns
        )
        return numbers

    def _notation_of(self, x: Any) -> Notation:
        layout = self.reading.table
        columns = columns_of(x, "The data") if layout else None
        return notation_of(
            x, columns or {}, self._options.decimal, layout.notation if layout else None
        )

    def _with_table(
        self, found: Examples, x: Any, table: Mapping[str, pd.Series], source: str
    ) -> Examples:
        """Return the examples with the named columns that they came from, for the checks."""
        names: list[str] = []
        if is_table(x):
            for spec, columns in zip(found.specs, self.reading.columns, strict=True):
                names += columns or [spec.name]
        table = {name: column for name, column in table.items() if len(column) == len(found)}
        time_places = []
        if layout := self.reading.table:
            table = layout.typed(table, origin_of(x, source), self._notation_of(x))
            time_places = layout.time_places(found.specs)
        return dataclasses.replace(found, table=table, input_columns=names, time_places=time_places)


def held_out_sample(
    held_out: Examples,
    training: Examples,
    repeats: str | None,
    allow_overlap: bool,
    kind: str = "held-out",
) -> Sample:
    """Return fresh examples with their copies marked, or refuse rows that training had too."""
    sample = sample_of(held_out, training, repeats)
    rows = np.flatnonzero(np.isin(held_out.fingerprints, training.fingerprints))
    if rows.size and not (allow_overlap or repeats):
        twin = np.argmax(training.fingerprints == held_out.fingerprints[rows[0]])
        raise UserError(
            f"The {kind} data overlaps the training data: {len(rows):,} of its rows also occur "
            f"there. For example, its row {rows[0]} is training row {twin}. {if_honest()} "
            "Otherwise remove those rows, or count them as errors with "
            f"{argument('allow_overlap')}."
        )
    return sample


def prefix_split(examples: Examples, size: int, seed: int) -> tuple[Examples, Examples]:
    """Return the prefix and the rest. Only the seed decides, because files are often sorted."""
    rows = prefix_rows(examples.units, size, seed)
    is_rest = np.ones(len(examples), bool)
    is_rest[rows] = False
    return examples.subset(rows), examples.subset(is_rest)


def prefix_rows(units: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return the rows of `size` whole groups, or that many single rows, in a random order."""
    distinct, places = np.unique(units, return_inverse=True)
    ranks = np.argsort(random_stream(seed, "prefix").permutation(len(distinct)))[places]
    return np.argsort(ranks, kind="stable")[: np.sum(ranks < size)]
