"""A user's examples, checked against a model's inputs and read in chunks without a copy."""

import dataclasses
import functools
import hashlib
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from thesis_repro.data.columns import Names, in_order
from thesis_repro.errors import UserError

MAX_EXAMPLES = 10_000_000
MAX_VALUES = 2_000_000_000
_VALUES_PER_CHUNK = 2_000_000

Rows = slice | np.ndarray


class InputSpec(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # of one example
    dtype: str


@dataclasses.dataclass(frozen=True, eq=False)
class Examples:
    """The arrays stay as the user gave them. Each chunk is converted as it is read."""

    arrays: Sequence[np.ndarray]
    specs: Sequence[InputSpec]  # with every size known
    y: np.ndarray  # class numbers, or for other tasks a row for each example
    rows: np.ndarray  # the rows of the arrays that belong to this set
    divisor: float = 1.0

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shapes(self) -> list[list[Any]]:
        return [list(spec.shape) for spec in self.specs]

    def subset(self, rows: Rows) -> "Examples":
        return dataclasses.replace(self, rows=self.rows[rows])

    def chunks(self, size: int | None = None) -> list[slice]:
        values = sum(math.prod(array.shape[1:]) for array in self.arrays)
        size = size or max(1, _VALUES_PER_CHUNK // max(1, values))
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def inputs(self, rows: Rows) -> list[np.ndarray]:
        found = []
        for array, spec in zip(self.arrays, self.specs, strict=True):
            with np.errstate(over="ignore"):
                part = array[self.rows[rows]].astype(spec.dtype, copy=False)
            part = part.reshape(-1, *spec.shape)
            found.append(part if self.divisor == 1 else part / part.dtype.type(self.divisor))
        return found

    def flat(self, rows: Rows) -> np.ndarray:
        """All the inputs side by side, with one row for each example."""
        parts = [x.reshape(len(x), math.prod(x.shape[1:])) for x in self.inputs(rows)]
        return np.hstack(parts, dtype=np.float32)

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
            # Adding zero turns -0.0 into 0.0.
            for parts in zip(
                *(part + part.dtype.type(0) for part in self.inputs(rows)), strict=True
            ):
                found += hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()[:16]
        return np.frombuffer(found, "V16")

    @functools.cached_property
    def digest(self) -> str:
        """The same for the same examples in any order, whatever file or type they came in."""
        pairs = np.empty(len(self), [("inputs", "V16"), ("label", self.label_codes.dtype)])
        pairs["inputs"], pairs["label"] = self.fingerprints, self.label_codes
        return hashlib.sha256(np.sort(pairs.view(f"S{pairs.itemsize}")).tobytes()).hexdigest()

    @property
    def digest_of_inputs(self) -> str:
        return hashlib.sha256(np.sort(self.fingerprints.view("S16")).tobytes()).hexdigest()


def fitted_to(examples: Examples, specs: Sequence[InputSpec], source: str) -> Examples:
    """The same examples, as another model takes them."""
    found = checked_examples(examples.arrays, examples.y, specs, source, examples.divisor)
    return examples if found.specs == examples.specs else found.subset(examples.rows)


def specs_of(x: Any) -> list[InputSpec]:
    """For inputs that no model describes."""
    parts = x if isinstance(x, Mapping) else {"x": x}
    return [InputSpec(name, np.shape(part)[1:], "float64") for name, part in parts.items()]


def require_size(examples: int, values: int, source: str) -> None:
    if examples > MAX_EXAMPLES or values > MAX_VALUES:
        raise UserError(
            f"{source} is beyond the limits of {MAX_EXAMPLES:,} examples and {MAX_VALUES:,} "
            "values. A random subset of it gives a valid certificate."
        )


def input_arrays(
    x: Any, specs: Sequence[InputSpec], source: str, columns: Sequence[Names] = ()
) -> list[np.ndarray]:
    """One numeric array for each of the model's inputs, which had these `columns` in training."""
    pairs = itertools.zip_longest(input_parts(x, specs, source), columns)
    return [_numeric(in_order(part, names, source), source) for part, names in pairs]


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
) -> Examples:
    """Refuses wrong shapes and values, and names the first row at fault."""
    for array in arrays:
        if len(array) != len(y) or not len(y):
            raise UserError(f"{source} has {len(array):,} inputs and {len(y):,} labels.")
    fitted = [_fit(spec, array, source) for spec, array in zip(specs, arrays, strict=True)]
    if not 0 < divisor < math.inf:
        raise UserError(f"--divide_by must be positive and finite, not {divisor}.")
    if divisor != 1 and any(np.dtype(spec.dtype).kind != "f" for spec in specs):
        raise UserError("The model takes whole numbers, so --divide_by does not apply.")
    examples = Examples(arrays, fitted, y, np.arange(len(y)), divisor)
    for rows in examples.chunks():
        with np.errstate(invalid="ignore"):
            converted = examples.inputs(rows)
        for array, part in zip(arrays, converted, strict=True):
            given = array[rows].reshape(part.shape)
            good = np.isfinite(part) if part.dtype.kind == "f" else part == given
            if not good.all():
                place = tuple(np.argwhere(~good)[0])
                need = "finite" if part.dtype.kind == "f" else "whole"
                raise UserError(
                    f"{source} has {str(given[place]).replace('nan', 'NaN')} in row "
                    f"{rows.start + place[0]} (counting from 0), where the model needs {need} "
                    f"numbers that fit {part.dtype}."
                )
    return examples


def _numeric(part: Any, source: str) -> np.ndarray:
    try:
        array = np.asarray(part)
        if array.dtype.kind not in "biuf":
            array = array.astype(
                np.float64, casting="safe" if array.dtype.kind == "c" else "unsafe"
            )
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} must be numbers of one shape: {error}") from error
    if not array.ndim:
        raise UserError(f"{source} must have one row for each example.")
    require_size(len(array), array.size, source)
    return array


def _fit(spec: InputSpec, array: np.ndarray, source: str) -> InputSpec:
    """The spec with its sizes known. Only a reshape that cannot reorder axes is made."""
    given = array.shape[1:]
    if spec.dtype == "string":
        raise UserError(f"The input {spec.name!r} takes text. Give a model that takes numbers.")
    for shape in (given, (*given, 1), given[:-1] if given[-1:] == (1,) else given):
        same_rank = len(shape) == len(spec.shape)
        if same_rank and all(w in (None, g) for w, g in zip(spec.shape, shape, strict=True)):
            return spec._replace(shape=shape)
    known = [size for size in spec.shape if size is not None]
    flat = min(len(given), len(spec.shape)) <= 1
    if flat and len(known) == len(spec.shape) and math.prod(known) == math.prod(given):
        return spec
    raise UserError(f"{source} has examples of shape {given}, but the model takes {spec.shape}.")
