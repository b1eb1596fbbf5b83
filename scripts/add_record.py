"""Adds cells that were run on their own to the committed table of records.

    thesis-repro reproduce records --records_methods=picked --records_datasets=mnist10 --out=cell
    python scripts/add_record.py cell/records.json

It rewrites the table, the picture and the report's pages in figures/.
"""

import sys
from pathlib import Path

from thesis_repro.errors import UserError
from thesis_repro.records.merging import merged
from thesis_repro.reporting.report import write_report
from thesis_repro.runner import catalogue, reproduce
from thesis_repro.runner.report_sections import report_sections, statement_verdicts
from thesis_repro.store.files import read_json

FIGURES = Path(__file__).parent.parent / "figures"


def add(paths: list[Path]) -> None:
    """Merge these results into the committed one, and write all that shows it."""
    result = read_json(FIGURES / "records.json")
    for path in paths:
        result = merged(result, read_json(path))
    (entry,) = catalogue.select(["records"])
    reproduce.save(entry, result, FIGURES)
    sections = report_sections(FIGURES)
    write_report(FIGURES, sections, statement_verdicts(sections))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        add([*map(Path, sys.argv[1:])])
    except UserError as error:
        sys.exit(str(error))
