"""What claims measure in a Risk-Complexity result. All use published values, as the thesis did."""

from collections.abc import Callable

from thesis_repro.reporting.results import Result, best_published, points_of

Measure = Callable[[Result], float]
MNIST = ("mnist10", "mnist5", "mnist2")
CIFAR = ("cifar10", "cifar5", "cifar2")


def best(dataset: str, *methods: str) -> Measure:
    """The lowest published bound of these methods, in per cent."""

    def measure(result: Result) -> float:
        points = [point for method in methods for point in points_of(result, dataset, method)]
        return 100 * best_published(points)["published_bound"]

    return measure


def gain(dataset: str, method: str, over: str) -> Measure:
    """By how many points `method`'s best bound is below that of `over`."""
    return lambda result: best(dataset, over)(result) - best(dataset, method)(result)


def chance(dataset: str) -> float:
    """The error of a uniform guess, in per cent. A bound above it is vacuous."""
    return 100 - 100 / int(dataset.removeprefix("mnist").removeprefix("cifar"))


def cell(dataset: str, column: str, scale: float = 100) -> Measure:
    """One value of a table that has a row for each data set."""
    return lambda result: scale * {r["dataset"]: r for r in result["rows"]}[dataset][column]
