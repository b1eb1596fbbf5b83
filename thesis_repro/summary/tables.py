"""Tables as text, Markdown, CSV and LaTeX. A cell is plain text in all of them."""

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
    """A cell that keeps the number which it prints."""

    value: float


@dataclasses.dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def text(self) -> str:
        return tabulate(self.rows, self.header, "plain", disable_numparse=True)

    def markdown(self) -> str:
        header, *rows = ([escape_markdown(c) for c in line] for line in (self.header, *self.rows))
        lines = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows)]
        return "\n".join(lines + (["", escape_markdown(self.note)] if self.note else []))

    def csv(self) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows([self.header, *self.rows])
        return buffer.getvalue()

    def latex(self) -> str:
        header, *rows = (
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in line) + r" \\"
            for line in (self.header, *self.rows)
        )
        begin = r"\begin{tabular}{" + "l" * len(self.header) + "}"
        note = [f"% {line}" for line in self.note.splitlines()]
        lines = [*note, begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    def save(self, out: Path, name: str) -> None:
        write_text(out / f"{name}.csv", self.csv())
        write_text(out / f"{name}.tex", self.latex())


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~&]", r"\\\g<0>", " ".join(text.splitlines()))


def number(value: float | None, spec: str = "") -> str:
    if value is None:
        return ""
    cell = Number(format(value, spec))
    cell.value = value
    return cell


def significant(value: float | None, mark: str = "") -> str:
    """Three digits, or a large number in full."""
    if value is None:
        return ""
    cell = Number(format(value, ",.0f" if abs(value) >= 1000 else ".3g") + mark)
    cell.value = value
    return cell


def percent(value: float | None, digits: int = 1) -> str:
    return number(None if value is None else 100 * value, f".{digits}f")


def percent_up(bound: float, digits: int = 1) -> str:
    """A certified bound in per cent. Rounding it down would state what was not proved."""
    step = decimal.Decimal(10) ** -(digits + 2)
    return percent(float(decimal.Decimal(bound).quantize(step, decimal.ROUND_CEILING)), digits)
