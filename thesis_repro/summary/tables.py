"""Write tables as text, Markdown, CSV and LaTeX, and format the numbers in their cells."""

import csv
import dataclasses
import decimal
import io
import re
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from thesis_repro.store.files import write_text

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Number(str):
    """A cell of this type also keeps the number that it prints."""

    value: float


@dataclasses.dataclass(frozen=True)
class Table:
    """A table has cells of plain text, which each format escapes in its own way."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def without_empty_columns(self) -> "Table":
        """Return the table without the columns in which no row has anything."""
        places = range(len(self.header))
        kept = [place for place in places if any(row[place] for row in self.rows)]
        rows = [[row[place] for place in kept] for row in self.rows]
        return Table([self.header[place] for place in kept], rows, self.note)

    def text(self) -> str:
        """Return the table in aligned columns for a terminal, without its note."""
        return tabulate(self.rows, self.header, "plain", disable_numparse=True)

    def markdown(self) -> str:
        """Return the table in Markdown, with its note below it."""
        rule = ["---"] * len(self.header)
        lines = [_markdown_row(row) for row in (self.header, rule, *self.rows)]
        if self.note:
            lines += ["", escape_markdown(self.note)]
        return "\n".join(lines)

    def csv(self) -> str:
        """Return the table as the text of a CSV file, without its note."""
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows([self.header, *self.rows])
        return buffer.getvalue()

    def latex(self) -> str:
        """Return the table as a LaTeX tabular, with its note as a comment above it."""
        header = _latex_row(self.header)
        rows = [_latex_row(row) for row in self.rows]
        begin = r"\begin{tabular}{" + "l" * len(self.header) + "}"
        note = [f"% {line}" for line in self.note.splitlines()]
        lines = [*note, begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def save(self, out: Path, name: str) -> None:
        """Write the table into the folder `out`, as a .csv file and a .tex file of this name."""
        write_text(out / f"{name}.csv", self.csv())
        write_text(out / f"{name}.tex", self.latex())


def _markdown_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(escape_markdown(cell) for cell in cells) + " |"


def _latex_row(cells: Sequence[str]) -> str:
    escapes = str.maketrans(_LATEX)
    row = " & ".join(cell.translate(escapes) for cell in cells) + r" \\"
    # LaTeX would take these for an option of the line break before them.
    return "{}" + row if row.lstrip().startswith(("[", "*")) else row


def escape_markdown(text: str) -> str:
    """Return the text on one line, with a backslash before each sign that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>|$~&]", r"\\\g<0>", " ".join(text.splitlines()))


def number(value: float | None, spec: str = "") -> str:
    """Return a cell with the number in this format, or an empty one for None."""
    if value is None:
        return ""
    cell = Number(format(value, spec))
    cell.value = value
    return cell


def significant(value: float | None, mark: str = "") -> str:
    """Return a cell with three significant digits, or a large number in full, and then `mark`."""
    if value is None:
        return ""
    spec = ",.0f" if abs(value) >= 1000 else ".3g"
    cell = Number(format(value, spec) + mark)
    cell.value = value
    return cell


def percent(value: float | None, digits: int = 1) -> str:
    """Return a cell with a fraction in per cent, without the sign, or an empty one for None."""
    if value is None:
        return ""
    return number(100 * value, f".{digits}f")


def percent_up(bound: float, digits: int = 1) -> str:
    """Return a cell with a bound in per cent, rounded up so that it claims only what is proved."""
    step = decimal.Decimal(10) ** -(digits + 2)
    rounded_up = decimal.Decimal(bound).quantize(step, decimal.ROUND_CEILING)
    return percent(float(rounded_up), digits)
