"""This module makes the tables of the appendix of claims."""

from collections.abc import Sequence

from thesis_repro.reporting.outcomes import VERDICT_MEANINGS, ClaimVerdict, ReadingVerdict, tally
from thesis_repro.summary.tables import Table, significant


def tally_table(claims: Sequence[ClaimVerdict]) -> Table:
    """Return how many effects and how many numbers have each verdict."""
    effects = tally(claim for claim in claims if claim.kind == "effect")
    numbers = tally(claim for claim in claims if claim.kind == "number")
    rows = [
        [_words(verdict), str(effects[verdict]), str(numbers[verdict]), meaning]
        for verdict, meaning in VERDICT_MEANINGS.items()
        if effects[verdict] or numbers[verdict]
    ]
    return Table(["Verdict", "Effects", "Numbers", "Meaning"], rows)


def claims_table(claims: Sequence[ClaimVerdict]) -> Table:
    """Return a row for each claim, or one for the claim and one for each of its two readings."""
    rows = []
    for claim in claims:
        name = claim.id.split("/")[1]
        text = f"{claim.claim} †" if claim.revised else claim.claim
        if len(claim.readings) == 1:
            rows.append([name, text, *_cells(claim.readings[0], _words(claim.verdict))])
            continue
        rows.append([name, text, "", "", "", _words(claim.verdict), ""])
        for number, reading in enumerate(claim.readings, 1):
            verdict = f"({_words(reading.verdict)})"
            rows.append(["", f"Reading {number}: {reading.reading}.", *_cells(reading, verdict)])
    header = ["Name", "Claim", "Source", "Range", "Ours, by seed", "Verdict", "Other settings"]
    return Table(header, rows)


def reasons(claims: Sequence[ClaimVerdict]) -> dict[str, list[str]]:
    """Return each reason once, with the names of the claims that it is given for."""
    found: dict[str, list[str]] = {}
    for claim in claims:
        if claim.reason and claim.verdict != "not_run":
            found.setdefault(claim.reason, []).append(claim.id.split("/")[1])
    return found


def _cells(reading: ReadingVerdict, verdict: str) -> list[str]:
    source = reading.reported if isinstance(reading.reported, str) else f"{reading.reported:g}"
    seeds = "; ".join(significant(value) or "none" for value in reading.seeds)
    return [source, reading.tolerance, seeds, verdict, reading.evidence]


def _words(verdict: str) -> str:
    return verdict.replace("_", " ")
