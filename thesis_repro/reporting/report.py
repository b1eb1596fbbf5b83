"""The report of claims, as JSON, as Markdown and as one self-contained page."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from thesis_repro.store.files import write_json, write_text
from thesis_repro.summary.tables import Table, significant
from thesis_repro.summary.templating import render_page

VERDICTS = ("reproduced", "differs", "not_run")
CAUSES = {
    "unstated_setting": "It is reproduced under another value of a setting that the source omits.",
    "seed_noise": "It is reproduced on another seed.",
    "ours_tighter": "Our bound is the tighter, and undoing a change of ours reproduces theirs.",
    "source_error": "The source slips, as a calculation shows.",
    "contradicted": "It differs under every setting that we tried. We cannot try them all.",
    "unexplained": "We have not found why.",
}


@dataclasses.dataclass(frozen=True)
class Finding:
    id: str
    claim: str
    reported: float | str
    tolerance: str
    reproduced: float | None
    verdict: str
    reason: str | None
    cause: str | None = None
    setting: str | None = None
    central: bool = False
    revised: bool = False
    other_seeds: Sequence[float | None] = ()


@dataclasses.dataclass(frozen=True)
class ReportSection:
    id: str
    title: str
    findings: Sequence[Finding]
    picture: Path | None = None
    table: Table | None = None
    warning: str | None = None

    @property
    def anchor(self) -> str:
        """As Markdown's renderers make it from the heading."""
        return self.id.lower().replace(".", "")

    @property
    def claims_table(self) -> Table:
        rows = [
            [
                f.claim + " †" * f.revised,
                f"{f.reported:g}" if isinstance(f.reported, float) else str(f.reported),
                f.tolerance,
                significant(f.reproduced),
                ", ".join(map(significant, f.other_seeds)),
                f.verdict,
            ]
            for f in self.findings
        ]
        return Table(["Claim", "Reported", "Accepted", "Ours", "Other seeds", "Verdict"], rows)

    @property
    def differing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "differs"]


@dataclasses.dataclass(frozen=True)
class Headline:
    """A central statement with its verdict."""

    text: str
    verdict: str
    sentence: str
    section: ReportSection  # whose picture shows it
    findings: Sequence[Finding]


def tally(groups: Sequence[ReportSection | Headline]) -> dict[str, int]:
    counts = collections.Counter(f.verdict for group in groups for f in group.findings)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def write_report(
    out: Path, sections: Sequence[ReportSection], headlines: Sequence[Headline]
) -> None:
    findings = [finding for section in sections for finding in section.findings]
    counts = collections.Counter(finding.cause for finding in findings)
    rows = [[cause, str(counts[cause]), meaning] for cause, meaning in CAUSES.items()]
    verdicts = collections.Counter(headline.verdict for headline in headlines)
    content = {
        "sections": sections,
        "headlines": headlines,
        "score": ", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()),
        "causes": Table(["Cause", "Claims", "Meaning"], rows),
    }
    for name in ("report.md", "report.html", "gallery.md"):
        write_text(out / name, render_page("thesis_repro.reporting", name, tally=tally, **content))
    statements = [
        {
            "statement": each.text,
            "verdict": each.verdict,
            "sentence": each.sentence,
            "claims": [finding.id for finding in each.findings],
        }
        for each in headlines
    ]
    claims = [dataclasses.asdict(finding) for finding in findings]
    write_json(out / "report.json", {"statements": statements, "claims": claims})
