"""Show what each column of a user's table was taken for, as a small table in the summary."""

import textwrap

from thesis_repro.store.files import Document
from thesis_repro.summary.tables import Table

_MOST_NAMES = 50
_LONGEST_NAME = 40
_LINE_WIDTH = 70
_IN_WORDS = {
    "string": "text",
    "id": "id, left out",
    "group": "group, left out",
    "ignored": "left out",
    "empty": "empty, left out",
}


def column_table(content: Document) -> Table | None:
    """Return a row for each kind of column, or None if the data was no table."""
    layout = content.get("table")
    if not layout or not content["signature"]:  # saved predictions take no columns
        return None
    by_kind: dict[str, list[str]] = {}
    for column in layout["columns"]:
        by_kind.setdefault(_kind_in_words(column), []).append(column["name"])
    note = "This table shows how each column of the data was read."
    if layout["notation"]["decimal"] == ",":
        note += " Numbers were read with a decimal comma."
    if any(column["decided_by"] == "prefix" for column in layout["columns"]):
        note += " If a column has the wrong kind, set it with the option `kinds`."
    rows = [[kind, _some_of(names)] for kind, names in by_kind.items()]
    return Table(["Kind", "Columns"], rows, note)


def _kind_in_words(column: Document) -> str:
    if column.get("unit") == "%":
        return "amount, with 1% as 0.01"
    if column.get("unit"):
        return f"amount in {column['unit']}"
    if "day_first" in column:
        return "date, day first" if column["day_first"] else "date, month first"
    return _IN_WORDS.get(column["kind"], str(column["kind"]))


def _some_of(names: list[str]) -> str:
    """Return the first few names, each cut short if need be, in lines that fit a cell."""
    shown = [" ".join(name.split())[:_LONGEST_NAME] for name in names[:_MOST_NAMES]]
    text = ", ".join(shown)
    if len(names) > len(shown):
        text += f" and {len(names) - len(shown):,} more"
    return textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)
