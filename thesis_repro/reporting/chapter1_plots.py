"""This module draws Figures 1.1 to 1.4 and A.5, and Table 1.1."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from thesis_repro.lab.results import Result
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.axes import in_per_cent, in_thousands
from thesis_repro.reporting.chapter1_schematics import show_pattern
from thesis_repro.reporting.curves import (
    Curve,
    at_accuracy,
    curves_of,
    error_at,
    generalisation_error,
    measured_epochs,
    shared_levels,
    sweep,
)
from thesis_repro.reporting.labels import ARCHITECTURES
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLACK, BLUE, GREEN, GREY, SKY, VERMILION

_AXIS = {"neyshabur": "$R$ / mean margin", "bartlett": "$R'$ / mean margin"}
_STYLES = ((BLUE, "o"), (VERMILION, "^"), (GREEN, "s"))
_GAP = "Generalisation error (test − training)"
_LEVEL: dict[str, Any] = {"color": "#999999", "lw": 0.8, "zorder": 0}
_THESIS: dict[str, Any] = {"marker": "D", "ms": 8, "ls": "", "mfc": "white", "mew": 1.6}
_RING: dict[str, Any] = {"marker": "o", "ms": 11, "ls": "", "mfc": "none", "color": BLACK}


def draw_three_data_sets(result: Result) -> Figure:
    """Return Figure 1.1: the error against the complexity, on three versions of CIFAR-10."""
    figure, (axes,) = panels(1, size=(6.4, 4.4), extra=0.5)
    levels = shared_levels(result, result["curves"])
    for curve, (colour, marker) in zip(result["curves"], _STYLES, strict=True):
        name = curve["augmentation"]
        _trace(axes, curve, color=colour, marker=marker, label=name.capitalize())
        if levels:
            printed = thesis_values.FIGURE_1_1_ERRORS[name] / 100
            axes.plot(levels[-1], printed, color=colour, zorder=1, **_THESIS)
    _complexity_axes(axes, result, "CIFAR-10: one point for each epoch")
    handles = axes.get_legend_handles_labels()[0]
    handles.append(Line2D([], [], color=GREY, label="The thesis, at its last line", **_THESIS))
    handles.append(Line2D([], [], label="Equal complexity", **_LEVEL))
    for level in levels:
        axes.axvline(level, **_LEVEL)
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def draw_sweep(result: Result) -> Figure:
    """Return Figure 1.2 or A.5: the same curves for rising shares of augmented images."""
    figure, axes = panels(4, size=(4.8, 3.5), columns=2, extra=0.6)
    for name, left, right in zip(("translated", "elastic"), axes[::2], axes[1::2], strict=True):
        curves = sweep(result, name)
        colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(curves)))
        for curve, colour in zip(curves, colours, strict=True):
            _trace(left, curve, color=colour, marker="o", label=f"{curve['fraction']:.0%}")
        _complexity_axes(left, result, f"{name.capitalize()} copies")
        shares = [curve["fraction"] for curve in curves]
        for level in shared_levels(result, curves):
            left.axvline(level, **_LEVEL)
            errors = [error_at(curve, level) for curve in curves]
            right.plot(shares, errors, color=GREY, lw=1, zorder=1)
            right.scatter(shares, errors, c=colours, zorder=2)
            text = f"{_AXIS[result['measure']]} = {EngFormatter(places=1, sep='')(level)}"
            right.annotate(text, (0, errors[0]), (0, 7), textcoords="offset points", size="small")
        right.set(title="At equal complexity (the grey lines)", ylim=left.get_ylim())
        right.set(xlabel=f"Share of {name} copies", ylabel=_GAP)
        in_per_cent(right.xaxis, right.yaxis)
    handles, _ = axes[0].get_legend_handles_labels()
    figure.legend(
        handles=handles, loc="outside lower center", ncols=len(handles), title="Share of copies"
    )
    return figure


def draw_two_architectures(result: Result) -> Figure:
    """Return Figure 1.3: error and accuracy against complexity, with and without shared weights."""
    figure, axes = panels(6, extra=0.7)
    for name, upper, lower in zip(thesis_values.FIGURE_1_1_ERRORS, axes, axes[3:], strict=False):
        shared, local = curves_of(result, augmentation=name)
        for curve, field, colour, marker, label in (
            (shared, "complexity", BLUE, "o", "Convolutional, by the unrolled layer's norm"),
            (shared, "complexity_free", SKY, "o", "Convolutional, each shared weight once"),
            (local, "complexity", VERMILION, "^", "Locally connected"),
        ):
            _trace(upper, curve, field, color=colour, marker=marker, label=label)
            epochs = measured_epochs(curve, field)
            across = [epoch[field] for epoch in epochs]
            tested = [1 - epoch["test_error"] for epoch in epochs]
            lower.plot(across, tested, color=colour, marker=marker, ms=3, lw=0.7)
            lower.plot(across, [1 - e["train_error"] for e in epochs], color=colour, ls="--", lw=1)
            early = at_accuracy(curve, thesis_values.FIGURE_1_3_ACCURACY)
            if name == "translated" and early.get(field):
                lower.plot(early[field], 1 - early["test_error"], **_RING)
        _complexity_axes(upper, result, name.capitalize())
        _complexity_axes(lower, result, "")
        lower.set_ylabel("Accuracy")
    handles = axes[0].get_legend_handles_labels()[0]
    handles += [
        Line2D([], [], color=GREY, marker="o", ms=3, lw=0.7, label="Test accuracy"),
        Line2D([], [], color=GREY, ls="--", lw=1, label="Training accuracy"),
        Line2D([], [], label="The thesis's example: 40% training accuracy", **_RING),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def draw_layer_noise(result: Result) -> Figure:
    """Return Figure 1.4: the norm of random layers, measured and predicted."""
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
    """Return Table 1.1 as bars, with the thesis's printed values marked."""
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


def _trace(axes: Axes, curve: Curve, field: str = "complexity", **style: Any) -> None:
    """Draw a run's generalisation error against its complexity, with a point for each epoch."""
    epochs = measured_epochs(curve, field)
    errors = [generalisation_error(epoch) for epoch in epochs]
    axes.plot([epoch[field] for epoch in epochs], errors, ms=3.5, lw=0.7, **style)


def _complexity_axes(axes: Axes, result: Result, title: str) -> None:
    """Label the axes of such traces. Call it after drawing them."""
    axes.set(title=title, xlabel=_AXIS[result["measure"]], ylabel=_GAP)
    if any(np.size(line.get_xdata()) for line in axes.lines):
        axes.set_xscale("log")
        in_thousands(axes.xaxis)
    in_per_cent(axes.yaxis)
