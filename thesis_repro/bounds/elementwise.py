"""This module lets a bound that is written for numbers take arrays too."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.bounds.rounding import in_double_precision

_Arguments = ParamSpec("_Arguments")
_Result_co = TypeVar("_Result_co", covariant=True)


class Elementwise(Protocol[_Arguments, _Result_co]):
    """This is a formula that gives a number for numbers, and an array if any argument is one."""

    @overload
    def __call__(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result_co: ...

    @overload
    def __call__(
        self, *args: ArrayLike, **kwargs: ArrayLike | Callable[[float, float], float]
    ) -> np.ndarray: ...


def elementwise(formula: Callable[_Arguments, _Result_co]) -> Elementwise[_Arguments, _Result_co]:
    """Make a formula broadcast its arguments as NumPy does, and compute in double precision.

    Each element goes through the very code that a single number does. So it is checked and rounded
    in the same way, whatever the accuracy of NumPy's vectorised logarithms on this processor.
    """
    of_numbers: Callable[..., Any] = in_double_precision(formula)
    result_type = formula.__annotations__["return"]

    @functools.wraps(formula)
    def of_arrays(*args: Any, **kwargs: Any) -> Any:
        values = [*args, *kwargs.values()]
        if not any(map(_is_array, values)):
            return of_numbers(*args, **kwargs)
        elements = _broadcast(formula.__name__, values)
        results = []
        for element in elements:
            named = dict(zip(kwargs, element[len(args) :], strict=True))
            results.append(of_numbers(*element[: len(args)], **named))
        return np.array(results, result_type).reshape(elements.shape)

    return cast("Elementwise[_Arguments, _Result_co]", of_arrays)


def _is_array(value: object) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0


def _broadcast(name: str, values: list[Any]) -> np.broadcast:
    """Return an iterator over the values' elements, or refuse shapes that do not go together."""
    arrays = [np.asarray(value) for value in values]
    try:
        return np.broadcast(*arrays)
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arrays if array.ndim)
        raise ValueError(f"{name} cannot broadcast arrays of the shapes {shapes}") from None
