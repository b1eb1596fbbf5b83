"""The values of a table's column, as the numbers or the text that a model's input takes."""

import hashlib
import math
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.errors import UserError, quoted

# What pandas, R and spreadsheets write for a missing value.
GAPS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
_WORDS = {"true": 1.0, "false": 0.0, "?": math.nan}


def number_in(text: str) -> float | None:
    """NaN for a gap, and None for text that is no finite number."""
    try:
        value = math.nan if text in GAPS else float(text)
    except ValueError:
        return _WORDS.get(text.lower())
    return None if math.isinf(value) else value


def name_of(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_text(values: Any, source: str) -> np.ndarray:
    """Python strings, with an empty one for each gap."""
    cells = np.array(np.asarray(values) if hasattr(values, "numpy") else values, object)
    cells[pd.isna(cells)] = ""
    try:
        texts = [c.decode() if isinstance(c, bytes) else name_of(c) for c in cells.flat]
    except UnicodeError as error:
        raise UserError(f"{source} has bytes that are not UTF-8. Decode them first.") from error
    return np.array(texts, object).reshape(cells.shape)


def as_numbers(values: Any, source: str) -> np.ndarray:
    """Numeric arrays come back as they are. Elsewhere a gap becomes NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biuf":
            return array
        if array.dtype.kind not in "OSU":
            raise TypeError(f"it has the type {array.dtype}")
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} must be numbers of one shape: {error}.") from error
    texts = as_text(array, source)
    numbers = np.array([number_in(text) for text in texts.flat], object).reshape(texts.shape)
    if len(bad := np.argwhere(np.atleast_1d(np.equal(numbers, np.array(None))))):
        raise UserError(
            f"{source} must be numbers of one shape, and has {quoted(texts[tuple(bad[0])])} in row "
            f"{bad[0][0]} (counting from 0). Text needs an input of dtype string."
        )
    return numbers.astype(np.float64)


def text_digests(texts: np.ndarray) -> np.ndarray:
    """A whole number for each string, the same on every machine."""
    parts = (hashlib.sha256(text.encode(errors="replace")).digest()[:8] for text in texts.flat)
    return np.frombuffer(b"".join(parts), "<i8").reshape(texts.shape)
