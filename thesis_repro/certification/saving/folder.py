"""Put a new result in place of an old one, in a folder that may hold other files too."""

import contextlib
import errno
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from thesis_repro.errors import UserError
from thesis_repro.store.files import read_json, write_json
from thesis_repro.summary import file_names

LEDGER = "certificate.json"
_NAMED_BY_CONTENT = re.compile(
    r"posterior-[0-9a-f]{12}\.npz|(model|prior|drawn|surrogate)-[0-9a-f]{12}\.keras"
)
_DRAFT = ".certificate.draft"
_JOURNAL = ".certificate.replaced"
_LOCK = ".certificate.lock"


def model_path(folder: Path, digest: str, role: str = "model") -> Path:
    """Return the path of a saved network, which is named by its role and its hash."""
    return folder / f"{role}-{digest[:12]}.keras"


@contextlib.contextmanager
def replacing(folder: Path, *, sparing: Collection[str] = ()) -> Iterator[Path]:
    """Give a folder to write the whole result in. Only then does anything move.

    However a run ends, the ledger has all that it names, and no page of another result beside it.
    Runs that save into one folder at once take turns, and the last one's result stays.

    Args:
        folder: The folder of the result.
        sparing: The hashes of models that the new result is about, but does not save. If the old
            result saved one of them, that may be its only copy, so its file stays.
    """
    with _drafting(folder) as draft:
        yield draft
        _move_in(draft, folder, sparing)


@contextlib.contextmanager
def replacing_files(folder: Path, *, ledger: str) -> Iterator[Path]:
    """Give a folder to write a ledger and its pages in, which then replace those of their names.

    However a run ends, no page lies beside the ledger of another run.
    """
    with _drafting(folder) as draft:
        yield draft
        pages = {path.name for path in draft.iterdir()} - {ledger}
        for name in pages:
            (folder / name).unlink(missing_ok=True)
        for name in (ledger, *pages):
            (draft / name).replace(folder / name)


@contextlib.contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    """Wait until no other run is saving in the folder, and give the path of an empty draft."""
    draft = folder / _DRAFT
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder / _LOCK):
            shutil.rmtree(draft, ignore_errors=True)
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror or error}.") from error


def _move_in(draft: Path, folder: Path, sparing: Collection[str]) -> None:
    """Move the draft's files into the folder, and remove those of the result before it."""
    names = {path.name for path in draft.iterdir()}
    weight_files = _named_by_content(names)
    pages = names - weight_files - {LEDGER}
    # The journal outlives a killed run, so that the next one removes what that left.
    journal = folder / _JOURNAL
    known_files = weight_files | _files_listed_in(folder / LEDGER) | _files_listed_in(journal)
    known_files -= {name for name in known_files if _is_named_for(name, sparing)}
    write_json(journal, {"files": sorted(known_files)})

    # The new ledger arrives after all that it names, and when the old pages have gone.
    for name in weight_files:
        (draft / name).replace(folder / name)
    for name in {*pages, *_pages_beside(folder / LEDGER)}:
        (folder / name).unlink(missing_ok=True)
    for name in (LEDGER, *pages):
        (draft / name).replace(folder / name)
    for name in known_files - weight_files:
        (folder / name).unlink(missing_ok=True)
    journal.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Wait for the lock on this file, and remove the file afterwards. A lock dies with its holder.

    On Unix, FileLock leaves its file behind, and does not promise to notice if it is removed.
    """
    if sys.platform == "win32":
        with FileLock(path):
            yield
        return
    while True:
        with path.open("ab") as stream:
            _wait_for_lock(stream)
            # If the run before removed this file, a third run may have locked a new one.
            if not _is_still_at(path, stream):
                continue
            try:
                yield
            finally:
                with contextlib.suppress(OSError):
                    path.unlink()
            return


def _wait_for_lock(stream: BinaryIO) -> None:
    import fcntl  # Windows lacks it

    try:
        fcntl.flock(stream, fcntl.LOCK_EX)
    except OSError as error:
        # Some network file systems have no locks. One run at a time can still save there.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise


def _is_still_at(path: Path, stream: BinaryIO) -> bool:
    """Tell whether the open file is still the one at this path."""
    try:
        return os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    except FileNotFoundError:
        return False


def _files_listed_in(path: Path) -> set[str]:
    """Return the weight files that a ledger or a journal lists, or none if it cannot be read."""
    try:
        return _named_by_content(read_json(path)["files"])
    except (UserError, KeyError, TypeError):
        return set()


def _pages_beside(ledger: Path) -> tuple[str, ...]:
    """Return the pages and the pictures that were saved with a ledger, if it can be read.

    A file with the name of another kind of result's page is the user's own, and is left alone.
    """
    try:
        content = read_json(ledger)
    except UserError:
        return ()
    return file_names.OF_EVALUATION if "evaluation" in content else file_names.OF_CERTIFICATION


def _is_named_for(name: str, digests: Collection[str]) -> bool:
    """Tell whether a saved file holds a network that has one of these hashes."""
    return any(name.endswith(f"-{digest[:12]}.keras") for digest in digests)


def _named_by_content(names: Iterable[str]) -> set[str]:
    """Return those of the names that a result gives to its networks and its posteriors."""
    return {name for name in names if _NAMED_BY_CONTENT.fullmatch(name)}
