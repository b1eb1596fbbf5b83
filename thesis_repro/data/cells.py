"""The values of a table's column, as the numbers or the text that a model's input takes."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.errors import UserError, quoted

# What pandas, R and spreadsheets write for a missing value.
GAPS = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
_WORDS = {"true": 1.0, "false": 0.0, "?": math.nan}
# Among numbers and dates, these cannot be values either. They are compared in lower case.
_MISSING = frozenset(
    [gap.lower() for gap in GAPS]
    + ["?", ".", "-", "--", "\u2013", "\u2014", "none", "nat"]
    + ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
)


def is_missing(text: str) -> bool:
    """Say whether this text stands for a gap in a column of numbers, dates or vectors."""
    return text.lower() in _MISSING


def trimmed(text: str) -> str:
    """Remove the padding round a cell, and write each accented letter in one way."""
    return unicodedata.normalize("NFC", text.strip().strip("\0").strip())


def folded(text: str) -> str:
    """Return a key that is the same for spellings that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", trimmed(text)).casefold().split())


def is_na_a_code(texts: Iterable[str]) -> bool:
    """Say whether NA, among these values, is a code such as Namibia's and not a gap."""
    others = set(texts) - GAPS
    pairs = [text for text in others if re.fullmatch("[A-Z]{2}", text)]
    return 2 * len(pairs) > len(others)


def distinct_cells(cells: Any) -> tuple[list[Any], np.ndarray]:
    """Return the distinct cells of a column, and for each row the place of its cell among them.

    A gap comes back as an empty string. Bytes and lists come back as text.
    """
    values = np.asarray(cells)
    if values.dtype.kind not in "biuf":
        values = np.asarray(cells, object)
        if pd.api.types.infer_dtype(values) != "string":
            values = np.fromiter(map(_hashable, values), object, len(values))
    places, distinct = pd.factorize(values, use_na_sentinel=False)
    distinct = distinct.astype(object)
    distinct[pd.isna(distinct)] = ""
    return distinct.tolist(), places


def _hashable(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    if isinstance(cell, list | tuple | set | dict):
        return str(cell)
    if isinstance(cell, bytes):
        return as_text([cell], "The data")[0]
    return cell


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
