"""This module marks the thesis's own numbers on a Risk-Complexity plot."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from thesis_repro.lab.results import Point, knee
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.fronts import widest_gap
from thesis_repro.reporting.labels import METHODS
from thesis_repro.reporting.views import QuotedGain, View
from thesis_repro.summary.style import BLACK

_DOTTED: dict[str, Any] = {"ls": ":", "lw": 1.3}
_RING: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "ls": "", "color": BLACK}
_BAR: dict[str, Any] = {"lw": 1.6, "marker": "_", "ms": 11, "mew": 1.6, "zorder": 3}
_UPRIGHT: dict[str, Any] = {"marker": "|", "ls": ""}
_NOTE: dict[str, Any] = {"xycoords": "axes fraction", "size": "small"}


def draw_marks(
    axes: Axes, dataset: str, view: View, shown: Mapping[str, Sequence[Point]]
) -> list[Artist]:
    """Draw the view's marks on one data set's panel, and return their entries for the legend."""
    handles: list[Artist] = []
    for line, gap in enumerate(view.gaps):
        if dataset in gap.quoted and {gap.method, gap.over}.issubset(shown):
            _gap(axes, gap, dataset, shown, line)
    if view.gaps:
        label = "Widest gain at equal risk, in points"
        handles.append(Line2D([], [], color=BLACK, label=label, **_BAR | _UPRIGHT))
    if dataset in thesis_values.TABLE_3_1:
        handles += [_bound(axes, dataset, method) for method in view.bounds_of]
    if view.axes == "zoom":
        for points in shown.values():
            axes.plot(*knee(points), **_RING)
        handles.append(Line2D([], [], label="Nearest the origin", **_RING))
    if view.knee_of and view.knee_of in shown and dataset in thesis_values.TABLE_3_3:
        handles += _knee(axes, dataset, shown[view.knee_of])
    return handles


def _gap(
    axes: Axes, gap: QuotedGain, dataset: str, shown: Mapping[str, Sequence[Point]], line: int
) -> None:
    """Draw a bar where one front is furthest below another, and give both sizes in the corner."""
    if widest := widest_gap(shown[gap.method], shown[gap.over]):
        colour = METHODS[gap.method].colour
        axes.plot([widest.risk] * 2, [widest.lower, widest.upper], color=colour, **_BAR)
        text = f"gain {100 * widest.size:.1f} (thesis: {gap.quoted[dataset]})"
        axes.annotate(text, (0.04, 0.13 - 0.06 * line), color=colour, **_NOTE)


def _bound(axes: Axes, dataset: str, method: str) -> Artist:
    """Draw the line on which risk and complexity add up to the bound in Table 3.1."""
    optimised, plain = thesis_values.TABLE_3_1[dataset]
    bound, which = (plain, "DP-SGD") if method == "dp_sgd" else (optimised, "optimised")
    label = f"The thesis's {which} bound (Table 3.1)"
    ends = [0, bound / 100]
    (line,) = axes.plot(ends, ends[::-1], color=METHODS[method].colour, label=label, **_DOTTED)
    return line


def _knee(axes: Axes, dataset: str, points: Sequence[Point]) -> list[Artist]:
    """Ring our knee, and draw the complexity of the thesis's, with its risk where that is given."""
    complexity = thesis_values.TABLE_3_3[dataset][-1] / 100
    (ring,) = axes.plot(*knee(points), label="Our knee: nearest the origin", **_RING)
    line = axes.axhline(complexity, color=BLACK, label="The thesis's knee (Table 3.3)", **_DOTTED)
    if dataset == "cifar10":
        place = thesis_values.FIGURE_3_4_KNEE_RISK / 100, complexity
        axes.plot(*place, marker="|", ms=10, color=BLACK)
        axes.annotate("thesis", place, (4, 4), textcoords="offset points", size="small")
    return [ring, line]
