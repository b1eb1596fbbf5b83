"""This module reads a folder of results, redraws them, and judges every claim on them."""

import collections
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result, ledgers
from thesis_repro.reporting.outcomes import ReportSection, StatementVerdict
from thesis_repro.runner.catalogue import ENTRIES, CatalogueEntry
from thesis_repro.runner.claims.register import CLAIMS
from thesis_repro.runner.claims.statements import STATEMENTS
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.runner.reproduce import render, table_of
from thesis_repro.runner.statement_verdicts import judge_statement
from thesis_repro.runner.verdicts import Rerun, judge, not_run, reruns_in
from thesis_repro.store.files import read_json


def redraw(out: Path) -> None:
    """Write every picture and table in the folder again, from the stored numbers."""
    for entry, result in _results_in(out).items():
        with _naming_damage(entry, out):
            render(entry, result, out)


def report_sections(out: Path) -> list[ReportSection]:
    """Return a section for each entry of the catalogue, with the verdicts on its claims."""
    results = _results_in(out)
    reruns: dict[str, list[Rerun]] = collections.defaultdict(list)
    for entry, result in results.items():
        with _naming_damage(entry, out):
            if entry.group == "ablations" and not why_not_current(result):
                for id, rerun in reruns_in(result):
                    reruns[id].append(rerun)
    return [_section(entry, results.get(entry), reruns, out) for entry in ENTRIES]


def statement_verdicts(sections: Sequence[ReportSection]) -> list[StatementVerdict]:
    """Return the verdict on each central statement."""
    claims = [claim for section in sections for claim in section.claims]
    return [judge_statement(statement, claims) for statement in STATEMENTS]


def _results_in(out: Path) -> dict[CatalogueEntry, Result]:
    """Return the folder's results by their entries, and refuse a folder that has none."""
    paths = {entry: out / f"{entry.id}.json" for entry in ENTRIES}
    results = {entry: read_json(path) for entry, path in paths.items() if path.exists()}
    if not results:
        raise UserError(f"{out} holds no results. Run `thesis-repro reproduce`, or set --out.")
    return results


def _section(
    entry: CatalogueEntry, result: Result | None, reruns: Mapping[str, Sequence[Rerun]], out: Path
) -> ReportSection:
    claims = [claim for claim in CLAIMS if claim.entry == entry.id]
    name = entry.id, entry.group, entry.title
    if result is None:
        missing = f"No result yet: run thesis-repro reproduce {entry.id}."
        return ReportSection(*name, [not_run(claim, missing) for claim in claims], warning=missing)
    with _naming_damage(entry, out):
        if result["id"] != entry.id:
            raise ValueError(f"it holds {result['id']!r}")
        for ledger in ledgers(result):
            Certificate.from_dict(ledger).check()
        if obstacle := why_not_current(result):
            verdicts = [not_run(claim, obstacle) for claim in claims]
        else:
            verdicts = [judge(claim, result, reruns) for claim in claims]
        table = table_of(entry, result)
    picture = out / f"{entry.id}.png" if entry.drawing else None
    return ReportSection(*name, verdicts, None if obstacle else result, picture, table, obstacle)


@contextlib.contextmanager
def _naming_damage(entry: CatalogueEntry, out: Path) -> Iterator[None]:
    """Turn a failure to read the entry's result into an error that names its file."""
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        path = out / f"{entry.id}.json"
        raise UserError(
            f"{path} is damaged ({error!r}). Run `thesis-repro reproduce {entry.id}`."
        ) from error
