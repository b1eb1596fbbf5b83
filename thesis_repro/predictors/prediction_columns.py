"""Match the named columns of saved predictions to the classes, or to the columns of labels."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.data.cells import name_of
from thesis_repro.data.columns import listed
from thesis_repro.data.label_names import are_numbers, in_sorted_order, places_among
from thesis_repro.errors import UserError
from thesis_repro.wording import argument


def order_for_labels(columns: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Return the place, among the columns of the predictions, of each column of labels."""
    for names in _readings(columns):
        for wanted in _readings(labels):
            if (places := _places_of(wanted, names)) and len(places) == len(columns):
                return places
    raise UserError(
        f"The predictions have the columns {listed(columns)}, and the labels {listed(labels)}. "
        "Give them the same names, so that each prediction meets its own label."
    )


def order_for_classes(
    columns: Sequence[str], seen: Sequence[str], classes: Sequence[Any] | None
) -> tuple[list[int], list[str]]:
    """Return the place of each class's column of scores, and the names of the classes.

    Args:
        columns: The names of the columns of scores.
        seen: The classes that occur among the labels.
        classes: The classes as the user listed them. If no column is named for one of them, they
            are in the order of the columns.
    """
    listed_names = None if classes is None else [name_of(name) for name in classes]
    for names in _readings(columns):
        if listed_names is None and _places_of(seen, names):
            order = in_sorted_order(names)
            return [names.index(name) for name in order], order
        places = _places_of(listed_names or (), names)
        if listed_names and len(places) == len(columns):
            return places, listed_names
    if listed_names is None:
        if are_numbers(seen) and not any(re.search(r"\d", name) for name in columns):
            raise UserError(
                f"The predictions have the columns {listed(columns)}, but the labels are numbers. "
                f"List the classes with {argument('classes')}, starting with the one that has the "
                "number 0."
            )
        raise UserError(
            f"The predictions have the columns {listed(columns)}, which are not named for the "
            f"classes {listed(seen)}. Rename them, or list their classes in order with "
            f"{argument('classes')}."
        )
    for names in _readings(columns):
        for place, named in enumerate(places_among(listed_names, names)):
            if named not in (None, place):
                raise UserError(
                    f"The predictions have the columns {listed(columns)}, of which only some are "
                    f"named for the classes {listed(listed_names)}. Name each column for its class."
                )
    return list(range(len(columns))), listed_names


def class_named_by(column: Any, classes: Sequence[str]) -> int | None:
    """Return the class that a single column of probabilities is named for, as p_no is for no."""
    if not isinstance(column, str) or column == "0":  # pandas gives that name to any first column
        return None
    places = places_among(classes, [column, re.split(r"[\W_]+", column.strip(")] "))[-1]])
    return next((place for place in places if place is not None), None)


def _readings(names: Sequence[str]) -> list[list[str]]:
    """Return the names as they are, and without what all of them share, as in p_yes and p_no."""
    start = os.path.commonprefix(list(names))
    end = os.path.commonprefix([name[::-1] for name in names])[::-1]
    # Only whole words are shared: the n of p_no and p_never belongs to the classes.
    start = re.sub(r"[^\W_]*$" if re.search(r"[\W_]", start) else r"\d*$", "", start)
    end = re.sub(r"^[^\W_]*", "", end)
    return [list(names), [name.removeprefix(start).removesuffix(end) for name in names]]


def _places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return a place of its own for each wanted name, or an empty list if one has none."""
    places = [place for place in places_among(names, wanted) if place is not None]
    is_complete = len(np.unique(places)) == len(wanted) and len(set(names)) == len(names)
    return places if is_complete else []
