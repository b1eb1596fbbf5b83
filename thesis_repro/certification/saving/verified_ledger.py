"""Read a result's certificate.json, and refuse it unless its bounds follow from its ledgers."""

import warnings
from pathlib import Path

from thesis_repro.certification.saving.folder import LEDGER
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.certification.verify.standing import voiding_warnings
from thesis_repro.errors import UserError
from thesis_repro.store.files import Document, read_json


def verified_content(folder: Path) -> Document:
    """Return a folder's certificate.json, once each of its bounds follows from its ledger."""
    path = folder / LEDGER
    content = read_json(path)
    for finding in check_ledgers(content):
        if finding.failure:
            raise UserError(f"{path} does not verify. {finding.subject}: {finding.failure}.")
    for text in voiding_warnings(content):
        warnings.warn(
            "This bound is no certificate, because it was saved with the warning that follows, "
            f"so compute it again. {text}",
            stacklevel=3,
        )
    return content
