"""This module holds what a reader is told about the table that it is to read."""

import dataclasses
from collections.abc import Collection

from thesis_repro.data.origin import Notation


@dataclasses.dataclass(frozen=True)
class TableRequest:
    """A request says how to find a table's header, and how to read its cells."""

    known: str | None = None  # a column whose name marks the header, which is else the first row
    if_unknown: str = ""  # what to advise if no row has that name
    texts: Collection[str] | None = ()  # columns that must stay as they are written; None for all
    decimal: str | None = None
    encoding: str | None = None
    trained: Notation | None = None  # that of the training data, if this is a later table
