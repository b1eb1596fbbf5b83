"""This module reads and writes files so that each is either whole or absent."""

import contextlib
import glob
import io
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.errors import UserError

FORMAT = 3
READABLE_FORMATS = (1, 2, FORMAT)

# What a JSON file holds. docs/reference.md has the fields of each kind of file.
Document = dict[str, Any]


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            begun = partial.stat().st_mtime
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
        # What a killed run left of this file.
        for stale in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
            with contextlib.suppress(OSError):
                if stale.stat().st_mtime < begun:
                    stale.unlink()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def require_writable(folder: Path, named_by: str) -> None:
    """Refuse a folder that cannot be written now, and not after an hour of computing.

    The message advises to choose another with `named_by`, which is an argument's name.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"room")
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Choose another folder with {named_by}."
        ) from error


def write_text(path: Path, text: str) -> None:
    """Write a text file in UTF-8, whole or not at all."""
    with atomic_write(path) as stream:
        stream.write(text.encode())


def write_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Write named arrays as an .npz file, whole or not at all."""
    # By way of memory, because NumPy 1 leaves its archive open and noisy when a write fails.
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    with atomic_write(path) as stream:
        stream.write(buffer.getbuffer())


def write_json(path: Path, content: Mapping[str, object]) -> None:
    """Write a JSON file with the number of the current format, whole or not at all."""
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> Document:
    """Return the content of a JSON file that `write_json` wrote, in any format that is known."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON ({error}). Generate it again.") from error
    if not isinstance(content, dict) or "format" not in content:
        raise UserError(f"{path} was not written by thesis-repro: it has no format number.")
    if content["format"] not in READABLE_FORMATS:
        raise UserError(
            f"{path} has format {content['format']}, which is newer than this release. To read "
            "it, upgrade thesis-repro."
        )
    return content
