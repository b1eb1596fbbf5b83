"""This module has the measures on Risk-Complexity results and tables.

They all read the unproved values, which are computed as the thesis computes them.
"""

import math

from thesis_repro.lab.results import Result, best_published, knee, points_of
from thesis_repro.reporting.fronts import widest_gap
from thesis_repro.runner.claims.model import Measure, Scope, Scoped

MNIST = ("mnist10", "mnist5", "mnist2")
CIFAR = ("cifar10", "cifar5", "cifar2")


def of_series(read: Measure, dataset: str, *methods: str) -> Measure:
    """Return the measure `read`, marked as reading only these series."""
    scope = Scope("runner.ablations.series:some_series", (dataset, *sorted(methods)), dataset)
    return Scoped(read, scope)


def of_item(field: str, dataset: str, read: Measure) -> Measure:
    """Return a measure that gives `read` the data set's item of the result's list `field`."""

    def measure(result: Result) -> float:
        return read({item["dataset"]: item for item in result[field]}[dataset])

    return Scoped(measure, Scope(dataset=dataset))


def best(dataset: str, *methods: str) -> Measure:
    """Return a measure of the least bound of these methods, in per cent."""

    def measure(result: Result) -> float:
        points = [point for method in methods for point in points_of(result, dataset, method)]
        return 100 * best_published(points)["published_bound"]

    return of_series(measure, dataset, *methods)


def nearest_origin(dataset: str, method: str) -> Measure:
    """Return a measure of the bound at the point nearest the origin, as thesis 3.2.3 selects."""

    def measure(result: Result) -> float:
        # Results from earlier releases lack the series that compare like with like.
        if (dataset, method) not in {(s["dataset"], s["method"]) for s in result["series"]}:
            return math.nan
        return 100 * sum(knee(points_of(result, dataset, method)))

    return of_series(measure, dataset, method)


def gain(dataset: str, method: str, over: str) -> Measure:
    """Return a measure of how many points the least bound of `method` is below that of `over`."""
    tighter, looser = best(dataset, method), best(dataset, over)
    return of_series(lambda result: looser(result) - tighter(result), dataset, method, over)


def gain_at_equal_risk(dataset: str, method: str, over: str) -> Measure:
    """Return a measure of the most points that `method` gains over `over` at any one risk."""

    def measure(result: Result) -> float:
        gap = widest_gap(points_of(result, dataset, method), points_of(result, dataset, over))
        return 100 * gap.size if gap else math.nan

    return of_series(measure, dataset, method, over)


def chance(dataset: str) -> float:
    """Return the error of a uniform guess, in per cent. A bound above it is vacuous."""
    return 100 - 100 / int(dataset.removeprefix("mnist").removeprefix("cifar"))


def cell(dataset: str, column: str, scale: float = 100) -> Measure:
    """Return a measure of one value in a table that has a row for each data set."""

    def measure(row: Result) -> float:
        return math.nan if row.get(column) is None else float(scale * row[column])

    return of_item("rows", dataset, measure)
