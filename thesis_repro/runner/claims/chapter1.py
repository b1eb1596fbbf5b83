"""This module has the claims of chapter 1, on spectral complexity."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from scipy import stats

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.curves import (
    Curve,
    Epoch,
    at_accuracy,
    curves_of,
    error_at,
    first_fitted,
    generalisation_error,
    measured_epochs,
    reading_levels,
    shared_levels,
    sweep,
)
from thesis_repro.runner.claims.criteria import (
    LOWER,
    NEGLIGIBLE,
    SEVERAL_ORDERS,
    Criterion,
    at_least,
    difference,
    stated,
    within_factor,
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

_EXPERIMENTS = "ch1_spectral.experiments:"
_EARLY_ACCURACY = thesis_values.FIGURE_1_3_ACCURACY
# How far a value that was read by eye from the author's plot may be off: an error in points, and
# anything else as a share of itself.
_ERROR_BY_EYE, _SHARE_BY_EYE = 1.0, 0.1
# Table 1.1 prints its exponents to the nearest half.
_EXPONENT_ROUNDING = 0.25
# These orders of magnitude are 12%. Another seed moves the final complexity by up to 8%.
_CLEAR_ORDERS = 0.05


def _on_curves(read: Measure, *names: str) -> Measure:
    """Return `read`, marked as reading these curves and the control's, which sets the levels."""
    return Scoped(read, Scope(f"{_EXPERIMENTS}some_curves", ("control", *names)))


def _errors_at_equal_complexity(result: Result, curves: Sequence[Curve]) -> list[float]:
    """Return each curve's error in points, at the highest level that all of them reach."""
    levels = shared_levels(result, curves)
    if not levels:
        return [math.nan for _ in curves]
    return [100 * error_at(curve, levels[-1]) for curve in curves]


def _error_at_last_level(name: str) -> Measure:
    """Return a measure of one curve's error where the thesis's was read, in points."""

    def measure(result: Result) -> float:
        (curve,) = curves_of(result, augmentation=name)
        levels = reading_levels(result)
        return 100 * error_at(curve, levels[-1]) if levels else math.nan

    return _on_curves(measure, name)


def _advantage(name: str, over: str) -> Measure:
    """Return a measure of how many points one curve lies below another at equal complexity."""

    def measure(result: Result) -> float:
        curves = curves_of(result, augmentation=name) + curves_of(result, augmentation=over)
        lower, upper = _errors_at_equal_complexity(result, curves)
        return upper - lower

    return _on_curves(measure, name, over)


def _on_control(read: Callable[[list[float], list[float]], float]) -> Measure:
    """Return a measure that gives `read` the control run's complexities and errors by epoch."""

    def measure(result: Result) -> float:
        epochs = measured_epochs(curves_of(result, augmentation="control")[0])
        if len(epochs) < 2:
            return math.nan
        complexities = [epoch["complexity"] for epoch in epochs]
        return float(read(complexities, [generalisation_error(epoch) for epoch in epochs]))

    return _on_curves(measure)


def _fall(name: str, complexity: str) -> Measure:
    """Return a measure of the fitted fall in error as the share of copies goes from 0 to 50%."""

    def measure(result: Result) -> float:
        curves = sweep(result, name)
        shares = [curve["fraction"] for curve in curves]
        errors = _errors_at_equal_complexity(result, curves)
        return -0.5 * float(stats.linregress(shares, errors).slope)

    return Scoped(measure, Scope(f"{_EXPERIMENTS}augmentation_sweep", (complexity, name)))


def _figure_1_1() -> Iterator[Claim]:
    for name, error in thesis_values.FIGURE_1_1_ERRORS.items():
        yield revised(
            f"fig1.1/{name}-at-last-line",
            f"{name.capitalize()}: generalisation error at the last grey line (points).",
            stated(error, _ERROR_BY_EYE),
            _error_at_last_level(name),
        )
    growth, axis = thesis_values.FIGURE_1_1_GROWTH, thesis_values.FIGURE_1_1_AXIS
    yield revised(
        "fig1.1/scale",
        "Control: the last epoch's complexity over the first's.",
        stated(growth, _SHARE_BY_EYE * growth),
        _on_control(lambda complexities, _: complexities[-1] / complexities[0]),
    )
    yield Claim(
        "fig1.1/axis",
        "Control: the last epoch's complexity, which only the author's plot gives.",
        stated(axis, _SHARE_BY_EYE * axis),
        _on_control(lambda complexities, _: complexities[-1]),
    )
    yield revised(
        "fig1.1/correlates",
        "Across the control run's epochs, complexity follows the error (rank correlation).",
        at_least(0.9, "correlates"),
        _on_control(lambda complexities, errors: stats.spearmanr(complexities, errors).statistic),
    )
    pairs = ("translated", "control"), ("elastic", "control"), ("translated", "elastic")
    for name, over in pairs:
        yield revised(
            f"fig1.1/{name}-under-{over}",
            f"At equal complexity, the {name} set's error is below the {over} set's (points).",
            LOWER,
            _advantage(name, over),
        )


def _sweeps() -> Iterator[Claim]:
    for entry, symbol, complexity in (("fig1.2", "R", "neyshabur"), ("figA.5", "R'", "bartlett")):
        for name in ("translated", "elastic"):
            yield Claim(
                f"{entry}/{name}-falls",
                f"At equal {symbol}/margin, the error falls as {name} copies go from 0 to 50% "
                "(fitted fall, points).",
                LOWER,
                _fall(name, complexity),
                revised=True,
                rests_on="ablation.shift" if name == "translated" else "ablation.elastic",
            )


def _on_last_epochs(name: str, read: Callable[[Epoch, Epoch], float]) -> Measure:
    """Return a measure on the last epochs of the convolutional and locally connected networks."""

    def measure(result: Result) -> float:
        convolutional, local = curves_of(result, augmentation=name)
        return read(convolutional["epochs"][-1], local["epochs"][-1])

    return Scoped(measure, Scope(f"{_EXPERIMENTS}architecture_pair", (name, None)))


def _on_early_epochs(read: Callable[[Epoch, Epoch], float]) -> Measure:
    """Return a measure on the two networks at 40% training accuracy on the translated set."""

    def measure(result: Result) -> float:
        curves = curves_of(result, augmentation="translated")
        return read(*(at_accuracy(curve, _EARLY_ACCURACY) for curve in curves))

    scope = Scope(f"{_EXPERIMENTS}architecture_pair", ("translated", _EARLY_ACCURACY))
    return Scoped(measure, scope)


def _orders_above(first: Epoch, second: Epoch, field: str) -> float:
    """Return by how many orders of magnitude the first epoch's complexity is the higher."""
    if not (first.get(field) and second.get(field)):
        return math.nan
    return math.log10(first[field] / second[field])


def _excess_overfitting(convolutional: Epoch, local: Epoch) -> float:
    """Return the lesser of the convolutional network's leads in accuracy and in error."""
    error = generalisation_error(convolutional) - generalisation_error(local)
    accuracy = local["train_error"] - convolutional["train_error"]
    return 100 * min(error, accuracy)


def _for_both_norms(
    id: str, text: str, criterion: Criterion, measure_of: Callable[[str], Measure]
) -> Claim:
    """Return a claim on complexities, with a reading for each Frobenius norm of a convolution."""
    operator = "with the norm of the unrolled layer, as in the author's code"
    free = "with each shared weight counted once, as in the theorem"
    return with_two_readings(
        id,
        text,
        criterion,
        Reading(operator, measure_of("complexity")),
        Reading(free, measure_of("complexity_free")),
    )


def _final_order(name: str) -> Iterator[Claim]:
    """Yield the two halves of the misordering that Figure 1.3 shows on one data set."""

    def orders_below(field: str) -> Measure:
        return _on_last_epochs(name, lambda shared, local: _orders_above(local, shared, field))

    yield revised(
        f"fig1.3/{name}-overfits",
        f"{name.capitalize()}: the convolutional network ends with the higher training accuracy "
        "and the higher generalisation error (lesser excess, points).",
        difference(2, "higher"),
        _on_last_epochs(name, _excess_overfitting),
    )
    yield _for_both_norms(
        f"fig1.3/{name}-misordered",
        f"{name.capitalize()}: it ends with the lower complexity all the same (orders of "
        "magnitude below the locally connected network).",
        difference(_CLEAR_ORDERS, "lower"),
        orders_below,
    )


def _figure_1_3() -> Iterator[Claim]:
    def early_orders(field: str) -> Measure:
        return _on_early_epochs(lambda shared, local: _orders_above(shared, local, field))

    yield from _final_order("control")
    yield from _final_order("elastic")
    yield revised(
        "fig1.3/early-errors",
        "Translated: at 40% training accuracy neither network overfits (larger error, points).",
        NEGLIGIBLE,
        _on_early_epochs(lambda *pair: 100 * max(map(generalisation_error, pair))),
    )
    yield _for_both_norms(
        "fig1.3/early-complexity",
        "Translated: there the convolutional network's complexity is far higher (orders of "
        "magnitude).",
        SEVERAL_ORDERS,
        early_orders,
    )


def _over_prediction(kind: str, prediction: str) -> Measure:
    """Return a measure of the mean ratio of one layer's noise to a prediction of its norm."""
    return lambda result: fmean(row[kind]["mean"] / row[prediction] for row in result["rows"])


def _shared_over_unshared(field: str) -> Measure:
    """Return a measure of the mean ratio of convolutional noise to locally connected noise."""

    def measure(result: Result) -> float:
        rows = result["rows"]
        return fmean(row["convolutional"][field] / row["locally_connected"][field] for row in rows)

    return measure


def _figure_1_4() -> Iterator[Claim]:
    for kind in ("convolutional", "locally_connected"):
        yield with_two_readings(
            f"fig1.4/{kind}",
            f"The prediction is close for {kind.replace('_', ' ')} noise (measured / predicted).",
            within_factor(1.25, "close"),
            Reading(
                "with the factor of 1.4 in the author's code", _over_prediction(kind, "predicted")
            ),
            Reading(
                "without the factor of 1.4 in the author's code",
                _over_prediction(kind, "leading_term"),
            ),
        )
    yield revised(
        "fig1.4/same-norm",
        "Sharing the weights leaves the mean norm as it is (convolutional / locally connected).",
        within_factor(1.25, "the same"),
        _shared_over_unshared("mean"),
    )
    yield revised(
        "fig1.4/concentrated",
        "The locally connected norm is much more concentrated (ratio of the deviations).",
        at_least(2, "much more"),
        _shared_over_unshared("deviation"),
    )


def _constant(network: str, column: str) -> Measure:
    """Return a measure of one cell of Table 1.1."""
    return lambda result: {row["network"]: row for row in result["rows"]}[network][column]


def _table_1_1() -> Iterator[Claim]:
    before, after = _constant("VGG-16", "log10_neyshabur"), _constant("VGG-16", "log10_thesis")
    yield revised(
        "table1.1/shrinks",
        "VGG-16: the thesis's constant is far below Neyshabur's (orders of magnitude).",
        difference(1, "orders of magnitude"),
        lambda result: before(result) - after(result),
    )
    for network, printed in thesis_values.TABLE_1_1.items():
        columns = {"neyshabur": "Neyshabur's", "thesis": "the thesis's"}
        for (column, whose), value in zip(columns.items(), printed, strict=True):
            yield Claim(
                f"table1.1/{network.lower()}-{column}",
                f"{network}: log10 of {whose} constant.",
                stated(value, _EXPONENT_ROUNDING),
                _constant(network, f"log10_{column}"),
            )


def _random_over_true(result: Result) -> float:
    """Return by how many orders of magnitude the most random labels raise the complexity."""
    true, *_, random = (curve["epochs"][first_fitted(curve)] for curve in result["curves"])
    return _orders_above(random, true, "complexity")


def _random_labels() -> Iterator[Claim]:
    yield revised(
        "extra.random_labels/higher",
        "Once the labels are fitted, the complexity is higher if they are random (orders of "
        "magnitude).",
        difference(_CLEAR_ORDERS, "higher"),
        _random_over_true,
    )


CLAIMS = (
    *_figure_1_1(),
    *_sweeps(),
    *_figure_1_3(),
    *_figure_1_4(),
    *_table_1_1(),
    *_random_labels(),
)
