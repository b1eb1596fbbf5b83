"""This module holds a user's examples, and reads them in chunks without copying them all."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from thesis_repro.data.cells import text_digests
from thesis_repro.data.spool import take
from thesis_repro.errors import UserError

MAX_EXAMPLES = 10_000_000
MAX_VALUES = 10_000_000_000
# A small chunk stays in the processor's cache, but each of its arrays has a fixed cost.
_VALUES_PER_ARRAY, _VALUES_PER_CHUNK = 500_000, 2_000_000

Rows = slice | np.ndarray


class InputSpec(NamedTuple):
    """An input spec gives the name, the shape and the type of one of a model's inputs."""

    name: str
    shape: tuple[int | None, ...]  # of one example
    dtype: str

    @property
    def is_text(self) -> bool:
        """Say whether the input takes strings."""
        return self.dtype == "string"


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """A set of examples is a choice of rows from the user's arrays, with their labels.

    The arrays stay as the user gave them. Each chunk is converted as it is read.
    """

    arrays: Sequence[np.ndarray]
    specs: Sequence[InputSpec]  # with every size known
    y: np.ndarray  # class numbers, or for other tasks a row for each example
    rows: np.ndarray  # the rows of the arrays that belong to this set
    divisor: float = 1.0
    groups: np.ndarray | None = None  # a number for each row of the arrays, if rows go together
    is_holed: bool = False  # whether the arrays have any gap
    # For the checks: a table's columns as the user gave them, by the rows of the arrays.
    table: Mapping[str, pd.Series] = dataclasses.field(default_factory=dict)
    input_columns: Sequence[str] = ()  # the names of the table's columns that the model takes
    time_places: Sequence[int] = ()  # which of the inputs' values, side by side, come from dates

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def units(self) -> np.ndarray:
        """Return the independent draw that each example belongs to: its group, or else its row."""
        return self.rows if self.groups is None else self.groups[self.rows]

    @property
    def unit_count(self) -> int:
        """Count the independent draws, which are the groups if there are any, or else the rows."""
        return len(self) if self.groups is None else len(np.unique(self.units))

    @property
    def shapes(self) -> list[list[int]]:
        """Return the shape of one example, for each of the inputs."""
        return [cast(list[int], list(spec.shape)) for spec in self.specs]

    def subset(self, rows: Rows) -> "Examples":
        """Return the examples at these places in this set. They share its arrays."""
        return dataclasses.replace(self, rows=self.rows[rows])

    def joined(self, other: "Examples") -> "Examples":
        """Return these examples and others from the same arrays, in the order of the arrays."""
        return dataclasses.replace(self, rows=np.union1d(self.rows, other.rows))

    def one_row_each(self) -> "Examples":
        """Return one row of each group, picked by a hash, so that the rows are independent."""
        if self.groups is None:
            return self
        order = np.argsort(self.lots, kind="stable")
        _, firsts = np.unique(self.units[order], return_index=True)
        return self.subset(np.sort(order[firsts]))

    def chunks(self, size: int | None = None) -> list[slice]:
        """Return slices that cover the set, each with `size` rows or at most 2 million values."""
        if not size:
            values = sum(math.prod(array.shape[1:]) for array in self.arrays)
            most = min(_VALUES_PER_CHUNK, _VALUES_PER_ARRAY * max(1, len(self.arrays)))
            size = max(1, most // max(1, values))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def inputs(self, rows: Rows) -> list[np.ndarray]:
        """Return these rows as the model takes them, with one array for each of its inputs."""
        return [self.input_at(place, rows) for place in range(len(self.specs))]

    def input_at(self, place: int, rows: Rows) -> np.ndarray:
        """Return these rows of one of the model's inputs."""
        spec = self.specs[place]
        part = take(self.arrays[place], self.rows[rows]).reshape(-1, *spec.shape)
        if not spec.is_text:
            with np.errstate(over="ignore"):
                part = part.astype(spec.dtype, copy=False)
        if self.divisor != 1:
            part = part / part.dtype.type(self.divisor)
        return part

    @functools.cached_property
    def has_gap(self) -> np.ndarray:
        """Say for each example whether one of its numbers is missing."""
        found = np.zeros(len(self), bool)
        if not self.is_holed:
            return found
        places = [place for place, spec in enumerate(self.specs) if not spec.is_text]
        for rows in self.chunks():
            for part in (self.input_at(place, rows) for place in places):
                if part.dtype.kind == "f":
                    found[rows] |= np.isnan(part).reshape(len(part), -1).any(axis=1)
        return found

    def flat(self, rows: Rows) -> np.ndarray:
        """Return the inputs side by side, as finite numbers that are close only for like rows."""
        parts = []
        for part in self.inputs(rows):
            if part.dtype == object:
                part = text_digests(part) / 2.0**63
            parts.append(part.reshape(len(part), math.prod(part.shape[1:])))
        found = np.hstack(parts, dtype="f4")
        found[np.isnan(found)] = 0
        return found

    def labels(self, rows: Rows = slice(None)) -> np.ndarray:
        """Return the labels of these rows, or by default of the whole set."""
        return self.y[self.rows[rows]]

    def labelled(self, y: np.ndarray) -> "Examples":
        """Return the same inputs with the labels `y`, which go by the rows of the arrays."""
        return dataclasses.replace(self, y=y)

    @functools.cached_property
    def label_codes(self) -> np.ndarray:
        """Return a whole number for each example, which is the same for equal labels."""
        if self.y.ndim == 1:
            return self.labels().astype("<i4")
        codes = (hashlib.sha256(row.tobytes()).digest()[:8] for row in self.labels())
        return np.frombuffer(b"".join(codes), "<i8")

    @functools.cached_property
    def fingerprints(self) -> np.ndarray:
        """Return a hash of 16 bytes for each example's inputs, as the model sees them."""
        found = bytearray()
        for rows in self.chunks():
            parts = [_canonical_bytes(part) for part in self.inputs(rows)]
            for row in np.hstack(parts) if len(parts) > 1 else parts[0]:
                found += hashlib.sha256(row).digest()[:16]
        return np.frombuffer(found, "V16")

    @functools.cached_property
    def digest(self) -> str:
        """Return a hash of the whole set, which ignores its order and the file that it came in."""
        pairs = np.empty(len(self), [("inputs", "V16"), ("label", self.label_codes.dtype)])
        pairs["inputs"] = self.fingerprints
        pairs["label"] = self.label_codes
        rows = pairs.view(f"S{pairs.itemsize}")
        digest = hashlib.sha256(np.sort(rows).tobytes())
        if self.groups is not None:
            digest.update(np.sort(self.group_lots[np.unique(self.units)]).tobytes())
        return digest.hexdigest()

    @property
    def lots(self) -> np.ndarray:
        """Return a hash of each example's inputs and label, by which rows are picked fairly."""
        odd = 2 * self.label_codes.astype(np.uint64) + 1
        return np.asarray(self.fingerprints.view(np.uint64)[::2] * odd)

    @property
    def group_lots(self) -> np.ndarray:
        """Return for each group's number a hash of the examples in it, whatever it is called."""
        sums = np.zeros(self.units.max(initial=0) + 1, np.uint64)
        np.add.at(sums, self.units, self.lots)
        return sums

    @property
    def digest_of_inputs(self) -> str:
        """Return a hash of the whole set's inputs, which ignores their order and the labels."""
        return hashlib.sha256(np.sort(self.fingerprints.view("S16")).tobytes()).hexdigest()


def require_size(examples: int, values: int, source: str) -> None:
    """Refuse data that has more examples or more values than the limits allow."""
    if examples > MAX_EXAMPLES or values > MAX_VALUES:
        raise UserError(
            f"{source} is beyond the limits of {MAX_EXAMPLES:,} examples and {MAX_VALUES:,} "
            "values. Give a random subset of it, which gives a valid certificate too."
        )


def _canonical_bytes(part: np.ndarray) -> np.ndarray:
    """Return a row of bytes for each example of an input, in which equal values are equal."""
    if part.dtype == object:
        part = text_digests(part)
    else:
        part = part + part.dtype.type(0)  # without -0.0
        if part.dtype.kind == "f":
            part[np.isnan(part)] = np.nan
    return np.ascontiguousarray(part).reshape(len(part), -1).view(np.uint8)
