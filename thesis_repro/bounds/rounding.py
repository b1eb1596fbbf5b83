"""This module keeps floating-point error on the safe side of an upper bound."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

# A formula of a few steps, in which nothing cancels, has less relative error than this.
ROUNDING = 8 * sys.float_info.epsilon

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def rounded_up(value: float) -> float:
    """Return a non-negative value, raised by the rounding error of a formula of a few steps."""
    return value * (1 + ROUNDING)


def least_excluded(is_excluded: Callable[[float], bool], observed: float) -> float:
    """Return the least risk above `observed` that `is_excluded` rules out, or 1 if there is none.

    This is plain bisection, because a library's inverse or root finder does not say on which side
    of the root it stopped. The result is 1 or a point at which `is_excluded` returned True, so a
    comparison with NaN can only raise it.
    """
    low, high = observed, 1.0
    middle = (low + high) / 2
    while low < middle < high:
        if is_excluded(middle):
            high = middle
        else:
            low = middle
        middle = (low + high) / 2
    return high


def in_double_precision(formula: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a formula take NumPy's scalars as Python's numbers.

    Otherwise one float32 argument makes its arithmetic single precision, and an int32 can overflow.
    """

    @functools.wraps(formula)
    def widened(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        named = {name: _as_python_number(value) for name, value in kwargs.items()}
        return formula(*map(_as_python_number, args), **named)

    return widened


def _as_python_number(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic | np.ndarray) else value
