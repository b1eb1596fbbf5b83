"""Arrays that TensorFlow can take over without a copy."""

import math

import numpy as np
import numpy.typing as npt

_ALIGNMENT = 64  # bytes


def empty(*shape: int, dtype: npt.DTypeLike = np.float32) -> np.ndarray:
    """Return an uninitialised array that starts at an address which TensorFlow accepts."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `array[rows]` as an aligned array."""
    out = empty(len(rows), *array.shape[1:], dtype=array.dtype)
    return np.take(array, rows, axis=0, out=out, mode="clip")  # the default mode would buffer


def is_aligned(array: np.ndarray) -> bool:
    """Return whether the array is laid out as `empty` lays out one of float32."""
    if array.dtype != np.float32 or array.size == 0:
        return False
    is_plain = array.flags.c_contiguous and array.flags.writeable
    return is_plain and array.ctypes.data % _ALIGNMENT == 0
