"""Saved predictions from any framework stand in for a model on held-out data."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.cells import name_of, number_in
from thesis_repro.data.columns import column_names, columns_of, own_names
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.kinds.amounts import is_numeric, read_numbers
from thesis_repro.data.label_names import one_name_each, written_names
from thesis_repro.data.labels import CLASSES, LABELS, class_numbers, dense
from thesis_repro.data.model_inputs import specs_of
from thesis_repro.data.origin import Notation, origin_of
from thesis_repro.errors import UserError
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.prediction_columns import (
    class_named_by,
    order_for_classes,
    order_for_labels,
)
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.store.hashing import digest_arrays
from thesis_repro.wording import argument

_SOURCE, _MOST_CLASSES, _VALUES_PER_CHUNK = "The predictions", 100_000, 2_000_000
_FIXED_PREDICTOR = (
    "Each prediction comes from its own row alone, by one model and threshold that were fixed "
    "without these rows. Predictions from cross-validation do not."
)


class Predictions(Predictor):
    """There is one prediction for each row of `holdout`, whose inputs serve only to find copies.

    Attributes:
        classes: The number of scores that each example has.
        names: The names of the classes in the order of those scores, if they have names.
    """

    def __init__(self, values: Any, holdout: Any, loss: Loss, names: Sequence[Any] | None) -> None:
        if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
            raise UserError("With predictions, holdout is (x, y) or (None, y), in their order.")
        (x, y, *groups), self.loss, self.names = holdout, loss, names
        values, y = dense(values), dense(y)
        _require_aligned(values, y)
        self.has_inputs = x is not None
        self.holdout = (x if self.has_inputs else np.arange(len(y))[:, None]), y, *groups
        self.specs = specs_for_copies(self.holdout[0])
        self._is_named = loss.task == CLASSES and _are_classes(values)
        self._score_type: Any = np.float64
        if self._is_named:
            self._read_classes(values, y)
        else:
            self._read_scores(values, y)
        loss.require_outputs(self.classes)

    @property
    def name(self) -> str:
        """The summary calls the predictions by this name."""
        return "saved predictions"

    @functools.cached_property
    def digest(self) -> str:
        """This is the hash of the predictions."""
        return digest_arrays([self._values])

    @property
    def assumptions(self) -> list[str]:
        """Nothing shows how the predictions were made, so a bound assumes it."""
        return [_FIXED_PREDICTOR]

    def scorer(self, examples: Examples) -> Scorer:
        """Return a function that looks the examples' scores up by their rows."""

        def scores(part: Examples) -> np.ndarray:
            values = self._values[part.rows]
            if self._is_named:
                values = values == np.arange(self.classes)
            return np.asarray(values, self._score_type)

        return Scorer(scores, max(1, _VALUES_PER_CHUNK // self.classes))

    def confidences(self, examples: Examples, scores: np.ndarray) -> np.ndarray:
        """Return the saved probabilities of these examples."""
        if self._is_named:
            raise UserError("The predictions are classes, and this needs a probability for each.")
        if self.classes == 2 and np.all(scores[:, 0] == 0.5):
            return np.column_stack([1 - scores[:, 1], scores[:, 1]])
        return scores

    def _read_classes(self, predicted: Any, y: Any) -> None:
        if self.loss.name.startswith("top_k"):
            raise UserError(
                f"The loss {self.loss.name} needs a score for each class as predictions."
            )
        is_one_hot = np.ndim(y) == 2 and np.shape(y)[1] > 1
        self.classes = 0 if self.names is None else len(self.names)
        if self.names is None:
            seen = _classes_in(predicted, *([] if is_one_hot else [y]))
            # A matrix of costs or one-hot labels may know of classes that do not occur.
            declared = np.shape(y)[1:] if is_one_hot else np.shape(self.loss.parameter)
            self.classes = declared[0] if declared else max(2, len(seen))
            if not set(seen) <= {str(number) for number in range(self.classes)}:
                self.names = (is_one_hot and own_names(y)) or seen
                self.classes = len(self.names)
        if self.classes > _MOST_CLASSES:
            raise UserError(
                f"{_SOURCE} name {self.classes:,} classes. List them with {argument('classes')}."
            )
        self._values = class_numbers(predicted, self.classes, self.names, _SOURCE)[0][:, None]

    def _read_scores(self, given: Any, y: Any) -> None:
        values = _as_numbers(given)
        if self.loss.name.startswith("tolerance") and values.dtype == np.float32:
            self._score_type = np.float32  # this loss allows for the rounding of the type
        values = values.astype(np.float64)[:, self._column_order(given, y)]
        is_binary = self.loss.task == CLASSES and values.shape[1] == 1
        if is_binary or self.loss.task == LABELS:
            if np.any(abs(values - 0.5) > 0.5):
                raise UserError(
                    f"{_SOURCE} must be classes, or probabilities from 0 to 1, which change class "
                    "at 0.5. Apply the sigmoid or your own threshold first."
                )
            if is_binary:
                halves = np.full_like(values, 0.5)
                is_of_first = self._is_named_for_first_class(given, y)
                values = np.hstack([values, halves] if is_of_first else [halves, values])
            else:
                values = values - 0.5
        self._values, self.classes = values, values.shape[1]

    def _column_order(self, given: Any, y: Any) -> list[int] | slice:
        """Match named columns by their names. This may also settle the names of the classes."""
        columns, label_columns = column_names(given) or [], column_names(y) or []
        if len(columns) < 2:
            return slice(None)
        if np.shape(y)[1:] == (len(columns),):
            # Columns without names of their own have those that pandas would give them.
            label_columns = label_columns or [str(place) for place in range(len(columns))]
            if set(columns) == set(label_columns) or (own_names(given) and own_names(y)):
                return order_for_labels(columns, label_columns)
        if self.loss.task != CLASSES or np.shape(y)[1:] not in ((), (1,)) or not own_names(given):
            return slice(None)
        order, self.names = order_for_classes(columns, _classes_in(y), self.names)
        return order

    def _is_named_for_first_class(self, given: Any, y: Any) -> bool:
        """Tell whether a lone probability is named for the first class, and not the second."""
        if isinstance(given, pd.DataFrame):
            given = given.iloc[:, 0]
        if not isinstance(given, pd.Series):
            return False
        is_one_hot = np.shape(y)[1:] == (2,)
        classes = self.names or (own_names(y) or [] if is_one_hot else _classes_in(y))
        return len(classes) == 2 and class_named_by(given.name, [*map(name_of, classes)]) == 0


def _classes_in(*columns: Any) -> list[str]:
    """Return the classes that occur in these labels or predictions, in sorted order."""
    arrays = [np.asarray(column).reshape(-1) for column in columns]
    if all(is_numeric(cells) for cells in arrays):
        arrays = [cells.astype(int) if cells.dtype == bool else cells for cells in arrays]
    texts, counts = [], []
    for column, cells in zip(columns, arrays, strict=True):
        origin = origin_of(column, "The held-out data")
        own, places = written_names(cells, origin, "class", "Remove the rows without one.")
        texts += own
        counts += np.bincount(places).tolist()
    return one_name_each(texts, counts)


def _as_numbers(given: Any) -> np.ndarray:
    """Return a row of numbers for each example. Cells of text are read as a table's are."""
    values = np.asarray(given).reshape(len(given), -1)
    if is_numeric(values):
        return values
    origin, cure = origin_of(given, _SOURCE), "Predictions must be classes or numbers."
    table = pd.DataFrame(given if isinstance(given, pd.Series | pd.DataFrame) else values)
    notation = origin.notation or Notation()
    return np.column_stack([read_numbers(c, origin, notation, cure=cure) for _, c in table.items()])


def _are_classes(given: Any) -> bool:
    values = np.asarray(given).reshape(len(given), -1)
    if values.shape[1] > 1:
        return False
    if values.dtype == object:
        values = pd.DataFrame(values).infer_objects().to_numpy()
    return values.dtype.kind != "f" or not np.any(values % 1 != 0)


def specs_for_copies(x: Any) -> list[InputSpec]:
    """Describe inputs that no model takes. A column is numbers if every cell of it is one."""
    if not isinstance(x, pd.DataFrame):
        return specs_of(x)
    columns = columns_of(x, "The held-out data") or {}
    texts = {name for name, cells in columns.items() if not _holds_numbers(cells)}
    if not texts:
        return [InputSpec("x", (len(columns),), "float64")]
    return [InputSpec(name, (), "string" if name in texts else "float64") for name in columns]


def _holds_numbers(cells: pd.Series) -> bool:
    """Tell whether every cell is a plain number. Amounts stay text, which finds copies as well."""
    if is_numeric(cells):
        return True
    return all(isinstance(c, str) and number_in(c) is not None for c in cells)


def _require_aligned(values: Any, y: Any) -> None:
    if np.ndim(values) not in (1, 2) or not np.ndim(y) or not 0 < len(values) == len(y):
        header = ", below a header" if origin_of(values, _SOURCE).lines is not None else ""
        raise UserError(
            f"{_SOURCE} have shape {np.shape(values)}, and the held-out labels {np.shape(y)}. Give "
            f"one class or one row of scores for each label{header}."
        )
    tables = [each for each in (values, y) if isinstance(each, pd.Series | pd.DataFrame)]
    if len(tables) == 2 and not tables[0].index.equals(tables[1].index):
        raise UserError(f"{_SOURCE} and the labels have different indexes. Put them in one order.")
