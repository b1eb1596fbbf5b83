"""This module gives the report's templates the numbers that their sentences quote."""

import math
from collections.abc import Sequence

from thesis_repro.lab.results import Point, Result, best_certificate, best_published, knee
from thesis_repro.reporting.outcomes import ReportSection
from thesis_repro.summary.tables import percent, percent_up


class Quotes:
    """This class looks up numbers in the current results, and returns them as text."""

    def __init__(self, sections: Sequence[ReportSection]) -> None:
        self._results = {each.id: each.result for each in sections if each.result}
        self._tables = {each.id: each.table for each in sections if each.table}
        claims = [claim for section in sections for claim in section.claims]
        self._readings = {each.id: each for claim in claims for each in claim.readings}

    def missing(self, entries: str) -> list[str]:
        """Return those of these entries, separated by spaces, that have no current result."""
        return [id for id in entries.split() if id not in self._results]

    def result(self, entry: str) -> Result:
        """Return an entry's whole result."""
        return self._results[entry]

    def column(self, entry: str, header: str) -> list[str]:
        """Return the cells of one column of an entry's table. A number keeps its `value`."""
        table = self._tables[entry]
        return [row[table.header.index(header)] for row in table.rows]

    def ours(self, reading: str, digits: int = 1) -> str:
        """Return our value for a reading of a claim, as its entry's picture shows it."""
        return _text(self._readings[reading].reproduced, digits)

    def theirs(self, reading: str) -> str:
        """Return what the source reports for a claim."""
        reported = self._readings[reading].reported
        return reported if isinstance(reported, str) else f"{reported:g}"

    def span(self, *readings: str, digits: int = 1) -> str:
        """Return the least and the greatest value of these readings, over all their seeds."""
        seeds = [value for id in readings for value in self._readings[id].seeds]
        values = [value for value in seeds if value is not None]
        ends = [_text(end(values, default=None), digits) for end in (min, max)]
        return " to ".join(dict.fromkeys(ends))

    def under(self, ablation: str, label: str, reading: str, digits: int = 1) -> str:
        """Return a reading's value in the run of an ablation that has this label."""
        return _text(self._varied(ablation, label, reading), digits)

    def factor(self, reading: str, ablation: str = "", label: str = "") -> str:
        """Return a value in orders of magnitude as a factor above 1, by default or in a variant."""
        orders = self._readings[reading].reproduced
        if ablation:
            orders = self._varied(ablation, label, reading)
        if orders is None:
            return _text(None, 0)
        return _text(10 ** abs(orders), 1 if abs(orders) < 1 else 0)

    def _varied(self, ablation: str, label: str, reading: str) -> float | None:
        """Return a value of an ablation, or None if it is from a release that had no such value."""
        for run in self._results[ablation]["runs"]:
            if run["label"] == label:
                return run["values"].get(reading)
        return None

    def least(self, entry: str, dataset: str, method: str) -> str:
        """Return the least unproved bound of a series, in per cent."""
        return percent(best_published(self.points(entry, dataset, method))["published_bound"])

    def nearest(self, entry: str, dataset: str, method: str) -> str:
        """Return the unproved bound at a series's point nearest the origin, in per cent."""
        return percent(sum(knee(self.points(entry, dataset, method))))

    def certified(self, entry: str, dataset: str, method: str) -> str:
        """Return the least certified bound of a series in per cent, rounded up."""
        certificate = best_certificate(self.points(entry, dataset, method))
        return percent_up(certificate["bound"]) if certificate else "none"

    def points(self, entry: str, dataset: str, method: str) -> list[Point]:
        """Return the points of a series. Of the talk's networks, it takes LeNet."""
        for series in self._results[entry]["series"]:
            is_wanted = series.get("architecture", "lenet") == "lenet"
            if (series["dataset"], series["method"]) == (dataset, method) and is_wanted:
                return series["points"]
        raise KeyError((entry, dataset, method))


def _text(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return "(no value)"
    return f"{value:,.{digits}f}".replace("-", "−")
