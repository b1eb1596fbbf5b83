"""Labels as people have them: integers, one-hot rows, names, several labels, or numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.cells import as_text, name_of
from thesis_repro.errors import UserError, quoted

# The tasks: an example has one class, any of several labels, or numbers to predict.
CLASSES, LABELS, NUMBERS = "classes", "labels", "numbers"
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)")
_IF_SEVERAL = "If an example can have several labels, give --loss=hamming."
_IF_REGRESSION = "For regression, give --loss=absolute:CAP or --loss=tolerance:MISS."


def label_rows(labels: Any, task: str, outputs: int, source: str) -> np.ndarray:
    """For the tasks without classes: a row for each example, with a value for each output."""
    try:
        y = np.asarray(labels, np.float64) + 0.0  # without -0.0
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} must have numbers as labels for this loss: {error}.") from error
    y = y[:, None] if y.ndim == 1 else y
    if y.shape[1:] != (outputs,):
        raise UserError(f"{source} has labels of shape {y.shape}, for {outputs} outputs.")
    good = np.isfinite(y) if task == NUMBERS else np.isin(y, (0, 1))
    if not good.all():
        row, column = np.argwhere(~good)[0]
        need = "a finite number" if task == NUMBERS else "0 or 1"
        raise UserError(f"{source} has the label {y[row, column]:g} in row {row}, not {need}.")
    return y if task == NUMBERS else y.astype(np.int8)


def class_numbers(
    labels: Any, classes: int, names: Sequence[Any] | None, source: str
) -> tuple[np.ndarray, list[str] | None]:
    """Each label's class, and the names of the classes in order, if they have any.

    Unless `names` is given, names are taken in sorted order, and by value if all are numbers.
    """
    y, order = np.asarray(labels), None if names is None else [*map(name_of, names)]
    if y.ndim == 2 and y.shape[1] > 1:
        return _from_one_hot(y, classes, source), order
    if y.shape[1:] not in ((), (1,)) or not y.ndim:
        raise UserError(f"{source} has labels of shape {y.shape}: give one for each example.")
    y = y.reshape(-1)
    if y.dtype.kind == "O":
        y = _from_objects(y, source)
    if y.dtype.kind == "S":
        y = as_text(y, f"{source}'s labels").astype(str)
    if y.dtype.kind == "U" and order is None and {*np.unique(y)} <= {*map(str, range(classes))}:
        y = y.astype(np.int32)
    if y.dtype.kind == "f" and np.isnan(y).any():
        raise UserError(f"{source} has a NaN label in row {np.argmax(np.isnan(y))}.")
    # Numbers are the classes' own, unless the names are numbers too, such as -1 and 1.
    renumbered = order is not None and all(map(_NUMBER.fullmatch, order))
    renumbered = renumbered or (y.dtype.kind == "b" and order == ["True", "False"])
    if y.dtype.kind in "biuf" and not renumbered:
        return _in_range(y, classes, source), order
    return _from_names(y, classes, order, source)


def outputs_for(labels: Any, task: str, names: Sequence[Any] | None) -> tuple[int, Any]:
    """How many outputs a new model needs for these labels, and the names of their classes."""
    y = np.asarray(labels)
    if task != CLASSES or (y.ndim == 2 and y.shape[1] > 1):
        return (y.shape[1] if y.ndim > 1 else 1), names
    if names is not None:
        return len(names), names
    seen = np.unique(as_text(pd.unique(y.ravel()), "The labels")).tolist()
    if y.dtype.kind == "b":
        return 2, None
    are_numbers = all(map(_NUMBER.fullmatch, seen))
    if len(seen) > max(20, len(y) // 5) or (y.dtype.kind == "f" and np.nansum(y % 1)):
        cure = _IF_REGRESSION if are_numbers else "Is that the column of the classes?"
        raise UserError(f"The labels have {len(seen):,} values, which are no classes. {cure}")
    if len(seen) < 2:
        raise UserError("The labels have only one class, so there is nothing to learn.")
    return len(seen), sorted(seen, key=float if are_numbers else str)


def _from_objects(y: np.ndarray, source: str) -> np.ndarray:
    for row, label in enumerate(y):
        if not isinstance(label, str | bytes | int | float | np.generic) or label != label:
            raise UserError(f"{source} has the label {label!r} in row {row}, which is no class.")
    return np.array(y.tolist())


def _from_one_hot(y: np.ndarray, classes: int, source: str) -> np.ndarray:
    if y.shape[1] != classes:
        raise UserError(f"{source} has labels of shape {y.shape}, for {classes} classes.")
    good = ((y == 1).sum(axis=1) == 1) & ((y == 0).sum(axis=1) == classes - 1)
    if not good.all():
        raise UserError(
            f"{source} has a label in row {np.argmin(good)} that is not one-hot. "
            + (_IF_SEVERAL if np.isin(y, (0, 1)).all() else _IF_REGRESSION)
        )
    return y.argmax(axis=1).astype(np.int32)


def _in_range(y: np.ndarray, classes: int, source: str) -> np.ndarray:
    good = np.isin(y, range(classes))
    if not good.all():
        row = np.argmin(good)
        if np.any(y % 1) or len(np.unique(y)) > 2 * classes + 2:
            raise UserError(
                f"{source} has the label {y[row]:g} in row {row}, which is no class. "
                + _IF_REGRESSION
            )
        raise UserError(
            f"{source} has the label {y[row]:g} in row {row}, out of the range 0 to {classes - 1} "
            "of the model's classes. If they are numbered otherwise, list them with --classes."
        )
    return y.astype(np.int32)


def _from_names(
    y: np.ndarray, classes: int, names: list[str] | None, source: str
) -> tuple[np.ndarray, list[str]]:
    values, positions = np.unique(y, return_inverse=True)
    seen = [name_of(value) for value in values.tolist()]
    order = names or (sorted(seen, key=float) if all(map(_NUMBER.fullmatch, seen)) else seen)
    if len(set(order)) != classes or len(order) != classes:
        shown = ", ".join(map(quoted, order[:12])) + (", ..." if len(order) > 12 else "")
        raise UserError(
            f"The model has {classes} classes, but the labels name {len(set(order))}: {shown}. "
            "List each class once, in the model's order, with --classes."
        )
    for index, name in enumerate(seen):
        if name not in order:
            row = np.argmax(positions == index)
            raise UserError(
                f"{source} has the label {quoted(name)} in row {row}: use one of "
                f"{', '.join(map(quoted, order[:30]))}."
            )
    return np.array([order.index(name) for name in seen], np.int32)[positions], order
