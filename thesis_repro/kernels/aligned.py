"""Arrays that TensorFlow can take over without a copy."""

import math
from typing import Any

import numpy as np

_ALIGNMENT = 64


def empty(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    size = np.dtype(dtype).itemsize * math.prod(shape)
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """array[rows]."""
    out = empty(len(rows), *array.shape[1:], dtype=array.dtype)
    return np.take(array, rows, axis=0, out=out, mode="clip")  # the default mode would buffer


def is_aligned(array: np.ndarray) -> bool:
    """Whether it is laid out as `empty` lays one out."""
    plain = array.dtype == np.float32 and array.flags.c_contiguous and array.flags.writeable
    return bool(plain and array.size) and array.ctypes.data % _ALIGNMENT == 0
