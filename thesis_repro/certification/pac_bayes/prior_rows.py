"""Find the rows that `prior_rows` means. pandas names rows by label, and NumPy by position."""

from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.data.groups import require_whole_groups
from thesis_repro.errors import UserError
from thesis_repro.wording import argument, either

_MASK = "a mask, such as frame.index.isin(labels)"


def split_at_prior_rows(
    examples: Examples, prior_rows: Any, x: Any = None, y: Any = None
) -> tuple[Examples, Examples]:
    """Return the rows that the prior saw, and the rest. `x` and `y` are as the user gave them."""
    count = len(examples)
    rows = _positions(prior_rows, _indexes(x, y), count)
    if rows.size in (1, 2):
        raise UserError(
            f"{argument('prior_rows')} lists rows, and has only {rows.tolist()}. For a range, "
            "give " + either("start:stop.", "range(start, stop).")
        )
    if rows.size and isinstance(x, tf.data.Dataset):
        raise UserError(
            "A tf.data.Dataset may shuffle, so its rows have no numbers. Leave the prior's rows "
            "out of it and give prior_rows=[], or give arrays."
        )
    if (outside := rows[(rows < 0) | (rows >= count)]).size:
        raise UserError(
            f"{argument('prior_rows')} has {outside[0]}, but the rows go from 0 to {count - 1}."
        )
    if (is_seen := np.isin(np.arange(count), rows)).all():
        raise UserError(
            "The prior saw every row, which leaves none to compute a bound on. Train it on only "
            "a part of the data."
        )
    seen, unseen = examples.subset(is_seen), examples.subset(~is_seen)
    require_whole_groups(seen, unseen, argument("prior_rows"))
    return seen, unseen


def _indexes(x: Any, y: Any) -> list[pd.Index]:
    parts = [*x.values()] if isinstance(x, dict) else x if isinstance(x, list | tuple) else [x]
    return [each.index for each in (*parts, y) if isinstance(each, pd.DataFrame | pd.Series)]


def _positions(given: Any, indexes: list[pd.Index], count: int) -> np.ndarray:
    if isinstance(given, slice | range):
        return np.array(range(count)[given] if isinstance(given, slice) else given, int)
    rows = np.asarray(sorted(given) if isinstance(given, set) else given)
    if rows.shape == (count,) and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all():
        is_labelled = isinstance(given, pd.Series) and indexes
        if not is_labelled or any(map(given.index.equals, indexes)):
            return np.flatnonzero(rows)
        given = given.index[rows.astype(bool)]
    # The first rows of a table that was never cut or shuffled are labelled by their positions.
    is_counting = isinstance(given, pd.RangeIndex) and given.equals(pd.RangeIndex(len(given)))
    if isinstance(given, pd.Index) and len(given) and (indexes or not is_counting):
        readings = [_look_up(given, labels) for labels in indexes or [None]]
    elif rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise UserError(
            f"{argument('prior_rows')} must be a list of row numbers, or a mask with one for each "
            "row."
        )
    else:
        readings = [
            rows,
            *(np.flatnonzero(i.isin(rows)) for i in indexes if np.isin(rows, i).all()),
        ]
    if not all(np.array_equal(np.unique(each), np.unique(readings[0])) for each in readings):
        raise UserError(
            "prior_rows is ambiguous: its numbers could be positions, or labels in the index of "
            f"x or y, and those are different rows. Give {_MASK}."
        )
    return readings[0]


def _look_up(wanted: pd.Index, labels: pd.Index | None) -> np.ndarray:
    if labels is None:
        raise UserError(
            "prior_rows is a pandas Index, but the data has no index to look its labels up in. "
            f"Give x as the DataFrame, or give {_MASK}."
        )
    if not labels.is_unique:
        raise UserError("The data's index repeats labels, so give prior_rows as a mask.")
    if ((positions := labels.get_indexer(wanted)) < 0).any():
        raise UserError(
            f"prior_rows has {wanted[positions < 0][0]}, which the data's index lacks. Give "
            "labels from that index, or a mask."
        )
    return np.asarray(positions)
