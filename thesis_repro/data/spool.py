"""Arrays that stay on disk, and are read without filling the memory."""

import contextlib
import mmap
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from thesis_repro.errors import UserError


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
    found, owner = np.asarray(array[rows]), array
    found = found.copy() if isinstance(rows, slice) else found
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # Only a mapping that is read-only has no changes to lose.
    if getattr(owner, "mode", None) == "r" and hasattr(owner.base, "madvise"):
        owner.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]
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
