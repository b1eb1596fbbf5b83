"""This module matches a user's inputs to those of a model, and refuses what does not fit."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.cells import as_numbers, as_text
from thesis_repro.data.columns import Names, in_order
from thesis_repro.data.examples import Examples, InputSpec, require_size
from thesis_repro.data.given import InputsLike
from thesis_repro.data.spool import take
from thesis_repro.errors import UserError, counted
from thesis_repro.wording import argument


def fitted_to(examples: Examples, specs: Sequence[InputSpec], source: str) -> Examples:
    """Return the same examples, converted for another model, which has these inputs."""
    pairs = zip(examples.arrays, specs, strict=True)
    arrays = [_converted(array, spec, source) for array, spec in pairs]
    found = checked_examples(arrays, examples.y, specs, source, examples.divisor, gaps=True)
    if found.specs == examples.specs:
        return examples
    return dataclasses.replace(examples, arrays=found.arrays, specs=found.specs)


def specs_of(x: InputsLike) -> list[InputSpec]:
    """Describe inputs by their own shapes and types, for when there is no model to do it."""
    parts = x if isinstance(x, Mapping) else {"x": x}
    return [
        InputSpec(name, np.shape(part)[1:], "string" if _holds_text(part) else "float64")
        for name, part in parts.items()
    ]


def input_arrays(
    x: InputsLike, specs: Sequence[InputSpec], source: str, columns: Sequence[Names] = ()
) -> list[np.ndarray]:
    """Return one array for each of the model's inputs, which had these `columns` in training."""
    found = []
    for part, spec, names in itertools.zip_longest(input_parts(x, specs, source), specs, columns):
        where = f"{source}'s input {spec.name!r}" if len(specs) > 1 else source
        found.append(_converted(in_order(part, names, source), spec, where))
    return found


def is_table(x: object) -> bool:
    """Say whether the inputs are a DataFrame or a dictionary of columns.

    Only tables may have gaps. In a bare array, NaN is more likely a fault.
    """
    return isinstance(x, pd.DataFrame | Mapping)


def takes_columns(specs: Sequence[InputSpec], names: Iterable[str]) -> bool:
    """Say whether each input takes one of the named columns, and not one input all of them."""
    return len(specs) > 1 or (specs[0].name in names and specs[0].shape in ((), (1,)))


def input_parts(x: InputsLike, specs: Sequence[InputSpec], source: str) -> list[InputsLike]:
    """Split the user's inputs into one part for each of the model's, without converting them."""
    names = [spec.name for spec in specs]
    if isinstance(x, Mapping):
        missing = [name for name in names if name not in x]
        if missing:
            raise UserError(f"{source} lacks the model's input {missing[0]!r}: it has {[*x]}.")
        return [x[name] for name in names]
    if len(specs) > 1:
        if not isinstance(x, list | tuple) or len(x) != len(specs):
            raise UserError(f"{source} must have one array for each of the inputs {names}.")
        return list(x)
    if isinstance(x, list | tuple) and len(x) == 1 and np.ndim(x[0]) > 1:
        return [x[0]]  # a list that holds the only input
    return [x]


def checked_examples(
    arrays: Sequence[np.ndarray],
    y: np.ndarray,
    specs: Sequence[InputSpec],
    source: str,
    divisor: float = 1.0,
    gaps: bool = False,
) -> Examples:
    """Return the arrays and the labels as examples, once their shapes and values are checked.

    Args:
        arrays: One array for each of the model's inputs.
        y: The labels.
        specs: The model's inputs.
        source: What messages call the data.
        divisor: The number by which the inputs are divided before the model sees them.
        gaps: Whether an input of floats may hold NaN.

    Raises:
        UserError: If a shape or a value does not fit. The message names the first row at fault.
    """
    for array in arrays:
        if len(array) != len(y) or not len(y):
            raise UserError(
                f"{source} has {counted(len(array), 'input')} and {counted(len(y), 'label')}. "
                "Give one label for each input."
            )
    sized = [_with_sizes(spec, array, source) for spec, array in zip(specs, arrays, strict=True)]
    _require_usable_divisor(divisor, specs)
    examples = Examples(arrays, sized, y, np.arange(len(y)), divisor)
    is_holed = False
    for rows in examples.chunks():
        with np.errstate(invalid="ignore"):
            converted = examples.inputs(rows)
        for array, part, spec in zip(arrays, converted, specs, strict=True):
            given = take(array, rows).reshape(part.shape)
            is_float = part.dtype.kind == "f"
            good = np.isfinite(part) if is_float else part == given
            if gaps and is_float and not good.all():
                good |= np.isnan(part)
                is_holed = True
            if not good.all():
                place = tuple(np.argwhere(~good)[0])
                row = rows.start + place[0]
                raise UserError(_unfit_value(given[place], row, part.dtype, spec, source))
    return dataclasses.replace(examples, is_holed=is_holed)


def _require_usable_divisor(divisor: float, specs: Sequence[InputSpec]) -> None:
    name = argument("divide_by")
    if not 0 < divisor < math.inf:
        raise UserError(f"{name} must be positive and finite, not {divisor}.")
    if divisor != 1 and any("float" not in spec.dtype for spec in specs):
        raise UserError(
            f"The model takes whole numbers or text, so {name} does not apply. Leave it out."
        )


def _unfit_value(value: float, row: int, dtype: np.dtype, spec: InputSpec, source: str) -> str:
    """Return the message for a value that the model's input cannot take."""
    need = "finite" if dtype.kind == "f" else "whole"
    message = (
        f"{source} has {str(value).replace('nan', 'NaN')} in row {row} (counting from 0), where "
        f"the model needs {need} numbers that fit {dtype} for its input {spec.name!r}."
    )
    if np.isnan(value):
        message += (
            " Missing values are allowed only in a table, such as a DataFrame, and only for an "
            "input of floats."
        )
    return message


def _converted(part: InputsLike, spec: InputSpec, source: str) -> np.ndarray:
    """Return one input as an array of text or of numbers, whichever the model takes."""
    if _is_single_value(part):
        raise UserError(f"{source} must have one row for each example.")
    array = as_text(part, source) if spec.is_text else as_numbers(part, source)
    require_size(len(array), array.size, source)
    return array


def _is_single_value(part: object) -> bool:
    if isinstance(part, np.ndarray):
        return part.ndim == 0
    return part is None or np.isscalar(part)


def _holds_text(part: InputsLike) -> bool:
    return np.asarray(part).dtype.kind not in "biuf"


def _with_sizes(spec: InputSpec, array: np.ndarray, source: str) -> InputSpec:
    """Return the spec with its open sizes taken from the array, or refuse the array's shape.

    The array may need reshaping, but only in a way that cannot reorder its axes.
    """
    given = array.shape[1:]
    shapes = [given, (*given, 1)]
    if given[-1:] == (1,):
        shapes.append(given[:-1])
    for shape in shapes:
        if _matches(shape, spec.shape):
            return spec._replace(shape=shape)
    known = [size for size in spec.shape if size is not None]
    is_either_flat = min(len(given), len(spec.shape)) <= 1
    if is_either_flat and len(known) == len(spec.shape) and math.prod(known) == math.prod(given):
        return spec
    raise UserError(
        f"{source} has examples of shape {given}, but the model takes {spec.shape}. Reshape them "
        "to fit."
    )


def _matches(shape: tuple[int, ...], wanted: tuple[int | None, ...]) -> bool:
    """Say whether a shape is the wanted one, in which None stands for any size."""
    if len(shape) != len(wanted):
        return False
    return all(want in (None, size) for want, size in zip(wanted, shape, strict=True))
