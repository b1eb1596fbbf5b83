"""This module has the claims of Figure 1 and of chapter 2, on Gaussian posteriors.

Figure 2.1 is one panel of Figure 2.2, so its claims are counted there.
"""

import math
from collections.abc import Iterator

import numpy as np

from thesis_repro.lab.results import Result, points_of
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.runner.claims.criteria import (
    NEGLIGIBLE,
    SEVERAL_ORDERS,
    SIGNIFICANT,
    TIGHTER,
    Criterion,
    at_least,
    at_most,
    stated,
    stated_range,
)
from thesis_repro.runner.claims.measures import (
    CIFAR,
    MNIST,
    best,
    chance,
    gain,
    gain_at_equal_risk,
    of_item,
    of_series,
)
from thesis_repro.runner.claims.model import Claim, Measure, Reading, revised, with_two_readings

_ORACLE = "oracle_diagonal"
# A posterior has learnt something if its risk is at most this share of a guess's.
_SHARE_OF_CHANCE = 0.75


def _figure_1() -> Iterator[Claim]:
    spectral = best("mnist10", "spectral")
    yield revised(
        "fig1/spectral-orders",
        "The spectral bound is above 1 by several orders of magnitude.",
        SEVERAL_ORDERS,
        of_series(lambda result: math.log10(spectral(result) / 100), "mnist10", "spectral"),
    )
    yield Claim(
        "fig1/private-tighter",
        "The private prior is tighter than sK-FAC (gain, points).",
        TIGHTER,
        gain("mnist10", "dp_sgd", over="skfac"),
    )


def _baselines_on_mnist(dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield Claim(
        f"fig2.2/{dataset}-init-non-vacuous",
        f"{name}: the isotropic bound is non-vacuous at the initial weights (bound, %).",
        at_most(chance(dataset), "non-vacuous"),
        best(dataset, "isotropic_init"),
    )
    yield Claim(
        f"fig2.2/{dataset}-init-helps",
        f"{name}: moving the prior from 0 to the initial weights helps (gain, points).",
        SIGNIFICANT,
        gain(dataset, "isotropic_init", over="isotropic_zero"),
    )
    for prior, where in (("zero", "0"), ("init", "the initial weights")):
        yield Claim(
            f"fig2.2/{dataset}-vi-{prior}",
            f"{name}: VI adds next to nothing with the prior at {where} (gain, points).",
            NEGLIGIBLE,
            gain(dataset, f"vi_{prior}", over=f"isotropic_{prior}"),
        )


def _zero_prior_above_chance(result: Result) -> float:
    """Return the fewest points by which a prior at 0 is above chance on an MNIST problem."""
    return min(best(dataset, "isotropic_zero")(result) - chance(dataset) for dataset in MNIST)


def _figure_2_2() -> Iterator[Claim]:
    for dataset in MNIST:
        yield from _baselines_on_mnist(dataset)
    yield with_two_readings(
        "fig2.2/prior-at-zero",
        "MNIST: how a prior at 0 compares with chance (least excess of three bounds, points).",
        at_least(0, "vacuous"),
        Reading("as the text has it, which calls a prior at 0 vacuous", _zero_prior_above_chance),
        Reading("as the caption has it", _zero_prior_above_chance, at_most(0, "non-vacuous")),
    )
    for dataset in CIFAR:
        yield Claim(
            f"fig2.2/{dataset}-vacuous",
            f"{DATASETS[dataset]}: every isotropic and VI bound is vacuous (least bound, %).",
            at_least(chance(dataset), "vacuous"),
            best(dataset, "isotropic_zero", "isotropic_init", "vi_zero", "vi_init"),
        )


def _worst_parabola(profile: Result) -> float:
    """Return the least R^2 of a parabola, fitted where the widest posterior lies."""
    offsets = np.array(profile["offsets"])
    inside = abs(offsets) <= max(sphere["radius"] for sphere in profile["radii"])
    if inside.sum() < 4:
        return math.nan
    losses = np.array(profile["losses"]).T[inside]
    unexplained = np.polyfit(offsets[inside], losses, 2, full=True)[1] / len(losses)
    return float(min(1 - unexplained / losses.var(axis=0)))


def _figure_2_3() -> Iterator[Claim]:
    for dataset in ("mnist2", "cifar2"):
        yield revised(
            f"fig2.3/{dataset}-quadratic",
            f"{DATASETS[dataset]}: the loss is near quadratic where the posteriors lie (least R² "
            "of a parabola).",
            at_least(0.95, "near quadratic"),
            of_item("profiles", dataset, _worst_parabola),
        )


def _gain_read_twice(
    id: str, text: str, criterion: Criterion, series: tuple[str, str, str]
) -> Claim:
    """Return a claim on a gain. `series` are the data set, the method and its baseline."""
    return with_two_readings(
        id,
        text,
        criterion,
        Reading("between the two least bounds", gain(*series)),
        Reading("at equal risk, where the gap is widest", gain_at_equal_risk(*series)),
    )


def _best_if_it_learnt(dataset: str, method: str) -> Measure:
    """Return a measure of the least bound, which is NaN if every posterior only guesses.

    A posterior that guesses has a vacuous bound whatever its KL, so it says nothing of the method.
    """

    def measure(result: Result) -> float:
        least_risk = min(point["empirical_risk"] for point in points_of(result, dataset, method))
        if 100 * least_risk > _SHARE_OF_CHANCE * chance(dataset):
            return math.nan
        return best(dataset, method)(result)

    return of_series(measure, dataset, method)


def _figure_2_4() -> Iterator[Claim]:
    quoted = stated_range(*thesis_values.FIGURE_2_4_GAINS, rounding=0.5)
    for dataset in MNIST:
        name = DATASETS[dataset]
        for key, words, series in (
            ("closed-form", "the closed form over VI", (dataset, "closed_form", "vi_init")),
            ("oracle", "the oracle over the closed form", (dataset, _ORACLE, "closed_form")),
        ):
            id, gains = f"fig2.4/{dataset}-{key}", f"{name}: the gain of {words}"
            yield _gain_read_twice(f"{id}-tighter", f"{gains} is real (points).", TIGHTER, series)
            yield _gain_read_twice(id, f"{gains} has the quoted size (points).", quoted, series)
    for dataset in CIFAR:
        for method, key, words in (
            ("closed_form", "closed-form", "the closed form's"),
            (_ORACLE, "oracle", "even the oracle's"),
        ):
            yield revised(
                f"fig2.4/{dataset}-{key}-vacuous",
                f"{DATASETS[dataset]}: {words} bounds are vacuous (least bound, %).",
                at_least(chance(dataset), "vacuous"),
                _best_if_it_learnt(dataset, method),
            )


def _figure_2_5() -> Iterator[Claim]:
    for dataset, points in thesis_values.FIGURE_2_5_GAINS.items():
        name = DATASETS[dataset]
        yield revised(
            f"fig2.5/{dataset}-beats-diagonal",
            f"{name}: sK-FAC is much tighter than the valid diagonal posterior (gain, points).",
            SIGNIFICANT,
            gain(dataset, "skfac", over="closed_form"),
        )
        yield _gain_read_twice(
            f"fig2.5/{dataset}-beats-oracle",
            f"{name}: sK-FAC is tighter than the diagonal oracle (gain, points).",
            TIGHTER,
            (dataset, "skfac", _ORACLE),
        )
        yield _gain_read_twice(
            f"fig2.5/{dataset}-skfac",
            f"{name}: the size of that gain (points).",
            stated(points, rounding=0.05),
            (dataset, "skfac", _ORACLE),
        )


CLAIMS = (*_figure_1(), *_figure_2_2(), *_figure_2_3(), *_figure_2_4(), *_figure_2_5())
