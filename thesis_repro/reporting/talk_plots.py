"""This module draws the talk's figures."""

import collections
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thesis_repro.lab.results import Point, Result
from thesis_repro.reporting import labels, talk_values
from thesis_repro.reporting.axes import in_per_cent
from thesis_repro.reporting.talk_values import TalkTask
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION

_LINE: dict[str, Any] = {"marker": "o", "ms": 4, "lw": 1.3}
_REFERENCE: dict[str, Any] = {"ls": ":", "marker": ""}
_THEIRS: dict[str, Any] = {"color": VERMILION, "marker": "D", "mfc": "white", "ms": 5, "lw": 0.8}
_UNPROVED = "Bounds are computed as in the talk: unproved"


def draw_bounds(result: Result) -> Figure:
    """Return a panel for each task, with its bounds against the share of data in the prefix."""
    tasks = list(dict.fromkeys((s["dataset"], s["architecture"]) for s in result["series"]))
    figure, axes = panels(len(tasks), size=(3.9 if len(tasks) > 1 else 6.4, 3.5), extra=0.8)
    for panel, task in zip(axes, tasks, strict=True):
        _bounds_panel(panel, result, task)
    _legend(figure, axes, 3 if len(tasks) > 1 else 2, _UNPROVED)
    return figure


def _bounds_panel(axes: Axes, result: Result, task: TalkTask) -> None:
    """Draw one task at the least of its stopping errors, which is the one that the talk used."""
    own = {
        series["method"]: series["points"]
        for series in result["series"]
        if (series["dataset"], series["architecture"]) == task
    }
    stop = min(point.get("stopping_error", 0) for point in next(iter(own.values())))
    shown = {
        method: [point for point in points if point.get("stopping_error", 0) == stop]
        for method, points in own.items()
    }
    method = "direct" if "direct" in shown else "coupled"
    bound = itemgetter("published_bound")
    _curve(axes, shown[method], bound, "Our bound", BLUE)
    if "oracle_covariance" in shown:
        label = "With an oracle covariance (invalid)"
        _curve(axes, shown["oracle_covariance"], bound, label, BLACK, marker="X")
    else:
        _mark_reported(axes, task, method)
    risk, test_error = itemgetter("empirical_risk"), itemgetter("test_error")
    _curve(axes, shown[method], risk, "Gibbs error on the rest", ORANGE, marker="s")
    _curve(axes, shown[method], test_error, "Test error of the mean", GREY, **_REFERENCE)
    axes.set(title=labels.task_title(*task), xlabel="Prefix fraction", ylabel="Error")
    if stop:
        axes.set(title=f"{axes.get_title()}, stopped at {stop:.0%}", ylim=(0, None))
    else:
        axes.set_yscale("log")
    in_per_cent(axes.yaxis)


def _mark_reported(axes: Axes, task: TalkTask, method: str) -> None:
    """Draw the bounds that the code behind the talk reports, and the two numbers on the slides."""
    if reported := talk_values.BOUNDS[method].get(task):
        bounds = np.array(list(reported.values())) / 100
        axes.plot(list(reported), bounds, label="Published with the talk's code", **_THEIRS)
    if (task, method) == (("mnist10", "lenet"), "coupled"):
        for name, value, dashes in (
            ("The slides", talk_values.HEADLINE, "--"),
            ("Zhou et al.", talk_values.ZHOU, "-."),
        ):
            axes.axhline(value / 100, color=BLACK, lw=0.8, ls=dashes, label=f"{name}: {value}%")


def draw_distances(result: Result) -> Figure:
    """Return how far each prior's run ends from SGD's, with and without ghost samples."""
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
    _legend(figure, axes, 2)
    return figure


def draw_gibbs(result: Result) -> Figure:
    """Return Lever's and the two privacy bounds for SGLD, on true and on random labels."""
    figure, axes = panels(2, size=(4.8, 3.6), extra=0.8)
    lines: list[tuple[str, str, str, dict[str, Any]]] = [
        ("lever", "Lever's bound", BLUE, {}),
        ("private_sample", "Privacy bound, one sample", VERMILION, {"marker": "^"}),
        ("private_prior", "Privacy bound, private prior", GREEN, {"marker": "D"}),
        ("train_error", "Training error", BLACK, {"marker": "s"}),
        ("test_error", "Test error", GREY, _REFERENCE),
    ]
    _, random = result["curves"]
    fitting = [point["temperature"] for point in random["points"] if point["train_error"] < 0.5]
    for panel, curve in zip(axes, result["curves"], strict=True):
        for name, label, colour, style in lines:
            _curve(panel, curve["points"], itemgetter(name), label, colour, "temperature", **style)
        if fitting:
            label = "Most random labels are fitted"
            panel.axvspan(min(fitting), max(fitting), color="#EEEEEE", zorder=0, label=label)
        panel.set(title=f"MNIST, {curve['labels']} labels", xscale="log", ylim=(0, 1.03))
        panel.set(xlabel="Inverse temperature", ylabel="Error")
        in_per_cent(panel.yaxis)
    _legend(figure, axes, 3, "SGLD stands in for exact samples, so no curve is a certificate")
    return figure


def draw_oracle(result: Result) -> Figure:
    """Return the toy task's bound and KL, against the examples that the oracle prior may see."""
    figure, (left, right) = panels(2, size=(4.6, 3.5), extra=0.6)
    points = result["points"]
    sizes = [point["prefix"] for point in points]
    _curve(left, points, itemgetter("bound"), "Mean bound (an oracle's: invalid)", BLUE, "prefix")
    lows, highs = zip(*(point["bound_range"] for point in points), strict=True)
    label = "Its range over the simulated samples"
    left.fill_between(sizes, lows, highs, color=BLUE, alpha=0.2, lw=0, label=label)
    risk = itemgetter("empirical_risk")
    _curve(left, points, risk, "Gibbs error on the rest", ORANGE, "prefix", marker="s")
    left.axhline(0.5, color=GREY, lw=0.8, ls="-.", label="Chance")
    first = 0, points[0]["bound"]
    left.annotate(
        "a prior that knows only the distribution", first, (8, -4), textcoords="offset points"
    )
    left.set(ylim=(0, 1.03), ylabel="Error")
    in_per_cent(left.yaxis)
    _curve(
        right, points, itemgetter("expected_kl"), "KL in closed form", BLACK, "prefix", marker=""
    )
    _curve(right, points, itemgetter("kl"), "KL by simulation", GREEN, "prefix", ls="")
    right.set(yscale="log", ylabel="Mean KL, in nats")
    for panel in (left, right):
        panel.set_xlabel("Examples that the prior is conditioned on")
    _legend(figure, [left, right], 3)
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
    """Draw the mean over the seeds, with a bar from the least value to the greatest."""
    groups = collections.defaultdict(list)
    for point in points:
        groups[point[across]].append(value(point))
    means = [np.mean(values) for values in groups.values()]
    axes.plot([*groups], means, color=colour, label=label, **_LINE | style)
    if spread := [(place, min(v), max(v)) for place, v in groups.items() if len(v) > 1]:
        places, lows, highs = zip(*spread, strict=True)
        axes.plot([places, places], [lows, highs], color=colour, lw=0.8, marker="_", ms=9, mew=0.8)


def _legend(figure: Figure, axes: Sequence[Axes], columns: int, *notes: str) -> None:
    """Put one legend for all the panels below them, with the notes as its title."""
    handles: dict[object, Artist] = {}
    for panel in axes:
        handles |= {handle.get_label(): handle for handle in panel.get_legend_handles_labels()[0]}
    if any(line.get_marker() == "_" for panel in axes for line in panel.lines):
        notes = (*notes, "Bars span the seeds")
    title = ". ".join(notes) or None
    figure.legend(handles=handles.values(), loc="outside lower center", ncols=columns, title=title)
