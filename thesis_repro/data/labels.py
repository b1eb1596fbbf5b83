"""This module reads labels as people have them: integers, one-hot rows, names or numbers."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from thesis_repro.data.cells import name_of
from thesis_repro.data.columns import Given, listed
from thesis_repro.data.given import ClassName, LabelsLike
from thesis_repro.data.kinds.amounts import read_numbers
from thesis_repro.data.label_names import (
    are_numbers,
    in_sorted_order,
    one_name_each,
    order_depends_on_spelling,
    places_among,
    written_names,
)
from thesis_repro.data.origin import Notation, Origin, origin_of
from thesis_repro.errors import UserError, counted, quoted
from thesis_repro.other_libraries import is_sparse
from thesis_repro.wording import argument

# The tasks: an example has one class, any of several labels, or numbers to predict.
CLASSES, LABELS, NUMBERS = "classes", "labels", "numbers"
_TYPES = {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}


def dense(labels: Given) -> Given | np.ndarray:
    """Return sparse labels, such as MultiLabelBinarizer can give, as an ordinary array."""
    return cast(Any, labels).toarray() if is_sparse(labels) else labels


def label_rows(
    labels: LabelsLike, task: str, outputs: int, source: str, notation: Notation | None = None
) -> np.ndarray:
    """Return the labels of a task without classes: for each example, a value for each output.

    Labels that are written as text are read as amounts, in the `notation` of their table.
    """
    origin = origin_of(labels, source)
    cells = _as_array(labels, source)
    if cells.ndim == 1:
        cells = cells[:, None]
    if cells.shape[1:] != (outputs,):
        raise UserError(
            f"{source} has labels of shape {cells.shape}, for {counted(outputs, 'output')}. Give "
            "each example one label for each output."
        )
    if cells.dtype.kind not in "biuf":
        table = pd.DataFrame(labels if isinstance(labels, pd.Series | pd.DataFrame) else cells)
        if origin.notation is not None:
            notation = origin.notation
        elif notation is None:
            notation = Notation()
        cure = "This loss needs numbers as labels."
        columns = [read_numbers(each, origin, notation, cure=cure) for _, each in table.items()]
        cells = np.column_stack(columns)
    y = cells.astype(np.float64) + 0.0  # without -0.0
    good = np.isfinite(y) if task == NUMBERS else np.isin(y, (0, 1))
    if not good.all():
        row, column = np.argwhere(~good)[0]
        need = "a finite number" if task == NUMBERS else "0 or 1"
        raise UserError(
            f"{origin.name} has the label {y[row, column]:g} {origin.place(row)}, but this loss "
            f"needs {need}."
        )
    return y if task == NUMBERS else y.astype(np.int8)


def class_numbers(
    labels: LabelsLike, classes: int, names: Sequence[ClassName] | None, source: str
) -> tuple[np.ndarray, list[str] | None]:
    """Return each label's class, and the names of the classes in order, if they have any.

    Unless `names` is given, names are taken in sorted order, and by value if all are numbers.
    """
    origin = origin_of(labels, source)
    y = _as_array(labels, source)
    order = None if names is None else [name_of(name) for name in names]
    if y.ndim == 2 and y.shape[1] > 1:
        return _from_one_hot(y, classes, origin), order
    y = _one_for_each_row(y, origin)
    if y.dtype.kind == "b" and order is not None and are_numbers(order):
        y = y.astype(int)
    texts, places = written_names(y, origin, "label", _if_gap(), order or ())
    # Numbers are the classes' own, unless the names are numbers too, such as -1 and 1.
    if y.dtype.kind in "biuf":
        is_renumbered = order is not None and are_numbers(order)
        is_reversed = y.dtype.kind == "b" and order == ["True", "False"]
        if not (is_renumbered or is_reversed):
            return _in_range(y, classes, origin), order
    elif order is None and _are_class_numbers(texts, classes):
        return np.array([int(text) for text in texts], np.int32)[places], None
    if order is None:
        order = _sorted_names(texts, places, classes, origin)
    return _from_names(texts, places, classes, order, origin), order


def numbers_with_more_classes(
    labels: LabelsLike, classes: int, names: Sequence[str] | None, source: str
) -> np.ndarray:
    """Return each label's class. Any class beyond the known ones gets a number after theirs."""
    try:
        return class_numbers(labels, classes, names, source)[0]
    except UserError:
        y = _as_array(labels, source)
        if y.shape[1:] not in ((), (1,)) or not y.ndim:
            raise
        known = list(names or map(str, range(classes)))
        texts, _ = written_names(
            y.reshape(-1), origin_of(labels, source), "label", _if_gap(), known
        )
        places = places_among(known, texts)
        more = [text for text, place in zip(texts, places, strict=True) if place is None]
        # Labels that share no class with the known ones are of some other kind.
        if len(more) in (0, len(texts)):
            raise
    return class_numbers(labels, len(known) + len(more), [*known, *more], source)[0]


def outputs_for(
    labels: LabelsLike, task: str, names: Sequence[ClassName] | None, prefix: np.ndarray
) -> tuple[int, Sequence[ClassName] | None]:
    """Return how many outputs a new model needs for these labels, and the names of their classes.

    A class's name sets its place among the outputs, so its spelling comes from the `prefix` rows.
    """
    origin = origin_of(labels, "The data")
    y = _as_array(labels, "The data")
    if task != CLASSES or (y.ndim == 2 and y.shape[1] > 1):
        columns = y.shape[1] if y.ndim > 1 else 1
        return columns, names
    if names is not None:
        return len(names), names
    y = _one_for_each_row(y, origin)
    if y.dtype.kind == "b":
        return 2, None
    texts, places = written_names(y, origin, "label", _if_gap())
    seen = one_name_each(texts, np.bincount(places[prefix], minlength=len(texts)).tolist())
    if len(seen) > max(20, len(y) // 5) or (y.dtype.kind == "f" and np.any(y % 1)):
        cure = (
            if_regression()
            if are_numbers(seen)
            else ("Check that this is the column of the classes.")
        )
        values = (
            "1 value, which does not look like a class"
            if len(seen) == 1
            else f"{len(seen):,} values, which do not look like classes"
        )
        raise UserError(f"The labels have {values}. {cure}")
    if len(seen) < 2:
        raise UserError("The labels have only one class, so there is nothing to learn.")
    return len(seen), seen


def label_type(labels: LabelsLike) -> str:
    """Name the type in which the user gave the classes, so that predictions can have it too."""
    y = np.asarray(labels)
    if y.ndim == 2 and y.shape[1] > 1:
        return "one_hot"
    if y.dtype == object:
        y = np.array(pd.unique(y.reshape(-1)).tolist())
    return _TYPES.get(y.dtype.kind, "text")


def class_labels(
    names: Sequence[ClassName] | None, classes: int, given_as: str | None
) -> np.ndarray:
    """Return the label of each class, with the type that `label_type` found."""
    texts = [name_of(name) for name in names or range(classes)]
    if given_as == "boolean" and (names is None or set(texts) == {"True", "False"}):
        return np.array([text in ("True", "1") for text in texts])
    if given_as != "text" and are_numbers(texts):
        is_whole = given_as != "float" and not any("." in text for text in texts)
        return np.array([int(text) if is_whole else float(text) for text in texts])
    return np.array(texts, object)


def _as_array(labels: LabelsLike, source: str) -> np.ndarray:
    try:
        return np.asarray(labels)
    except ValueError as error:
        raise UserError(f"{source} has rows of labels that differ in length.") from error


def _one_for_each_row(y: np.ndarray, origin: Origin) -> np.ndarray:
    """Return a flat array. Objects that are all numbers become numbers."""
    if y.shape[1:] not in ((), (1,)) or not y.ndim:
        raise UserError(f"{origin.name} has labels of shape {y.shape}: give one for each example.")
    y = y.reshape(-1)
    if y.dtype != object or pd.api.types.infer_dtype(y) == "string":
        return y
    for row, label in enumerate(y):
        if not pd.api.types.is_scalar(label):
            raise UserError(
                f"{origin.name} has the label {label!r} {origin.place(row)}, which is not a class."
            )
    return np.asarray(pd.Series(y).infer_objects())


def _are_class_numbers(texts: Sequence[str], classes: int) -> bool:
    """Say whether labels that are written as text are the classes' own numbers, and no names."""
    if not all(text.isdecimal() and int(text) < classes for text in texts):
        return False
    # Where every class occurs with a zero in front, as in 01, it keeps that name.
    return len(texts) < classes or all(text == str(int(text)) for text in texts)


def _sorted_names(
    texts: Sequence[str], places: np.ndarray, classes: int, origin: Origin
) -> list[str]:
    """Return the classes' names in the order of the outputs, where the user did not list them."""
    # A model with an output for each spelling has them as classes of their own, as a and A.
    if len(texts) == classes:
        return in_sorted_order(texts)
    if order_depends_on_spelling(texts):
        raise UserError(
            f"{origin.name} spells a class in several ways, so it is unclear which class belongs "
            f"to which output of the model: {', '.join(map(quoted, sorted(texts)[:12]))}. List "
            f"the classes in the order of the model's outputs with {argument('classes')}."
        )
    return one_name_each(texts, np.bincount(places).tolist())


def _from_one_hot(y: np.ndarray, classes: int, origin: Origin) -> np.ndarray:
    """Return the class of each one-hot row, and refuse any other row."""
    if y.shape[1] != classes:
        raise UserError(
            f"{origin.name} has labels of shape {y.shape}, for {classes} classes. Give one class, "
            "or one one-hot row, for each example."
        )
    good = ((y == 1).sum(axis=1) == 1) & ((y == 0).sum(axis=1) == classes - 1)
    if not good.all():
        place = origin.place(int(np.argmin(good)))
        cure = _if_several() if np.isin(y, (0, 1)).all() else if_regression()
        raise UserError(f"{origin.name} has a label {place} that is not one-hot. {cure}")
    return y.argmax(axis=1).astype(np.int32)


def _in_range(y: np.ndarray, classes: int, origin: Origin) -> np.ndarray:
    """Return numeric labels as class numbers, and refuse any that is not one of the model's."""
    good = np.isin(y, range(classes))
    if not good.all():
        row = int(np.argmin(good))
        fault = f"{origin.name} has the label {y[row]:g} {origin.place(row)}"
        if np.any(y % 1) or len(np.unique(y)) > 2 * classes + 2:
            raise UserError(f"{fault}, which is not a class. {if_regression()}")
        raise UserError(
            f"{fault}, out of the range 0 to {classes - 1} of the model's classes. If they are "
            f"numbered otherwise, list them with {argument('classes')}."
        )
    return y.astype(np.int32)


def _from_names(
    texts: Sequence[str], places: np.ndarray, classes: int, order: list[str], origin: Origin
) -> np.ndarray:
    """Return the class of each row, which is the place of its label among the names in `order`."""
    if len(set(order)) != classes or len(order) != classes:
        shown = listed(order, most=12)
        raise UserError(
            f"The model has {classes} classes, but the labels name {len(set(order))}: {shown}. "
            f"List each class once, in the model's order, with {argument('classes')}."
        )
    numbers = places_among(order, texts)
    if None in numbers:
        unknown = numbers.index(None)
        row = origin.place(int(np.argmax(places == unknown)))
        raise UserError(
            f"{origin.name} has the label {quoted(texts[unknown])} {row}, which is not among the "
            f"classes. Use one of {', '.join(map(quoted, order[:30]))}."
        )
    return np.array(numbers, np.int32)[places]


def _if_several() -> str:
    """Return the advice for labels that mark several classes for one example."""
    return f"If an example can have several labels, give {argument('loss', 'hamming')}."


def if_regression() -> str:
    """Return the advice for labels that look like numbers to predict."""
    absolute, tolerance = argument("loss", "absolute:CAP"), argument("loss", "tolerance:MISS")
    return f"For regression, give {absolute} or {tolerance}."


def _if_gap() -> str:
    """Return the advice for a row that has no label."""
    return (
        "Remove the rows that have no label. If that text is the name of a class, list it with "
        f"{argument('classes')}."
    )
