"""This module records how the training data was read, so that later data is read in that way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.columns import Names, column_names, is_numbered
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.given import InputsLike
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import TableOptions, layout_for_model
from thesis_repro.data.model_inputs import checked_examples, input_arrays, is_table, takes_columns
from thesis_repro.store.files import Document


class InputFormat(NamedTuple):
    """An input format says how the user's inputs and labels become a model's.

    It is saved with a result, so that `verify` and `predict` read rows as training did.
    """

    classes: list[str] | None = None
    divide_by: float = 1.0
    columns: Sequence[Names] = ()  # for each input that takes several columns, their names
    table: TableLayout | None = None
    label_type: str | None = None  # the type in which the user gave the classes
    label_columns: Names = None  # the names of several columns of labels

    def to_dict(self) -> Document:
        """Return the fields as certificate.json holds them."""
        return self._asdict() | {"table": self.table.to_dict() if self.table else None}

    @classmethod
    def recorded_in(cls, content: Document) -> "InputFormat":
        """Return the format that a certificate.json records. Older files lack its later fields."""
        table = TableLayout.from_dict(content["table"]) if content.get("table") else None
        return cls(
            classes=content["classes"],
            divide_by=content["divide_by"],
            columns=content.get("columns", ()),
            table=table,
            label_type=content.get("label_type"),
            label_columns=content.get("label_columns"),
        )

    def layout_for(
        self, x: InputsLike, specs: Sequence[InputSpec], source: str, options: TableOptions
    ) -> TableLayout | None:
        """Return the layout by which these inputs are read, or None if they are plain arrays."""
        if self.table and self.table.is_for_built_network:
            return self.table
        if isinstance(x, Mapping) and self.table:
            return self.table if all(column.name in x for column in self.table.used) else None
        if not isinstance(x, pd.DataFrame):
            return None
        names = column_names(x) or []
        if takes_columns(specs, names):
            return self.table or layout_for_model(x, specs, options, source)
        if x.columns.has_duplicates:
            return None
        trained = self.columns[0] if self.columns else None
        # pandas numbers the columns of a bare array, and such columns go by their positions.
        if trained and set(trained) != set(names) and (is_numbered(trained) or is_numbered(names)):
            return layout_for_model(x, specs, options, source)
        return self.table or layout_for_model(x, specs, options, source, trained)

    def arrays(
        self, x: InputsLike, specs: Sequence[InputSpec], source: str, options: TableOptions
    ) -> list[np.ndarray]:
        """Return one array for each of the model's inputs."""
        layout = self.layout_for(x, specs, source, options)
        if layout is None:
            return input_arrays(x, specs, source, self.columns)
        by_input = layout.arrays(x, source, options.decimal)
        if len(specs) == 1:
            # Keras may have renamed a single input.
            by_input = {specs[0].name: next(iter(by_input.values()))}
        return input_arrays(by_input, specs, source)

    def unlabelled(
        self,
        x: InputsLike,
        specs: Sequence[InputSpec],
        source: str,
        options: TableOptions | None = None,
    ) -> Examples:
        """Return inputs without labels as examples, whose labels are all 0."""
        arrays = self.arrays(x, specs, source, options or TableOptions())
        blank = np.zeros(len(arrays[0]), np.int32)
        return checked_examples(arrays, blank, specs, source, self.divide_by, self.allows_gaps(x))

    def allows_gaps(self, x: InputsLike) -> bool:
        """Say whether NaN among these inputs is a gap, and not a fault."""
        return is_table(x) or (self.table is not None and self.table.is_for_built_network)
