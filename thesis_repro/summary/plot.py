"""Draw a user's certificates as a Risk-Complexity plot."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.store.files import Document
from thesis_repro.summary import risk_axes
from thesis_repro.summary.canvas import panels, save_picture
from thesis_repro.summary.file_names import RISK_PLOT
from thesis_repro.summary.methods import family_named, method_of
from thesis_repro.summary.style import GREY
from thesis_repro.summary.sums import Ledger, amount, largest_loss, printed, scale_of
from thesis_repro.summary.text import overall_ledgers


def save_plot(content: Document, folder: Path) -> Path:
    """Save a result's plot in the folder as a PNG and a PDF, and return the path of the PNG."""
    save_picture(_draw, content | {"id": RISK_PLOT}, folder, None)
    return folder / f"{RISK_PLOT}.png"


def _draw(content: Document) -> Figure:
    figure, (axes,) = panels(1, size=(7.6, 4.4), extra=0)
    ledgers = overall_ledgers(content)
    risk_axes.frame(axes, content["chance"])
    guess = amount(content["chance"], ledgers[0], is_bound=False)
    if scale_of(ledgers[0]).unit != "%":
        top = largest_loss(ledgers[0])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda share, _: f"{share * top:,.6g}")
    # The axes reach a fifth beyond the largest bound, rounded up to a multiple of 5%.
    largest = max(ledger["bound"] for ledger in ledgers)
    reach = min(1.0, math.ceil(24 * largest) / 20)
    axes.set(xlim=(0, reach), ylim=(0, reach), xlabel="Observed", ylabel="What the proof adds")
    axes.locator_params(steps=[1, 2, 5, 10])  # the labels are whole percentages

    for family, risk, bound in content["screened"]:
        axes.plot(risk, bound - risk, ".", ms=3, alpha=0.45, color=family_named(family).colour)
    for ledger in ledgers:
        _draw_certificate(axes, ledger)

    handles, _ = axes.get_legend_handles_labels()
    if content["screened"]:
        handles.append(Line2D([], [], ls="", marker=".", color=GREY, label="Tried, but not proved"))
    handles.append(risk_axes.region(f"Better than guessing ({guess})"))
    figure.legend(handles=handles, loc="outside right upper", fontsize="small", labelspacing=0.9)
    return figure


def _draw_certificate(axes: Axes, ledger: Ledger) -> None:
    method = method_of(ledger)
    risk = ledger["empirical_risk"]
    axes.plot(
        risk,
        ledger["bound"] - risk,
        method.marker,
        label=f"{method.name}\nat most {printed(ledger).bound_text}",
        color=method.colour,
        markersize=13 if method.marker == "*" else 8,
        markeredgecolor="black",
        markeredgewidth=0.6,
        clip_on=False,
        zorder=5,
    )
