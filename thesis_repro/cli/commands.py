"""This module has the commands on the thesis. Slow imports wait until a command needs them."""

import collections
import contextlib
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from thesis_repro.backends.choice import switch_to_tensorflow
from thesis_repro.cli.options import Options, SweepOptions
from thesis_repro.data_priors.settings import BOUND_TASKS, TASKS, Talk
from thesis_repro.errors import UserError
from thesis_repro.lab.problems import Selection, corpus_of, images_of
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.records.settings import Records
from thesis_repro.runner import catalogue, needs
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.startup import import_tensorflow
from thesis_repro.store.files import require_writable
from thesis_repro.summary.tables import Table


def list_entries(options: Options, arguments: Sequence[str]) -> None:
    """Print the figures and tables that can be reproduced, with what each needs and costs."""
    entries = catalogue.select(arguments or ["all"])
    rows = []
    for entry in entries:
        minutes = str(entry.minutes) if entry.minutes else "<1"
        rows.append([entry.id, entry.group, entry.title, entry.needs, minutes])
    print(Table(["Id", "Group", "Title", "Needs", "Minutes"], rows).text())
    print("\nMinutes are for one process and an empty cache. Entries share most of their work.")


def reproduce(options: Options, arguments: Sequence[str]) -> None:
    """Compute the named figures and tables for each seed, and write their files."""
    entries = catalogue.select(arguments or options.ids)
    sweep = options.sweep
    seeds = range(options.seed, options.seed + sweep.seeds)
    places = options.sections, options.cache_dir, options.data_dir
    jobs = [Job(entry, seed, *places) for entry in entries for seed in seeds]
    _require_data(jobs[0].workspace(), entries)
    require_writable(options.out, "--out")
    from thesis_repro.runner import reproduce as runner
    from thesis_repro.runner.ablations.baselines import with_baselines

    jobs = with_baselines(jobs, options.out)
    found: dict[str, dict[int, Result]] = collections.defaultdict(dict)
    with _results(jobs, sweep, options.quick) as results:
        for job, result in results:
            entry = job.entry
            out = options.out if job.seed == options.seed else options.out / f"seed-{job.seed}"
            runner.save(entry, result, out)
            suffixes = [".json", ".png", ".pdf"] if entry.drawing else [".json"]
            title = "\n".join(filter(None, [_title(job, sweep), why_not_current(result)]))
            _show(title, runner.table_of(entry, result), out / entry.id, suffixes)
            found[entry.id][job.seed] = result
            if len(seeds) > 1 and len(found[entry.id]) == len(seeds):
                by_seed = [found[entry.id][seed] for seed in seeds]
                table = runner.save_spread(entry, by_seed, options.out)
                path = options.out / f"{entry.id}.spread"
                _show(f"{entry.id}: the spread over seeds", table, path, [".png", ".pdf"])


@contextlib.contextmanager
def _results(
    jobs: Sequence[Job], sweep: SweepOptions, quick: bool
) -> Iterator[Iterator[tuple[Job, Result]]]:
    """Open the processes that the flags ask for, and give each job's result as it finishes."""
    from thesis_repro.runner.cluster import ClusterPool
    from thesis_repro.runner.parallel import run_jobs
    from thesis_repro.runner.pools import LocalPool, Pool, fitting_workers

    switch_to_tensorflow()
    # One thread by default, so that the numbers depend neither on the cores nor on the workers.
    threads = sweep.threads or 1
    # Starting workers would take longer than these runs do.
    is_brief = quick or not any(job.entry.minutes for job in jobs)
    workers = sweep.workers
    if not workers:
        workers = 1 if is_brief else fitting_workers(threads)
    if not sweep.scheduler and workers == 1:
        import_tensorflow(threads)
        yield _serial(jobs, sweep)
        return
    require_writable(jobs[0].cache_dir, "--cache_dir")
    address = sweep.scheduler
    pool: Pool = ClusterPool(address, threads) if address else LocalPool(workers, threads)
    with contextlib.closing(pool):
        if isinstance(pool, LocalPool) and not any(jobs[0].cache_dir.glob("*.npz")):
            pool.start(max(jobs, key=lambda job: job.entry.minutes))
        import_tensorflow(threads, threads)
        yield run_jobs(jobs, pool)


def _serial(jobs: Sequence[Job], sweep: SweepOptions) -> Iterator[tuple[Job, Result]]:
    """Yield each job with its result, computed one after the other in this process."""
    from thesis_repro.runner.reproduce import compute

    for number, job in enumerate(jobs, 1):
        print(f"[{number}/{len(jobs)}] {_title(job, sweep)}", file=sys.stderr)
        yield job, compute(job.entry, job.workspace())


def _title(job: Job, sweep: SweepOptions) -> str:
    title = f"{job.entry.id}: {job.entry.title}"
    return f"{title} (seed {job.seed})" if sweep.seeds > 1 else title


def _show(title: str, table: Table | None, path: Path, suffixes: list[str]) -> None:
    """Print a result's title, its table if it has one, and the files that were written."""
    print(f"\n{title}")
    if table:
        print(f"\n{table.text()}\n\n{textwrap.fill(table.note, 96)}")
        suffixes = [*suffixes, ".csv", ".tex"]
    print(f"Written: {path}{', '.join(suffixes)}", flush=True)


def report(options: Options, arguments: Sequence[str]) -> None:
    """Write the report that sets the thesis's claims beside the results in the folder."""
    from thesis_repro.reporting.outcomes import tally
    from thesis_repro.reporting.report import write_report
    from thesis_repro.runner.report_sections import redraw, report_sections, statement_verdicts

    if arguments:
        raise UserError(f"`report` takes no arguments: name the folder with --out={arguments[0]}.")
    sections = report_sections(options.out)
    redraw(options.out)
    write_report(options.out, sections, statement_verdicts(sections))
    counts = tally(claim for section in sections for claim in section.claims)
    found = [f"{count} {verdict.replace('_', ' ')}" for verdict, count in counts.items() if count]
    print(f"The verdicts on the sources' claims are: {', '.join(found)}.")
    if counts["not_run"]:
        print("A claim is not run until its experiment has a result with the default settings.")
    print(f"Written: {options.out / 'report'}.json, .md and .html, with the appendices beside them")


def _require_data(space: Workspace, entries: Sequence[catalogue.CatalogueEntry]) -> None:
    """Find every data set now, so that a missing one does not end the run half-way."""
    wanted = {entry.needs for entry in entries if entry.group != "records"}
    corpora = {"cifar"} if needs.CIFAR in wanted else set()
    if any(entry.group == "records" for entry in entries):
        corpora.update(map(corpus_of, space.settings(Records).datasets))
    if needs.BOTH in wanted:
        corpora.update(map(corpus_of, space.settings(Selection).datasets))
    if wanted & {needs.GREYS, needs.EVERY}:
        used = TASKS if needs.EVERY in wanted else BOUND_TASKS
        corpora.update(name.split("_")[0] for name in space.settings(Talk).tasks if name in used)
    if corpora and space.data_dir and not space.data_dir.is_dir():
        raise UserError(
            f"{space.data_dir} is not a folder. Set --data_dir or THESIS_REPRO_DATA to the folder "
            "with the data sets."
        )
    for corpus in sorted(corpora):
        images_of(space, corpus)
