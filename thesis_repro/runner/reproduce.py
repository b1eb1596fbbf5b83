"""Runs a catalogue entry, and writes its result, picture and table."""

import contextlib
import platform
from importlib import metadata
from pathlib import Path

import thesis_repro
from thesis_repro.reporting.canvas import save_picture
from thesis_repro.reporting.results import Result
from thesis_repro.reporting.tables import Table
from thesis_repro.runner.catalogue import Entry, resolve
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.store.files import write_json
from thesis_repro.store.workspace import Workspace

_PACKAGES = ("keras", "tensorflow-probability", "tensorflow-privacy", "dp-accounting", "numpy")


def reproduce(entry: Entry, space: Workspace, out: Path) -> Result:
    """`space` must be fresh, because what it has noted becomes the result's provenance."""
    with space.meter() as spent:
        numbers = resolve(entry.experiment)(space)
    # Imported by now if the entry needed it. Its distribution's name varies with the platform.
    import tensorflow as tf

    packages = {"tensorflow": tf.__version__}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    result = {
        "id": entry.id,
        "settings": space.used_settings,
        "seed": space.seed,
        "versions": {
            "thesis_repro": thesis_repro.__version__,
            "python": platform.python_version(),
            "packages": packages,
            "stages": space.used_stages,
            "data": space.used_data,
        },
        "seconds": sum(spent.values()),
        **numbers,
    }
    write_json(out / f"{entry.id}.json", result)
    render(entry, result, out)
    return result


def render(entry: Entry, result: Result, out: Path) -> None:
    """Write the picture and the table from the stored numbers alone."""
    if entry.drawing:
        save_picture(resolve(entry.drawing), result, out, why_not_current(result))
    if table := table_of(entry, result):
        table.save(out, entry.id)


def table_of(entry: Entry, result: Result) -> Table | None:
    return resolve(entry.table)(result) if entry.table else None
