"""This module adds newly run cells to a stored table of records, and reruns none of the others."""

from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result
from thesis_repro.records import designs
from thesis_repro.records.settings import Records

_CHOICES = ("records_datasets", "records_methods")


def merged(stored: Result, new: Result) -> Result:
    """Return the stored result with the new one's cells, as a result of the whole table.

    Each new series keeps its own run's `versions` and `seconds`, since another day's libraries may
    differ. `not_run` lists the cells of the table that neither result has.

    Raises:
        UserError: If the results differ in anything but their cells, or share a cell.
    """
    if _terms(stored) != _terms(new):
        raise UserError("The two results differ in their seed or their settings.")
    versions = dict(stored["versions"])
    for part in ("stages", "data"):
        if versions[part] | new["versions"][part] != new["versions"][part] | versions[part]:
            raise UserError(f"The two results differ in their {part}.")
        versions[part] = versions[part] | new["versions"][part]
    others = [each for each in new["versions"]["arithmetic"] if each not in versions["arithmetic"]]
    versions["arithmetic"] = versions["arithmetic"] + others

    by_cell = {(series["dataset"], series["method"]): series for series in stored["series"]}
    for series in new["series"]:
        cell = series["dataset"], series["method"]
        if cell in by_cell:
            raise UserError(f"The stored result already has the cell {'/'.join(cell)}.")
        by_cell[cell] = series | {"versions": new["versions"], "seconds": new["seconds"]}
    whole = Records()
    cells = designs.cells_of(whole)
    return stored | {
        "settings": stored["settings"] | {name: whole.as_flags()[name] for name in _CHOICES},
        "versions": versions,
        "seconds": stored["seconds"] + new["seconds"],
        "series": [by_cell[cell] for cell in cells if cell in by_cell],
        "left_out": [],
        "not_run": [list(cell) for cell in cells if cell not in by_cell],
    }


def _terms(result: Result) -> tuple[int, Result]:
    """Return the seed, and the settings that do more than choose cells."""
    settings = {name: value for name, value in result["settings"].items() if name not in _CHOICES}
    return result["seed"], settings
