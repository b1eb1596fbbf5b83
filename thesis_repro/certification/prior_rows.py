"""Which rows a user means by `prior_rows`. pandas names rows by label, and NumPy by position."""

from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError

_MASK = "a mask, such as frame.index.isin(labels)"


def split_at_prior_rows(
    examples: Examples, prior_rows: Any, x: Any = None, y: Any = None
) -> tuple[Examples, Examples]:
    """The rows that the prior saw, and the rest. `x` and `y` are as the user gave them."""
    count = len(examples)
    rows = _positions(prior_rows, _row_labels(x, y), count)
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
    if (is_seen := np.isin(np.arange(count), rows)).all():
        raise UserError("The prior saw every row, which leaves none to compute a bound on.")
    return examples.subset(is_seen), examples.subset(~is_seen)


def _row_labels(x: Any, y: Any) -> pd.Index | None:
    """An index that a shuffle or a split has left says more than one that merely counts."""
    parts = (
        [*x.values()] if isinstance(x, dict) else x[:100] if isinstance(x, list | tuple) else [x]
    )
    found = [each.index for each in (*parts, y) if isinstance(each, pd.DataFrame | pd.Series)]
    return min(found, key=lambda index: index.equals(pd.RangeIndex(len(index))), default=None)


def _positions(given: Any, labels: pd.Index | None, count: int) -> np.ndarray:
    if isinstance(given, slice | range):
        return np.array(range(count)[given] if isinstance(given, slice) else given, int)
    rows = np.asarray(sorted(given) if isinstance(given, set) else given)
    if rows.shape == (count,) and rows.dtype.kind in "biuf" and np.isin(rows, (0, 1)).all():
        if not isinstance(given, pd.Series) or labels is None or given.index.equals(labels):
            return np.flatnonzero(rows)
        given = given.index[rows.astype(bool)]
    if isinstance(given, pd.Index) and (labels is not None or not isinstance(given, pd.RangeIndex)):
        return _look_up(given, labels)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise UserError(
            "--prior_rows must be a list of row numbers, or a mask with one for each row."
        )
    if labels is None or not np.isin(rows, labels).all():
        return rows
    if not np.array_equal(np.flatnonzero(labels.isin(rows)), np.unique(rows)):
        raise UserError(
            "prior_rows could be positions or labels of the data's index, which name other rows. "
            f"Give a pandas Index for labels, or {_MASK}."
        )
    return rows


def _look_up(wanted: pd.Index, labels: pd.Index | None) -> np.ndarray:
    if wanted.empty:
        return np.arange(0)
    if labels is None:
        raise UserError(
            "prior_rows is a pandas Index, but the data has no index to look its labels up in. "
            f"Give x as the DataFrame, or give {_MASK}."
        )
    if not labels.is_unique:
        raise UserError("The data's index repeats labels, so give prior_rows as a mask.")
    if ((positions := labels.get_indexer(wanted)) < 0).any():
        raise UserError(f"prior_rows has {wanted[positions < 0][0]}, which the data's index lacks.")
    return np.asarray(positions)
