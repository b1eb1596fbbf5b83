"""Make the table of each metric as observed and as guaranteed."""

import collections
from collections.abc import Sequence

from thesis_repro.summary.release.rows import Check, Row, has_slices, worst_first
from thesis_repro.summary.release.verdicts import in_brief
from thesis_repro.summary.tables import Table
from thesis_repro.summary.user_text import shortened

# A metric with more rows than the first number is cut down to the second.
_MOST_ROWS, _ROWS_OF_MANY = 13, 6
_LONGEST_IN_TERMINAL = 28


def main_rows(rows: Sequence[Row]) -> list[Row]:
    """Return all the rows of a metric that has few, and of any other its first and its worst."""
    families = collections.defaultdict(list)
    for row in rows:
        families[row.family].append(row)
    kept = []
    for first, *others in families.values():
        if len(others) >= _MOST_ROWS:
            others = worst_first(others)[: _ROWS_OF_MANY - 1]
        kept += [first, *others]
    return kept


def metric_table(rows: Sequence[Row], noun: str, *, for_terminal: bool = False) -> Table:
    """Return the table of some rows. For a terminal it cuts long names, and gives no reasons."""

    def name(text: str) -> str:
        return shortened(text, _LONGEST_IN_TERMINAL) if for_terminal else text

    def verdict(row: Row, check: Check) -> str:
        limit = row.scale.text(check.limit)
        if check.is_met:
            return f"{limit}: proved"
        reason = "" if for_terminal else f", {in_brief(row, check, noun)}"
        return f"{limit}: not proved{reason}"

    is_sliced = has_slices(rows)
    count = f"{noun.capitalize()}s (n)"  # the assumptions call it n
    header = ["Metric", "Slice", "Observed", "Guaranteed", count, "Requirement"]
    cells = [
        [
            name(row.metric),
            name(row.slice) if is_sliced else "",
            row.observed_text,
            row.guaranteed_text,
            f"{row.n:,}",
            "; ".join(verdict(row, check) for check in row.checks),
        ]
        for row in rows
    ]
    return Table(header, cells).without_empty_columns()
