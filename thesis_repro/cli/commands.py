"""What each command does. Heavy imports wait until a command needs them."""

import sys
import textwrap
from collections.abc import Sequence

from thesis_repro.cli.flags import Options
from thesis_repro.cli.quiet import import_tensorflow
from thesis_repro.data.problems import Selection, family_of, images_of
from thesis_repro.data_priors.settings import BOUND_TASKS, TASKS, Talk
from thesis_repro.errors import UserError
from thesis_repro.reporting.tables import Table
from thesis_repro.runner import catalogue
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.store.files import require_writable
from thesis_repro.store.workspace import Workspace


def list_entries(options: Options, arguments: Sequence[str]) -> None:
    entries = catalogue.select(arguments or ["all"])
    rows = [[e.id, e.group, e.title, e.needs, str(e.minutes or "<1")] for e in entries]
    print(Table(["Id", "Group", "Title", "Needs", "Minutes"], rows).text())
    print("\nMinutes are for 2 cores and an empty cache. Entries share most of their work.")


def reproduce(options: Options, arguments: Sequence[str]) -> None:
    entries = catalogue.select(arguments or options.ids)
    _require_data(options, {entry.needs for entry in entries})
    require_writable(options.out, "--out")
    import_tensorflow()
    from thesis_repro.runner import reproduce as runner

    for number, entry in enumerate(entries, 1):
        print(f"[{number}/{len(entries)}] {entry.id}: {entry.title}", file=sys.stderr)
        result = runner.reproduce(entry, _workspace(options), options.out)
        print(f"\n{entry.id}: {entry.title}")
        if warning := why_not_current(result):
            print(warning)
        if table := runner.table_of(entry, result):
            print(f"\n{table.text()}\n\n{textwrap.fill(table.note, 96)}")
        kinds = [".json"]
        kinds += [".png", ".pdf"] if entry.drawing else []
        kinds += [".csv", ".tex"] if entry.table else []
        print(f"Written: {options.out / entry.id}{', '.join(kinds)}", flush=True)


def report(options: Options, arguments: Sequence[str]) -> None:
    from thesis_repro.reporting.report import tally, write_report
    from thesis_repro.runner.verdicts import report_sections

    if arguments:
        raise UserError(f"`report` takes no arguments: name the folder with --out={arguments[0]}.")
    sections = report_sections(options.out)
    write_report(options.out, sections)
    print(", ".join(f"{verdict}: {count}" for verdict, count in tally(sections).items()))
    print(f"Written: {options.out / 'report'}.json, .md and .html")


def _workspace(options: Options) -> Workspace:
    return Workspace(
        options.cache_dir, data_dir=options.data_dir, seed=options.seed, sections=options.sections
    )


def _require_data(options: Options, needs: set[str]) -> None:
    """Find every data set now, so that a missing one does not end the run half-way."""
    space = _workspace(options)
    families = {"cifar"} if catalogue.CIFAR in needs else set()
    if catalogue.BOTH in needs:
        families.update(map(family_of, space.settings(Selection).datasets))
    if needs & {catalogue.GREYS, catalogue.EVERY}:
        used = TASKS if catalogue.EVERY in needs else BOUND_TASKS
        families.update(name.split("_")[0] for name in space.settings(Talk).tasks if name in used)
    if families and options.data_dir and not options.data_dir.is_dir():
        raise UserError(f"{options.data_dir} is not a folder: see --data_dir or THESIS_REPRO_DATA.")
    for family in sorted(families):
        images_of(space, family)
