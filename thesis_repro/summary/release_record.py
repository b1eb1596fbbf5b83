"""This module shows the result of `evaluate` as text, as a page and as Markdown."""

from pathlib import Path

from thesis_repro.store.files import Document, write_text
from thesis_repro.summary.tables import Table


def text(record: Document) -> str:
    """Return the summary, as `print` and the command show it."""
    return _table(record).text()


def markdown(record: Document) -> str:
    """Return the summary in Markdown."""
    return _table(record).markdown()


def write(record: Document, folder: Path) -> None:
    """Write the summary into a folder."""
    write_text(folder / "summary.md", markdown(record))


def _table(record: Document) -> Table:
    header = ["metric", "slice", "observed", "guaranteed", "n"]
    rows = record["evaluation"]["rows"]
    return Table(header, [[str(row[name]) for name in header] for row in rows])
