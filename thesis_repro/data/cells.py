"""This module turns the cells of a column into the numbers or the text that a model takes."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from thesis_repro.data.given import ColumnLike, InputsLike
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


def distinct_cells(cells: ColumnLike) -> tuple[list[object], np.ndarray]:
    """Return the distinct cells of a column, and for each row the place of its cell among them.

    A gap comes back as an empty string. Bytes and lists come back as text.
    """
    values = np.asarray(cells)
    if values.dtype.kind not in "biuf":
        values = np.asarray(cells, object)
        if pd.api.types.infer_dtype(values, skipna=False) == "string":
            places, distinct = pd.factorize(values)  # it is faster where no gap is sought
            return distinct.tolist(), places
        if pd.api.types.infer_dtype(values) != "string":
            values = np.fromiter(map(_hashable, values), object, len(values))
    places, distinct = pd.factorize(values, use_na_sentinel=False)
    distinct = distinct.astype(object)
    distinct[pd.isna(distinct)] = ""
    return distinct.tolist(), places


def _hashable(cell: object) -> object:
    """Return bytes, a list or the like as text, and any other cell as it is."""
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    if isinstance(cell, list | tuple | set | dict):
        return str(cell)
    if isinstance(cell, bytes):
        return as_text([cell], "The data")[0]
    return cell


def number_in(text: str) -> float | None:
    """Return the number in a text: NaN for a gap, and None for text that is no finite number."""
    try:
        value = math.nan if text in GAPS else float(text)
    except ValueError:
        return _WORDS.get(text.lower())
    return None if math.isinf(value) else value


def name_of(value: object) -> str:
    """Return a value as text, with a whole float such as 2.0 written as 2."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def as_text(values: InputsLike, source: str) -> np.ndarray:
    """Return the values as an array of Python strings, with an empty one for each gap."""
    if hasattr(values, "numpy"):  # a tensor
        values = np.asarray(values)
    cells = np.array(values, object)
    if set(map(type, cells.flat)) == {str}:
        return cells
    cells[pd.isna(cells)] = ""
    try:
        texts = [cell.decode() if isinstance(cell, bytes) else name_of(cell) for cell in cells.flat]
    except UnicodeError as error:
        raise UserError(f"{source} has bytes that are not UTF-8. Decode them first.") from error
    return np.array(texts, object).reshape(cells.shape)


def as_numbers(values: InputsLike, source: str) -> np.ndarray:
    """Return the values as numbers, with NaN for each gap. A numeric array comes back as it is."""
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
    is_no_number = np.equal(numbers, np.array(None))
    bad = np.argwhere(np.atleast_1d(is_no_number))
    if len(bad):
        raise UserError(
            f"{source} must be numbers of one shape, and has {quoted(texts[tuple(bad[0])])} in row "
            f"{bad[0][0]} (counting from 0). Text needs an input of dtype string."
        )
    return numbers.astype(np.float64)


def text_digests(texts: np.ndarray) -> np.ndarray:
    """Return a whole number for each string, which is the same on every machine."""
    cells = texts.ravel().tolist()
    digests = {
        text: int.from_bytes(
            hashlib.sha256(text.encode(errors="replace")).digest()[:8], "little", signed=True
        )
        for text in set(cells)
    }
    return np.fromiter(map(digests.get, cells), "<i8", len(cells)).reshape(texts.shape)
