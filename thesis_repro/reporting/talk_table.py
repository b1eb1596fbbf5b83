"""This module tabulates the talk's best bounds."""

from collections.abc import Sequence
from operator import itemgetter

from thesis_repro.lab.results import Point, Result, best_certificate, mean_by
from thesis_repro.reporting import labels
from thesis_repro.summary.tables import Table, number, percent, percent_up


def best_bounds(result: Result) -> Table:
    """Return a row for each series and each error at which SGD was stopped."""
    rows = []
    for series in result["series"]:
        task = labels.task_title(series["dataset"], series["architecture"])
        for stop in dict.fromkeys(point.get("stopping_error") for point in series["points"]):
            points = [point for point in series["points"] if point.get("stopping_error") == stop]
            method = labels.TALK_METHODS[series["method"]]
            stopped = f"{method}, stopped at {stop:.0%}" if stop else method
            rows.append([task, stopped, *_best_cell(points)])
    header = ["Task", "Method", "Certified %", "Prefix", "Risk %", "KL", "Unproved %"]
    note = (
        "The best cell of each row, with every seed, prefix, epoch and variance charged. The last "
        "column is the best mean over seeds without Monte Carlo and union terms, as in the talk."
    )
    return Table(header, rows, note)


def _best_cell(points: Sequence[Point]) -> list[str]:
    """Return the numbers of the point with the least certificate, or the least unproved bound."""
    certificate = best_certificate(points)
    if certificate:
        best = next(point for point in points if point["certificate"] is certificate)
    else:
        best = min(points, key=itemgetter("published_bound"))
    unproved = None
    if best["published_bound"] is not None and "kl" in best:
        unproved = min(mean_by(points, itemgetter("published_bound"), "fraction").values())
    return [
        percent_up(certificate["bound"]) if certificate else "none",
        number(best["fraction"], "g"),
        percent(best["empirical_risk"]),
        number(best.get("kl"), ",.0f"),
        percent(unproved),
    ]
