"""The table of the talk's best bounds."""

from operator import itemgetter

from thesis_repro.lab.results import Result, best_certificate, mean_by
from thesis_repro.reporting import labels
from thesis_repro.summary.tables import Table, number, percent, percent_up


def best_bounds(result: Result) -> Table:
    rows = []
    for series in result["series"]:
        if not (points := series["points"]):
            continue
        certificate = best_certificate(points)
        best = next(p for p in points if p["certificate"] is certificate)
        published = None
        if series["method"] != "prefix_holdout":
            means = mean_by(points, itemgetter("published_bound"), "fraction", "stopping_error")
            published = min(means.values())
            best = best if certificate else min(points, key=itemgetter("published_bound"))
        rows.append(
            [
                labels.task_title(series["dataset"], series["architecture"]),
                labels.TALK_METHODS[series["method"]],
                percent_up(certificate["bound"]) if certificate else "none",
                number(best["fraction"], "g"),
                percent(best["empirical_risk"]),
                number(best.get("kl"), ",.0f"),
                percent(published),
            ]
        )
    header = ["Task", "Method", "Certified %", "Prefix", "Risk %", "KL", "As published %"]
    note = (
        "The best cell of each series, with every seed, prefix, epoch and variance charged. The "
        "last column is the best mean over seeds without Monte Carlo and union terms: unproved."
    )
    return Table(header, rows, note)
