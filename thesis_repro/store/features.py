"""This module keeps features on disk, so that a backbone meets each example only once."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from thesis_repro.errors import UserError
from thesis_repro.store.files import require_writable
from thesis_repro.wording import argument

# The last one holds. It is no context variable, because threads that estimate a risk must see it.
_chosen_folders: list[Path] = []


def default_cache_dir() -> Path:
    """Return the folder of the cache for a user who names none. It may begin with ~."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "thesis-repro"


@contextlib.contextmanager
def features_in(cache_dir: Path) -> Iterator[None]:
    """Make every thread of this process keep its features in this folder, within the block."""
    _chosen_folders.append(cache_dir)
    try:
        yield
    finally:
        _chosen_folders.pop()


class FeatureTable:
    """A feature table holds one backbone's features, under each example's fingerprint.

    Every addition is a transaction, so a run that is killed leaves none half-written.
    """

    def __init__(self, key: str) -> None:
        if _chosen_folders:
            folder = _chosen_folders[-1].expanduser()
            require_writable(folder, argument("cache_dir"))
        else:
            folder = default_cache_dir().expanduser()
            require_writable(folder, "the variable XDG_CACHE_HOME")
        self.path = folder / f"features-{key[:32]}.sqlite"

    def find(self, examples: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the features of those of the examples that the table has."""
        query = "SELECT example, features FROM rows WHERE example = ?"
        found: dict[bytes, bytes] = {}
        with self._opened() as table:
            for example in examples:
                found.update(table.execute(query, [example]))
        return found

    def add(self, rows: Mapping[bytes, bytes]) -> None:
        """Store the features of these examples. Any that the table has already stay."""
        with self._opened() as table:
            table.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?)", rows.items())

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as table, table:
                table.execute("CREATE TABLE IF NOT EXISTS rows (example PRIMARY KEY, features)")
                yield table
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot keep features in {self.path}: {error}. Delete that file, or make room."
            ) from error
