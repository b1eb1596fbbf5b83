"""What claims measure in a Risk-Complexity result. All use published values, as the thesis did."""

import math
from collections.abc import Callable

from thesis_repro.lab.results import Result, best_published, points_of
from thesis_repro.runner.claims.model import Scope, Scoped

Measure = Callable[[Result], float]
MNIST = ("mnist10", "mnist5", "mnist2")
CIFAR = ("cifar10", "cifar5", "cifar2")


def of_series(read: Measure, dataset: str, *methods: str) -> Measure:
    scope = Scope("runner.ablations.series:some_series", (dataset, *sorted(methods)), dataset)
    return Scoped(read, scope)


def of_item(field: str, dataset: str, read: Measure) -> Measure:
    """`read` gets the data set's item of the result's list `field`."""

    def measure(result: Result) -> float:
        return read({item["dataset"]: item for item in result[field]}[dataset])

    return Scoped(measure, Scope(dataset=dataset))


def best(dataset: str, *methods: str) -> Measure:
    """The lowest published bound of these methods, in per cent."""

    def measure(result: Result) -> float:
        points = [point for method in methods for point in points_of(result, dataset, method)]
        return 100 * best_published(points)["published_bound"]

    return of_series(measure, dataset, *methods)


def gain(dataset: str, method: str, over: str) -> Measure:
    """By how many points `method`'s best bound is below that of `over`."""
    ours, theirs = best(dataset, method), best(dataset, over)
    return of_series(lambda result: theirs(result) - ours(result), dataset, method, over)


def chance(dataset: str) -> float:
    """The error of a uniform guess, in per cent. A bound above it is vacuous."""
    return 100 - 100 / int(dataset.removeprefix("mnist").removeprefix("cifar"))


def cell(dataset: str, column: str, scale: float = 100) -> Measure:
    """One value of a table that has a row for each data set."""

    def measure(row: Result) -> float:
        return math.nan if row[column] is None else float(scale * row[column])

    return of_item("rows", dataset, measure)
