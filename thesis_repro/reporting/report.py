"""This module writes the report: a paper with three appendices, as Markdown, HTML and JSON."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from thesis_repro.reporting import claim_tables
from thesis_repro.reporting.captions import CAPTIONS
from thesis_repro.reporting.outcomes import ClaimVerdict, ReportSection, StatementVerdict, tally
from thesis_repro.reporting.quotes import Quotes
from thesis_repro.reporting.single_page import single_page
from thesis_repro.store.files import Document, write_json, write_text
from thesis_repro.summary.templating import render_page

PAGES = ("report.md", "claims.md", "ablations.md", "gallery.md")
# How one statement, and how several, are said to have each verdict.
_SCORE_WORDS = {
    "holds": ("holds", "hold"),
    "holds conditionally": ("holds conditionally", "hold conditionally"),
    "holds in part": ("holds in part", "hold in part"),
    "not matched": ("is not matched", "are not matched"),
    "contradicted": ("is contradicted", "are contradicted"),
    "untested": ("is untested", "are untested"),
    "not run": ("has not been run", "have not been run"),
}


def write_report(
    out: Path, sections: Sequence[ReportSection], statements: Sequence[StatementVerdict]
) -> None:
    """Write every page of the report into the folder that holds the results and their pictures."""
    pages = render_pages(sections, statements)
    for name, text in pages.items():
        write_text(out / name, text)
    write_text(out / "report.html", single_page(pages, out))
    write_json(out / "report.json", report_document(sections, statements))


def render_pages(
    sections: Sequence[ReportSection], statements: Sequence[StatementVerdict]
) -> dict[str, str]:
    """Return the Markdown of the paper and of each appendix, by the name of its file."""
    claims = [claim for section in sections for claim in section.claims]
    values = {
        "sections": {section.id: section for section in sections},
        "statements": statements,
        "score": score(statements),
        "claims": claims,
        "tally": tally,
        "tables": claim_tables,
        "captions": CAPTIONS,
        "quote": Quotes(sections),
    }
    return {name: render_page("thesis_repro.reporting", name, **values) for name in PAGES}


def report_document(
    sections: Sequence[ReportSection], statements: Sequence[StatementVerdict]
) -> Document:
    """Return the content of report.json."""
    return {
        "statements": [dataclasses.asdict(statement) for statement in statements],
        "claims": [_claim_document(claim) for section in sections for claim in section.claims],
    }


def score(statements: Sequence[StatementVerdict]) -> str:
    """Return the tally of the statements in words, such as "3 hold, and 1 holds in part"."""
    counts = collections.Counter(statement.verdict for statement in statements)
    *first, last = (
        f"{counts[verdict]} {one if counts[verdict] == 1 else several}"
        for verdict, (one, several) in _SCORE_WORDS.items()
        if counts[verdict]
    )
    return f"{', '.join(first)}, and {last}" if first else last


def _claim_document(claim: ClaimVerdict) -> Document:
    """Return a claim's fields, with its first reading's numbers at the top for convenience."""
    first = claim.readings[0]
    numbers = {name: getattr(first, name) for name in ("reported", "tolerance", "reproduced")}
    return dataclasses.asdict(claim) | numbers
