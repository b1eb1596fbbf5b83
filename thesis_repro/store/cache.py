"""A cache of finished stages, as .npz files that hold no code."""

import json
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from thesis_repro.store.files import atomic_write, require_writable, write_arrays
from thesis_repro.store.hashing import digest_json
from thesis_repro.store.stages import STAGE_VERSIONS

# Each value is an array, a list of arrays, or something that JSON can hold.
Values = dict[str, Any]


class CacheEntry(NamedTuple):
    name: str
    values: Values
    seconds: float


def entry_name(stage: str, key: Any) -> str:
    return f"{stage}-{digest_json([STAGE_VERSIONS[stage], key])[:32]}"


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, name: str) -> CacheEntry | None:
        """None if the entry is absent or damaged."""
        try:
            return _load(self._path(name))
        except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
            return None

    def get(self, name: str, compute: Callable[[], Values]) -> CacheEntry:
        """Computes the entry unless a whole one exists."""
        if entry := self.find(name):
            return entry
        path = self._path(name)
        with self._lock(name):
            if entry := self.find(name):
                return entry
            if path.exists():
                print(f"Cache entry {path.name} is damaged; computing it again.", file=sys.stderr)
            start = time.perf_counter()
            values = compute()
            _write(path, values, time.perf_counter() - start)
        # Read it back, so that a cold run and a repeat see the same types.
        return _load(path)

    def export(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: self._path(name).read_bytes() for name in names}

    def receive(self, files: Mapping[str, bytes]) -> None:
        """Take entries from another cache. Ours stay, since later stages may rest on them."""
        for name, content in files.items():
            with self._lock(name):
                if not self.find(name):
                    with atomic_write(self._path(name)) as stream:
                        stream.write(content)

    def _lock(self, name: str) -> FileLock:
        """A second run waits for an entry instead of repeating it. A lock dies with its holder."""
        require_writable(self.folder, "--cache_dir")
        return FileLock(self._path(name).with_suffix(".lock"))

    def _path(self, name: str) -> Path:
        return self.folder / f"{Path(name).name}.npz"


def _write(path: Path, values: Values, seconds: float) -> None:
    arrays: dict[str, Any] = {}
    header: dict[str, Any] = {"seconds": seconds, "plain": {}, "arrays": [], "lists": {}}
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
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("checksum mismatch")
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["__header__"].item())
        values = header["plain"] | {name: archive[name] for name in header["arrays"]}
        for name, count in header["lists"].items():
            values[name] = [archive[f"{name}.{index}"] for index in range(count)]
    return CacheEntry(path.stem, values, header["seconds"])
