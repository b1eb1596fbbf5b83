"""This module hands a column of text from Arrow to pandas, in the form that takes least memory."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thesis_repro.data.column_names import names_a_unit, names_an_id

if TYPE_CHECKING:
    import pyarrow as pa


def holds_ids(name: str) -> bool:
    """Say whether a column's name suggests that few of its cells are equal."""
    return names_an_id(name) or names_a_unit(name)


class TextColumn:
    """A text column gathers its cells block by block.

    Ids stay in Arrow's memory, since a Python string for each of some millions would take more room
    than all the rest. Other texts become Python strings, which a block's equal cells share.
    """

    def __init__(self, name: str) -> None:
        self._holds_ids = holds_ids(name)
        self._blocks: list[pa.Array | np.ndarray] = []

    def append(self, cells: "pa.Array") -> None:
        """Add the cells of some more rows."""
        if not self._holds_ids:
            coded = cells.dictionary_encode()
            cells = coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]
        self._blocks.append(cells)

    def cells(self) -> np.ndarray | pd.arrays.ArrowStringArray:
        """Return all the cells, for a DataFrame."""
        import pyarrow as pa  # it is slow to import

        if self._holds_ids:
            return pd.arrays.ArrowStringArray(pa.chunked_array(self._blocks))
        return np.concatenate(self._blocks)
