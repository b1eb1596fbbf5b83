"""This module opens a file whose ending, such as .gz or .zip, may say that it is compressed."""

import contextlib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from thesis_repro.errors import UserError

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}


def format_suffix(path: Path) -> str:
    """Return the ending that names the format, which is .csv for table.CSV.gz."""
    if path.suffix.lower() in _COMPRESSIONS:
        return path.with_suffix("").suffix.lower()
    return path.suffix.lower()


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file for reading, and unpack it on the way if it is compressed."""
    compression = _COMPRESSIONS.get(path.suffix.lower())
    if compression is None:
        with path.open("rb") as stream:
            yield stream
        return
    from fsspec.implementations.local import LocalFileSystem  # it is slow to import

    if compression == "zip":
        _require_one_member(path)
    with LocalFileSystem().open(str(path.absolute()), "rb", compression=compression) as stream:
        yield stream


def _require_one_member(path: Path) -> None:
    """Refuse an archive of several files, of which fsspec would silently read the first."""
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise UserError(f"{path} holds {len(members)} files. Unpack it, and name the table.")
