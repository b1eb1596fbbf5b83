"""A folder for each class, with images or texts in it, listed as Keras's loaders list them."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thesis_repro.errors import UserError, quoted

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


class Listing(NamedTuple):
    folder: Path
    names: list[str]  # of the files, from the folder
    notes: list[str]

    def path(self, row: int) -> Path:
        return self.folder / self.names[row]

    @property
    def labels(self) -> np.ndarray:
        return np.array([name.partition(os.sep)[0] for name in self.names])

    @property
    def subfolders(self) -> np.ndarray | None:
        """For each file, its folder inside its class's, or None if no class has any folders.

        A file that lies directly in its class's folder stands alone, under its own path.
        """
        parts = [Path(name).parts for name in self.names]
        if max(map(len, parts)) < 3:
            return None
        return np.array([each[1] if len(each) > 2 else "/".join(each) for each in parts], object)


def list_files(folder: Path, suffixes: Collection[str], labelled: bool = True) -> Listing:
    """Those with these endings, through linked folders too. A note counts the others."""
    names: list[str] = []
    others: list[str] = []
    visited = set()
    for place, folders, files in os.walk(folder, followlinks=True, onerror=_unreadable):
        if (real := os.path.realpath(place)) in visited:
            raise UserError(f"{place} links to a folder that was read already. Remove the link.")
        visited.add(real)
        folders[:] = filter(_is_shown, folders)
        start = Path(place).relative_to(folder)
        for file in (start / name for name in filter(_is_shown, files)):
            is_placed = len(file.parts) > 1 or not labelled
            (names if is_placed and file.suffix.lower() in suffixes else others).append(str(file))
    names.sort(key=lambda name: name.replace(os.sep, "\0"))
    tops = {name.partition(os.sep)[0].lower() for name in names}
    if labelled and ({"train", "training"} & tops) and (tops <= _SPLITS or "test" in tops):
        raise UserError(
            f"The folders in {folder} look like splits, not classes: {', '.join(sorted(tops))}. "
            f"Give the one with the classes in it, such as {folder / 'train'}."
        )
    notes = [
        f"{len(others):,} files in {folder} were left out, such as {quoted(name)}: they are of "
        "another kind, or in no class's folder."
        for name in sorted(others)[:1]
    ]
    return Listing(folder, names, notes)


def read_texts(listing: Listing) -> np.ndarray:
    texts = np.empty(len(listing.names), object)
    for row in range(len(texts)):
        try:
            texts[row] = listing.path(row).read_text(encoding="utf-8-sig")
        except UnicodeError as error:
            raise UserError(f"{listing.path(row)} is not UTF-8 text. Save it as that.") from error
    return texts


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "__MACOSX")) and name not in ("Thumbs.db", "desktop.ini")


def _unreadable(error: OSError) -> None:
    raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
