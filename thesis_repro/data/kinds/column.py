"""This module records what a column was taken for, and reads its cells accordingly."""

import dataclasses
import re

import numpy as np
import pandas as pd

from thesis_repro.data.cells import GAPS, as_text, distinct_cells, name_of, trimmed
from thesis_repro.data.kinds.amounts import NO_UNIT, best_reading, is_numeric, read_numbers
from thesis_repro.data.kinds.dates import TIME_FEATURES, read_times, time_features
from thesis_repro.data.kinds.vectors import read_vectors
from thesis_repro.data.origin import Notation, Origin
from thesis_repro.errors import UserError, quoted
from thesis_repro.store.files import Document
from thesis_repro.wording import argument

NUMBER, AMOUNT, DATE, VECTOR = "number", "amount", "date", "vector"
CATEGORY, CODE, TEXT = "category", "code", "text"
STRING = "string"  # for a string input of the user's own model, which gives it its meaning
ARRAY = "array"  # an entry of a dictionary that is more than a column, such as images
ID, GROUP, IGNORED, EMPTY = "id", "group", "ignored", "empty"
LEFT_OUT = (ID, GROUP, IGNORED, EMPTY)

# What decided a column's kind.
BY_PREFIX, BY_TYPE, BY_USER, BY_MODEL = "prefix", "type", "user", "model"

# Chinese, Japanese and Thai have no spaces between words, so each character counts as a word.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f]")


@dataclasses.dataclass(frozen=True)
class Column:
    """A column holds all that is needed to read new rows as the training rows were read."""

    name: str
    kind: str
    decided_by: str
    unit: str = ""  # of an amount
    day_first: bool | None = None  # for a date that is written as 01/02/2024
    length: int = 0  # of a vector, or of a code that always has so many digits
    has_numbers: bool = False  # whether a category's values, or a code's, look like numbers
    keeps_na: bool = False  # whether NA is one of a code's values
    is_split: bool = False  # whether a text is cut into characters
    is_joined: bool = False  # whether a category's words are joined, so as not to pass for text
    is_trimmed: bool = False  # whether a string loses its padding, and NA and the like are gaps
    one_hot: tuple[str, ...] = ()  # the values of a category that is handed over as numbers

    @property
    def gives_text(self) -> bool:
        """Say whether the model gets this column as strings, and not as numbers."""
        return self.kind in (CATEGORY, CODE, TEXT, STRING) and not self.one_hot

    @property
    def is_set_aside(self) -> bool:
        """Say whether the user kept this column apart from the inputs, with ignore or groups."""
        return self.kind in (IGNORED, GROUP) and self.decided_by == BY_USER

    @property
    def needs_its_spelling(self) -> bool:
        """Say whether a cell that looks like a number must reach this column as it is written."""
        is_numbered_category = self.kind == CATEGORY and self.has_numbers
        return self.kind not in (NUMBER, AMOUNT) and not is_numbered_category

    @property
    def width(self) -> int:
        """Count the values that one cell becomes."""
        if self.kind == DATE:
            return TIME_FEATURES
        if self.kind == VECTOR:
            return self.length
        return len(self.one_hot) if self.one_hot else 1

    def to_dict(self) -> Document:
        """Return the fields that differ from their defaults, as a table may have many columns."""
        saved = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                saved[field.name] = value
        return saved

    @classmethod
    def from_dict(cls, fields: Document) -> "Column":
        """Return the column that `to_dict` saved."""
        return cls(**{**fields, "one_hot": tuple(fields.get("one_hot", ()))})

    def read(self, cells: pd.Series, origin: Origin, notation: Notation) -> np.ndarray:
        """Return a number, a row of numbers or a string for each cell."""
        if self.kind == ARRAY:
            return np.asarray(cells)
        if self.kind in (NUMBER, AMOUNT):
            had_no_unit = self.kind == NUMBER and self.decided_by != BY_MODEL
            unit = NO_UNIT if had_no_unit else self.unit
            return read_numbers(cells, origin, notation, self._cure_for_words(), unit)
        if self.kind == DATE:
            return time_features(read_times(cells, origin, self.day_first))
        if self.kind == VECTOR:
            return read_vectors(cells, origin, self.length)
        if self.kind == STRING and not self.is_trimmed:
            return as_text(cells, origin.name)
        distinct, places = distinct_cells(cells)
        if self.kind == CODE and self.has_numbers and not self.length:
            self._require_written_codes(cells, origin)
        texts = np.array([self._text_of(cell) for cell in distinct], object)
        if self.one_hot:
            return np.asarray(np.equal.outer(texts, np.array(self.one_hot, object))[places])
        return np.asarray(texts[places])

    def _text_of(self, cell: object) -> str:
        """Return the string that the model gets for a cell, which is empty for a gap."""
        # The vocabulary of a user's model may write an accent either way, so that is left alone.
        text = name_of(cell).strip() if self.kind == STRING else trimmed(name_of(cell))
        if text in GAPS:
            return text if text == "NA" and self.keeps_na else ""
        if self.is_split:
            return spaced_out(text)
        if self.is_joined:
            return "_".join(text.split())
        if self.kind == CODE and not isinstance(cell, str):
            return text.zfill(self.length)  # pandas reads the code 02134 as the number 2134
        if self.kind == CATEGORY:
            # One file has 2 where another has 2.0, and TRUE where another has True.
            (amount,) = best_reading([cell])
            if amount and not amount.unit and abs(amount.value) < 2**53:
                return name_of(amount.value)
        return text

    def _cure_for_words(self) -> str:
        """Return the advice for a word that stands in a column of numbers."""
        if self.decided_by == BY_MODEL:
            return (
                f"Or leave the column out with {argument('ignore')}, or give the model an input of "
                "dtype string."
            )
        return f"If the column holds categories, train with {argument('kinds')} to say so."

    def _require_written_codes(self, cells: pd.Series, origin: Origin) -> None:
        """Refuse codes of varying length that have been turned into numbers."""
        if is_numeric(cells) and cells.notna().any():
            raise UserError(
                f"{origin.name} has numbers in the column {quoted(self.name)}, which held codes "
                "in training. As numbers, codes such as 250.10 and 250.1 look the same, so read "
                "the column as text, as pandas does with dtype=str."
            )


def spaced_out(text: str) -> str:
    """Put spaces round each character of a script that has none between its words."""
    return " ".join(_UNSPACED.sub(r" \g<0> ", text).split())


def has_unspaced_script(text: str) -> bool:
    """Say whether a text has characters of a script without spaces between its words."""
    return bool(_UNSPACED.search(text))
