"""The claims of chapter 3.

A bound or an error that the thesis quotes may be off by 5 points: it gives no learning rate and
does not say how it merged the classes. Table 3.3 is a comparison of magnitudes, so its values may
be off by a factor of 2.
"""

from collections.abc import Iterator

from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.reporting.results import Result, knee, points_of
from thesis_repro.runner.claims.measures import CIFAR, MNIST, Measure, best, cell, chance, gain
from thesis_repro.runner.claims.model import (
    Claim,
    at_least,
    at_most,
    between,
    near,
    within_factor,
)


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
    def measure(result: Result) -> float:
        clouds = {panel["dataset"]: panel for panel in result["panels"]}[dataset]["classes"]
        return 100 * min(cloud["inside_ellipse"] for cloud in clouds)

    return measure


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


def _knee(dataset: str) -> tuple[Measure, Measure]:
    """The risk and the complexity of the private last layer's knee."""

    def at(result: Result) -> tuple[float, float]:
        return knee(points_of(result, dataset, "dp_sgd_last_layer"))

    return lambda result: 100 * at(result)[0], lambda result: 100 * at(result)[1]


def _lower_bound() -> Iterator[Claim]:
    yield Claim(
        "fig3.3/transition",
        "In the highest dimension, accuracy falls from perfect to near chance (drop, points).",
        at_least(35, "a phase transition"),
        lambda result: 100 * (result["test_accuracy"][-1][-1] - result["test_accuracy"][-1][0]),
    )
    yield Claim(
        "fig3.3/rate",
        "The critical epsilon grows with the dimension at Lemma 3.3.2's rate (ratio of exponents).",
        within_factor(1, 1.5),
        lambda result: result["measured_exponent"] / result["lemma_exponent"],
    )
    risk, complexity = _knee("cifar10")
    yield Claim("fig3.4/knee-risk", "CIFAR-10: the risk at the knee (%).", near(45, 5), risk)
    yield Claim(
        "fig3.4/knee-complexity",
        "CIFAR-10: the complexity at the knee (%).",
        near(14, 5),
        complexity,
    )


CLAIMS = (
    *(claim for dataset in MNIST + CIFAR for claim in _private_bounds(dataset)),
    *(claim for dataset in MNIST + CIFAR for claim in _latent(dataset)),
    *_lower_bound(),
)
