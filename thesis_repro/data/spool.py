"""This module keeps large arrays on disk, and reads them without filling the memory."""

import contextlib
import mmap
import tempfile
from collections.abc import Iterator
from typing import Literal, cast

import numpy as np
from numpy.typing import DTypeLike

from thesis_repro.errors import UserError

# Linux may map 2 MB for each row that is read, so rows that lie far apart are read a few at a time.
_SCATTERED_ROWS = 32
SCATTERED_BYTES = 2**26


class Spool:
    """A spool gathers rows in a temporary file, which is deleted when its array is."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.like: np.ndarray | None = None  # no rows, but their shape and type

    def append(self, rows: np.ndarray) -> None:
        """Add rows, which must have the shape and the type of the earlier ones."""
        self.like = rows[:0].copy()
        self.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)

    def write(self, data: bytes | memoryview) -> None:
        """Add raw bytes, so that a stream can be copied into the spool."""
        with _writing():
            self._file.write(data)

    def array(
        self,
        dtype: DTypeLike = None,
        shape: tuple[int, ...] | None = None,
        order: Literal["C", "F"] = "C",
    ) -> np.ndarray:
        """Close the file, and return its content as a read-only array.

        By default, that has the rows that were appended. Bytes that were written need their
        `dtype`, `shape` and `order`.
        """
        with _writing(), self._file:
            self._file.flush()
            if dtype is not None:
                return self._mapped(dtype, shape, order)
            assert self.like is not None
            return self._mapped(self.like.dtype, None, "C").reshape(-1, *self.like.shape[1:])

    def _mapped(
        self, dtype: DTypeLike, shape: tuple[int, ...] | None, order: Literal["C", "F"]
    ) -> np.ndarray:
        if not self._file.tell():
            return np.empty(shape or 0, dtype)  # an empty file cannot be mapped
        return np.memmap(self._file, dtype, "r", shape=shape, order=order)


def take(array: np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    """Return a copy of these rows of an array.

    The pages of a mapped file would count as memory, so they are handed back afterwards. A small
    file keeps them, since one read may map that much anyway, and to map them again takes time.
    """
    mapping = _read_only_mapping(array)
    if mapping is not None and isinstance(rows, np.ndarray) and _are_scattered(array, rows):
        parts = np.split(rows, range(_SCATTERED_ROWS, len(rows), _SCATTERED_ROWS))
        return np.concatenate([take(array, part) for part in parts])
    found = np.asarray(array[rows])
    if isinstance(rows, slice):
        found = found.copy()
    if mapping is not None and len(mapping) > SCATTERED_BYTES:
        mapping.madvise(mmap.MADV_DONTNEED)
    return found


def _read_only_mapping(array: np.ndarray) -> mmap.mmap | None:
    """Return the mapped file behind an array, if its pages can be handed back."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # Only a mapping that is read-only has no changes to lose. Windows has no madvise.
    if getattr(owner, "mode", None) == "r" and hasattr(owner.base, "madvise"):
        return cast(mmap.mmap, owner.base)
    return None


def _are_scattered(array: np.ndarray, rows: np.ndarray) -> bool:
    """Say whether these are the numbers of many rows that lie far apart in the array."""
    if rows.dtype == bool or len(rows) <= _SCATTERED_ROWS:
        return False
    return bool(np.ptp(rows) * array.strides[0] > SCATTERED_BYTES)


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    """Turn a failure to write the temporary file into a message for the user."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot keep the data in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a "
            "folder with more room."
        ) from error
