"""Lay out a result's summary, as text for a terminal and as one self-contained page."""

import dataclasses
import textwrap
from pathlib import Path

from thesis_repro.store.files import Document, write_text
from thesis_repro.summary import file_names, text
from thesis_repro.summary.columns import column_table
from thesis_repro.summary.methods import method_of
from thesis_repro.summary.tables import Table

_LINE_WIDTH = 96


@dataclasses.dataclass(frozen=True)
class _Sections:
    """The text and the page are made of these sections. One that does not apply is an empty list.

    Attributes:
        answer: The first bound, in words.
        verdict: The verdict on the user's requirement.
        if_honest: What the bound would be if equal rows were honest repeats.
        notes: The warnings, apart from the caveats that stand beside the first bound.
        classes: For each predictor that has them, the table of its bounds by class.
        subjects: The names of the model, the data and the classes.
        gap: Where the distance from the observed risk to the first bound comes from.
        others: The bounds on the other predictors, in words.
        table: The table of every bound on a whole risk.
        columns: The table of what each column of the data was taken for.
        confidence: The probability with which the bounds hold together.
        assumptions: What the bounds assume.
    """

    answer: str
    verdict: list[str]
    if_honest: list[str]
    notes: list[str]
    classes: list[Table]
    subjects: str
    gap: str
    others: list[str]
    table: Table
    columns: list[Table]
    confidence: str
    assumptions: list[str]


def summary_text(content: Document) -> str:
    """Return the summary of a result, as `print` and the commands show it."""
    sections = _sections_of(content)
    blocks: list[str | Table] = [
        sections.answer,
        *sections.verdict,
        *sections.if_honest,
        *content["caveats"],
        *(f"Note: {note}" for note in sections.notes),
        *sections.classes[:1],
        sections.subjects,
        sections.gap,
        f"Next step: {content['next_step']}",
        *sections.others,
        sections.table,
        *sections.classes[1:],
        *sections.columns,
    ]
    assumed = [f"{sections.confidence} They assume:"]
    for assumption in sections.assumptions:
        assumed.append(textwrap.fill(f"- {assumption}", _LINE_WIDTH, subsequent_indent="  "))
    return "\n\n".join([*map(_as_text, blocks), "\n".join(assumed)])


def write_summary(content: Document, folder: Path) -> None:
    """Write a result's summary.html into the folder, with its plot as a PNG and a PDF."""
    # These load Matplotlib and Jinja, which a summary that is only printed should not wait for.
    from thesis_repro.summary.plot import save_plot
    from thesis_repro.summary.templating import render_page

    picture = save_plot(content, folder)
    sections = vars(_sections_of(content))
    page = render_page(
        "thesis_repro.summary", "certificate.html", content=content, picture=picture, **sections
    )
    write_text(folder / file_names.PAGE, page)


def _as_text(block: str | Table) -> str:
    """Return a paragraph in lines that fit a terminal, or a table under its note."""
    if isinstance(block, Table):
        return f"{_as_text(block.note)}\n{block.text()}"
    return textwrap.fill(block, _LINE_WIDTH, break_on_hyphens=False)


def _sections_of(content: Document) -> _Sections:
    class_tables = [text.class_table(content, ledger) for ledger in text.tightest(content)]
    columns = column_table(content)
    delta = content["certificates"][0]["delta"]
    return _Sections(
        answer=text.answer(content),
        verdict=_verdict(content),
        if_honest=text.if_honest(content),
        notes=[note for note in content["warnings"] if note not in content["caveats"]],
        classes=[table for table in class_tables if table],
        subjects=text.subjects(content),
        gap=text.gap(content),
        others=text.other_answers(content),
        table=_table_of_bounds(content),
        columns=[columns] if columns else [],
        confidence=f"All these bounds hold together, except with probability {delta:g}.",
        assumptions=_assumptions(content),
    )


def _verdict(content: Document) -> list[str]:
    """Return the verdict on the user's requirement with its date, or nothing if there was none."""
    record = content.get("requirement")
    if not record:
        return []
    return [f"{record['verdict']} Decided on {record['date']}."]


def _assumptions(content: Document) -> list[str]:
    """Return each assumption once, with the numbers of the bounds that need it unless all do."""
    # A bound on one class assumes just what the bound on its predictor's whole risk does.
    ledgers = text.overall_ledgers(content)
    needed_by: dict[str, list[str]] = {}
    for number, ledger in enumerate(ledgers, 1):
        for assumption in dict.fromkeys(ledger["assumptions"]):
            needed_by.setdefault(assumption, []).append(str(number))
    sentences = []
    for assumption, numbers in needed_by.items():
        if len(numbers) == len(ledgers):
            sentences.append(assumption)
        else:
            sentences.append(f"For {', '.join(numbers)}: {assumption}")
    return sentences


def _table_of_bounds(content: Document) -> Table:
    header = ["", "Certificate", "Bound", "Observed", "n", "KL", "Samples"]
    rows = [
        [
            str(number),
            method_of(ledger).name,
            text.amount(ledger["bound"], ledger),
            text.amount(ledger["empirical_risk"], ledger, is_bound=False),
            f"{ledger['n']:,}",
            f"{ledger['kl']:,.1f}" if "posterior" in ledger["inputs"] else "",
            f"{ledger['mc_samples']:,}" if ledger["mc_samples"] else "",
        ]
        for number, ledger in enumerate(text.overall_ledgers(content), 1)
    ]
    return Table(header, rows, "Every bound:").without_empty_columns()
