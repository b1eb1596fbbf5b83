"""Which rows belong together, such as those of one patient."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import without_columns
from thesis_repro.data.cells import folded, name_of, number_in
from thesis_repro.data.examples import Examples
from thesis_repro.data.label_names import written_names
from thesis_repro.data.origin import origin_of
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument


class GroupNumbers:
    """Gives a group the same number in the training data and in the held-out data."""

    def __init__(self) -> None:
        self._names = pd.Index([], dtype=object)

    def __call__(self, groups: Any, count: int, source: str) -> np.ndarray:
        if np.shape(groups) not in ((count,), (count, 1)):
            raise UserError(
                f"{source} has {count:,} rows, but {argument('group')} has the shape "
                f"{np.shape(groups)}. Give one label for each row."
            )
        origin, cure = origin_of(groups, source), "Give every row a group, or remove that row."
        texts, places = written_names(np.asarray(groups).ravel(), origin, "group", cure)
        names = np.array([_canonical(text) for text in texts], object)
        self._names = self._names.append(pd.Index(names, dtype=object)).unique()
        return np.asarray(self._names.get_indexer(names)[places])


def _canonical(name: str) -> str:
    """Return one spelling for each group. To take two groups for one never makes a bound false."""
    name = folded(name)
    # One file's 007 may have been read as text, and another's as the number 7.
    number = number_in(name) if name[-1:].isdigit() else None
    return name_of(number) if number is not None and abs(number) < 2**53 else name


def require_aligned(groups: Any, tables: Sequence[Any], source: str) -> None:
    """Groups go with rows by position, where pandas would go by the index."""
    kinds = pd.Series | pd.DataFrame
    for table in tables if isinstance(groups, kinds) else ():
        if isinstance(table, kinds) and not table.index.equals(groups.index):
            raise UserError(
                f"{source} and {argument('group')} have different indexes. Put them in one order."
            )


def set_apart(x: Any, groups: Any, source: str) -> tuple[Any, Any]:
    """The inputs and the groups, where `groups` may name one of the columns."""
    if not isinstance(groups, str):
        return x, groups
    if isinstance(x, pd.DataFrame) and groups not in x and groups in x.index.names:
        return x, pd.Series(x.index.get_level_values(groups), x.index)
    if not isinstance(x, pd.DataFrame | Mapping) or groups not in x:
        raise UserError(
            f"{source} has no column {quoted(groups)}, which {argument('group')} names."
        )
    return without_columns(x, [groups]), x[groups]


def require_whole_groups(first: Examples, second: Examples, sides: str) -> None:
    if first.groups is not None and len(rows := np.flatnonzero(np.isin(second.units, first.units))):
        raise UserError(
            f"{second.subset(rows).unit_count:,} groups are on both sides of {sides}, such as that "
            f"of row {second.rows[rows[0]]}. Split by group, as GroupShuffleSplit does."
        )
