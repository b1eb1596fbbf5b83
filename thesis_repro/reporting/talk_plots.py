"""The talk's figures."""

import collections
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from thesis_repro.lab.results import Point, Result, talk_points
from thesis_repro.reporting import labels
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION

_LINE: dict[str, Any] = {"marker": "o", "ms": 4, "lw": 1.2}
_UNPROVED: dict[str, Any] = {"ls": (0, (2, 1.5)), "mfc": "none"}
_REFERENCE: dict[str, Any] = {"ls": ":", "marker": ""}


def draw_bounds(result: Result) -> Figure:
    """A column for each task, and a row for each stopping error if there are any."""
    tasks = list(dict.fromkeys((s["dataset"], s["architecture"]) for s in result["series"]))
    method = result["series"][0]["method"]
    stops = {
        task: sorted({p.get("stopping_error", 0) for p in talk_points(result, *task, method)})
        for task in tasks
    }
    rows = max(map(len, stops.values()))
    figure, axes = panels(rows * len(tasks), columns=len(tasks), size=(3.9, 3.1), extra=0.8)
    for column, task in enumerate(tasks):
        for row, panel in enumerate(axes[column :: len(tasks)]):
            if row < len(stops[task]):
                _bounds_panel(panel, result, task, stops[task][row])
            else:
                panel.set_axis_off()
    _legend(figure, axes[0], 3 if len(tasks) > 1 else 1)
    return figure


def _bounds_panel(axes: Axes, result: Result, task: tuple[str, str], stop: float) -> None:
    for series in result["series"]:
        if (series["dataset"], series["architecture"]) != task:
            continue
        points = [p for p in series["points"] if p.get("stopping_error", 0) == stop]
        if series["method"] == "prefix_holdout":
            label = "Hold-out bound, the prior's network (certified)"
            _curve(axes, points, _certified, label, PURPLE, marker="*", ms=7)
        elif series["method"] == "oracle_covariance":
            label = "Oracle covariance (no certificate)"
            _curve(
                axes, points, itemgetter("published_bound"), label, BLACK, marker="X", **_UNPROVED
            )
        else:
            _curve(axes, points, _certified, "PAC-Bayes (certified)", BLUE, ms=3.5)
            label = "Without Monte Carlo and union terms (unproved)"
            _curve(axes, points, itemgetter("published_bound"), label, BLUE, ms=7, **_UNPROVED)
            _curve(
                axes,
                points,
                itemgetter("empirical_risk"),
                "Gibbs error on the rest",
                ORANGE,
                marker="s",
            )
            label = "Test error of the posterior's mean"
            _curve(axes, points, itemgetter("test_error"), label, GREY, **_REFERENCE)
    title = labels.task_title(*task) + (f", stopped at {stop:.0%}" if stop else "")
    axes.set(title=title, xlabel="Prefix fraction", ylabel="Error")
    if stop:
        axes.set_ylim(bottom=0)
    else:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        ticks = [t for t in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1) if low <= t <= high]
        axes.set_yticks(ticks)
        axes.minorticks_off()
    axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")


def draw_distances(result: Result) -> Figure:
    figure, axes = panels(len(result["curves"]), columns=2, size=(4.4, 3.1))
    for panel, curve in zip(axes, result["curves"], strict=True):
        _curve(panel, curve["points"], itemgetter("prefix"), "The prefix alone", BLUE)
        _curve(
            panel, curve["points"], itemgetter("ghost"), "With ghost samples", VERMILION, marker="^"
        )
        title = labels.task_title(curve["dataset"], curve["architecture"])
        panel.set(title=title, xlabel="Prefix fraction", ylim=(0, None))
        panel.set_ylabel("Squared distance / examples left")
        panel.ticklabel_format(axis="y", scilimits=(0, 0), useMathText=True)
    _legend(figure, axes[0], 2)
    return figure


def draw_gibbs(result: Result) -> Figure:
    figure, axes = panels(2, size=(4.8, 3.6), extra=0.8)
    lines: list[tuple[str, str, str, dict[str, Any]]] = [
        ("lever", "Lever's bound (optimistic)", BLUE, _UNPROVED),
        ("private_sample", "Privacy bound, one sample (optimistic)", VERMILION, _UNPROVED),
        ("private_prior", "Privacy bound, private prior and (C.28) (optimistic)", GREEN, _UNPROVED),
        ("train_error", "Training error", BLACK, {"marker": "s"}),
        ("test_error", "Test error", GREY, _REFERENCE),
    ]
    for panel, curve in zip(axes, result["curves"], strict=True):
        for name, label, colour, style in lines:
            _curve(panel, curve["points"], itemgetter(name), label, colour, "temperature", **style)
        panel.set(title=f"MNIST, {curve['labels']} labels", xscale="log", ylim=(0, 1.03))
        panel.set(xlabel="Inverse temperature", ylabel="Error")
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(
        figure, axes[0], 2, "SGLD stands in for exact Gibbs samples, so no curve is a certificate"
    )
    return figure


def draw_oracle(result: Result) -> Figure:
    figure, (left, right) = panels(2, size=(4.6, 3.5), extra=0)
    points = result["points"]
    sizes = [point["prefix"] for point in points]
    _curve(
        left,
        points,
        itemgetter("bound"),
        "Bound (an oracle's: no certificate)",
        BLUE,
        "prefix",
        **_UNPROVED,
    )
    lows, highs = zip(*(point["bound_range"] for point in points), strict=True)
    left.fill_between(sizes, lows, highs, color=BLUE, alpha=0.2, lw=0)
    _curve(
        left,
        points,
        itemgetter("empirical_risk"),
        "Gibbs error on the rest",
        ORANGE,
        "prefix",
        marker="s",
    )
    left.axhline(0.5, color=GREY, lw=0.8, ls="-.", label="Chance")
    left.annotate(
        "the oracle prior E[Q(S)]", (0, points[0]["bound"]), (12, -4), textcoords="offset points"
    )
    left.set(ylim=(0, 1.03), ylabel="Error")
    left.yaxis.set_major_formatter(PercentFormatter(1))
    _curve(right, points, itemgetter("expected_kl"), "Closed form", BLACK, "prefix", marker="")
    _curve(right, points, itemgetter("kl"), "Simulated", BLUE, "prefix", ls="")
    right.set(yscale="log", ylabel="Mean KL, in nats")
    for panel in (left, right):
        panel.set_xlabel("Examples that the prior is conditioned on")
        panel.legend(fontsize="small", loc="center right" if panel is right else (0.25, 0.58))
    return figure


def _curve(
    axes: Axes,
    points: Sequence[Point],
    value: Callable[[Point], float],
    label: str,
    colour: str,
    across: str = "fraction",
    **style: Any,
) -> None:
    """The mean over the seeds, with a bar from the least to the greatest."""
    groups = collections.defaultdict(list)
    for point in points:
        groups[point[across]].append(value(point))
    means = [np.mean(values) for values in groups.values()]
    axes.plot([*groups], means, color=colour, label=label, **_LINE | style)
    if spread := [(place, min(v), max(v)) for place, v in groups.items() if len(v) > 1]:
        places, lows, highs = zip(*spread, strict=True)
        axes.plot([places, places], [lows, highs], color=colour, lw=0.8, marker="_", ms=9, mew=0.8)


def _legend(figure: Figure, axes: Axes, columns: int, title: str | None = None) -> None:
    handles: Iterable[Any] = axes.get_legend_handles_labels()[0]
    if title is None and any(line.get_marker() == "_" for line in axes.lines):
        title = "Bars span the repeats"
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, title=title)


def _certified(point: Point) -> float:
    return point["certificate"]["bound"]
