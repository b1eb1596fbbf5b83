"""A result's folder, which may hold other files too, and how a new result replaces an old one."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from thesis_repro.errors import UserError
from thesis_repro.store.files import read_json, write_json

LEDGER = "certificate.json"
_NAMED_BY_CONTENT = re.compile(
    r"posterior-[0-9a-f]{12}\.npz|(model|drawn|surrogate)-[0-9a-f]{12}\.keras"
)
_DRAFT, _JOURNAL = ".certificate.draft", ".certificate.replaced"


def model_path(folder: Path, digest: str, role: str = "model") -> Path:
    return folder / f"{role}-{digest[:12]}.keras"


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives a folder to write the whole result in. Only then does anything move.

    However a run ends, the ledger has all that it names, and no page of another result beside it.
    """
    draft, journal = folder / _DRAFT, folder / _JOURNAL
    shutil.rmtree(draft, ignore_errors=True)
    try:
        yield draft
        names = {path.name for path in draft.iterdir()}
        own = {*filter(_NAMED_BY_CONTENT.fullmatch, names)}
        # It outlives a killed run, so that the next one removes what that left.
        known = own | _listed(folder / LEDGER) | _listed(journal)
        write_json(journal, {"files": sorted(known)})
        pages = names - own - {LEDGER}
        for name in own:
            (draft / name).replace(folder / name)
        for name in pages:
            (folder / name).unlink(missing_ok=True)
        for name in (LEDGER, *pages):
            (draft / name).replace(folder / name)
        for name in (*(known - own), _JOURNAL):
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _listed(path: Path) -> set[str]:
    with contextlib.suppress(UserError, KeyError, TypeError):
        return {*filter(_NAMED_BY_CONTENT.fullmatch, read_json(path)["files"])}
    return set()
