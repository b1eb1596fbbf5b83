"""This module looks things up in a result, as `<id>.json` holds it."""

import collections
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Result = dict[str, Any]
Point = dict[str, Any]
Row = dict[str, Any]  # of a result that is a table


def points_of(result: Result, dataset: str, method: str) -> list[Point]:
    """Return a series' points, or raise KeyError if the result has no such series."""
    return {(s["dataset"], s["method"]): s["points"] for s in result["series"]}[dataset, method]


def talk_points(result: Result, dataset: str, architecture: str, method: str) -> list[Point]:
    """Return the points of one of the talk's series, which also differ in their network."""
    found = {(s["dataset"], s["architecture"], s["method"]): s["points"] for s in result["series"]}
    return found[dataset, architecture, method]


def mean_by(
    points: Sequence[Point], value: Callable[[Point], float], *fields: str
) -> dict[tuple[Any, ...], float]:
    """Return the mean value of the points that agree in these fields: a mean over seeds."""
    groups = collections.defaultdict(list)
    for point in points:
        groups[tuple(map(point.get, fields))].append(value(point))
    return {place: statistics.fmean(values) for place, values in groups.items()}


def ledgers(result: Result) -> Iterator[dict[str, Any]]:
    """Return every certificate in the result."""
    points = [point for series in result.get("series", []) for point in series["points"]]
    holders = [*points, *result.get("datasets", {}).values()]
    return (holder["certificate"] for holder in holders if holder["certificate"])


def best_published(points: Sequence[Point]) -> Point:
    """Return the point with the least unproved bound, or the first if the series has none."""
    return min(points, key=lambda point: point["published_bound"] or 0)


def best_certificate(points: Sequence[Point]) -> dict[str, Any] | None:
    """Return the certificate with the least bound, or None if no point has one."""
    certificates = [point["certificate"] for point in points if point["certificate"]]
    return min(certificates, key=lambda certificate: certificate["bound"], default=None)


def published_pairs(points: Sequence[Point]) -> list[tuple[float, float]]:
    """Return the empirical risk and the unproved complexity of each point that has both."""
    return [
        (point["empirical_risk"], point["published_bound"] - point["empirical_risk"])
        for point in points
        if point["published_bound"] is not None
    ]


def certified_pairs(points: Sequence[Point]) -> list[tuple[float, float]]:
    """Return the empirical risk and the certified complexity of each certified point."""
    return [
        (point["empirical_risk"], point["certificate"]["bound"] - point["empirical_risk"])
        for point in points
        if point["certificate"]
    ]


def knee(points: Sequence[Point]) -> tuple[float, float]:
    """Return the published pair that is nearest the origin (thesis 3.2.3 and 3.3.3)."""
    return min(published_pairs(points), key=lambda pair: math.hypot(*pair))
