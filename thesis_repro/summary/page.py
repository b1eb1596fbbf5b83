"""Lay out a result's summary, as text for a terminal and as one self-contained page."""

import dataclasses
import textwrap
from pathlib import Path

from thesis_repro.store.files import Document, write_text
from thesis_repro.summary import file_names, text
from thesis_repro.summary.columns import column_table
from thesis_repro.summary.methods import method_of, terms_in
from thesis_repro.summary.release.amounts import confidence_text
from thesis_repro.summary.sums import printed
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
        bounds: The table of every bound on a whole risk, unless it would only repeat the answer.
        terms: What the terms in that table mean.
        columns: The table of what each column of the data was taken for.
        confidence: The sentences that lead to the assumptions.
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
    bounds: list[Table]
    terms: list[str]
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
        sections.gap,
        *sections.classes[:1],
        f"Next step: {content['next_step']}",
        sections.subjects,
        *sections.others,
        *sections.bounds,
    ]
    paragraphs = [
        *map(_as_text, blocks),
        _as_list(sections.terms),
        *map(_as_text, [*sections.classes[1:], *sections.columns]),
        f"{_as_text(sections.confidence)}\n{_as_list(sections.assumptions)}",
    ]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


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


def _as_list(items: list[str]) -> str:
    lines = (
        textwrap.fill(f"- {item}", _LINE_WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        for item in items
    )
    return "\n".join(lines)


def _sections_of(content: Document) -> _Sections:
    class_tables = [text.class_table(content, ledger) for ledger in text.tightest(content)]
    columns = column_table(content)
    ledgers = text.overall_ledgers(content)
    has_table = [ledger["method"] for ledger in ledgers] != ["holdout"]
    return _Sections(
        answer=text.answer(content),
        verdict=_verdict(content),
        if_honest=text.if_honest(content),
        notes=[note for note in content["warnings"] if note not in content["caveats"]],
        classes=[table for table in class_tables if table],
        subjects=text.subjects(content),
        gap=text.gap(content),
        others=text.other_answers(content),
        bounds=[_table_of_bounds(content)] if has_table else [],
        terms=terms_in(ledgers) if has_table else [],
        columns=[columns] if columns else [],
        confidence=_confidence(content),
        assumptions=_assumptions(content),
    )


def _verdict(content: Document) -> list[str]:
    """Return the verdict on the user's requirement with its date, or nothing if there was none."""
    record = content.get("requirement")
    if not record:
        return []
    return [f"{record['verdict']} This was decided on {record['date']}."]


def _confidence(content: Document) -> str:
    """Return the sentences that lead to the assumptions, and define their n and delta."""
    first, *others = content["certificates"]
    delta = first["delta"]
    if others:
        holds, fails, which = "All these bounds hold together", "any of them is", "a"
    else:
        holds, fails, which = "The bound holds", "it is", "the"
    return (
        f"{holds} with {confidence_text(delta)} confidence: the probability that {fails} false "
        f"is at most delta = {delta:g}. That rests on the assumptions below, in which "
        f'"the n examples" are those that {which} bound was computed on.'
    )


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
            *earlier, last = numbers
            which = f"bounds {', '.join(earlier)} and {last}" if earlier else f"bound {last}"
            sentences.append(f"For {which}: {assumption}")
    return sentences


def _table_of_bounds(content: Document) -> Table:
    header = ["", "Certificate", "Bound", "Observed", "n", "KL", "Samples"]
    rows = [
        [
            str(number),
            method_of(ledger).name,
            printed(ledger).bound_text,
            printed(ledger).observed_text,
            f"{ledger['n']:,}",
            f"{ledger['kl']:,.1f}" if "posterior" in ledger["inputs"] else "",
            f"{ledger['mc_samples']:,}" if ledger["mc_samples"] else "",
        ]
        for number, ledger in enumerate(text.overall_ledgers(content), 1)
    ]
    return Table(
        header, rows, "This table lists every bound that was proved."
    ).without_empty_columns()
