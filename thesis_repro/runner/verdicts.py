"""Judges each claim on the results in a folder."""

import fnmatch
import math
from pathlib import Path

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.errors import UserError
from thesis_repro.reporting.report import Finding, ReportSection
from thesis_repro.reporting.results import Result, ledgers
from thesis_repro.runner.catalogue import ENTRIES, Entry
from thesis_repro.runner.claims import chapter1, chapter2, chapter3, talk
from thesis_repro.runner.claims.model import Claim
from thesis_repro.runner.claims.reasons import REASONS
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.runner.reproduce import render, table_of
from thesis_repro.store.files import read_json

CLAIMS = (*chapter1.CLAIMS, *chapter2.CLAIMS, *chapter3.CLAIMS, *talk.CLAIMS)
UNEXPLAINED = "The cause has not been found."


def judge(claim: Claim, result: Result | None, obstacle: str | None) -> Finding:
    """`obstacle` says why the result cannot decide the claim, if it cannot."""
    value, verdict, reason = None, "not_run", obstacle
    if result and not obstacle:
        measured = claim.measure(result)
        # NaN means that the run never came to what the claim describes.
        value = None if math.isnan(measured) else measured
        verdict = "reproduced" if claim.holds(measured) else "differs"
    if verdict == "differs":
        known = (text for ids, text in REASONS.items() if fnmatch.fnmatchcase(claim.id, ids))
        reason = next(known, UNEXPLAINED)
    reported = claim.criterion.reported
    return Finding(claim.id, claim.text, reported, claim.tolerance, value, verdict, reason)


def report_sections(out: Path) -> list[ReportSection]:
    """One section for each entry. Pictures and tables are drawn again from the stored numbers."""
    if not any((out / f"{entry.id}.json").exists() for entry in ENTRIES):
        raise UserError(f"{out} holds no results. Run `thesis-repro reproduce`, or set --out.")
    return [_section(entry, out) for entry in ENTRIES]


def _section(entry: Entry, out: Path) -> ReportSection:
    path = out / f"{entry.id}.json"
    claims = [claim for claim in CLAIMS if claim.entry == entry.id]
    if not path.exists():
        missing = f"No result yet: run thesis-repro reproduce {entry.id}."
        findings = [judge(claim, None, missing) for claim in claims]
        return ReportSection(entry.id, entry.title, findings, warning=missing)
    result = read_json(path)
    try:
        if result["id"] != entry.id:
            raise ValueError(f"it holds {result['id']!r}")
        for ledger in ledgers(result):
            Certificate.from_dict(ledger).check()
        obstacle = why_not_current(result)
        findings = [judge(claim, result, obstacle) for claim in claims]
        render(entry, result, out)
        table = table_of(entry, result)
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(
            f"{path} is damaged ({error!r}). Run `thesis-repro reproduce {entry.id}`."
        ) from error
    picture = out / f"{entry.id}.png" if entry.drawing else None
    return ReportSection(entry.id, entry.title, findings, picture, table, obstacle)
