"""This module runs a catalogue entry, and writes its result, picture and table."""

import platform
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from thesis_repro.lab.results import Result, ledgers
from thesis_repro.lab.workspace import Workspace
from thesis_repro.reporting import seed_ranges
from thesis_repro.runner.catalogue import CatalogueEntry, resolve
from thesis_repro.runner.provenance import package_versions, why_not_current
from thesis_repro.store.files import write_json
from thesis_repro.summary.canvas import save_picture
from thesis_repro.summary.tables import Table


def compute(entry: CatalogueEntry, space: Workspace) -> Result:
    """Run the entry, and return its numbers with their provenance.

    `space` must be fresh, because all that it has noted becomes that provenance.
    """
    with space.meter() as spent:
        numbers = entry.run(space)
    own, packages = package_versions()
    return {
        "id": entry.id,
        "settings": space.used_settings,
        "seed": space.seed,
        "versions": {
            "thesis_repro": own,
            "python": platform.python_version(),
            "packages": packages,
            "stages": space.used_stages,
            "data": space.used_data,
            "arithmetic": space.used_arithmetic,
        },
        "seconds": sum(spent.values()),
        **numbers,
    }


def save(entry: CatalogueEntry, result: Result, out: Path) -> None:
    """Write the result as JSON, with its picture and its table."""
    write_json(out / f"{entry.id}.json", result)
    render(entry, result, out)


def render(entry: CatalogueEntry, result: Result, out: Path) -> None:
    """Write the picture and the table from the stored numbers alone."""
    if entry.drawing:
        save_picture(resolve(entry.drawing), result, out, why_not_current(result))
    if table := table_of(entry, result):
        table.save(out, entry.id)


def table_of(entry: CatalogueEntry, result: Result) -> Table | None:
    """Return the entry's table of this result, or None if the entry has no table."""
    return resolve(entry.table)(result) if entry.table else None


def save_spread(entry: CatalogueEntry, results: Sequence[Result], out: Path) -> Table | None:
    """Write the picture of all the seeds' results, and the table of their ranges."""
    name, seeds = f"{entry.id}.spread", [result["seed"] for result in results]
    tables = [table for result in results if (table := table_of(entry, result))]
    cautions = [seed_ranges.caution(len(seeds))] if any(ledgers(results[0])) else []
    first = f"Seed {seeds[0]}, with the lines of the seeds up to {seeds[-1]} faintly behind."
    notes = [first if entry.drawing else f"Seeds {seeds[0]} to {seeds[-1]}.", *cautions]
    notes += filter(None, [why_not_current(results[0])])

    def draw(_: Result) -> Figure:
        if entry.drawing:
            return seed_ranges.overlay(resolve(entry.drawing), results)
        return seed_ranges.strips(tables)

    save_picture(draw, {"id": name}, out, "\n".join(notes))
    if not tables:
        return None
    table = seed_ranges.ranges(tables, *cautions)
    table.save(out, name)
    return table
