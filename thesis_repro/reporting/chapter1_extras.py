"""This module draws and tabulates the two experiments that chapter 1 discusses but omits."""

import statistics

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from thesis_repro.lab.results import Result
from thesis_repro.reporting.curves import (
    FITTED_ERROR,
    Curve,
    curves_of,
    first_fitted,
    generalisation_error,
    measured_epochs,
)
from thesis_repro.reporting.labels import ARCHITECTURES
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, ORANGE, VERMILION
from thesis_repro.summary.tables import Table, number, percent, significant

# A scrambled network's curves share next to no complexity, so they are compared at these errors.
_GAPS = (0.1, 0.4)
_COMPLEXITY = "$R$ / mean margin"
_COLOURS = {"convolutional": BLUE, "scrambled": VERMILION}


def draw_random_labels(result: Result) -> Figure:
    """Return each run's complexity and its generalisation error, against its training accuracy."""
    figure, (left, right) = panels(2, size=(4.6, 3.7), extra=0.4)
    for curve in result["curves"]:
        colour = {0: BLUE, 1: VERMILION}.get(curve["fraction"], ORANGE)
        epochs = measured_epochs(curve)
        accuracies = [1 - epoch["train_error"] for epoch in epochs]
        complexities = [epoch["complexity"] for epoch in epochs]
        gaps = [generalisation_error(epoch) for epoch in epochs]
        left.plot(accuracies, complexities, "o-", ms=3, lw=0.8, color=colour, label=_labels(curve))
        right.plot(accuracies, gaps, "o-", ms=3, lw=0.8, color=colour)
    left.set(ylabel=_COMPLEXITY, ylim=(0, None), title="Spectral complexity")
    right.set(ylabel="Test error − training error", title="Generalisation error")
    left.yaxis.set_major_formatter(EngFormatter(sep=""))
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes in (left, right):
        axes.set_xlabel("Training accuracy")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def random_labels_table(result: Result) -> Table:
    """Return each run at the first epoch that fits its labels, or at its last."""
    rows = []
    for curve in result["curves"]:
        index = first_fitted(curve)
        epoch = curve["epochs"][index]
        rows.append(
            [
                _labels(curve),
                number(index + 1),
                percent(epoch["train_error"]),
                percent(epoch["test_error"]),
                significant(epoch["complexity"]),
                significant(epoch["complexity_free"]),
            ]
        )
    header = ["Labels", "Epoch", "Training error %", "Test error %", "R / margin"]
    return Table(
        [*header, "The same, over free parameters"],
        rows,
        f"Each run at its first epoch with at most {FITTED_ERROR:.0%} training error, or at its "
        "last. Its test labels are randomised like its training labels.",
    )


def draw_invariance(result: Result) -> Figure:
    """Return Figure 1.1 for each kind of network, and how often a shift changes a prediction."""
    figure, (*firsts, last) = panels(3, extra=0.6)
    firsts[1].sharex(firsts[0])
    firsts[1].sharey(firsts[0])
    firsts[0].xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes, (architecture, colour) in zip(firsts, _COLOURS.items(), strict=True):
        for curve in curves_of(result, architecture=architecture):
            is_control = curve["augmentation"] == "control"
            style = "o-" if is_control else "^--"
            face = colour if is_control else "white"
            epochs = measured_epochs(curve)
            complexities = [epoch["complexity"] for epoch in epochs]
            gaps = [generalisation_error(epoch) for epoch in epochs]
            axes.plot(complexities, gaps, style, color=colour, mfc=face, ms=3.5, lw=0.8)
            shifts = [test["shift"] for test in curve["shifted"]]
            changed = [test["changed"] for test in curve["shifted"]]
            label = f"{ARCHITECTURES[architecture]}, {curve['augmentation']} set"
            last.plot(shifts, changed, style, color=colour, mfc=face, ms=5, label=label)
        axes.set(title=ARCHITECTURES[architecture], xlabel=_COMPLEXITY)
        axes.set_ylabel("Test error − training error")
    last.set(title="After training", xlabel="Largest shift, in pixels")
    last.set(ylabel="Predictions that a shift changes", ylim=(0, None))
    for axes in (*firsts, last):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def invariance_table(result: Result) -> Table:
    """Return each run's complexity at equal generalisation errors, and its test on shifts."""
    rows = []
    for curve in result["curves"]:
        plain, *shifted = curve["shifted"]
        rows.append(
            [
                ARCHITECTURES[curve["architecture"]],
                curve["augmentation"],
                significant(_typical_complexity(curve)),
                percent(plain["error"]),
                percent(shifted[0]["changed"]),
                percent(shifted[-1]["changed"]),
            ]
        )
    header = ["Network", "Training set", "R / margin", "Error on plain images %"]
    _, *tests = result["curves"][0]["shifted"]
    header += [f"Changed by shifts up to {test['shift']}, %" for test in (tests[0], tests[-1])]
    return Table(
        header,
        rows,
        f"R / margin is the median over the epochs with a generalisation error of {_GAPS[0]:.0%} "
        f"to {_GAPS[1]:.0%}. The other columns test the final networks on the same test images, "
        "with shifts in pixels.",
    )


def _typical_complexity(curve: Curve) -> float | None:
    """Return the median complexity at the compared generalisation errors, or None without any."""
    low, high = _GAPS
    epochs = [each for each in measured_epochs(curve) if low <= generalisation_error(each) <= high]
    if not epochs:
        return None
    return statistics.median(epoch["complexity"] for epoch in epochs)


def _labels(curve: Curve) -> str:
    return f"{curve['fraction']:.0%} random labels" if curve["fraction"] else "True labels"
