"""This module records which columns each of a model's inputs takes, and how they are read."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.columns import ColumnFinder, columns_of, listed
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.given import ColumnLike, InputsLike
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.kinds.amounts import is_numeric, marks_shown
from thesis_repro.data.kinds.column import Column
from thesis_repro.data.kinds.dates import read_times
from thesis_repro.data.origin import Notation, Origin, origin_of
from thesis_repro.data.spool import Spool, take
from thesis_repro.errors import UserError, quoted
from thesis_repro.store.files import Document

VALUES_IN_MEMORY = 10_000_000
VALUES_PER_CHUNK = 2_000_000


@dataclasses.dataclass(frozen=True)
class TableLayout:
    """A layout is settled by the first table, saved with the result, and reads all later tables."""

    columns: Sequence[Column]  # those that are left out too
    inputs: Mapping[str, Sequence[str]]  # for each of the model's inputs, the columns that it takes
    notation: Notation

    @property
    def used(self) -> list[Column]:
        """Return the columns that reach the model."""
        return [column for column in self.columns if column.kind not in kinds.LEFT_OUT]

    @property
    def is_for_built_network(self) -> bool:
        """Say whether the network takes only what this layout makes, and no plain arrays."""
        return self.used[0].decided_by != kinds.BY_MODEL

    def to_dict(self) -> Document:
        """Return the layout as certificate.json holds it."""
        return {
            "columns": [column.to_dict() for column in self.columns],
            "inputs": {name: list(columns) for name, columns in self.inputs.items()},
            "notation": dataclasses.asdict(self.notation),
        }

    @classmethod
    def from_dict(cls, fields: Document) -> "TableLayout":
        """Return the layout that `to_dict` saved."""
        columns = [Column.from_dict(each) for each in fields["columns"]]
        return cls(columns, fields["inputs"], Notation(**fields["notation"]))

    def arrays(
        self, x: InputsLike, source: str, decimal: str | None = None
    ) -> dict[str, np.ndarray]:
        """Return an array for each of the model's inputs. Other columns of `x` are left alone."""
        origin = origin_of(x, source)
        given = columns_of(x, source)
        if given is None:
            raise UserError(
                f"{source} must be a table, such as a DataFrame, with the training data's columns: "
                f"{listed([column.name for column in self.used])}."
            )
        finder = ColumnFinder(list(given))
        # Only the columns that showed the decimal mark in training may show it now.
        seen = finder.find_all([each.name for each in self.columns if not each.is_set_aside])
        witnesses = {name: given[name] for name in seen}
        notation = notation_of(x, witnesses, decimal, self.notation)
        values = {}
        for column in self.used:
            name = finder.find(column.name)
            if name is None:
                raise UserError(
                    f"{origin.name} lacks the training data's column {quoted(column.name)}. It has "
                    f"{listed(list(given))}."
                )
            values[column.name] = column.read(given[name], origin, notation)
        if len({len(array) for array in values.values()}) > 1:
            raise UserError(
                f"{source} has columns of different lengths. Give each column one value for each "
                "row."
            )
        if not origin.notation and isinstance(x, pd.DataFrame) and self._is_one_array(x):
            return dict.fromkeys(self.inputs, x.to_numpy())
        return {
            name: _side_by_side([values[column] for column in columns])
            for name, columns in self.inputs.items()
        }

    def with_left_out(self, left_out: Mapping[str, str]) -> "TableLayout":
        """Add the columns that the user set aside, each with its kind, for the summary."""
        known = {column.name for column in self.columns}
        added = [
            Column(name, kind, kinds.BY_USER)
            for name, kind in left_out.items()
            if name not in known
        ]
        return dataclasses.replace(self, columns=[*self.columns, *added])

    def taken_by(self, specs: Sequence[InputSpec]) -> list[Sequence[str]]:
        """Return the columns of each of these inputs. Keras may have renamed a single one."""
        if len(specs) == 1:
            return list(self.inputs.values())
        return [self.inputs[spec.name] for spec in specs]

    def time_places(self, specs: Sequence[InputSpec]) -> list[int]:
        """Return the places of the dates' numbers among all the values of these inputs."""
        columns = {column.name: column for column in self.used}
        if any(column.kind == kinds.ARRAY for column in columns.values()):
            return []
        places: list[int] = []
        start = 0
        for name in itertools.chain.from_iterable(self.taken_by(specs)):
            column = columns[name]
            if column.kind == kinds.DATE:
                places += range(start, start + column.width)
            start += column.width
        return places

    def typed(
        self, table: Mapping[str, pd.Series], origin: Origin, notation: Notation
    ) -> dict[str, pd.Series]:
        """Return these columns for the checks, with amounts as numbers and dates as times."""
        typed = dict(table)
        for column in self.used:
            cells = table.get(column.name)
            if cells is None or is_numeric(cells):
                continue
            if column.kind == kinds.DATE:
                typed[column.name] = pd.Series(read_times(cells, origin, column.day_first))
            elif column.kind in (kinds.NUMBER, kinds.AMOUNT):
                typed[column.name] = pd.Series(column.read(cells, origin, notation))
        return typed

    def _is_one_array(self, x: pd.DataFrame) -> bool:
        """Say whether the table is its only input as it stands, which saves a copy."""
        if list(self.inputs.values()) != [list(x.columns)]:
            return False
        types = set(x.dtypes)
        if len(types) != 1 or not isinstance(types.pop(), np.dtype):
            return False
        return is_numeric(x.iloc[:, 0]) and all(column.kind == kinds.NUMBER for column in self.used)


def notation_of(
    x: InputsLike, columns: Mapping[str, ColumnLike], decimal: str | None, trained: Notation | None
) -> Notation:
    """Return how a table writes its numbers. For a file, the reader has found that out."""
    from_file = origin_of(x, "").notation
    if from_file:
        return from_file
    shown = marks_shown(cells for cells in columns.values() if isinstance(cells, pd.Series))
    return Notation.settled(shown, None, decimal, trained)


def _side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the columns of one input. Many numbers go to a temporary file, and not into memory."""
    if len(parts) == 1:
        return parts[0]
    values = sum(part.size for part in parts)
    if values <= VALUES_IN_MEMORY or parts[0].dtype == object:
        return np.column_stack(parts)
    spool = Spool()
    rows = len(parts[0])
    step = max(1, VALUES_PER_CHUNK * rows // values)
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        # A file's columns share one mapping, whose pages `take` hands back after the last of them.
        spool.append(
            np.column_stack([*(part[chunk] for part in parts[:-1]), take(parts[-1], chunk)])
        )
    return spool.array()
