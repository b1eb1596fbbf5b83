"""The claims of Figure 1 and chapter 2.

A gain that the thesis quotes may be off by 3 points, which allows for another seed and for the
settings that it leaves out. "Negligible" means under 2 points, and "significant" at least 5.
"""

import math
from collections.abc import Iterator

import numpy as np

from thesis_repro.lab.results import Result
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.runner.claims.measures import CIFAR, MNIST, best, chance, gain, of_item, of_series
from thesis_repro.runner.claims.model import Claim, at_least, at_most, between, near, revised

SIGNIFICANT = at_least(5, "significant")
NEGLIGIBLE = at_most(2, "negligible")


def _headline() -> Iterator[Claim]:
    yield Claim(
        "fig1/spectral-vacuous",
        "The spectral bound is vacuous (bound, %).",
        at_least(90, "vacuous"),
        best("mnist10", "spectral"),
    )
    spectral = best("mnist10", "spectral")
    yield revised(
        "fig1/spectral-orders",
        "It is above 1 by several orders of magnitude.",
        at_least(2, "several", 0.1),
        of_series(lambda result: math.log10(spectral(result) / 100), "mnist10", "spectral"),
    )
    yield Claim(
        "fig1/pac-bayes-non-vacuous",
        "PAC-Bayes with the prior at the initial weights is non-vacuous (bound, %).",
        at_most(90, "non-vacuous"),
        best("mnist10", "isotropic_init", "skfac"),
    )
    yield Claim(
        "fig1/private-tighter",
        "The private prior is tighter than sK-FAC (gain, points).",
        at_least(0, "tighter"),
        gain("mnist10", "dp_sgd", over="skfac"),
    )


def _baselines(entry: str, dataset: str) -> Iterator[Claim]:
    name = DATASETS[dataset]
    yield Claim(
        f"{entry}/{dataset}-init-non-vacuous",
        f"{name}: the isotropic bound is non-vacuous at the initial weights (bound, %).",
        at_most(chance(dataset), "non-vacuous"),
        best(dataset, "isotropic_init"),
    )
    yield Claim(
        f"{entry}/{dataset}-init-helps",
        f"{name}: moving the prior from 0 to the initial weights helps (gain, points).",
        SIGNIFICANT,
        gain(dataset, "isotropic_init", over="isotropic_zero"),
    )
    for prior, where in (("zero", "0"), ("init", "the initial weights")):
        yield Claim(
            f"{entry}/{dataset}-vi-{prior}",
            f"{name}: VI adds next to nothing with the prior at {where} (gain, points).",
            NEGLIGIBLE,
            gain(dataset, f"vi_{prior}", over=f"isotropic_{prior}"),
        )


def _all_baselines() -> Iterator[Claim]:
    for dataset in MNIST:
        yield from _baselines("fig2.2", dataset)
        yield Claim(
            f"fig2.2/{dataset}-zero-non-vacuous",
            f"{DATASETS[dataset]}: by the caption, the prior at 0 is non-vacuous too (bound, %).",
            at_most(chance(dataset), "non-vacuous"),
            best(dataset, "isotropic_zero"),
        )
        yield revised(
            f"fig2.2/{dataset}-zero-vacuous",
            f"{DATASETS[dataset]}: by the text, the prior at 0 is vacuous (bound, %).",
            at_least(chance(dataset), "vacuous"),
            best(dataset, "isotropic_zero"),
        )
        yield revised(
            f"fig2.2/{dataset}-vi-identical",
            f"{DATASETS[dataset]}: at the initial weights, VI's bound is nearly the isotropic one "
            "(gain, points).",
            near(0, 2),
            gain(dataset, "vi_init", over="isotropic_init"),
        )
    for dataset in CIFAR:
        yield Claim(
            f"fig2.2/{dataset}-vacuous",
            f"{DATASETS[dataset]}: every isotropic and VI bound is vacuous (best bound, %).",
            at_least(chance(dataset), "vacuous"),
            best(dataset, "isotropic_zero", "isotropic_init", "vi_zero", "vi_init"),
        )


def _worst_fit(profile: Result) -> float:
    """The least R^2 of a parabola, where the widest posterior lies."""
    offsets = np.array(profile["offsets"])
    inside = abs(offsets) <= max(sphere["radius"] for sphere in profile["radii"])
    if inside.sum() < 4:
        return math.nan
    losses = np.array(profile["losses"]).T[inside]
    unexplained = np.polyfit(offsets[inside], losses, 2, full=True)[1] / len(losses)
    return float(min(1 - unexplained / losses.var(axis=0)))


def _closed_forms() -> Iterator[Claim]:
    for dataset in ("mnist2", "cifar2"):
        yield revised(
            f"fig2.3/{dataset}-quadratic",
            f"{DATASETS[dataset]}: the loss is near quadratic where the posteriors lie (least R² "
            "of a parabola).",
            at_least(0.95, "near quadratic", 0.02),
            of_item("profiles", dataset, _worst_fit),
        )
    for dataset in MNIST:
        yield Claim(
            f"fig2.4/{dataset}-closed-form",
            f"{DATASETS[dataset]}: the closed-form posterior beats VI (gain, points).",
            between(5, 10, 3),
            gain(dataset, "closed_form", over="vi_init"),
        )
        yield Claim(
            f"fig2.4/{dataset}-oracle",
            f"{DATASETS[dataset]}: the oracle prior beats the closed form (gain, points).",
            between(5, 10, 3),
            gain(dataset, "oracle_diagonal", over="closed_form"),
        )
    for dataset in CIFAR:
        yield Claim(
            f"fig2.4/{dataset}-vacuous",
            f"{DATASETS[dataset]}: even the oracle's bounds are vacuous (best bound, %).",
            at_least(chance(dataset), "vacuous"),
            best(dataset, "vi_init", "closed_form", "oracle_diagonal"),
        )
    for dataset, points in zip(MNIST, (8.2, 7.5, 4.4), strict=True):
        yield Claim(
            f"fig2.5/{dataset}-skfac",
            f"{DATASETS[dataset]}: sK-FAC beats the diagonal oracle (gain, points).",
            near(points, 3),
            gain(dataset, "skfac", over="oracle_diagonal"),
        )
        yield revised(
            f"fig2.5/{dataset}-beats-diagonal",
            f"{DATASETS[dataset]}: sK-FAC beats the valid diagonal posterior (gain, points).",
            SIGNIFICANT,
            gain(dataset, "skfac", over="closed_form"),
        )


CLAIMS = (*_headline(), *_baselines("fig2.1", "mnist10"), *_all_baselines(), *_closed_forms())
