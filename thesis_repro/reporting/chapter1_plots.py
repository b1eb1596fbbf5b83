"""Figures 1.1 to 1.4 and A.5."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.chapter1_schematics import show_pattern
from thesis_repro.reporting.curves import (
    Curve,
    curves_of,
    error_at,
    generalisation_error,
    measured_epochs,
    reading_levels,
    sweep,
)
from thesis_repro.reporting.labels import ARCHITECTURES
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREEN, GREY, VERMILION

_AXIS = {"neyshabur": "$R$ / mean margin", "bartlett": "$R'$ / mean margin"}
_STYLES = ((BLUE, "o"), (VERMILION, "^"), (GREEN, "s"))
_GAP = "Generalisation error (test − training)"


def draw_three_data_sets(result: Result) -> Figure:
    figure, (axes,) = panels(1, size=(6.2, 4.4), extra=0)
    for curve, (colour, marker) in zip(result["curves"], _STYLES, strict=True):
        _trace(axes, curve, color=colour, marker=marker, label=curve["augmentation"].capitalize())
    _frame(axes, result, "CIFAR-10: one point for each epoch")
    _mark_levels(axes, reading_levels(result))
    axes.legend()
    return figure


def draw_sweep(result: Result) -> Figure:
    figure, axes = panels(4, size=(4.8, 3.6), columns=2, extra=0)
    for name, left, right in zip(("translated", "elastic"), axes[::2], axes[1::2], strict=True):
        curves = sweep(result, name)
        colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(curves)))
        for curve, colour in zip(curves, colours, strict=True):
            _trace(left, curve, color=colour, marker="o", label=f"{curve['fraction']:.0%}")
        _frame(left, result, f"{name.capitalize()} copies")
        left.legend(title="Copies", fontsize="small", ncols=2)
        levels, shares = reading_levels(result), [curve["fraction"] for curve in curves]
        _mark_levels(left, levels)
        for level, (colour, marker) in zip(levels, _STYLES, strict=False):
            errors = [error_at(curve, level) for curve in curves]
            right.plot(
                shares,
                errors,
                color=colour,
                marker=marker,
                label=EngFormatter(places=1, sep="")(level),
            )
        right.set(
            title="At equal complexity (the grey lines)",
            xlabel=f"Share of {name} copies",
            ylabel=_GAP,
        )
        _in_per_cent(right.xaxis, right.yaxis)
        if levels:
            right.legend(title=_AXIS[result["measure"]], fontsize="small")
    return figure


def draw_two_architectures(result: Result) -> Figure:
    figure, axes = panels(6)
    names = ("control", "translated", "elastic")
    for name, upper, lower in zip(names, axes[:3], axes[3:], strict=True):
        curves = curves_of(result, augmentation=name)
        for curve, (colour, marker) in zip(curves, _STYLES, strict=False):
            style: dict[str, Any] = {
                "color": colour,
                "marker": marker,
                "label": ARCHITECTURES[curve["architecture"]],
            }
            _trace(upper, curve, **style)
            accuracies = [1 - epoch["train_error"] for epoch in curve["epochs"]]
            lower.plot(
                accuracies, [*map(generalisation_error, curve["epochs"])], ms=3, lw=0.7, **style
            )
        _frame(upper, result, name.capitalize())
        lower.set(xlabel="Training accuracy", ylabel=_GAP)
        _in_per_cent(lower.xaxis, lower.yaxis)
    handles, _ = axes[-1].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def draw_layer_noise(result: Result) -> Figure:
    figure, (left, right) = panels(2, size=(4.6, 3.9), extra=0)
    show_pattern(left, result["pattern"], "(a) A 1-D locally connected layer")
    rows = result["rows"]
    channels = [row["channels"] for row in rows]
    predicted, leading = ([row[key] for row in rows] for key in ("predicted", "leading_term"))
    term = r"Leading term: $\sqrt{\mathrm{filter\ length}}\,(\sqrt{a}+\sqrt{b})$"
    right.plot(channels, leading, color=GREY, ls="--", label=term)
    label = f"Predicted: {predicted[0] / leading[0]:.2g} times the leading term"
    right.plot(channels, predicted, color=GREEN, label=label)
    for kind, (colour, marker) in zip(
        ("convolutional", "locally_connected"), _STYLES, strict=False
    ):
        mean, deviation = ([row[kind][key] for row in rows] for key in ("mean", "deviation"))
        label = f"{ARCHITECTURES[kind]}, ± 1 deviation"
        right.errorbar(
            channels, mean, deviation, color=colour, marker=marker, capsize=3, label=label
        )
    right.set(title="(b) The norm of unit noise", xlabel="Channels, a = b", ylabel="Operator norm")
    right.set(xticks=channels, ylim=(0, None))
    right.legend(fontsize="small", loc="lower right")
    return figure


def draw_constants(result: Result) -> Figure:
    figure, (axes,) = panels(1, size=(5.6, 3.8), extra=0)
    rows = result["rows"]
    places, names = np.arange(len(rows)), [row["network"] for row in rows]
    printed = np.array([thesis_values.TABLE_1_1[name] for name in names])
    kinds = ("neyshabur", "Neyshabur et al.", GREY), ("thesis", "Theorem 1.3.1", BLUE)
    for side, (key, label, colour) in enumerate(kinds):
        across = places + 0.36 * side - 0.18
        axes.bar(across, [row[f"log10_{key}"] for row in rows], 0.34, color=colour, label=label)
        (dots,) = axes.plot(across, printed[:, side], "D", color=VERMILION, mec="white")
    dots.set_label("As printed in the thesis")
    axes.set_xticks(places, names)
    axes.set(ylabel="log10 of the architecture's constant", ylim=(0, 5))
    axes.legend(loc="upper left")
    return figure


def _trace(axes: Axes, curve: Curve, **style: Any) -> None:
    epochs = measured_epochs(curve)
    errors = [generalisation_error(epoch) for epoch in epochs]
    axes.plot([epoch["complexity"] for epoch in epochs], errors, ms=3.5, lw=0.7, **style)


def _frame(axes: Axes, result: Result, title: str) -> None:
    axes.set(title=title, xlabel=_AXIS[result["measure"]], ylabel=_GAP)
    if any(len(line.get_xydata()) for line in axes.lines):  # type: ignore[arg-type]
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 40 * low else (1, 2, 5)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
    _in_per_cent(axes.yaxis)


def _in_per_cent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")


def _mark_levels(axes: Axes, levels: list[float]) -> None:
    for level in levels:
        axes.axvline(level, color="#BBBBBB", lw=0.7, zorder=0)
