"""Judges each claim, and each central statement, on the results in a folder."""

import collections
import contextlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result, ledgers
from thesis_repro.reporting.report import Finding, Headline, ReportSection
from thesis_repro.runner.catalogue import ENTRIES, CatalogueEntry
from thesis_repro.runner.causes import Trial, cause_of, trials_in
from thesis_repro.runner.claims.model import Claim
from thesis_repro.runner.claims.register import CLAIMS, matches
from thesis_repro.runner.claims.statements import STATEMENTS, Statement
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.runner.reproduce import render, table_of
from thesis_repro.store.files import read_json
from thesis_repro.summary.tables import significant


def judge(
    claim: Claim, result: Result | None, obstacle: str | None, trials: Sequence[Trial] = ()
) -> Finding:
    """`obstacle` says why the result cannot decide the claim, if it cannot."""
    value, verdict, cause, reason, setting = None, "not_run", None, obstacle, None
    if result and not obstacle:
        measured = claim.measure(result)
        # NaN means that the run never came to what the claim describes.
        value = None if math.isnan(measured) else measured
        verdict = "reproduced" if claim.holds(measured) else "differs"
    if verdict == "differs":
        cause, reason, setting = cause_of(claim.id, trials)
    return Finding(
        claim.id,
        claim.text,
        claim.criterion.reported,
        claim.tolerance,
        value,
        verdict,
        reason,
        cause,
        setting,
        central=any(matches(claim.id, statement.claims) for statement in STATEMENTS),
        revised=claim.revised,
        other_seeds=[trial.value for trial in trials if trial.kind == "seed"],
    )


def report_sections(out: Path) -> list[ReportSection]:
    """One section for each entry. Pictures and tables are drawn again from the stored numbers."""
    paths = {entry: out / f"{entry.id}.json" for entry in ENTRIES}
    results = {entry: read_json(path) for entry, path in paths.items() if path.exists()}
    if not results:
        raise UserError(f"{out} holds no results. Run `thesis-repro reproduce`, or set --out.")
    trials: dict[str, list[Trial]] = collections.defaultdict(list)
    for entry, result in results.items():
        with _naming_damage(entry, out):
            if entry.group == "ablations" and not why_not_current(result):
                for id, trial in trials_in(result):
                    trials[id].append(trial)
    return [_section(entry, results.get(entry), trials, out) for entry in ENTRIES]


def headlines(sections: Sequence[ReportSection]) -> list[Headline]:
    findings = {finding.id: finding for section in sections for finding in section.findings}
    by_id = {section.id: section for section in sections}
    return [_headline(each, findings, by_id[each.picture]) for each in STATEMENTS]


def _headline(
    statement: Statement, findings: Mapping[str, Finding], section: ReportSection
) -> Headline:
    verdicts = {f.verdict for id, f in findings.items() if matches(id, statement.decided_by)}
    behind = [finding for id, finding in findings.items() if matches(id, statement.claims)]
    if "not_run" in {finding.verdict for finding in behind}:
        return Headline(statement.text, "not run", "", section, behind)
    verdict = "holds in part" if len(verdicts) > 1 else "holds"
    if verdicts == {"differs"}:
        verdict = "not reproduced"
    sentence = re.sub(
        r"\{(.+?)\}", lambda id: significant(findings[id[1]].reproduced), statement.sentence
    )
    return Headline(statement.text, verdict, sentence, section, behind)


def _section(
    entry: CatalogueEntry, result: Result | None, trials: Mapping[str, Sequence[Trial]], out: Path
) -> ReportSection:
    claims = [claim for claim in CLAIMS if claim.entry == entry.id]
    if result is None:
        missing = f"No result yet: run thesis-repro reproduce {entry.id}."
        findings = [judge(claim, None, missing) for claim in claims]
        return ReportSection(entry.id, entry.title, findings, warning=missing)
    with _naming_damage(entry, out):
        if result["id"] != entry.id:
            raise ValueError(f"it holds {result['id']!r}")
        for ledger in ledgers(result):
            Certificate.from_dict(ledger).check()
        obstacle = why_not_current(result)
        findings = [judge(claim, result, obstacle, trials[claim.id]) for claim in claims]
        render(entry, result, out)
        table = table_of(entry, result)
    picture = out / f"{entry.id}.png" if entry.drawing else None
    return ReportSection(entry.id, entry.title, findings, picture, table, obstacle)


@contextlib.contextmanager
def _naming_damage(entry: CatalogueEntry, out: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        path = out / f"{entry.id}.json"
        raise UserError(
            f"{path} is damaged ({error!r}). Run `thesis-repro reproduce {entry.id}`."
        ) from error
