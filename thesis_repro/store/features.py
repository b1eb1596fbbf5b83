"""Features of single examples, kept on disk, so that a backbone meets each example only once."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from thesis_repro.errors import UserError
from thesis_repro.store.files import require_writable

# The last one holds. It is no context variable, because threads that estimate a risk must see it.
_chosen_folders: list[Path] = []


def default_cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "thesis-repro"


@contextlib.contextmanager
def features_in(cache_dir: Path) -> Iterator[None]:
    """Within the block, every thread of this process keeps features in this folder."""
    _chosen_folders.append(cache_dir)
    try:
        yield
    finally:
        _chosen_folders.pop()


class FeatureTable:
    """By each example's fingerprint. Every addition is a transaction, which a kill cannot split."""

    def __init__(self, key: str) -> None:
        folder = (_chosen_folders[-1] if _chosen_folders else default_cache_dir()).expanduser()
        require_writable(folder, "--cache_dir")
        self.path = folder / f"features-{key[:32]}.sqlite"

    def find(self, examples: Sequence[bytes]) -> dict[bytes, bytes]:
        query = "SELECT example, features FROM rows WHERE example = ?"
        with self._opened() as table:
            return dict(row for each in examples for row in table.execute(query, [each]))

    def add(self, rows: Mapping[bytes, bytes]) -> None:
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
