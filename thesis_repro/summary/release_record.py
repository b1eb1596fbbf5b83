"""This module shows the result of `evaluate` as text, as a page and as Markdown."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from thesis_repro.store.files import Document, write_text
from thesis_repro.summary import file_names, style
from thesis_repro.summary.release import plot
from thesis_repro.summary.release.metric_table import metric_table
from thesis_repro.summary.release.sections import Sections, meanings, sections_of
from thesis_repro.summary.user_text import shortened

_LINE_WIDTH = 96
_HASH_DIGITS = 12
# The terminal cuts a name or a meaning to this length, and the page has all of it.
_LONGEST_TEXT = 240
_HOW_TO_VERIFY = "To check a saved record, run `thesis-repro verify FOLDER`."


def text(record: Document) -> str:
    """Return the summary, as `print` and the command show it. Of many slices it has the worst."""
    sections = sections_of(record)
    rulings = []
    for ruling in sections.rulings:
        rulings.append(_item(f"{ruling.status}: {ruling.demand} {ruling.reason}"))
        rulings += [_item(case, indent="  ") for case in ruling.cases]
    facts = (f"{label}: {_cut(fact)}" for label, fact in sections.facts.items())
    table = metric_table(sections.main_rows, sections.noun, for_terminal=True)
    omission = sections.omission and f"{sections.omission} The saved page has them all."
    explained = (
        _cut(f"{name} is {meaning}.") for name, meaning in meanings(sections.main_rows).items()
    )
    hashes = [f"{label.lower()} {each[:_HASH_DIGITS]}" for label, each in sections.hashes.items()]
    blocks = [
        _paragraph(sections.headline),
        "\n".join(rulings),
        *map(_paragraph, sections.threshold),
        "\n".join(map(_paragraph, facts)),
        *(_paragraph(f"Note: {note}") for note in sections.notes),
        table.text(),
        _paragraph(omission),
        _listing(sections.reading, explained),
        _listing(f"{sections.confidence} They assume:", sections.assumptions),
        f"Hashes: {', '.join(hashes)}.\n{_HOW_TO_VERIFY}",
    ]
    return "\n\n".join(block for block in blocks if block)


def markdown(record: Document) -> str:
    """Return the summary in Markdown. It links the plot that `write` saves beside it."""
    return _document("release_record.md", sections_of(record))


def write(record: Document, folder: Path) -> None:
    """Write the page, its Markdown copy and their plot into a folder."""
    sections = sections_of(record)
    picture = _rendered(
        "metrics.svg",
        panels=plot.panels_of(sections.rows),
        right=plot.AXIS_RIGHT,
        has_limits=bool(sections.rulings),
        has_failures=not record["evaluation"]["passed"],
        style=style,
    )
    page = _document("release_record.html", sections, picture=picture)
    write_text(folder / file_names.METRICS_PLOT, picture)
    write_text(folder / file_names.PAGE, page)
    write_text(folder / file_names.MARKDOWN, _document("release_record.md", sections))


def _document(template: str, sections: Sections, **more: object) -> str:
    """Return the page or the Markdown, which end in the table of every row if that is long."""
    return _rendered(
        template,
        sections=sections,
        main_table=metric_table(sections.main_rows, sections.noun),
        full_table=metric_table(sections.rows, sections.noun) if sections.omission else None,
        meanings=meanings(sections.rows),
        plot_file=file_names.METRICS_PLOT,
        **more,
    )


def _rendered(template: str, **values: object) -> str:
    # This loads Jinja, which a summary that is only printed should not wait for.
    from thesis_repro.summary.templating import render_page

    return render_page("thesis_repro.summary", template, **values)


def _cut(text: str) -> str:
    return shortened(text, _LONGEST_TEXT)


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)


def _item(text: str, indent: str = "") -> str:
    first, later = f"{indent}- ", f"{indent}  "
    return textwrap.fill(
        text, _LINE_WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def _listing(opening: str, items: Iterable[str]) -> str:
    return "\n".join([_paragraph(opening), *map(_item, items)])
