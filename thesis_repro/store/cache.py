"""This module caches finished stages, as .npz files that hold no code."""

import json
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.store.files import atomic_write, require_writable, write_arrays
from thesis_repro.store.hashing import digest_json
from thesis_repro.store.stages import STAGE_VERSIONS
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from filelock import FileLock

# Each value is an array, a list of arrays, or something that JSON can hold.
Values = dict[str, Any]


class CacheEntry(NamedTuple):
    """An entry holds what one stage computed, and the seconds that this took."""

    name: str
    values: Values
    seconds: float


class _Header(TypedDict):
    """A header lists the arrays in an entry's file, and holds the values that are no arrays."""

    seconds: float
    plain: dict[str, object]
    arrays: list[str]
    lists: dict[str, int]  # the length of each list of arrays


def entry_name(stage: str, key: object) -> str:
    """Return an entry's name, from its stage's version and a key that JSON can hold."""
    return f"{stage}-{digest_json([STAGE_VERSIONS[stage], key])[:32]}"


class Cache:
    """A cache is a folder of entries, which several processes may share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, name: str) -> CacheEntry | None:
        """Return the entry of this name, or None if it is absent or damaged."""
        try:
            return _load(self._path(name))
        except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
            return None

    def get(self, name: str, compute: Callable[[], Values]) -> CacheEntry:
        """Return the entry of this name, and compute it first unless a whole one exists."""
        entry = self.find(name)
        if entry:
            return entry
        path = self._path(name)
        with self._lock(name):
            entry = self.find(name)  # another run may have finished it meanwhile
            if entry:
                return entry
            if path.exists():
                print(f"Cache entry {path.name} is damaged; computing it again.", file=sys.stderr)
            start = time.perf_counter()
            values = compute()
            _write(path, values, time.perf_counter() - start)
        # Read it back, so that a cold run and a repeat see the same types.
        return _load(path)

    def export(self, names: Iterable[str]) -> dict[str, bytes]:
        """Return the files of these entries, for another cache to `receive`."""
        return {name: self._path(name).read_bytes() for name in names}

    def receive(self, files: Mapping[str, bytes]) -> None:
        """Take entries from another cache. Ours stay, since later stages may rest on them."""
        for name, content in files.items():
            with self._lock(name):
                if not self.find(name):
                    with atomic_write(self._path(name)) as stream:
                        stream.write(content)

    def _lock(self, name: str) -> "FileLock":
        """Return the lock that makes a second run wait for an entry. It dies with its holder."""
        from filelock import FileLock  # it is slow to import

        require_writable(self.folder, argument("cache_dir"))
        return FileLock(self._path(name).with_suffix(".lock"))

    def _path(self, name: str) -> Path:
        return self.folder / f"{Path(name).name}.npz"


def _write(path: Path, values: Values, seconds: float) -> None:
    arrays: dict[str, ArrayLike] = {}
    header: _Header = {"seconds": seconds, "plain": {}, "arrays": [], "lists": {}}
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            header["arrays"].append(name)
            arrays[name] = value
        elif isinstance(value, list) and value and isinstance(value[0], np.ndarray):
            header["lists"][name] = len(value)
            arrays.update({f"{name}.{index}": item for index, item in enumerate(value)})
        else:
            header["plain"][name] = value
    write_arrays(path, {"__header__": json.dumps(header), **arrays})


def _load(path: Path) -> CacheEntry:
    """Read an entry's file, once its checksums show that it is whole."""
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("checksum mismatch")
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["__header__"].item())
        values = header["plain"] | {name: archive[name] for name in header["arrays"]}
        for name, count in header["lists"].items():
            values[name] = [archive[f"{name}.{index}"] for index in range(count)]
    return CacheEntry(path.stem, values, header["seconds"])
