"""An ablation's table: a row for each claim, and a column for each run."""

import string

from thesis_repro.lab.results import Result
from thesis_repro.summary.tables import Table, significant

_KINDS = {"undo": " (undoes a change of ours)", "departure": " (departs from the source)"}


def values(result: Result) -> Table:
    _, *others = runs = result["runs"]
    letters = string.ascii_uppercase[: len(others)]
    rows = []
    for id, accepted in result["accepted"].items():
        cells = [significant(run["values"][id], " *" * (id in run["reproduces"])) for run in runs]
        rows.append([id, accepted, *cells])
    key = [
        f"{letter}: {run['label']}{_KINDS.get(run['kind'], '')}"
        + ", added after the first results" * run["late"]
        for letter, run in zip(letters, others, strict=True)
    ]
    note = f"{'; '.join(key)}. A star marks an accepted value. None of these is a certificate."
    if stored := result.get("stored_figures"):
        note += f" Read from the stored results: {', '.join(stored)}."
    return Table(["Claim", "Accepted", "Default", *letters], rows, note)
