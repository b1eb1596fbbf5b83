"""This module has the claims of chapter 3, on priors that are trained privately."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from thesis_repro.lab.results import Result, knee, points_of, published_pairs
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.runner.claims.criteria import (
    NEGLIGIBLE,
    SIGNIFICANT,
    TIGHTER,
    at_least,
    at_most,
    difference,
    stated,
)
from thesis_repro.runner.claims.measures import (
    CIFAR,
    MNIST,
    best,
    cell,
    chance,
    gain,
    nearest_origin,
    of_item,
    of_series,
)
from thesis_repro.runner.claims.model import (
    Claim,
    Measure,
    Reading,
    Scope,
    Scoped,
    revised,
    with_two_readings,
)

_LAST_LAYER = "dp_sgd_last_layer"
_OPTIMISED, _NO_CHERNOFF = "dp_sgd_optimised", "dp_sgd_optimised_no_chernoff"
_WHOLE_NUMBER = 0.5  # the rounding of a value that is printed without decimals


def _figure_3_1(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield Claim(
        f"fig3.1/{dataset}-tighter",
        f"{name}: DP-SGD is much tighter than the isotropic bound (gain, points).",
        SIGNIFICANT,
        gain(dataset, "dp_sgd", over="isotropic_init"),
    )
    if dataset == "cifar2":
        criterion = at_least(chance(dataset), "vacuous")
    else:
        criterion = at_most(chance(dataset), "non-vacuous")
    yield Claim(
        f"fig3.1/{dataset}-{criterion.reported}",
        f"{name}: the DP-SGD bound is {criterion.reported} (bound, %).",
        criterion,
        best(dataset, "dp_sgd"),
    )


def _gain_near_origin(dataset: str, method: str, over: str) -> Measure:
    """Return a measure of the points that `method` gains, with the thesis's rule of selection."""
    after, before = nearest_origin(dataset, method), nearest_origin(dataset, over)
    return of_series(lambda result: before(result) - after(result), dataset, method, over)


def _table_3_1(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    optimised, plain = thesis_values.TABLE_3_1[dataset]
    yield with_two_readings(
        f"table3.1/{dataset}-prior",
        f"{name}: the bound with the posterior equal to the prior (%).",
        stated(plain, _WHOLE_NUMBER),
        Reading("for the least bound", best(dataset, "dp_sgd")),
        Reading("for the point nearest the origin", nearest_origin(dataset, "dp_sgd")),
    )
    yield with_two_readings(
        f"table3.1/{dataset}-posterior",
        f"{name}: the bound with the optimised posterior, nearest the origin (%).",
        stated(optimised, _WHOLE_NUMBER),
        Reading("with the Chernoff term", nearest_origin(dataset, _OPTIMISED)),
        Reading("without the Chernoff term", nearest_origin(dataset, _NO_CHERNOFF)),
    )
    if optimised < plain:
        outcome, criterion = "tightens", TIGHTER
    else:
        outcome, criterion = "loosens", at_most(-1, "looser")
    yield with_two_readings(
        f"figC.2/{dataset}-{outcome}",
        f"{name}: optimising the posterior {outcome} the bound (gain, points).",
        criterion,
        Reading(
            "against an unfitted posterior with the same noise and terms",
            _gain_near_origin(dataset, _OPTIMISED, over="dp_sgd_unoptimised"),
        ),
        Reading(
            "against the noiseless network, leaving out the Chernoff term",
            _gain_near_origin(dataset, _NO_CHERNOFF, over="dp_sgd"),
        ),
    )


def _whitened(points: ArrayLike) -> np.ndarray:
    """Return points in the plane, given as two rows, with a mean of 0 and a unit covariance."""
    rows = np.asarray(points, dtype=float)
    centred = rows - rows.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(np.cov(centred))
    return directions.T @ centred / np.sqrt(variances)[:, None]


def distance_from_gaussian(points: ArrayLike) -> float:
    """Return how far points in the plane, given as two rows, are from the Gaussian fitted to them.

    It is the largest of three Kolmogorov-Smirnov distances, after whitening: of the squared radii
    from chi-squared, and of each coordinate from the standard normal.
    """
    white = _whitened(points)
    radii = stats.kstest(np.sum(white**2, axis=0), stats.chi2(2).cdf).statistic
    coordinates = [stats.kstest(row, stats.norm.cdf).statistic for row in white]
    return float(max(radii, *coordinates))


def central_share(points: ArrayLike) -> float:
    """Return the share of points within half a deviation of their mean, over a Gaussian's."""
    squared_radii = np.sum(_whitened(points) ** 2, axis=0)
    return float(np.mean(squared_radii <= 0.5**2) / stats.chi2(2).cdf(0.5**2))


def _least_gaussian_class(panel: Result) -> float:
    return max(distance_from_gaussian(cloud["points"]) for cloud in panel["classes"])


def _least_central_share(panel: Result) -> float:
    return min(central_share(cloud["points"]) for cloud in panel["classes"])


def _last_layer(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield with_two_readings(
        f"figC.3/{dataset}-gaussian",
        f"{name}: both classes look Gaussian in the plane (for the worse: 1, its share within half "
        "a deviation over a Gaussian's; 2, its Kolmogorov-Smirnov distance).",
        at_least(2 / 3, "concentrated"),
        Reading(
            "by the share of points near each mean",
            of_item("panels", dataset, _least_central_share),
        ),
        Reading(
            "by each class's whole shape",
            of_item("panels", dataset, _least_gaussian_class),
            # 300 points from a true Gaussian come to about 0.04.
            at_most(0.1, "Gaussian"),
        ),
    )
    errors = zip(("generative", "discriminative"), thesis_values.TABLE_3_2[dataset], strict=True)
    for kind, value in errors:
        yield Claim(
            f"table3.2/{dataset}-{kind}",
            f"{name}: training error of the {kind} last layer (%).",
            stated(value, _WHOLE_NUMBER),
            cell(dataset, kind),
        )


def _table_3_3(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    dimension, predicted, complexity = thesis_values.TABLE_3_3[dataset]
    yield Claim(
        f"table3.3/{dataset}-dimension",
        f"{name}: intrinsic dimension of the last layer's inputs.",
        # CIFAR's three dimensions are all multiples of ten.
        stated(dimension, 5 if dataset in CIFAR else _WHOLE_NUMBER),
        cell(dataset, "dimension", scale=1),
    )
    for column, text, value in (
        ("predicted", "complexity that the synthetic task predicts", predicted),
        ("complexity", "complexity at the knee of the private last layer", complexity),
    ):
        has_one_decimal = value == round(value, 1)
        yield Claim(
            f"table3.3/{dataset}-{column}",
            f"{name}: {text} (%).",
            stated(value, 0.05 if has_one_decimal else 0.005),
            cell(dataset, column),
        )


def _distance_from_star(result: Result, name: str) -> float:
    """Return how near the last layer's curve comes to the validation star, in points."""
    if name not in result["datasets"]:
        return math.nan
    dataset = result["datasets"][name]
    star = dataset["train_error"], max(0, dataset["test_error"] - dataset["train_error"])
    pairs = published_pairs(points_of(result, name, _LAST_LAYER))
    return 100 * min(math.dist(pair, star) for pair in pairs)


def _on_distances(read: Callable[[np.ndarray, np.ndarray], float]) -> Measure:
    """Return a measure that gives `read` MNIST's and CIFAR's distances, from 10 classes to 2."""

    def measure(result: Result) -> float:
        mnist = np.array([_distance_from_star(result, name) for name in MNIST])
        cifar = np.array([_distance_from_star(result, name) for name in CIFAR])
        return float(read(mnist, cifar))

    return Scoped(measure, Scope("runner.ablations.series:last_layers"))


def _columns(rows: list[Result], *names: str) -> np.ndarray:
    """Return these columns of a table, one in each row of the array."""
    return np.array([[row[name] for row in rows] for name in names], dtype=float)


def _rank_correlation(rows: list[Result], first: str, second: str) -> float:
    """Return Spearman's correlation of two columns, or NaN if either is constant."""
    columns = _columns(rows, first, second)
    if not columns.size or not np.ptp(columns, axis=1).all():
        return math.nan
    return float(stats.spearmanr(*columns).statistic)


def _median_difference(result: Result) -> float:
    generative, discriminative = _columns(result["rows"], "generative", "discriminative")
    return 100 * float(np.median(np.abs(generative - discriminative)))


def _most_orders_apart(result: Result) -> float:
    predicted, measured = _columns(result["rows"], "predicted", "complexity")
    return float(np.max(np.abs(np.log10(predicted / measured))))


def _fall_in_accuracy(result: Result) -> float:
    """Return the points that test accuracy loses from the largest epsilon to the least."""
    highest_dimension = result["test_accuracy"][-1]
    return 100 * (highest_dimension[-1] - highest_dimension[0])


def _figure_3_3() -> Iterator[Claim]:
    yield Claim(
        "fig3.3/transition",
        "In the highest dimension, accuracy falls from perfect to near chance (drop, points).",
        at_least(35, "a phase transition"),
        _fall_in_accuracy,
    )
    yield revised(
        "fig3.3/rate",
        "The critical epsilon rises with the dimension, as Lemma 3.3.2 suggests (rank "
        "correlation).",
        at_least(0.9, "agrees qualitatively"),
        lambda result: _rank_correlation(result["transition"], "dimension", "epsilon"),
    )


def _figure_3_4() -> Iterator[Claim]:
    def risk_at_knee(result: Result) -> float:
        risk, _ = knee(points_of(result, "cifar10", _LAST_LAYER))
        return 100 * risk

    # The complexity at this knee is a cell of Table 3.3, and is counted there.
    yield Claim(
        "fig3.4/knee-risk",
        "CIFAR-10: the risk at the knee (%).",
        stated(thesis_values.FIGURE_3_4_KNEE_RISK, _WHOLE_NUMBER),
        of_series(risk_at_knee, "cifar10", _LAST_LAYER),
    )
    yield revised(
        "fig3.4/mnist-nearer-star",
        "The private last layer comes nearer to the validation star on MNIST than on CIFAR "
        "(difference of the mean distances, points).",
        difference(5, "much closer"),
        _on_distances(lambda mnist, cifar: np.mean(cifar - mnist)),
    )
    yield revised(
        "fig3.4/distance-grows",
        "On both, its distance from the star grows from 2 to 5 to 10 classes (least step, points).",
        difference(0.1, "grows"),
        _on_distances(lambda mnist, cifar: -np.max(np.diff([mnist, cifar]))),
    )


def _conclusions() -> Iterator[Claim]:
    yield revised(
        "table3.2/on-par",
        "In most cases the two last layers err alike (median difference, points).",
        NEGLIGIBLE,
        _median_difference,
    )
    yield revised(
        "table3.3/same-order",
        "Predicted and measured complexities are of one order (largest gap, orders of magnitude).",
        at_most(1, "the same order"),
        _most_orders_apart,
    )
    yield revised(
        "table3.3/same-ranking",
        "They put the problems in about the same order (rank correlation; the thesis's own table "
        "has 0.88).",
        at_least(0.8, "the same ordering"),
        lambda result: _rank_correlation(result["rows"], "predicted", "complexity"),
    )


def _all_claims() -> Iterator[Claim]:
    yield from _conclusions()
    for dataset in MNIST + CIFAR:
        yield from _figure_3_1(dataset)
        yield from _table_3_1(dataset)
        yield from _last_layer(dataset)
        yield from _table_3_3(dataset)
    yield from _figure_3_3()
    yield from _figure_3_4()


CLAIMS = tuple(_all_claims())
