"""The claims of chapter 1.

Errors that were read by eye from the author's plot may be off by 5 points. One error is "lower"
than another if it is so by 2 points, about three standard errors on 10,000 test images.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.curves import (
    Curve,
    at_accuracy,
    curves_of,
    error_at,
    generalisation_error,
    measured_epochs,
    reading_levels,
    sweep,
)
from thesis_repro.runner.claims.measures import Measure
from thesis_repro.runner.claims.model import (
    Claim,
    Scope,
    Scoped,
    at_least,
    at_most,
    near,
    revised,
    within_factor,
)

# Another seed moves an error on these curves by up to 8 points, and a gap between two likewise.
_REACH = 10
LOWER = at_least(2, "lower", _REACH)
_EXPERIMENTS = "ch1_spectral.experiments:"
_EARLY_ACCURACY = 0.4


def _on_curves(read: Measure, *names: str) -> Measure:
    """Every reading needs the control run, which sets the levels."""
    return Scoped(read, Scope(f"{_EXPERIMENTS}some_curves", ("control", *names)))


def _errors(result: Result, name: str) -> np.ndarray:
    """In points, at each level."""
    (curve,) = curves_of(result, augmentation=name)
    return 100 * np.array([error_at(curve, at) for at in reading_levels(result)] or [math.nan])


def _error(name: str) -> Measure:
    return _on_curves(lambda result: float(_errors(result, name)[-1]), name)


def _advantage(name: str, over: str) -> Measure:
    return _on_curves(lambda r: float(min(_errors(r, over) - _errors(r, name))), name, over)


def _spread(result: Result) -> float:
    return float(np.ptp([_errors(result, name)[-1] for name in thesis_values.FIGURE_1_1_ERRORS]))


def _on_control(read: Callable[[list[float], list[float]], float]) -> Measure:
    """`read` gets the complexity and the error of each epoch."""

    def measure(result: Result) -> float:
        epochs = measured_epochs(curves_of(result, augmentation="control")[0])
        columns = [epoch["complexity"] for epoch in epochs], [*map(generalisation_error, epochs)]
        return float(read(*columns)) if len(epochs) > 1 else math.nan

    return _on_curves(measure)


def _fall(name: str, complexity: str) -> Measure:
    def measure(result: Result) -> float:
        curves = sweep(result, name)
        shares = [curve["fraction"] for curve in curves]
        errors = ([error_at(curve, level) for curve in curves] for level in reading_levels(result))
        slopes = (stats.linregress(shares, row).slope for row in errors)
        return -50 * float(max(slopes, default=math.nan))

    return Scoped(measure, Scope(f"{_EXPERIMENTS}augmentation_sweep", (complexity, name)))


def _invariance() -> Iterator[Claim]:
    for name, error in thesis_values.FIGURE_1_1_ERRORS.items():
        yield revised(
            f"fig1.1/{name}-error",
            f"{name.capitalize()}: generalisation error at the last grey line (points).",
            near(error, 5)._replace(reach=(_REACH, _REACH)),
            _error(name),
        )
    yield revised(
        "fig1.1/scale",
        "The control run's R/margin rises during training (last epoch over first).",
        within_factor(thesis_values.FIGURE_1_1_GROWTH, 1.5),
        _on_control(lambda complexities, _: complexities[-1] / complexities[0]),
    )
    yield Claim(
        "fig1.1/axis",
        "In the author's plot, though not in the text, the control run's R/margin ends near 2e7.",
        within_factor(thesis_values.FIGURE_1_1_AXIS, 10),
        _on_control(lambda complexities, _: complexities[-1]),
    )
    yield revised(
        "fig1.1/correlates",
        "Across the control run's epochs, complexity follows the error (rank correlation).",
        at_least(0.9, "correlates", 0.03),
        _on_control(lambda *columns: stats.spearmanr(*columns).statistic),
    )
    yield revised(
        "fig1.1/errors-differ",
        "At equal complexity the three sets' errors differ (range at the last line, points).",
        at_least(2, "different", _REACH),
        _on_curves(_spread, "translated", "elastic"),
    )
    for name, over in (
        ("translated", "control"),
        ("elastic", "control"),
        ("translated", "elastic"),
    ):
        yield revised(
            f"fig1.1/{name}-below-{over}",
            f"At equal complexity, the {name} set's error is below the {over} set's (least gap "
            "at the three lines, points).",
            LOWER,
            _advantage(name, over),
        )
    for entry, symbol, complexity in (("fig1.2", "R", "neyshabur"), ("figA.5", "R'", "bartlett")):
        for name in ("translated", "elastic"):
            yield revised(
                f"{entry}/{name}",
                f"At equal {symbol}/margin, the error falls as {name} copies go from 0 to 50% "
                "(least fitted fall at the three lines, points).",
                LOWER,
                _fall(name, complexity),
            )


def _on_pair(
    name: str, read: Callable[[Curve, Curve], float], until: float | None = None
) -> Measure:
    """`read` gets the convolutional network's curve and the locally connected one's."""
    scope = Scope(f"{_EXPERIMENTS}architecture_pair", (name, until))
    return Scoped(lambda result: read(*curves_of(result, augmentation=name)), scope)


def _orders(first: dict[str, float], second: dict[str, float]) -> float:
    """By how many orders of magnitude the first epoch's complexity is the higher."""
    pair = first["complexity"], second["complexity"]
    return math.log10(pair[0] / pair[1]) if all(pair) else math.nan


def _excess(shared: Curve, local: Curve) -> float:
    first, second = shared["epochs"][-1], local["epochs"][-1]
    gap = generalisation_error(first) - generalisation_error(second)
    return 100 * min(gap, second["train_error"] - first["train_error"])


def _early(read: Callable[[dict[str, float], dict[str, float]], float]) -> Measure:
    """`read` gets one epoch of each network, so an ablation need not train beyond it."""
    return _on_pair(
        "translated",
        lambda *pair: read(*(at_accuracy(curve, _EARLY_ACCURACY) for curve in pair)),
        _EARLY_ACCURACY,
    )


def _architectures() -> Iterator[Claim]:
    for name in ("control", "elastic"):
        yield revised(
            f"fig1.3/{name}-overfits",
            f"{name.capitalize()}: the convolutional network ends with the higher training "
            "accuracy and the higher generalisation error (lesser excess, points).",
            at_least(2, "higher"),
            _on_pair(name, _excess),
        )
        yield revised(
            f"fig1.3/{name}-misordered",
            f"{name.capitalize()}: it ends with the lower complexity all the same (orders of "
            "magnitude below the locally connected network).",
            at_least(0, "lower", 0.05),
            _on_pair(name, lambda a, b: _orders(b["epochs"][-1], a["epochs"][-1])),
        )
    yield revised(
        "fig1.3/early-errors",
        "Translated: at 40% training accuracy neither network overfits (larger error, points).",
        at_most(5, "about 0"),
        _early(lambda *pair: 100 * max(map(generalisation_error, pair))),
    )
    yield revised(
        "fig1.3/early-complexity",
        "Translated: there the convolutional network's complexity is far higher (orders of "
        "magnitude).",
        at_least(2, "several", 0.1),
        _early(_orders),
    )
    yield revised(
        "fig1.3/same-order",
        "Control: the two networks' bounds end within an order of magnitude (orders apart).",
        at_most(1, "the same order", 0.05),
        _on_pair("control", lambda a, b: abs(_orders(a["epochs"][-1], b["epochs"][-1]))),
    )


def _mean_ratio(kind: str, field: str, over: str | None = None) -> Measure:
    """Over the other kind of layer, or else over the prediction."""

    def measure(result: Result) -> float:
        rows = result["rows"]
        under = [row[over][field] if over else row["predicted"] for row in rows]
        return float(np.mean(np.divide([row[kind][field] for row in rows], under)))

    return measure


def _constant(network: str, column: str) -> Measure:
    return lambda result: {row["network"]: row for row in result["rows"]}[network][column]


def _constants() -> Iterator[Claim]:
    for kind in ("convolutional", "locally_connected"):
        yield Claim(
            f"fig1.4/{kind}",
            f"The prediction is close for {kind.replace('_', ' ')} noise (measured / predicted).",
            within_factor(1, 1.25),
            _mean_ratio(kind, "mean"),
        )
    yield revised(
        "fig1.4/same-norm",
        "Sharing the weights leaves the mean norm as it is (convolutional / locally connected).",
        within_factor(1, 1.25),
        _mean_ratio("convolutional", "mean", "locally_connected"),
    )
    yield revised(
        "fig1.4/concentrated",
        "The locally connected norm is much more concentrated (ratio of the deviations).",
        at_least(2, "much more", 0.2),
        _mean_ratio("convolutional", "deviation", "locally_connected"),
    )
    for network, printed in thesis_values.TABLE_1_1.items():
        for whose, value in zip(("neyshabur", "thesis"), printed, strict=True):
            name = "Neyshabur's" if whose == "neyshabur" else "the thesis's"
            yield Claim(
                f"table1.1/{network.lower()}-{whose}",
                f"{network}: log10 of {name} constant.",
                near(value, 0.5)._replace(reach=(0, 0)),  # nothing in it is random
                _constant(network, f"log10_{whose}"),
            )


CLAIMS = (*_invariance(), *_architectures(), *_constants())
