"""The claims of chapter 1.

Errors that were read by eye from the author's plot may be off by 5 points. One error is "lower"
than another if it is so by 2 points, about three standard errors on 10,000 test images.
"""

import math
from collections.abc import Iterator

import numpy as np

from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.curves import (
    curves_of,
    error_at,
    generalisation_error,
    shared_levels,
    sweep,
)
from thesis_repro.reporting.results import Result
from thesis_repro.runner.claims.measures import Measure
from thesis_repro.runner.claims.model import Claim, at_least, near, within_factor

LOWER = at_least(2, "lower")


def _error_at_the_authors_level(name: str) -> Measure:
    return lambda result: 100 * error_at(curves_of(result, augmentation=name)[0], 2e7)


def _advantage(name: str, over: str) -> Measure:
    def measure(result: Result) -> float:
        (better,), (worse,) = (curves_of(result, augmentation=each) for each in (name, over))
        levels = shared_levels(result["curves"])
        gaps = (error_at(worse, level) - error_at(better, level) for level in levels)
        return 100 * min(gaps, default=math.nan)

    return measure


def _fall(name: str) -> Measure:
    def measure(result: Result) -> float:
        curves = sweep(result, name)
        shares = [curve["fraction"] for curve in curves]
        errors = ([error_at(curve, level) for curve in curves] for level in shared_levels(curves))
        slopes = (float(np.polyfit(shares, row, 1)[0]) for row in errors)
        return -50 * max(slopes, default=math.nan)

    return measure


def _misorder(name: str) -> Measure:
    def measure(result: Result) -> float:
        last = [curve["epochs"][-1] for curve in curves_of(result, augmentation=name)]
        if not all(epoch["complexity"] for epoch in last):
            return math.nan
        simpler, other = sorted(last, key=lambda epoch: epoch["complexity"])
        return 100 * (generalisation_error(simpler) - generalisation_error(other))

    return measure


def _invariance() -> Iterator[Claim]:
    for name, error in (("control", 32), ("translated", 18.5), ("elastic", 25.5)):
        yield Claim(
            f"fig1.1/{name}-error",
            f"{name.capitalize()}: generalisation error at R/margin = 2e7, or at the end if the "
            "run never gets there (points).",
            near(error, 5),
            _error_at_the_authors_level(name),
        )
    yield Claim(
        "fig1.1/scale",
        "The control run's R/margin ends near 2e7.",
        within_factor(2e7, 10),
        lambda result: result["curves"][0]["epochs"][-1]["complexity"] or math.nan,
    )
    for name, over in (
        ("translated", "control"),
        ("elastic", "control"),
        ("translated", "elastic"),
    ):
        yield Claim(
            f"fig1.1/{name}-below-{over}",
            f"At equal complexity, the {name} set's error is below the {over} set's (points).",
            LOWER,
            _advantage(name, over),
        )
    for entry, measure in (("fig1.2", "R"), ("figA.5", "R'")):
        for name in ("translated", "elastic"):
            yield Claim(
                f"{entry}/{name}",
                f"At equal {measure}/margin, the error falls as {name} copies go from 0 to 50% "
                "(fitted fall, points).",
                LOWER,
                _fall(name),
            )
    for name in ("control", "elastic"):
        yield Claim(
            f"fig1.3/{name}-misordered",
            f"{name.capitalize()}: the network with the lower final complexity has the higher "
            "generalisation error (excess, points).",
            at_least(2, "misordered"),
            _misorder(name),
        )


def _noise_ratio(kind: str) -> Measure:
    return lambda result: float(np.mean([r[kind]["mean"] / r["predicted"] for r in result["rows"]]))


def _constant(network: str, column: str) -> Measure:
    return lambda result: {row["network"]: row for row in result["rows"]}[network][column]


def _constants() -> Iterator[Claim]:
    for kind in ("convolutional", "locally_connected"):
        yield Claim(
            f"fig1.4/{kind}",
            f"The prediction is close for {kind.replace('_', ' ')} noise (measured / predicted).",
            within_factor(1, 1.25),
            _noise_ratio(kind),
        )
    for network, printed in thesis_values.TABLE_1_1.items():
        for whose, value in zip(("neyshabur", "thesis"), printed, strict=True):
            name = "Neyshabur's" if whose == "neyshabur" else "the thesis's"
            yield Claim(
                f"table1.1/{network.lower()}-{whose}",
                f"{network}: log10 of {name} constant.",
                near(value, 0.5),
                _constant(network, f"log10_{whose}"),
            )


CLAIMS = (*_invariance(), *_constants())
