"""Tell what some predictions are: classes, probabilities, other scores or numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import distinct_cells, name_of, number_in
from thesis_repro.data.columns import column_names, listed, own_names
from thesis_repro.data.kinds.amounts import is_numeric, read_numbers
from thesis_repro.data.label_names import (
    in_sorted_order,
    one_name_each,
    place_of_class,
    places_among,
    written_names,
)
from thesis_repro.data.labels import CLASSES, LABELS, class_numbers, if_regression
from thesis_repro.data.origin import Notation, origin_of
from thesis_repro.errors import UserError, quoted
from thesis_repro.predictors import outputs as forms
from thesis_repro.predictors.outputs import NO_CLASS, Outputs
from thesis_repro.predictors.prediction_columns import (
    class_named_by,
    order_for_classes,
    order_for_labels,
)
from thesis_repro.predictors.protocol import Asked
from thesis_repro.wording import argument

SOURCE = "The predictions"
_MOST_CLASSES = 100_000
_FIRST_ROWS = 1000


class OutputReading(NamedTuple):
    """A reading is what some predictions were taken for.

    Attributes:
        outputs: The predictions.
        names: The names of the classes in the order of the scores, if they are known.
        notes: What the user should know of how they were read.
    """

    outputs: Outputs
    names: Sequence[Any] | None
    notes: Sequence[str] = ()


def read_outputs(given: Any, y: Any, asked: Asked, lone_class: Any = None) -> OutputReading:
    """Return a reading of one prediction for each label.

    Args:
        given: An array, a Series or a DataFrame.
        y: The labels, which tell what classes there are.
        asked: What the call wants.
        lone_class: The class that a lone column of scores is about, unless it is named for the
            other. By default that is the second class.
    """
    if asked.loss.task == CLASSES and are_classes(given, y, asked):
        return _read_classes(given, y, asked)
    order, names = _column_order(given, y, asked)
    values = _as_numbers(given)[:, order]
    if asked.loss.task == LABELS:
        if not forms.is_from_0_to_1(values):
            raise UserError(_no_probabilities())
        return OutputReading(forms.LabelProbabilities(values), names)
    if asked.loss.task != CLASSES:
        return OutputReading(forms.PredictedNumbers(values), names)
    if values.shape[1] > 1:
        return OutputReading(forms.ClassScores(values), names)
    return _read_lone_score(values[:, 0], _column_name(given), y, asked, lone_class)


def require_enough(outputs: Outputs, y: Any, asked: Asked) -> None:
    """Refuse outputs that lack something which the call needs."""
    if asked.loss.task != CLASSES:
        return
    lacking = asked.needs - outputs.gives
    if isinstance(outputs, forms.ClassNumbers):
        if asked.loss.name.startswith("top_k"):
            raise UserError(
                f"The loss {asked.loss.name} needs a score for each class, and not only the "
                "predicted class. Give probabilities, as predict_proba does."
            )
        if lacking:
            raise UserError(
                f"{SOURCE} are classes alone, and AUC, the Brier score and a threshold need to "
                "know how sure each one is. Give probabilities, as predict_proba does."
            )
    if "probabilities" in lacking:
        raise UserError(
            f"{SOURCE} are scores, but not probabilities, which lie from 0 to 1 and add up to 1 "
            f"over the classes. The Brier score and {argument('threshold', 'auto')} need "
            "probabilities. Apply a softmax, a sigmoid or a calibration that was fixed without "
            "this data."
        )
    if lacking:
        is_regression = np.asarray(y).dtype.kind == "f" and not _are_whole(np.asarray(y))
        raise UserError(f"{_no_probabilities()} {if_regression() if is_regression else ''}".strip())


def are_classes(given: Any, y: Any, asked: Asked) -> bool:
    """Tell whether the predictions are one column that names classes, and not scores."""
    values = np.asarray(given).reshape(len(given), -1)
    if values.shape[1] > 1:
        return False
    values = values[:, 0]
    if values.dtype == object:
        values = pd.Series(values).infer_objects().to_numpy()
    if not is_numeric(values):
        return not (_are_fractions_with_gaps(values) or _are_mostly_written_fractions(values, y))
    if not _are_whole(values):
        return False
    if asked.is_of_earlier_format and not np.isfinite(values).all():
        return False
    if asked.needs <= {"decisions"}:
        return True
    # Whole numbers may also be points on a scale, such as a risk from 1 to 10.
    classes = [name_of(name) for name in _class_names(y, asked)]
    distinct = pd.unique(values[np.isfinite(values)]).astype(float).tolist()
    return len(classes) > 2 or {name_of(each) for each in distinct} <= {"0", "1", *classes}


def numbers_of_classes(predicted: Any, count: int, names: Sequence[Any] | None) -> np.ndarray:
    """Return the number of each predicted class, and `NO_CLASS` where a prediction is missing."""
    filled, is_missing = _without_gaps(predicted)
    numbers = class_numbers(filled, count, names, SOURCE)[0]
    numbers[is_missing] = NO_CLASS
    return numbers


def classes_among(predicted: Any, y: Any) -> list[str]:
    """Return the classes that occur in the predictions or the labels, in sorted order."""
    return _classes_in(_without_gaps(predicted)[0], *([] if _is_one_hot(y) else [y]))


def _read_classes(predicted: Any, y: Any, asked: Asked) -> OutputReading:
    names = asked.classes
    if not (_is_one_hot(y) or asked.is_of_earlier_format):
        predicted = _named_as_the_labels(predicted, y, are_listed=names is not None)
    if names is None:
        seen = classes_among(predicted, y)
        # A matrix of costs or one-hot labels may know of classes that do not occur.
        declared = np.shape(y)[1:] if _is_one_hot(y) else np.shape(asked.loss.parameter)
        count = declared[0] if declared else max(2, len(seen))
        if not set(seen) <= {str(number) for number in range(count)}:
            names = (_is_one_hot(y) and own_names(y)) or _at_least_two(seen, asked.positive)
    if names is not None:
        count = len(names)
    if count > _MOST_CLASSES:
        raise UserError(f"{SOURCE} name {count:,} classes. List them with {argument('classes')}.")
    return OutputReading(
        forms.ClassNumbers(numbers_of_classes(predicted, count, names), count), names
    )


def _named_as_the_labels(predicted: Any, y: Any, *, are_listed: bool) -> Any:
    """Return the predicted classes under the labels' names, or refuse them if those are unclear.

    Otherwise a prediction of True for the label 1, or of 0 for "no", would pass for an error.
    """
    filled, is_missing = _without_gaps(predicted)
    own, labels = _classes_in(filled), _classes_in(y)
    if None not in places_among(labels, own):
        return predicted
    if all(place_of_class(name, labels) is not None for name in own):
        cells, places = distinct_cells(np.asarray(filled).reshape(-1))
        twins = [labels[place_of_class(cell, labels) or 0] for cell in cells]
        renamed = np.array(twins, object)[places]
        renamed[is_missing] = None
        return renamed
    share_a_class = any(place_of_class(name, labels) is not None for name in own)
    are_other_pair = len(own) == len(labels) == 2
    if not are_listed and len(labels) > 1 and (are_other_pair or not share_a_class):
        raise UserError(
            f"{SOURCE} have the classes {listed(own)}, and the labels have {listed(labels)}, so it "
            "is unclear which is which. Write both in the same way, or list all the classes in "
            f"order with {argument('classes')}."
        )
    return predicted


def _read_lone_score(
    values: np.ndarray, column: Any, y: Any, asked: Asked, lone_class: Any
) -> OutputReading:
    names = asked.classes
    classes = [name_of(name) for name in _class_names(y, asked)]
    if len(classes) == 1:
        names = classes = _at_least_two(classes, asked.positive)
    label = None
    if len(classes) == 2:
        label = class_named_by(column, classes)
        if label is None and lone_class is not None:
            label = place_of_class(lone_class, classes)
    return OutputReading(forms.LoneScore(values, 1 if label is None else label), names)


def _class_names(y: Any, asked: Asked) -> Sequence[Any]:
    """Return the classes that the user listed, or else those that the labels show."""
    if asked.classes is not None:
        return asked.classes
    if _is_one_hot(y):
        return own_names(y) or range(np.shape(y)[1])
    seen = _classes_in(y)
    return ["0", "1"] if set(seen) <= {"0", "1"} else seen


def _at_least_two(seen: list[str], positive: Any) -> list[str]:
    """Return the classes that occur, with the positive class if only the other one does."""
    if len(seen) > 1:
        return seen
    if positive is not None and place_of_class(positive, seen) is None:
        return in_sorted_order([*seen, name_of(positive)])
    raise UserError(
        f"The test set has only the class {quoted(seen[0])}. List all the classes with "
        f"{argument('classes')}."
    )


def _column_order(given: Any, y: Any, asked: Asked) -> tuple[Any, Sequence[Any] | None]:
    """Match named columns by their names. Return their order, and the names of the classes."""
    columns, label_columns = column_names(given) or [], column_names(y) or []
    if len(columns) < 2:
        return slice(None), asked.classes
    if np.shape(y)[1:] == (len(columns),):
        # Columns without names of their own have those that pandas would give them.
        label_columns = label_columns or [str(place) for place in range(len(columns))]
        if set(columns) == set(label_columns) or (own_names(given) and own_names(y)):
            return order_for_labels(columns, label_columns), asked.classes
    if asked.loss.task != CLASSES or np.shape(y)[1:] not in ((), (1,)) or not own_names(given):
        return slice(None), asked.classes
    return order_for_classes(columns, _classes_in(y), asked.classes)


def _column_name(given: Any) -> Any:
    if isinstance(given, pd.DataFrame):
        return given.columns[0]
    return given.name if isinstance(given, pd.Series) else None


def _classes_in(*columns: Any) -> list[str]:
    """Return the classes that occur in these labels or predictions, in sorted order."""
    arrays = [np.asarray(column).reshape(-1) for column in columns]
    if all(is_numeric(cells) for cells in arrays):
        arrays = [cells.astype(int) if cells.dtype == bool else cells for cells in arrays]
    texts, counts = [], []
    for column, cells in zip(columns, arrays, strict=True):
        origin = origin_of(column, "The held-out data")
        own, places = written_names(cells, origin, "class", "Remove the rows that have no label.")
        texts += own
        counts += np.bincount(places).tolist()
    return one_name_each(texts, counts)


def _without_gaps(predicted: Any) -> tuple[Any, np.ndarray]:
    """Return the classes with a stand-in for each missing one, and which of them are missing."""
    cells = np.asarray(predicted).reshape(-1)
    is_missing = ~np.isfinite(cells) if is_numeric(cells) else pd.isna(cells)
    if cells.dtype.kind in "OU":
        is_missing[~is_missing] = cells[~is_missing] == ""
    if not is_missing.any():
        return predicted, is_missing
    if is_missing.all():
        raise UserError(f"{SOURCE} are all missing or NaN.")
    filled = pd.Series(np.where(is_missing, cells[is_missing.argmin()], cells)).infer_objects()
    origin_of(predicted, SOURCE).attach_to(filled)
    return filled, is_missing


def _as_numbers(given: Any) -> np.ndarray:
    """Return a row of numbers for each example. Cells of text are read as a table's are."""
    values = np.asarray(given).reshape(len(given), -1)
    if is_numeric(values):
        return values
    origin, cure = origin_of(given, SOURCE), "Predictions must be classes or numbers."
    table = pd.DataFrame(given if isinstance(given, pd.Series | pd.DataFrame) else values)
    notation = origin.notation or Notation()
    return np.column_stack([read_numbers(c, origin, notation, cure=cure) for _, c in table.items()])


def _are_whole(values: np.ndarray) -> bool:
    """Tell whether all the finite numbers are whole. The first rows usually settle it."""
    if values.dtype.kind != "f":
        return True
    return not any(np.any(part > np.floor(part)) for part in (values[:_FIRST_ROWS], values))


def _are_mostly_written_fractions(cells: np.ndarray, y: Any) -> bool:
    """Tell whether texts are mostly fractions that no label is, so that a word is a stray one."""
    first = [cell for cell in cells[:_FIRST_ROWS] if isinstance(cell, str)]
    labels = {name_of(label) for label in np.asarray(y)[:_FIRST_ROWS].reshape(-1)}
    numbers = [number_in(cell) for cell in first if cell not in labels]
    fractions = sum(number is not None and number % 1 > 0 for number in numbers)
    return 2 * fractions > min(len(cells), _FIRST_ROWS)


def _are_fractions_with_gaps(cells: np.ndarray) -> bool:
    """Tell whether objects are numbers, some not whole, beside gaps such as `pd.NA`."""
    kind = pd.api.types.infer_dtype(cells)
    is_numbers = kind in ("floating", "mixed-integer-float", "decimal")
    return is_numbers and not _are_whole(cells[~pd.isna(cells)].astype(np.float64))


def _is_one_hot(y: Any) -> bool:
    return np.ndim(y) == 2 and np.shape(y)[1] > 1


def _no_probabilities() -> str:
    return (
        f"{SOURCE} must be classes, or probabilities from 0 to 1, where more than 0.5 means the "
        "second class. Apply the sigmoid or your own threshold first."
    )
