"""This module tabulates an ablation: a row for each claim, and a column for each run."""

import string

from thesis_repro.lab.results import Result
from thesis_repro.runner.ablations.model import Variant
from thesis_repro.runner.claims.register import readings_matching
from thesis_repro.summary.tables import Table, significant

_KINDS = {"undo": " (undoes a change of ours)", "departure": " (departs from the source)"}


def values(result: Result) -> Table:
    """Return the value of each claim in each run, beside what the source leads us to expect."""
    default, *others = runs = result["runs"]
    letters = string.ascii_uppercase[: len(others)]
    rows = []
    for reading in readings_matching(" ".join(default["values"])):
        cells = [significant(run["values"][reading.id]) for run in runs]
        rows.append([reading.id, reading.criterion.range_text, *cells])
    key = []
    for letter, run in zip(letters, others, strict=True):
        lateness = ", added after the first results" if run["late"] else ""
        key.append(f"{letter}: {run['label']}{_KINDS.get(run['kind'], '')}{lateness}.")
    if flags := result.get("flags"):
        key.append(f"Every run has {Variant(flags).label}.")
    if stored := result.get("stored_figures"):
        key.append(f"Read from the stored results: {', '.join(stored)}.")
    note = " ".join([*key, "None of these is a certificate."])
    return Table(["Claim", "The source's range", "Default", *letters], rows, note)
