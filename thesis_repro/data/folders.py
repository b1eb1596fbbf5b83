"""This module lists images or texts that lie in a folder for each class, as Keras's loaders do."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thesis_repro.errors import UserError, quoted

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


class Listing(NamedTuple):
    """A listing names the files that are examples, in order, and has notes for the user."""

    folder: Path
    names: list[str]  # of the files, from the folder
    notes: list[str]

    def path(self, row: int) -> Path:
        """Return the path of one example's file."""
        return self.folder / self.names[row]

    @property
    def labels(self) -> np.ndarray:
        """Return each file's label, which is the name of the top folder that it lies in."""
        return np.array([name.partition(os.sep)[0] for name in self.names])

    @property
    def subfolders(self) -> np.ndarray | None:
        """Return each file's folder inside its class's, or None if no class has any folders.

        A file that lies directly in its class's folder stands alone, under its own path.
        """
        if all(name.count(os.sep) < 2 for name in self.names):
            return None
        parts = (name.split(os.sep) for name in self.names)  # noqa: PTH206 (a Path is slow)
        return np.array([each[1] if len(each) > 2 else "/".join(each) for each in parts], object)


def list_files(folder: Path, suffixes: Collection[str], labelled: bool = True) -> Listing:
    """List the files with these endings, through linked folders too. A note counts the others.

    If they are `labelled`, only those inside a class's folder are listed.
    """
    names: list[str] = []
    others: list[str] = []
    visited = set()
    endings = tuple(suffixes)
    for place, folders, files in os.walk(folder, followlinks=True, onerror=_unreadable):
        real = os.path.realpath(place)
        if real in visited:
            raise UserError(f"{place} links to a folder that was read already. Remove the link.")
        visited.add(real)
        folders[:] = filter(_is_shown, folders)
        # Names are joined as text, because a Path for each file would take most of the time.
        start = "".join(part + os.sep for part in Path(place).relative_to(folder).parts)
        is_placed = bool(start) or not labelled
        for name in filter(_is_shown, files):
            if is_placed and name.lower().endswith(endings):
                names.append(start + name)
            else:
                others.append(start + name)
    names.sort(key=lambda name: name.replace(os.sep, "\0"))
    tops = {name.partition(os.sep)[0].lower() for name in names}
    if labelled and ({"train", "training"} & tops) and (tops <= _SPLITS or "test" in tops):
        raise UserError(
            f"The folders in {folder} look like splits, not classes: {', '.join(sorted(tops))}. "
            f"Give the one with the classes in it, such as {folder / 'train'}."
        )
    notes = [_left_out_note(folder, others)] if others else []
    return Listing(folder, names, notes)


def _left_out_note(folder: Path, names: Sequence[str]) -> str:
    example = quoted(min(names))
    if len(names) == 1:
        return (
            f"1 file in {folder} was left out, {example}: it is another kind of file than the "
            "rest, or is not in a class's folder."
        )
    return (
        f"{len(names):,} files in {folder} were left out, such as {example}: they are another "
        "kind of file than the rest, or are not in a class's folder."
    )


def read_texts(listing: Listing) -> np.ndarray:
    """Return the content of each listed file, which must be text in UTF-8."""
    texts = np.empty(len(listing.names), object)
    for row in range(len(texts)):
        try:
            texts[row] = listing.path(row).read_text(encoding="utf-8-sig")
        except UnicodeError as error:
            raise UserError(f"{listing.path(row)} is not UTF-8 text. Save it as UTF-8.") from error
    return texts


def _is_shown(name: str) -> bool:
    """Say whether a file or a folder is the user's own, and not one that a system left there."""
    return not name.startswith((".", "__MACOSX")) and name not in ("Thumbs.db", "desktop.ini")


def _unreadable(error: OSError) -> None:
    raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
