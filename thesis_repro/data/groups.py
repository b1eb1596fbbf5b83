"""This module says which rows belong together, such as those of one patient."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import without_columns
from thesis_repro.data.cells import folded, name_of, number_in
from thesis_repro.data.examples import Examples
from thesis_repro.data.given import ColumnLike, InputsLike
from thesis_repro.data.label_names import written_names
from thesis_repro.data.origin import origin_of
from thesis_repro.errors import UserError, counted, quoted
from thesis_repro.wording import argument


class GroupNumbers:
    """This numbering gives a group the same number in the training and the held-out data."""

    def __init__(self) -> None:
        self._names = pd.Index([], dtype=object)

    def __call__(self, groups: ColumnLike, count: int, source: str) -> np.ndarray:
        """Return the number of each of `count` rows' groups, given the groups' names."""
        if np.shape(groups) not in ((count,), (count, 1)):
            raise UserError(
                f"{source} has {counted(count, 'row')}, but {argument('group')} has the shape "
                f"{np.shape(groups)}. Give one group for each row."
            )
        origin = origin_of(groups, source)
        cure = "Give every row a group, or remove that row."
        texts, places = written_names(np.asarray(groups).ravel(), origin, "group", cure)
        names = np.array([_canonical(text) for text in texts], object)
        self._names = self._names.append(pd.Index(names, dtype=object)).unique()
        return np.asarray(self._names.get_indexer(names)[places])


def _canonical(name: str) -> str:
    """Return one spelling for each group. To take two groups for one never makes a bound false."""
    name = folded(name)
    # One file's 007 may have been read as text, and another's as the number 7.
    if name[-1:].isdigit():
        number = number_in(name)
        if number is not None and abs(number) < 2**53:
            return name_of(number)
    return name


def require_aligned(groups: object, tables: Sequence[object], source: str) -> None:
    """Refuse groups whose index is not that of the tables.

    Groups go with rows by position, where pandas would go by the index.
    """
    if not isinstance(groups, pd.Series | pd.DataFrame):
        return
    for table in tables:
        if isinstance(table, pd.Series | pd.DataFrame) and not table.index.equals(groups.index):
            raise UserError(
                f"{source} and {argument('group')} have different indexes, so their rows may not "
                "match. Give both the same index, in the same order."
            )


def set_apart(
    x: InputsLike, groups: ColumnLike | None, source: str
) -> tuple[InputsLike, ColumnLike | None]:
    """Return the inputs and the groups. If `groups` names a column, that leaves the inputs."""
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
    """Refuse a split that has rows of one group in both sets. `sides` names the split."""
    if first.groups is None:
        return
    shared = second.subset(np.isin(second.units, first.units))
    if not len(shared):
        return
    verb = "is" if shared.unit_count == 1 else "are"
    raise UserError(
        f"{counted(shared.unit_count, 'group')} {verb} on both sides of {sides}, such as that of "
        f"row {shared.rows[0]}. Split the data so that each group is on one side, as "
        "scikit-learn's GroupShuffleSplit does."
    )
