"""The report of claims, as JSON, as Markdown and as one self-contained page."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from thesis_repro.reporting.pages import render_page
from thesis_repro.reporting.tables import Table
from thesis_repro.store.files import write_json, write_text

VERDICTS = ("reproduced", "differs", "not_run")


@dataclasses.dataclass(frozen=True)
class Finding:
    id: str
    claim: str
    reported: float | str
    tolerance: str
    reproduced: float | None
    verdict: str
    reason: str | None


@dataclasses.dataclass(frozen=True)
class ReportSection:
    id: str
    title: str
    findings: Sequence[Finding]
    picture: Path | None = None
    table: Table | None = None
    warning: str | None = None

    @property
    def claims_table(self) -> Table:
        rows = [
            [f.claim, str(f.reported), f.tolerance, _number(f.reproduced), f.verdict]
            for f in self.findings
        ]
        return Table(["Claim", "Reported", "Accepted", "Reproduced", "Verdict"], rows)

    @property
    def reasons(self) -> list[str]:
        """Why claims differ. Several often share one reason."""
        differing = (f.reason for f in self.findings if f.verdict == "differs" and f.reason)
        return list(dict.fromkeys(differing))


def tally(sections: Sequence[ReportSection]) -> dict[str, int]:
    counts = collections.Counter(f.verdict for section in sections for f in section.findings)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def write_report(out: Path, sections: Sequence[ReportSection]) -> None:
    for name in ("report.md", "report.html", "gallery.md"):
        write_text(out / name, render_page(name, sections=sections, tally=tally))
    claims = [dataclasses.asdict(f) for section in sections for f in section.findings]
    write_json(out / "report.json", {"claims": claims})


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
