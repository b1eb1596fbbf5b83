"""Which columns of a table in a file are the labels, the groups and the model's inputs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.annotated import Annotated
from thesis_repro.data.examples import InputSpec, takes_columns
from thesis_repro.data.tables import Wanted, open_table
from thesis_repro.errors import UserError, quoted


@dataclasses.dataclass
class TableReader:
    """The first table settles the inputs, and later ones are matched to it by name."""

    specs: Sequence[InputSpec]  # none if there is no model to ask
    labels: Sequence[str]
    group: str | None = None
    ignore: Sequence[str] = ()
    decimal: str | None = None
    columns: Sequence[str] | None = None
    notes: list[str] = dataclasses.field(default_factory=list)

    def read(self, path: Path) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """The inputs, the labels, and any groups."""
        if not self.labels:
            raise UserError(f"{path} is a table, and needs --label, the column of the labels.")
        file = open_table(path, self.labels[0])
        labels = [_spelling(name, file.names, path, "--label") for name in self.labels]
        group = [_spelling(self.group, file.names, path, "--group")] if self.group else []
        ignored = [
            _spelling(name, file.names, path, "--ignore") if self.columns is None else name
            for name in self.ignore
        ]
        rest = [name for name in file.names if name not in (*labels, *group, *ignored)]
        if self.specs and takes_columns(self.specs, rest):
            own = [spec.name for spec in self.specs]
            if missing := [name for name in own if name not in rest]:
                raise UserError(f"{path} has no column for the model's input {missing[0]!r}.")
            rest = own
        if not rest:
            raise UserError(f"{path} has no column left for the model's inputs.")
        self.columns = rest if self.columns is None else self.columns
        if odd := set(self.columns) ^ set(rest):
            raise UserError(
                f"The column {quoted(min(odd))} is in only one of {path} and the training data."
            )
        self.notes += file.notes
        x, others = self._inputs(file, [*labels, *group])
        y = np.column_stack([others[name] for name in labels]) if labels[1:] else others[labels[0]]
        return x, y, others[group[0]] if group else None

    def read_inputs(self, path: Path) -> Any:
        if not self.columns:
            raise UserError(f"{path} is a table, and --data is not: give both in one form.")
        file = open_table(path, self.columns[0], labelled=False)
        if missing := [name for name in self.columns if name not in file.names]:
            raise UserError(f"{path} lacks the training data's column {quoted(missing[0])}.")
        return self._inputs(file, [])[0]

    def _inputs(self, file: Any, beside: list[str]) -> tuple[Any, dict[str, np.ndarray]]:
        """Return the inputs, annotated with the unused columns, and the columns in `beside`."""
        columns = [*(self.columns or ())]
        unused = [name for name in file.names if name not in {*columns, *beside, *self.labels}]
        x, others = self._read(file, columns, beside, unused)
        return (Annotated(x, {name: others[name] for name in unused}) if unused else x), others

    def _read(
        self, file: Any, columns: list[str], beside: list[str], unused: list[str]
    ) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        if not self.specs:
            wanted = Wanted([], [], [*columns, *beside, *unused], beside)
            others = file.read(wanted, self.decimal).others
            return pd.DataFrame({name: others[name] for name in columns}), others
        specs = self.specs if takes_columns(self.specs, columns) else [self.specs[0]] * len(columns)
        texts = [name for name, spec in zip(columns, specs, strict=True) if spec.is_text]
        numbers = [name for name in columns if name not in texts]
        x, others = file.read(Wanted(numbers, texts, [*beside, *unused], beside), self.decimal)
        return (x.assign(**{name: others[name] for name in texts}) if texts else x), others


def _spelling(wanted: str, names: Sequence[str], path: Path, flag: str) -> str:
    found = [name for name in names if name.casefold() == wanted.casefold()]
    if not found:
        shown = ", ".join(map(quoted, names[:20])) + ", ..." * (len(names) > 20)
        raise UserError(f"{path} has no column {quoted(wanted)}, which {flag} names: see {shown}.")
    return wanted if wanted in found else found[0]
