"""The Risk-Complexity plot: empirical risk across, the rest of the bound up."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.lab.pareto import pareto_front
from thesis_repro.lab.results import (
    Point,
    Result,
    best_certificate,
    best_published,
    certified_pairs,
    published_pairs,
)
from thesis_repro.reporting.labels import DATASETS, METHODS, OWN
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.risk_axes import CEILING, frame, region
from thesis_repro.summary.style import GREY, PURPLE, SKY, Method
from thesis_repro.summary.tables import percent_up

_STAR: dict[str, Any] = {"marker": "*", "ms": 14, "color": PURPLE, "mec": "black", "mew": 0.5}
_CERTIFIED: dict[str, Any] = {"ls": "-", "lw": 1.3, "ms": 3.5}
_PUBLISHED: dict[str, Any] = {"ls": (0, (2, 1.5)), "lw": 1.0, "ms": 6, "mfc": "none", "mew": 0.7}


def draw(result: Result) -> Figure:
    alone = len(result["datasets"]) == 1
    if alone:
        figure, axes = panels(1, size=(6.6, 5.0), extra=0)
    else:
        figure, axes = panels(len(result["datasets"]))
    by_method = {series["method"]: series["points"] for series in result["series"]}
    styles = METHODS | _own_styles([method for method in by_method if method.startswith(OWN)])
    for panel, (name, dataset) in zip(axes, result["datasets"].items(), strict=True):
        _frame(panel, name, dataset)
        for series in result["series"]:
            if series["dataset"] == name:
                _series(panel, styles[series["method"]], series["points"])
    handles = [
        _handle(styles[method], points, alone) for method, points in by_method.items() if points
    ]
    if alone:
        axes[0].legend(handles=handles, loc="upper right", fontsize="small")
        figure.legend(handles=_key(), loc="outside lower center", ncols=3, fontsize="small")
    else:
        columns = min(3, len(axes))
        figure.legend(handles=handles + _key(), loc="outside lower center", ncols=columns)
    return figure


def _frame(axes: Axes, name: str, dataset: dict[str, Any]) -> None:
    frame(axes, 1 - 1 / dataset["classes"])
    gap = dataset["test_error"] - dataset["train_error"]
    axes.plot(dataset["train_error"], max(gap, 0), clip_on=False, zorder=5, **_STAR)
    axes.set_title(DATASETS[name], loc="left")


def _own_styles(methods: Sequence[str]) -> dict[str, Method]:
    """Matplotlib would read dollars as mathematics, and hide a name that starts with _."""
    names = (re.sub("^_", " _", each.removeprefix(OWN)).replace("$", r"\$") for each in methods)
    marks = itertools.cycle(zip((PURPLE, SKY) * 2, "P<>X", strict=True))
    return {method: Method(name, *next(marks)) for method, name in zip(methods, names, strict=True)}


def _series(axes: Axes, style: Method, points: Sequence[Point]) -> None:
    kinds = (published_pairs(points), _PUBLISHED), (certified_pairs(points), _CERTIFIED)
    for pairs, line in kinds:
        front = [pairs[index] for index in pareto_front(pairs)]
        if shown := [pair for pair in front if pair[1] <= 1]:
            alone = {"ms": 7, "zorder": 4} if len(points) == 1 else {}
            marks: dict[str, Any] = line | alone | {"color": style.colour, "marker": style.marker}
            axes.plot(*zip(*shown, strict=True), **marks)
        elif front:
            _off_scale(axes, style, *front[0])


def _off_scale(axes: Axes, style: Method, risk: float, complexity: float) -> None:
    axes.plot(risk, 1, color=style.colour, marker=style.marker, clip_on=False, **_PUBLISHED)
    axes.annotate(
        f"{style.name}: off the scale,\ncomplexity {complexity:,.0%}",
        (risk, 1),
        xytext=(-18, -24),
        textcoords="offset points",
        ha="right",
        fontsize="small",
        arrowprops={"arrowstyle": "->", "lw": 0.7, "shrinkB": 6, "relpos": (1, 0.5)},
    )


def _handle(style: Method, points: Sequence[Point], with_values: bool) -> Line2D:
    certificate = best_certificate(points)
    kind = certificate["classifier"].replace("gibbs", "Gibbs") if certificate else "no certificate"
    label = f"{style.name} ({kind})"
    if certificate and with_values:
        label += f"\ncertified {percent_up(certificate['bound'])}%"
        if published := best_published(points)["published_bound"]:
            label += f", published {published:.1%}"
    line = _CERTIFIED | {"ms": 5} if certificate else _PUBLISHED
    return Line2D([], [], color=style.colour, marker=style.marker, label=label, **line)


def _key() -> list[Artist]:
    return [
        Line2D([], [], color=GREY, marker="o", label="Certified", **_CERTIFIED),
        Line2D([], [], color=GREY, marker="o", label="As published (unproved)", **_PUBLISHED),
        Line2D([], [], ls="", label="Trained network, by validation", **_STAR),
        region("Non-vacuous: better than chance"),
        Line2D([], [], label="A bound of 100%", **CEILING),
    ]
