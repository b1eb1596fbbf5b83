"""This module tells which columns of a table in a file are the labels, groups and inputs."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import Annotated, without_columns
from thesis_repro.data.cells import GAPS, number_in
from thesis_repro.data.columns import ColumnFinder, column_names, is_numbered
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.origin import Notation, origin_of
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import TableFile, read_table, require_present
from thesis_repro.errors import UserError
from thesis_repro.wording import argument


@dataclasses.dataclass(frozen=True)
class TableFlags:
    """These flags hold what a command was told about its tables."""

    labels: Sequence[str] = ()
    group: str | None = None
    ignore: Sequence[str] = ()
    kinds: Mapping[str, str] = dataclasses.field(default_factory=dict)
    decimal: str | None = None
    encoding: str | None = None
    predictions: Sequence[str] = ()  # columns that hold a model's outputs, and so are no inputs


class TableReader:
    """A table reader sets the labels and other named columns apart. The rest are inputs."""

    def __init__(
        self, specs: Sequence[InputSpec], flags: TableFlags, recorded: InputFormat | None = None
    ) -> None:
        """Take the model's inputs, if there is a model, and a saved result's format, if any."""
        self._specs = specs
        self._flags = flags
        self._layout = recorded.table if recorded else None
        self.notation: Notation | None = self._layout.notation if self._layout else None
        self.notes: list[str] = []
        self._is_first = recorded is None
        # The columns that are known to be inputs. A later table's header must have the first.
        self._inputs: list[str] = []
        if self._layout:
            self._inputs = [column.name for column in self._layout.used]
        elif recorded:
            for names in filter(None, recorded.columns):
                self._inputs += names

    def read(self, path: Path) -> tuple[Annotated, pd.Series | pd.DataFrame, pd.Series | None]:
        """Return the inputs, the labels, and any groups. A table of labels alone has no inputs."""
        flags = self._flags
        label = argument("label")
        if not flags.labels:
            require_present(path)
            raise UserError(f"{path} is a table, and needs {label}, the column of the labels.")
        file = self._open(path, flags.labels[0], f" Set {label} to the column of the labels.")
        table = file.table
        finder = ColumnFinder(list(table.columns))
        labels = [finder.require(name, str(path), label) for name in flags.labels]
        group = [finder.require(flags.group, str(path), argument("group"))] if flags.group else []
        if self._is_first:
            for name in flags.ignore:
                finder.require(name, str(path), argument("ignore"))
            for name in flags.predictions:
                if finder.require(name, str(path), argument("predictions")) in (*labels, *group):
                    raise UserError(
                        f"The column {name!r} cannot hold the predictions too, because another "
                        "flag names it. Give the predictions a column of their own."
                    )
        for name in (*labels, *group):
            _require_no_rows_inside(table[name], table.shape[1])
        x = self._inputs_of(file, [*labels, *group])
        if self._is_first and x.inputs is not None:
            names = column_names(x.inputs) or []
            named_by_model = [spec.name for spec in self._specs if spec.name in names]
            self._inputs = named_by_model if named_by_model else names
        self._is_first = False
        y = table[labels] if len(labels) > 1 else _whole_if_possible(table[labels[0]])
        groups = table[group[0]] if group else None
        return x, y, groups

    def read_inputs(self, path: Path) -> Annotated:
        """Return the inputs in a later table. Any labels beside them are left alone."""
        names = self._inputs
        if not names and len(self._specs) > 1:
            names = [spec.name for spec in self._specs]
        file = self._open(path, names[0] if names else None, " The training data has it.")
        header = list(file.table.columns)
        is_all_numbers = all(number_in(name) is not None for name in header)
        if not names and is_all_numbers and not is_numbered(header):
            raise UserError(f"{path} starts with a row of numbers. Put a header above them.")
        return self._inputs_of(file, ColumnFinder(header).find_all(self._flags.labels))

    def _open(self, path: Path, known: str | None, if_unknown: str) -> TableFile:
        """Read the table whose header has the `known` column, and keep its notes and notation."""
        request = TableRequest(
            known=known,
            if_unknown=if_unknown,
            texts=self._written_columns(),
            decimal=self._flags.decimal,
            encoding=self._flags.encoding,
            trained=self.notation,
        )
        file = read_table(path, request)
        self.notes += file.notes
        if self.notation is None:
            self.notation = origin_of(file.table, "").notation
        return file

    def _written_columns(self) -> list[str] | None:
        """Name the columns that must stay text though they look like numbers, or None for all."""
        if self._layout:
            return [column.name for column in self._layout.columns if column.needs_its_spelling]
        if len(self._specs) == 1 and self._specs[0].is_text:
            return None
        as_written = (kinds.CODE, kinds.TEXT, kinds.ID)
        stated = [name for name, kind in self._flags.kinds.items() if kind in as_written]
        return [*stated, *(spec.name for spec in self._specs if spec.is_text)]

    def _inputs_of(self, file: TableFile, others: Sequence[str]) -> Annotated:
        """Return the table without `others`, and annotated with the columns that are no inputs."""
        table = file.table
        finder = ColumnFinder(list(table.columns))
        wanted = {*self._inputs, *self._flags.kinds, *(spec.name for spec in self._specs)}
        unused = [name for name in file.index_columns if name not in wanted]
        unused += finder.find_all([*self._flags.ignore, *self._flags.predictions])
        beside = {name: _with_blank_gaps(table[name]) for name in unused if name not in others}
        inputs: pd.DataFrame = without_columns(table, [*others, *beside])
        return Annotated(inputs if inputs.shape[1] else None, beside)


def _require_no_rows_inside(cells: pd.Series, columns: int) -> None:
    """Refuse a label or an id that holds whole rows, as the cell between two stray quotes does."""
    origin = origin_of(cells, "")
    separator = origin.notation.separator if origin.notation else None
    if not separator or cells.dtype.kind == "f":
        return
    for cell in cells.unique():
        if "\n" in cell and cell.count(separator) >= columns - 1:
            row = int(np.argmax(cells == cell))
            raise UserError(
                f"{origin.name} has a quote {origin.place(row)} that takes in other rows. Close "
                "that quote, or remove it."
            )


def _whole_if_possible(labels: pd.Series) -> pd.Series:
    """Return whole labels as integers, since a text file's or a sheet's 1 and 2 come as floats."""
    if labels.dtype != np.float64:
        return labels
    is_whole = (labels % 1 == 0) & (abs(labels) < 2**53)
    return labels.astype(np.int64) if is_whole.all() else labels


def _with_blank_gaps(cells: pd.Series) -> pd.Series:
    """Blank a text file's gaps, or the checks would take the rows with the id NA for one unit."""
    if origin_of(cells, "").is_text_file and cells.dtype.kind != "f":
        return cells.mask(cells.isin(GAPS), "")
    return cells
