"""The decorators that compile a loop.

`exact_kernel` keeps the order of the arithmetic. `kernel` lets the compiler reorder it, so that
sums use the vector unit. `inline` is the same for a helper that only other kernels call.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
# Neither flag lets the compiler assume that a value is finite: a NaN must stay a NaN.
_REORDERING = {"contract", "reassoc"}


def exact_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Return the function compiled at its first call, and kept on disk for later processes."""
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache can be written.
        return numba.njit(**_OPTIONS, **options)(function)


kernel: Any = functools.partial(exact_kernel, fastmath=_REORDERING)
inline: Any = numba.njit(forceinline=True, fastmath=_REORDERING, **_OPTIONS)
