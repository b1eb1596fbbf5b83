"""Arrays that stay on disk, and are read without filling the memory."""

import contextlib
import mmap
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from thesis_repro.errors import UserError

# Linux may map 2 MB for each row that is read, so rows that lie far apart are read a few at a time.
_SCATTERED_ROWS, _SCATTERED_BYTES = 32, 2**26


class Spool:
    """Gathers rows in a temporary file, which goes when the array does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.like: np.ndarray | None = None  # no rows, but their shape and type

    def append(self, rows: np.ndarray) -> None:
        self.like = rows[:0].copy()
        self.write(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)

    def write(self, data: Any) -> None:
        with _writing():
            self._file.write(data)

    def array(self, *layout: Any) -> np.ndarray:
        """Of the rows that were added, or else of bytes with this type, shape and order."""
        with _writing(), self._file:
            self._file.flush()
            if not layout:
                assert self.like is not None
                flat = self._mapped(self.like.dtype, None, "C")
                return flat.reshape(-1, *self.like.shape[1:])
            return self._mapped(*layout)

    def _mapped(self, dtype: Any, shape: Any, order: Any) -> np.ndarray:
        if not self._file.tell():
            return np.empty(shape or 0, dtype)
        return np.memmap(self._file, dtype, "r", shape=shape, order=order)


def take(array: np.ndarray, rows: Any) -> np.ndarray:
    """A copy of these rows. The pages of a mapped file would count as memory, so they go back."""
    owner: Any = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # Only a mapping that is read-only has no changes to lose.
    is_mapped = getattr(owner, "mode", None) == "r" and hasattr(owner.base, "madvise")
    is_listed = isinstance(rows, np.ndarray) and rows.dtype != bool and len(rows) > _SCATTERED_ROWS
    if is_mapped and is_listed and np.ptp(rows) * array.strides[0] > _SCATTERED_BYTES:
        parts = np.split(rows, range(_SCATTERED_ROWS, len(rows), _SCATTERED_ROWS))
        return np.concatenate([take(array, part) for part in parts])
    found = np.asarray(array[rows])
    found = found.copy() if isinstance(rows, slice) else found
    if is_mapped:
        owner.base.madvise(mmap.MADV_DONTNEED)
    return found


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot keep the data in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a "
            "folder with more room."
        ) from error
