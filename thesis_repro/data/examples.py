"""A user's examples, checked against a model's inputs and read in chunks without a copy."""

import dataclasses
import functools
import hashlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.data.cells import as_numbers, as_text, text_digests
from thesis_repro.data.columns import Names, in_order
from thesis_repro.data.spool import take
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

MAX_EXAMPLES = 10_000_000
MAX_VALUES = 10_000_000_000
_VALUES_PER_CHUNK = 2_000_000
_IF_GAPS = " Gaps must be in a table, such as a DataFrame, and in an input of floats."

Rows = slice | np.ndarray


class InputSpec(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # of one example
    dtype: str

    @property
    def is_text(self) -> bool:
        return self.dtype == "string"


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """The arrays stay as the user gave them. Each chunk is converted as it is read."""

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
        """For each example, the independent draw that it belongs to: its group, or its row."""
        return self.rows if self.groups is None else self.groups[self.rows]

    @property
    def unit_count(self) -> int:
        return len(self) if self.groups is None else len(np.unique(self.units))

    @property
    def shapes(self) -> list[list[Any]]:
        return [list(spec.shape) for spec in self.specs]

    def subset(self, rows: Rows) -> "Examples":
        return dataclasses.replace(self, rows=self.rows[rows])

    def joined(self, other: "Examples") -> "Examples":
        """Return these examples and others from the same arrays, in the order of the arrays."""
        return dataclasses.replace(self, rows=np.union1d(self.rows, other.rows))

    def one_row_each(self) -> "Examples":
        """Of each group, so that these rows are independent."""
        if self.groups is None:
            return self
        order = np.argsort(self.lots, kind="stable")
        return self.subset(np.sort(order[np.unique(self.units[order], return_index=True)[1]]))

    def chunks(self, size: int | None = None) -> list[slice]:
        values = sum(math.prod(array.shape[1:]) for array in self.arrays)
        size = size or max(1, _VALUES_PER_CHUNK // max(1, values))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def inputs(self, rows: Rows) -> list[np.ndarray]:
        found = []
        for array, spec in zip(self.arrays, self.specs, strict=True):
            part = take(array, self.rows[rows]).reshape(-1, *spec.shape)
            with np.errstate(over="ignore"):
                part = part if spec.is_text else part.astype(spec.dtype, copy=False)
            found.append(part if self.divisor == 1 else part / part.dtype.type(self.divisor))
        return found

    @functools.cached_property
    def has_gap(self) -> np.ndarray:
        """For each example, whether a number is missing."""
        found = np.zeros(len(self), bool)
        for rows in self.chunks() if self.is_holed else ():
            for part in (each for each in self.inputs(rows) if each.dtype.kind == "f"):
                found[rows] |= np.isnan(part).reshape(len(part), -1).any(axis=1)
        return found

    def flat(self, rows: Rows) -> np.ndarray:
        """The inputs side by side, as finite numbers that are close only where the rows are."""
        parts = (text_digests(x) / 2.0**63 if x.dtype == object else x for x in self.inputs(rows))
        found = np.hstack([x.reshape(len(x), math.prod(x.shape[1:])) for x in parts], dtype="f4")
        found[np.isnan(found)] = 0
        return found

    def labels(self, rows: Rows = slice(None)) -> np.ndarray:
        return self.y[self.rows[rows]]

    def labelled(self, y: np.ndarray) -> "Examples":
        """The same inputs. `y` goes by the rows of the arrays."""
        return dataclasses.replace(self, y=y)

    @functools.cached_property
    def label_codes(self) -> np.ndarray:
        """A whole number for each example, the same for equal labels."""
        if self.y.ndim == 1:
            return self.labels().astype("<i4")
        codes = (hashlib.sha256(row.tobytes()).digest()[:8] for row in self.labels())
        return np.frombuffer(b"".join(codes), "<i8")

    @functools.cached_property
    def fingerprints(self) -> np.ndarray:
        """16 bytes for each example's inputs, as the model sees them."""
        found = bytearray()
        for rows in self.chunks():
            parts = (np.ascontiguousarray(_canonical(part)) for part in self.inputs(rows))
            for row in np.hstack([part.reshape(len(part), -1).view(np.uint8) for part in parts]):
                found += hashlib.sha256(row).digest()[:16]
        return np.frombuffer(found, "V16")

    @functools.cached_property
    def digest(self) -> str:
        """The same for the same examples in any order, whatever file or type they came in."""
        pairs = np.empty(len(self), [("inputs", "V16"), ("label", self.label_codes.dtype)])
        pairs["inputs"], pairs["label"] = self.fingerprints, self.label_codes
        rows = pairs.view(f"S{pairs.itemsize}")
        digest = hashlib.sha256(np.sort(rows).tobytes())
        if self.groups is not None:
            digest.update(np.sort(self.group_lots[np.unique(self.units)]).tobytes())
        return digest.hexdigest()

    @property
    def lots(self) -> np.ndarray:
        """A hash of each example's inputs and label."""
        odd = 2 * self.label_codes.astype(np.uint64) + 1
        return np.asarray(self.fingerprints.view(np.uint64)[::2] * odd)

    @property
    def group_lots(self) -> np.ndarray:
        """By group number, a hash of who is in it, whatever it is called."""
        sums = np.zeros(self.units.max(initial=0) + 1, np.uint64)
        np.add.at(sums, self.units, self.lots)
        return sums

    @property
    def digest_of_inputs(self) -> str:
        return hashlib.sha256(np.sort(self.fingerprints.view("S16")).tobytes()).hexdigest()


def fitted_to(examples: Examples, specs: Sequence[InputSpec], source: str) -> Examples:
    """The same examples, as another model takes them."""
    pairs = zip(examples.arrays, specs, strict=True)
    arrays = [_converted(array, spec, source) for array, spec in pairs]
    found = checked_examples(arrays, examples.y, specs, source, examples.divisor, gaps=True)
    if found.specs == examples.specs:
        return examples
    return dataclasses.replace(examples, arrays=found.arrays, specs=found.specs)


def specs_of(x: Any) -> list[InputSpec]:
    """For inputs that no model describes."""
    parts = x if isinstance(x, Mapping) else {"x": x}
    return [
        InputSpec(name, np.shape(part)[1:], "string" if _holds_text(part) else "float64")
        for name, part in parts.items()
    ]


def require_size(examples: int, values: int, source: str) -> None:
    if examples > MAX_EXAMPLES or values > MAX_VALUES:
        raise UserError(
            f"{source} is beyond the limits of {MAX_EXAMPLES:,} examples and {MAX_VALUES:,} "
            "values. A random subset of it gives a valid certificate."
        )


def input_arrays(
    x: Any, specs: Sequence[InputSpec], source: str, columns: Sequence[Names] = ()
) -> list[np.ndarray]:
    """One array for each of the model's inputs, which had these `columns` in training."""
    found = []
    for part, spec, names in itertools.zip_longest(input_parts(x, specs, source), specs, columns):
        where = f"{source}'s input {spec.name!r}" if len(specs) > 1 else source
        found.append(_converted(in_order(part, names, source), spec, where))
    return found


def is_table(x: Any) -> bool:
    """Tables have gaps. In a bare array, NaN is more likely a fault."""
    return isinstance(x, pd.DataFrame | Mapping)


def takes_columns(specs: Sequence[InputSpec], names: Iterable[str]) -> bool:
    """Whether each input is one column of a table with these names. Else one takes them all."""
    return len(specs) > 1 or (specs[0].name in names and specs[0].shape in ((), (1,)))


def input_parts(x: Any, specs: Sequence[InputSpec], source: str) -> list[Any]:
    names = [spec.name for spec in specs]
    if isinstance(x, Mapping):
        if missing := [name for name in names if name not in x]:
            raise UserError(f"{source} lacks the model's input {missing[0]!r}: it has {[*x]}.")
        parts = [x[name] for name in names]
    elif len(specs) > 1:
        if not isinstance(x, list | tuple) or len(x) != len(specs):
            raise UserError(f"{source} must have one array for each of the inputs {names}.")
        parts = list(x)
    else:
        wrapped = isinstance(x, list | tuple) and len(x) == 1 and np.ndim(x[0]) > 1
        parts = [x[0] if wrapped else x]
    return parts


def checked_examples(
    arrays: Sequence[np.ndarray],
    y: np.ndarray,
    specs: Sequence[InputSpec],
    source: str,
    divisor: float = 1.0,
    gaps: bool = False,
) -> Examples:
    """Refuses wrong shapes and values, and names the first row at fault. `gaps` allows NaN."""
    for array in arrays:
        if len(array) != len(y) or not len(y):
            raise UserError(f"{source} has {len(array):,} inputs and {len(y):,} labels.")
    fitted = [_fit(spec, array, source) for spec, array in zip(specs, arrays, strict=True)]
    if not 0 < divisor < math.inf:
        raise UserError(f"{argument('divide_by')} must be positive and finite, not {divisor}.")
    if divisor != 1 and any("float" not in spec.dtype for spec in specs):
        raise UserError(
            f"The model takes whole numbers or text, so {argument('divide_by')} does not apply."
        )
    examples, is_holed = Examples(arrays, fitted, y, np.arange(len(y)), divisor), False
    for rows in examples.chunks():
        with np.errstate(invalid="ignore"):
            converted = examples.inputs(rows)
        for array, part, spec in zip(arrays, converted, specs, strict=True):
            given = take(array, rows).reshape(part.shape)
            good = np.isfinite(part) if part.dtype.kind == "f" else part == given
            if gaps and part.dtype.kind == "f" and not good.all():
                good, is_holed = good | np.isnan(part), True
            if not good.all():
                place = tuple(np.argwhere(~good)[0])
                need = "finite" if part.dtype.kind == "f" else "whole"
                raise UserError(
                    f"{source} has {str(given[place]).replace('nan', 'NaN')} in row "
                    f"{rows.start + place[0]} (counting from 0), where the model needs {need} "
                    f"numbers that fit {part.dtype} for its input {spec.name!r}."
                    + _IF_GAPS
                    * bool(np.isnan(given[place]))
                )
    return dataclasses.replace(examples, is_holed=is_holed)


def _converted(part: Any, spec: InputSpec, source: str) -> np.ndarray:
    if not np.ndim(part) if isinstance(part, np.ndarray) else np.isscalar(part) or part is None:
        raise UserError(f"{source} must have one row for each example.")
    array = (as_text if spec.is_text else as_numbers)(part, source)
    require_size(len(array), array.size, source)
    return array


def _holds_text(part: Any) -> bool:
    return np.asarray(part).dtype.kind not in "biuf"


def _canonical(part: np.ndarray) -> np.ndarray:
    """Equal bytes for equal values."""
    if part.dtype == object:
        return text_digests(part)
    part = part + part.dtype.type(0)  # without -0.0
    if part.dtype.kind == "f":
        part[np.isnan(part)] = np.nan
    return part


def _fit(spec: InputSpec, array: np.ndarray, source: str) -> InputSpec:
    """The spec with its sizes known. Only a reshape that cannot reorder axes is made."""
    given = array.shape[1:]
    for shape in (given, (*given, 1), given[:-1] if given[-1:] == (1,) else given):
        same_rank = len(shape) == len(spec.shape)
        if same_rank and all(w in (None, g) for w, g in zip(spec.shape, shape, strict=True)):
            return spec._replace(shape=shape)
    known = [size for size in spec.shape if size is not None]
    flat = min(len(given), len(spec.shape)) <= 1
    if flat and len(known) == len(spec.shape) and math.prod(known) == math.prod(given):
        return spec
    raise UserError(f"{source} has examples of shape {given}, but the model takes {spec.shape}.")
