"""Draw Risk-Complexity curves: the empirical risk across, and the rest of the bound up."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from thesis_repro.bounds.pareto import pareto_front
from thesis_repro.summary.curves import tables
from thesis_repro.summary.curves.panel import HOLDOUT, Curve, Panel, Point
from thesis_repro.summary.risk_axes import CEILING, region
from thesis_repro.summary.style import GREY
from thesis_repro.summary.user_text import as_label, printable, shortened

# How the curves of each model of an overlay are drawn.
LINE_STYLES: tuple[dict[str, Any], ...] = (
    {"ls": "-"},
    {"ls": "--", "fillstyle": "none"},
    {"ls": "-.", "fillstyle": "left"},
    {"ls": (0, (7, 2, 1, 2, 1, 2)), "fillstyle": "bottom"},
)
_UNPROVED: dict[str, Any] = {"ls": ":", "lw": 1.0, "marker": "x", "mew": 0.7, "alpha": 0.7}
_LEAST_RISK = 0.001  # on a logarithmic axis, a lower risk is drawn here
_WIDTH, _LINE_HEIGHT, _LINE_LENGTH, _LONGEST_NOTE = 9.2, 0.155, 150, 440


def draw(panels: Sequence[Panel]) -> Figure:
    """Return the picture of these models' curves, with what it proves written below it."""
    footer = _footer(panels)
    handles = _legend(panels)
    footer_height = _LINE_HEIGHT * len(footer) + 0.15
    height = max(4.8, 0.2 * len(handles) + 0.6) + footer_height
    figure = Figure((_WIDTH, height))
    share = footer_height / height
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    axes = figure.add_subplot()
    _frame(axes, panels)
    for panel, line in zip(panels, LINE_STYLES, strict=False):
        for curve in panel.curves:
            # An overlay has no room for the unproved twin of every curve.
            if len(panels) == 1 or not curve.best["certificate"]:
                _draw_unproved(axes, curve)
            _draw_certified(axes, curve, line)
    legend = axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1), fontsize=8.5)
    for handle, text in zip(handles, legend.get_texts(), strict=True):
        if handle.get_gid() == "heading":
            text.set_fontweight("bold")
    figure.text(0.01, 0.08 / height, as_label("\n".join(footer)), fontsize=8, va="bottom")
    return figure


def _frame(axes: Axes, panels: Sequence[Panel]) -> None:
    """Draw the axes, and shade the region in which a bound beats the best of the guesses."""
    chance = min(panel.chance for panel in panels)
    risks = [_risk(point) for panel in panels for curve in panel.curves for point in curve.points]
    lowest = max(min(risks, default=1), _LEAST_RISK)
    right = min(1, max([chance, *risks]) + 0.05)
    # As in the thesis, the axis is logarithmic where the risks would crowd its left end.
    if lowest < right / 10:
        axes.set(xscale="log", xlim=(0.75 * lowest, right))
        steps = (1,) if lowest < right / 150 else (1, 2, 5)
        axes.xaxis.set_major_locator(LogLocator(subs=steps))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_xlim(0, right)
    axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(ylim=(0, 1), xlabel="Empirical risk", ylabel="Complexity (bound − empirical risk)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#000000", alpha=0.06)
    if len(panels) == 1:
        axes.set_title(as_label(shortened(printable(panels[0].name), 70)), loc="left")

    shade, along = region(""), np.linspace(0, 1, 1000) ** 2
    inside = chance * along
    axes.fill_between(inside, chance - inside, color=shade.get_facecolor(), lw=0, zorder=0)
    axes.plot(inside, chance - inside, color=GREY, lw=0.8, ls=shade.get_linestyle())
    axes.plot(along, 1 - along, **CEILING)


def _draw_certified(axes: Axes, curve: Curve, line: dict[str, Any]) -> None:
    """Draw the front of a curve's certificates, with a larger mark on the lowest bound."""
    proved = [point for point in curve.points if point["certificate"]]
    if not proved:
        return
    marks = _marks(curve, line)
    places = [_place(axes, point, point["certificate"]["bound"]) for point in proved]
    axes.plot(*_front(places), **marks, lw=1.4, ms=3.5, clip_on=False)
    best = _place(axes, curve.best, curve.best["certificate"]["bound"])
    axes.plot(*best, **marks, ms=_size_of_best(curve), zorder=4, clip_on=False)


def _draw_unproved(axes: Axes, curve: Curve) -> None:
    """Draw the front of the values that the thesis would print, as a dotted line of crosses."""
    points = [point for point in curve.points if point["published_bound"] is not None]
    if points and curve.method != HOLDOUT:
        places = [_place(axes, point, point["published_bound"]) for point in points]
        size = 3 if curve.best["certificate"] else 7
        axes.plot(*_front(places), color=curve.style.colour, clip_on=False, ms=size, **_UNPROVED)


def _risk(point: Point) -> float:
    """Return a point's place across. As in the thesis, the star is above the training risk."""
    if "training_risk" in point:
        return float(min(point["training_risk"], point["certificate"]["bound"]))
    return float(point["empirical_risk"])


def _place(axes: Axes, point: Point, bound: float) -> tuple[float, float]:
    """Return where a point with this bound is drawn. One that is off the scale sits on its edge."""
    risk = _risk(point)
    across = max(risk, _LEAST_RISK) if axes.get_xscale() == "log" else risk
    return across, min(bound - risk, 1.0)


def _front(places: Sequence[tuple[float, float]]) -> np.ndarray:
    """Return the risks and the complexities of the places that no other beats in both."""
    return np.transpose([places[index] for index in pareto_front(places)])


def _marks(curve: Curve, line: dict[str, Any]) -> dict[str, Any]:
    return {"color": curve.style.colour, "marker": curve.style.marker, **line}


def _size_of_best(curve: Curve) -> float:
    return 14 if curve.method == HOLDOUT else 8


def _legend(panels: Sequence[Panel]) -> list[Any]:
    """Return an entry for each curve with its lowest bound, and then the key."""
    handles: list[Any] = [_heading("Lowest certified bound")]
    for panel, line in zip(panels, LINE_STYLES, strict=False):
        if len(panels) > 1:
            handles.append(_heading(printable(panel.name)))
        handles += [_entry(curve, line) for curve in panel.curves]
    handles.append(Line2D([], [], ls="", label=" "))
    if len(panels) == 1:
        handles.append(
            Line2D([], [], color=GREY, label="As in the thesis: unproved", ms=3, **_UNPROVED)
        )
    handles.append(region("Better than chance"))
    return [*handles, Line2D([], [], label="A bound of 100%", **CEILING)]


def _heading(text: str) -> Line2D:
    return Line2D([], [], ls="", label=as_label(shortened(text, 36)), gid="heading")


def _entry(curve: Curve, line: dict[str, Any]) -> Line2D:
    """Return a curve's entry in the legend."""
    name, best = as_label(shortened(curve.style.name, 32)), curve.best
    ledger = best["certificate"]
    bound = ledger["bound"] if ledger else best["published_bound"]
    value = f"{tables.in_per_cent(bound, proved=bool(ledger))}%"
    if bound - _risk(best) > 1:
        value += ", off the scale"
    if not ledger:
        label = f"{name}: no certificate\n(unproved {value})"
        return Line2D([], [], color=curve.style.colour, label=label, ms=7, **_UNPROVED)
    marks = _marks(curve, line)
    if len(curve.points) == 1:
        marks["ls"] = ""
    return Line2D([], [], label=f"{name}: {value}", lw=1.4, ms=0.8 * _size_of_best(curve), **marks)


def _footer(panels: Sequence[Panel]) -> list[str]:
    """Return the lines below the plot, on what holds together, is covered and is missing."""
    opening = f"{tables.scope(panels)} A bound is a point's risk plus its complexity."
    if panels[0].loss_in_words:
        opening += f" The risk is {panels[0].loss_in_words}."
    covered = (
        "Except for the star and the spectral bound, each is about a noisy or retrained version of "
        "the model. The ledgers list every assumption."
    )
    if tables.has_private_bound(panels):
        covered += f" {tables.NOT_REVIEWED}"
    texts = [opening, *tables.conditions(panels), covered]
    texts += [
        textwrap.shorten(text, _LONGEST_NOTE, placeholder="...") for text in tables.gaps(panels)
    ]
    return [line for text in texts for line in textwrap.wrap(text, _LINE_LENGTH)]
