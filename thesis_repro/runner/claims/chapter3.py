"""The claims of chapter 3.

A bound or an error that the thesis quotes may be off by 5 points: it gives no learning rate and
does not say how it merged the classes. Table 3.3 is a comparison of magnitudes, so its values may
be off by a factor of 2.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import stats

from thesis_repro.lab.results import (
    Point,
    Result,
    best_published,
    knee,
    points_of,
    published_pairs,
)
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.runner.claims.measures import (
    CIFAR,
    MNIST,
    Measure,
    best,
    cell,
    chance,
    gain,
    of_item,
    of_series,
)
from thesis_repro.runner.claims.model import (
    Claim,
    Scope,
    Scoped,
    at_least,
    at_most,
    between,
    near,
    revised,
    within_factor,
)

_LAST_LAYER = "dp_sgd_last_layer"


def _private_bounds(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield Claim(
        f"fig3.1/{dataset}-tighter",
        f"{name}: DP-SGD is significantly tighter than the isotropic bound (gain, points).",
        at_least(5, "significant"),
        gain(dataset, "dp_sgd", over="isotropic_init"),
    )
    vacuous = dataset == "cifar2"
    wording = "vacuous" if vacuous else "non-vacuous"
    yield Claim(
        f"fig3.1/{dataset}-{wording}",
        f"{name}: the DP-SGD bound is {wording} (bound, %).",
        (at_least if vacuous else at_most)(chance(dataset), wording),
        best(dataset, "dp_sgd"),
    )
    optimised, plain = thesis_values.TABLE_3_1[dataset]
    yield Claim(
        f"table3.1/{dataset}-prior",
        f"{name}: the bound with the posterior equal to the prior (%).",
        near(plain, 5),
        best(dataset, "dp_sgd"),
    )
    yield Claim(
        f"table3.1/{dataset}-optimised",
        f"{name}: the bound with the optimised posterior (%).",
        near(optimised, 5),
        best(dataset, "dp_sgd_optimised"),
    )
    yield Claim(
        f"figC.2/{dataset}-gain",
        f"{name}: the effect of optimising the posterior (gain, points).",
        between(3, 7, 3) if dataset in MNIST else near(plain - optimised, 3),
        gain(dataset, "dp_sgd_optimised", over="dp_sgd"),
    )


def _least_inside(dataset: str) -> Measure:
    return of_item(
        "panels", dataset, lambda panel: 100 * min(c["inside_ellipse"] for c in panel["classes"])
    )


def _latent(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield Claim(
        f"figC.3/{dataset}-concentrated",
        f"{name}: each class lies round its mean like a Gaussian (% inside its 95% ellipse).",
        at_least(90, "concentrated"),
        _least_inside(dataset),
    )
    for kind, value in zip(
        ("generative", "discriminative"), thesis_values.TABLE_3_2[dataset], strict=True
    ):
        yield Claim(
            f"table3.2/{dataset}-{kind}",
            f"{name}: training error of the {kind} last layer (%).",
            near(value, 5),
            cell(dataset, kind),
        )
    columns = (
        ("dimension", "intrinsic dimension of the last layer's inputs", 1),
        ("predicted", "complexity that the synthetic task predicts (%)", 100),
        ("complexity", "complexity at the knee of the private last layer (%)", 100),
    )
    printed = thesis_values.TABLE_3_3[dataset]
    for (column, text, scale), size in zip(columns, printed, strict=True):
        yield Claim(
            f"table3.3/{dataset}-{column}",
            f"{name}: {text}.",
            within_factor(size, 2),
            cell(dataset, column, scale),
        )


def _knee(dataset: str, part: int) -> Measure:
    """The risk (0) or the complexity (1) at the private last layer's knee."""

    def measure(result: Result) -> float:
        return 100 * knee(points_of(result, dataset, _LAST_LAYER))[part]

    return of_series(measure, dataset, _LAST_LAYER)


def _above_validation(points: Sequence[Point], dataset: Result) -> float:
    return float(best_published(points)["published_bound"] - dataset["test_error"])


def _from_star(points: Sequence[Point], dataset: Result) -> float:
    """How near the curve comes to the validation star, as thesis 3.2.3 reads its plots."""
    star = dataset["train_error"], max(0, dataset["test_error"] - dataset["train_error"])
    return min(math.dist(pair, star) for pair in published_pairs(points))


def _of_gaps(gap: Callable[..., float], read: Callable[[np.ndarray], float]) -> Measure:
    """`read` gets the private last layer's gaps in points, a row for MNIST and one for CIFAR."""

    def measure(result: Result) -> float:
        found = {
            name: 100 * gap(points_of(result, name, _LAST_LAYER), dataset)
            for name, dataset in result["datasets"].items()
        }
        gaps = [[found.get(name, math.nan) for name in names] for names in (MNIST, CIFAR)]
        return float(read(np.array(gaps)))

    return Scoped(measure, Scope("runner.ablations.series:last_layers"))


def _cifar_excess(gaps: np.ndarray) -> float:
    return float(np.mean(gaps[1] - gaps[0]))


def _columns(result: Result, *names: str) -> np.ndarray:
    return np.array([[row[name] for row in result["rows"]] for name in names], dtype=float)


def _rank_correlation(columns: np.ndarray) -> float:
    varies = columns.size and np.ptp(columns, axis=1).all()
    return float(stats.spearmanr(*columns).statistic) if varies else math.nan


def _synthetic() -> Iterator[Claim]:
    yield Claim(
        "fig3.3/transition",
        "In the highest dimension, accuracy falls from perfect to near chance (drop, points).",
        at_least(35, "a phase transition"),
        lambda result: 100 * (result["test_accuracy"][-1][-1] - result["test_accuracy"][-1][0]),
    )
    yield revised(
        "fig3.3/rate",
        "The critical epsilon rises with the dimension, as Lemma 3.3.2 suggests (rank "
        "correlation).",
        at_least(0.9, "agrees qualitatively", 0.03),
        lambda result: _rank_correlation(
            _columns({"rows": result["transition"]}, "dimension", "epsilon")
        ),
    )


def _conclusions() -> Iterator[Claim]:
    for name, part, value in (("risk", 0, 45), ("complexity", 1, 14)):
        text = f"CIFAR-10: the {name} at the knee (%)."
        yield Claim(f"fig3.4/knee-{name}", text, near(value, 5), _knee("cifar10", part))
    yield revised(
        "fig3.4/mnist-closer",
        "The private last layer comes closer to the validation error on MNIST than on CIFAR "
        "(difference of the mean gaps, points).",
        at_least(2, "much closer"),
        _of_gaps(_above_validation, _cifar_excess),
    )
    yield revised(
        "fig3.4/mnist-nearer-star",
        "Read in the plot instead, its curve comes nearer to the validation star on MNIST "
        "(difference of the mean distances, points).",
        at_least(2, "much closer"),
        _of_gaps(_from_star, _cifar_excess),
    )
    yield revised(
        "fig3.4/gap-grows",
        "Its gap to the validation error grows from 2 to 5 to 10 classes (least step, points).",
        at_least(0, "the greater the gap"),
        _of_gaps(_above_validation, lambda gaps: np.min(-np.diff(gaps))),
    )
    yield revised(
        "table3.2/on-par",
        "In most cases the two last layers err alike (median difference, points).",
        at_most(5, "almost identical"),
        lambda r: 100 * float(np.median(np.ptp(_columns(r, "generative", "discriminative"), 0))),
    )
    yield revised(
        "table3.3/same-order",
        "Predicted and measured complexities are of one order (largest gap, orders of magnitude).",
        at_most(1, "the same order", 0.05),
        lambda r: float(np.ptp(np.log10(_columns(r, "predicted", "complexity")), 0).max()),
    )
    yield revised(
        "table3.3/same-ranking",
        "They put the problems in about the same order (rank correlation; the thesis's own table "
        "has 0.88).",
        at_least(0.8, "the same ordering", 0.03),
        lambda result: _rank_correlation(_columns(result, "predicted", "complexity")),
    )


CLAIMS = (
    *(claim for dataset in MNIST + CIFAR for claim in _private_bounds(dataset)),
    *(claim for dataset in MNIST + CIFAR for claim in _latent(dataset)),
    *_synthetic(),
    *_conclusions(),
)
