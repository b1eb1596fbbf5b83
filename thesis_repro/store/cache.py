"""A cache of finished stages, as .npz files that hold no code."""

import json
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from thesis_repro.store.files import atomic_write, require_writable
from thesis_repro.store.hashing import digest_json
from thesis_repro.store.stages import STAGE_VERSIONS

# Each value is an array, a list of arrays, or something that JSON can hold.
Values = dict[str, Any]


class Entry(NamedTuple):
    name: str
    values: Values
    seconds: float


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, stage: str, key: Any, compute: Callable[[], Values]) -> Entry:
        """Return the stage's values for `key`, computing them unless a whole entry exists."""
        name = f"{stage}-{digest_json([STAGE_VERSIONS[stage], key])[:32]}"
        path = self.folder / f"{name}.npz"
        if entry := _read(path):
            return entry
        require_writable(self.folder, "--cache_dir")
        # A second run waits for the entry instead of repeating it. The lock dies with its holder.
        with FileLock(path.with_suffix(".lock")):
            if entry := _read(path):
                return entry
            if path.exists():
                print(f"Cache entry {path.name} is damaged; computing it again.", file=sys.stderr)
            start = time.perf_counter()
            values = compute()
            _write(path, values, time.perf_counter() - start)
        # Read it back, so that a cold run and a repeat see the same types.
        return _load(path)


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
    with atomic_write(path) as stream:
        np.savez(stream, __header__=json.dumps(header), **arrays)


def _load(path: Path) -> Entry:
    with zipfile.ZipFile(path) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("checksum mismatch")
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["__header__"].item())
        values = header["plain"] | {name: archive[name] for name in header["arrays"]}
        for name, count in header["lists"].items():
            values[name] = [archive[f"{name}.{index}"] for index in range(count)]
    return Entry(path.stem, values, header["seconds"])


def _read(path: Path) -> Entry | None:
    try:
        return _load(path)
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
        return None
