"""This module reads columns with a list of numbers in each cell, such as an embedding."""

import re

import numpy as np
import pandas as pd

from thesis_repro.data.cells import is_missing, trimmed
from thesis_repro.data.origin import Origin
from thesis_repro.errors import UserError, counted
from thesis_repro.wording import argument


def vector_in(cell: object) -> np.ndarray | None:
    """Return the numbers of a list, or of text such as [1.5, 2]. Anything else gives None."""
    if isinstance(cell, str):
        text = trimmed(cell)
        if not (text.startswith("[") and text.endswith("]")):
            return None
        cell = re.findall(r"[^\s,]+", text[1:-1])
    if not isinstance(cell, list | tuple | np.ndarray):
        return None
    try:
        vector = np.asarray(cell, np.float64)
    except (TypeError, ValueError):
        return None
    return vector if vector.ndim == 1 else None


def is_gap(cell: object) -> bool:
    """Say whether a cell is missing. A list never is, whatever it holds."""
    if isinstance(cell, str):
        return is_missing(trimmed(cell))
    return bool(pd.api.types.is_scalar(cell) and pd.isna(cell))


def read_vectors(cells: pd.Series, origin: Origin, length: int) -> np.ndarray:
    """Return a row of `length` numbers for each cell. An empty cell gives a row of NaN."""
    vectors = np.full((len(cells), length), np.nan, np.float32)
    for row, cell in enumerate(cells):
        if is_gap(cell):
            continue
        vector = vector_in(cell)
        if vector is None or len(vector) != length:
            raise UserError(
                f"{origin.at(cells, row)}, which is not a list of {counted(length, 'number')}. "
                f"Make the lists equally long, or leave the column out with {argument('ignore')}."
            )
        vectors[row] = vector
    return vectors
