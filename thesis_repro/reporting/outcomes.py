"""This module has the verdicts on claims and statements, as the report prints them."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from thesis_repro.lab.results import Result
from thesis_repro.summary.tables import Table

Verdict = Literal["reproduced", "conditional", "not_matched", "contradicted", "untested", "not_run"]
VERDICT_MEANINGS: dict[Verdict, str] = {
    "reproduced": "Most seeds are in the range, on every reading and under every setting tried.",
    "conditional": "Most seeds are in the range, but only on one reading or under some settings.",
    "not_matched": "Most seeds are outside the range. It may well have held in the source's runs.",
    "contradicted": "The effect is reversed on three seeds, every reading and every setting tried.",
    "untested": "Our run never came to what the claim describes.",
    "not_run": "This folder has no current result for it.",
}
PASSES: tuple[Verdict, ...] = ("reproduced", "conditional")


@dataclasses.dataclass(frozen=True)
class ReadingVerdict:
    """This is the evidence on one reading of a claim, and what follows from it."""

    id: str
    reading: str  # empty if the claim has only one
    reported: float | str
    tolerance: str
    reproduced: float | None  # the value in the entry's own result
    seeds: Sequence[float | None]  # a value for each seed, the entry's own first
    verdict: Verdict
    depends_on: Sequence[str] = ()  # the settings under which a pass becomes a failure
    evidence: str = ""  # what the ablations found


@dataclasses.dataclass(frozen=True)
class ClaimVerdict:
    """This is the verdict on one claim, over all its readings."""

    id: str
    claim: str
    kind: Literal["effect", "number"]
    verdict: Verdict
    readings: Sequence[ReadingVerdict]
    reason: str = ""
    revised: bool = False

    @property
    def only_reading(self) -> str | None:
        """This is the reading on which the claim holds, if it fails on the other."""
        passing = [each.reading for each in self.readings if each.verdict in PASSES]
        return passing[0] if 0 < len(passing) < len(self.readings) else None

    @property
    def depends_on(self) -> list[str]:
        """These are the settings that a pass of the claim depends on, each once."""
        return list(dict.fromkeys(name for each in self.readings for name in each.depends_on))


@dataclasses.dataclass(frozen=True)
class StatementVerdict:
    """This is the verdict on one central statement of a source."""

    chapter: str
    statement: str
    verdict: str
    sentence: str  # which parts hold, and on what conditions
    claims: Sequence[str]


@dataclasses.dataclass(frozen=True)
class ReportSection:
    """A section is all that the report shows of one catalogue entry."""

    id: str
    group: str
    title: str
    claims: Sequence[ClaimVerdict] = ()
    result: Result | None = None  # only if it is current
    picture: Path | None = None
    table: Table | None = None
    warning: str | None = None

    @property
    def anchor(self) -> str:
        """This is the anchor that Markdown's renderers make from the section's heading."""
        return self.id.lower().replace(".", "")


def tally(claims: Iterable[ClaimVerdict]) -> dict[Verdict, int]:
    """Return how many of these claims have each verdict."""
    counts = collections.Counter(claim.verdict for claim in claims)
    return {verdict: counts[verdict] for verdict in VERDICT_MEANINGS}
