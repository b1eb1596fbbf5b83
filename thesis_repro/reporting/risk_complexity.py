"""This module draws the Risk-Complexity plot: empirical risk across, and the rest of the bound up.

Its curves are computed as the thesis computes them, so they are not proved.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.lab.results import (
    Point,
    Result,
    best_certificate,
    best_published,
    knee,
    published_pairs,
)
from thesis_repro.reporting import thesis_marks
from thesis_repro.reporting.axes import in_per_cent
from thesis_repro.reporting.fronts import front_of
from thesis_repro.reporting.labels import DATASETS, METHODS
from thesis_repro.reporting.views import VIEWS, View
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.curves.panel import OWN
from thesis_repro.summary.risk_axes import region
from thesis_repro.summary.style import GREY, PURPLE, SKY, Method
from thesis_repro.summary.tables import percent_up
from thesis_repro.summary.user_text import as_label, printable

_STAR: dict[str, Any] = {"marker": "*", "ms": 12, "color": PURPLE, "mec": "black", "mew": 0.5}
_LINE: dict[str, Any] = {"lw": 1.3, "ms": 4}
_UNPROVED = "Our curves, computed as in the thesis: unproved"
_LEAST_LOG_COMPLEXITY = 0.001

PointsByMethod = Mapping[str, Sequence[Point]]


def draw(result: Result) -> Figure:
    """Return a panel for each data set, with the series and axes of the result's view."""
    view = VIEWS.get(result["id"], View())
    names = list(result["datasets"])
    if view.only_mnist:
        names = [name for name in names if name.startswith("mnist")] or names
    is_alone = len(names) == 1
    if is_alone:
        figure, axes = panels(1, size=(6.6, 4.9), extra=0)
    else:
        figure, axes = panels(len(names), extra=0.8)
    styles = METHODS | _own_styles(result)
    in_legend: dict[str, Sequence[Point]] = {}
    for panel, name in zip(axes, names, strict=True):
        shown = _shown_series(result, name, view)
        in_legend |= shown
        _frame(panel, name, result["datasets"][name], view, shown)
        for method, points in shown.items():
            _front(panel, styles[method], points)
        marks = thesis_marks.draw_marks(panel, name, view, shown)
    curves = [_handle(styles[method], points, is_alone) for method, points in in_legend.items()]
    key = [*marks, region("Non-vacuous: better than chance")]
    if view.axes != "zoom":
        key.append(Line2D([], [], ls="", label="The trained network, by validation", **_STAR))
    if is_alone:
        axes[0].legend(handles=curves, loc="upper right", fontsize="small")
        figure.legend(handles=key, loc="outside lower center", ncols=2, title=_UNPROVED)
    else:
        columns = min(3, len(axes))
        figure.legend(
            handles=curves + key, loc="outside lower center", ncols=columns, title=_UNPROVED
        )
    return figure


def _shown_series(result: Result, name: str, view: View) -> dict[str, Sequence[Point]]:
    """Return the points of the view's methods that have a value of the thesis's kind."""
    found = {
        series["method"]: series["points"]
        for series in result["series"]
        if series["dataset"] == name and published_pairs(series["points"])
    }
    return {method: found[method] for method in view.methods or found if method in found}


def _frame(axes: Axes, name: str, dataset: Result, view: View, shown: PointsByMethod) -> None:
    """Draw the axes, the region in which a bound beats chance, and the validation star."""
    chance = 1 - 1 / dataset["classes"]
    shade = region("")
    risks = np.linspace(0, chance, 400)
    axes.fill_between(risks, chance - risks, color=shade.get_facecolor(), lw=0)
    axes.plot(risks, chance - risks, color=GREY, lw=0.8, ls=shade.get_linestyle())
    axes.set(xlim=(0, min(1, chance + 0.1)), ylim=(0, 1))
    axes.set(xlabel="Empirical risk", ylabel="Complexity (bound − empirical risk)")
    axes.set_title(DATASETS[name], loc="left")
    risk, gap = dataset["train_error"], max(0, dataset["test_error"] - dataset["train_error"])
    if view.axes in ("log_risk", "log_both") and name.startswith("mnist"):
        axes.set(xscale="log", xlim=(0.7 * max(risk, 0.001), 1), ylim=(0, 0.7))
    if view.axes == "log_both":
        axes.set(yscale="log", ylim=(_LEAST_LOG_COMPLEXITY, 1))
        gap = max(gap, _LEAST_LOG_COMPLEXITY)
    elif view.axes == "zoom":
        _zoom(axes, shown)
    in_per_cent(axes.xaxis, axes.yaxis)
    (star,) = axes.plot(risk, gap, zorder=5, **_STAR)
    # The star may lie on an axis, where half of it would be cut off.
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    star.set_clip_on(not (left <= risk <= right and gap <= top))


def _zoom(axes: Axes, shown: PointsByMethod) -> None:
    """Frame the point of each series that is nearest the origin."""
    risks, complexities = np.transpose([knee(points) for points in shown.values()])
    axes.set_xlim(max(0, risks.min() - 0.08), min(1, risks.max() + 0.08))
    axes.set_ylim(0, min(1, complexities.max() + 0.08))


def _own_styles(result: Result) -> dict[str, Method]:
    """Return a style for each series that a user has added."""
    methods = [each["method"] for each in result["series"] if each["method"].startswith(OWN)]
    marks = itertools.cycle(zip((PURPLE, SKY) * 2, "P<>X", strict=True))
    styles = {}
    for method in methods:
        styles[method] = Method(as_label(printable(method.removeprefix(OWN))), *next(marks))
    return styles


def _front(axes: Axes, style: Method, points: Sequence[Point]) -> None:
    """Draw a series's Pareto front, or a note at the top if all of it is off the scale."""
    front = front_of(published_pairs(points))
    visible = [pair for pair in front if pair[1] <= 1]
    marks: dict[str, Any] = _LINE | {"color": style.colour, "marker": style.marker}
    if not visible:
        risk, complexity = front[0]
        axes.plot(risk, 1, color=style.colour, marker=style.marker, ms=7, clip_on=False)
        axes.annotate(
            f"{style.name}: off the scale,\ncomplexity {complexity:,.0%}",
            (risk, 1),
            xytext=(-18, -24),
            textcoords="offset points",
            ha="right",
            fontsize="small",
            arrowprops={"arrowstyle": "->", "lw": 0.7, "shrinkB": 6, "relpos": (1, 0.5)},
        )
        return
    if len(visible) == 1:
        marks |= {"ms": 7, "zorder": 4}
    axes.plot(*zip(*visible, strict=True), **marks)


def _handle(style: Method, points: Sequence[Point], with_values: bool) -> Line2D:
    """Return a series's entry in the legend, with its least bounds if they are wanted."""
    label = style.name
    if with_values and (certificate := best_certificate(points)):
        unproved = best_published(points)["published_bound"]
        kind = certificate["classifier"].replace("gibbs", "Gibbs")
        label += f" ({kind})\nleast bound {unproved:.1%}, "
        label += f"certified {percent_up(certificate['bound'])}%"
    return Line2D([], [], color=style.colour, marker=style.marker, label=label, **_LINE)
