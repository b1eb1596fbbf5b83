"""Gather what a release record says, once for the terminal, the page and the Markdown."""

import dataclasses
from collections.abc import Sequence

from thesis_repro.errors import counted
from thesis_repro.store.files import Document
from thesis_repro.summary.release.amounts import as_decimal, confidence_text
from thesis_repro.summary.release.metric_table import main_rows
from thesis_repro.summary.release.rows import WHOLE, Row, has_slices, rows_of
from thesis_repro.summary.release.verdicts import Ruling, headline, rulings_on
from thesis_repro.summary.user_text import printable, shortened

_HASHED = {"model": "Model", "against": "Other model", "data": "Data"}
_MOST_NAMES = 5
_LONGEST_NAME = 60


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sections:
    """These are the contents of a release record, as plain text that each format escapes.

    Attributes:
        headline: The verdict.
        rulings: What became of each requirement.
        threshold: The paragraphs on the threshold, if there is one.
        facts: The date and the names, each under its label.
        notes: What was put right, and what may be a slip.
        noun: What n counts: "example" or "group".
        rows: Each metric in each slice.
        main_rows: Those that the first table shows, which is all of them unless they are many.
        confidence: What the guarantees promise.
        reading: How to read the table.
        assumptions: What the guarantees assume.
        hashes: The hash of each model and of the data, under its label.
        provenance: The sentence that names the version and the seed.
    """

    headline: str
    rulings: Sequence[Ruling]
    threshold: Sequence[str]
    facts: dict[str, str]
    notes: Sequence[str]
    noun: str
    rows: Sequence[Row]
    main_rows: Sequence[Row]
    confidence: str
    reading: str
    assumptions: Sequence[str]
    hashes: dict[str, str]
    provenance: str

    @property
    def omission(self) -> str:
        """This sentence says what the first table leaves out. It is empty if that has every row."""
        if len(self.main_rows) == len(self.rows):
            return ""
        which = "the worst of the others"
        if any(row.has_failed for row in self.rows):
            which += ", with failures first"
        return (
            f"This table shows {len(self.main_rows):,} of the {len(self.rows):,} rows: the first "
            f"of each metric, and {which}."
        )


def sections_of(record: Document) -> Sections:
    """Return the contents of the release record for the result of `evaluate`."""
    evaluation, ledgers = record["evaluation"], record["certificates"]
    rows = rows_of(record)
    noun = "group" if ledgers[0]["inputs"].get("groups") else "example"
    confidence = confidence_text(ledgers[0]["delta"])
    rulings = rulings_on([each["text"] for each in evaluation["requirements"]], rows, noun)
    assumptions = dict.fromkeys(each for ledger in ledgers for each in ledger["assumptions"])
    hashes, version = record["hashes"], record["versions"]["thesis_repro"]
    return Sections(
        headline=headline(rulings, rows[0], confidence),
        rulings=rulings,
        threshold=_about_threshold(evaluation, rows),
        facts=_facts(record),
        # What no check can see is both a warning and an assumption, and is said only once.
        notes=[printable(note) for note in record["warnings"] if note not in assumptions],
        noun=noun,
        rows=rows,
        main_rows=main_rows(rows),
        confidence=(
            f"All the guarantees hold together with {confidence} confidence. Each is about the "
            f"metric's long-run value on new {noun}s from the same source as the test set."
        ),
        reading=_how_to_read(rows, noun),
        assumptions=[printable(each) for each in assumptions],
        hashes={label: hashes[role] for role, label in _HASHED.items() if role in hashes},
        provenance=f"This record was made by thesis-repro {version} with seed {record['seed']}.",
    )


def meanings(rows: Sequence[Row]) -> dict[str, str]:
    """Return what each metric in these rows means, by its name."""
    return {row.metric: row.meaning for row in rows}


def _facts(record: Document) -> dict[str, str]:
    names = {role: printable(name) for role, name in record["names"].items()}
    facts = {"Date": f"{record['evaluation']['date']} (UTC)", "Model": names["model"]}
    if "against" in names:
        facts["Other model"] = names["against"]
    size = counted(record["examples"], "test example")
    facts["Data"] = f"{names['data']}, with {size}" if names.get("data") else size
    if count := len(record["evaluation"]["slices"]) - 1:
        facts["Slices"] = f"{count:,}, by {names['by']}" if names.get("by") else f"{count:,}"
    return facts


def _about_threshold(evaluation: Document, rows: Sequence[Row]) -> list[str]:
    """Return the rule that the guarantees are for, and what it cost if the data chose it."""
    if evaluation["threshold"] is None:
        return []
    threshold = f"{as_decimal(evaluation['threshold']).normalize():f}"
    name = shortened(printable(evaluation["class_names"][evaluation["positive"]]), _LONGEST_NAME)
    rule = f"predict '{name}' where its {evaluation['threshold_on']} is at least {threshold}"
    if not evaluation["chooses_threshold"]:
        return [f"The guarantees are for the given threshold: {rule}."]

    if evaluation["passed"]:
        choice = f"The threshold {threshold} was chosen to meet the requirements: {rule}."
    else:
        choice = (
            "The automatic search found no threshold that proves every requirement. The numbers "
            f"here are for the one that came nearest: {rule}."
        )
    cost = (
        "Because the test set also chose the threshold, the guarantees that depend on it allow "
        "for that choice, and are more cautious than at a threshold fixed beforehand."
    )
    tested = list(dict.fromkeys(row.metric for row in rows if row.is_proved_at_limit))
    if tested:
        cost += (
            " A guarantee that equals its required level was tested only at that level, and the "
            f"true value may be much better. That applies here to {_some_of(tested)}."
        )
    return [choice, cost]


def _some_of(names: Sequence[str]) -> str:
    shown = [shortened(name, _LONGEST_NAME) for name in names[:_MOST_NAMES]]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    *others, last = shown
    return f"{', '.join(others)} and {last}" if others else last


def _how_to_read(rows: Sequence[Row], noun: str) -> str:
    sentences = [
        "An observed value was measured on the test set. A guarantee allows for luck in that "
        "sample, and is rounded to its safe side."
    ]
    if has_slices(rows):
        sentences.append(f"The slice '{WHOLE}' is the whole test set.")
    if len({(row.slice, row.n) for row in rows}) > len({row.slice for row in rows}):
        sentences.append(f"Each row counts only the independent {noun}s that bear on its metric.")
    if any(row.scale.is_change and row.scale.unit == "%" for row in rows):
        sentences.append("A change is in percentage points: from 8% to 7% is -1 point.")
    return " ".join(sentences)
