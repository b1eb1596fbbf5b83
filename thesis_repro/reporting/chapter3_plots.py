"""This module draws Figures 3.2, 3.3, C.1 and C.3."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from thesis_repro.lab.results import Result
from thesis_repro.reporting.labels import DATASETS
from thesis_repro.reporting.thesis_values import TABLE_3_3
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREY, ORANGE, SKY, VERMILION


def draw_latent(result: Result) -> Figure:
    """Return Figure 3.2 or C.3: two classes of the last layer's inputs, in a plane."""
    figure, axes = panels(len(result["panels"]))
    styles = (BLUE, "o"), (VERMILION, "^")
    for panel, content in zip(axes, result["panels"], strict=True):
        for cloud, (colour, marker) in zip(content["classes"], styles, strict=True):
            across, up = cloud["points"]
            panel.scatter(across, up, s=7, color=colour, marker=marker, alpha=0.35, lw=0)
            density = cloud["relative_density"]
            panel.contour(*cloud["axes"], density, [0.1, 0.35, 0.7], colors=colour, linewidths=0.9)
            panel.plot(*cloud["mean"], marker="+", color="black", ms=9, mew=1.6)
        panel.set(
            title=DATASETS[content["dataset"]],
            xlabel="First principal component",
            ylabel="Second principal component",
        )
    handles = [
        Line2D([], [], color=colour, marker=marker, ms=4, label=f"Class {label}, with its density")
        for label, (colour, marker) in enumerate(styles)
    ]
    handles.append(Line2D([], [], color="black", marker="+", ls="", ms=9, label="Class mean"))
    figure.legend(handles=handles, loc="outside lower center", ncols=min(3, len(axes) + 1))
    return figure


def draw_phase_diagram(result: Result) -> Figure:
    """Return Figure 3.3: private accuracy by dimension and epsilon, with its transition."""
    figure, axes = panels(2, size=(4.8, 3.7))
    dimensions, epsilons = result["dimensions"], result["epsilons"]
    for panel, split in zip(axes, ("train", "test"), strict=True):
        mesh = panel.pcolormesh(
            _edges(dimensions),
            _edges(epsilons),
            np.transpose(result[f"{split}_accuracy"]),
            cmap="cividis",
            vmin=0.5,
            vmax=1,
        )
        panel.set(xscale="log", yscale="log", xlabel="Dimension", ylabel="Privacy loss ε")
        panel.set(title=f"{split.capitalize()} accuracy", xticks=dimensions)
        panel.xaxis.set_major_formatter(ScalarFormatter())
        panel.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        panel.autoscale(False)
        columns = {
            key: [step[key] for step in result["transition"]]
            for key in ("dimension", "epsilon", "lemma_epsilon")
        }
        measured = "Measured: 75% training accuracy"
        panel.plot("dimension", "epsilon", data=columns, c="black", marker="o", label=measured)
        lemma = "Lemma 3.3.2's rate (constant fitted)"
        panel.plot("dimension", "lemma_epsilon", data=columns, c=VERMILION, ls="--", label=lemma)
        printed = [(size, 2 * half / 100) for size, half, _ in TABLE_3_3.values()]
        label = "The thesis's 75% (from Table 3.3)"
        panel.plot(*zip(*printed, strict=True), "D", c="white", mec="black", label=label)
    figure.colorbar(mesh, ax=axes, format=PercentFormatter(1, decimals=0), extend="min")
    handles, _ = axes[0].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _edges(centres: list[float]) -> np.ndarray:
    """Return cell borders half-way between the centres, on a logarithmic axis."""
    logs = np.log(centres)
    gaps = np.diff(logs) if len(logs) > 1 else np.ones(1)
    middles = (logs[1:] + logs[:-1]) / 2
    return np.exp([logs[0] - gaps[0] / 2, *middles, logs[-1] + gaps[-1] / 2])


def draw_privacy_schematic(result: Result) -> Figure:
    """Return Figure C.1: generalised privacy, and the packing argument of its proof."""
    figure, (private, general, ball, image) = panels(4, size=(3.7, 3.6), columns=2, extra=0)
    corners = np.array(result["ball"])
    _plane(private, "(a) Differential privacy: one neighbour", (1, 0))
    _plane(general, "(b) Generalised privacy: a ball of them", (1, 0))
    general.fill(*(corners + (1, 0)).T, color=SKY, alpha=0.3, lw=0)
    for panel in (private, general):
        _mark(panel, (1, 0), "$Z_{10}$", BLUE)
        _mark(panel, (0, 1), "$Z_{01}$", VERMILION)
    _plane(ball, "(c) Data sets near the empty one", (0, 0))
    ball.fill(*corners.T, color=SKY, alpha=0.3, lw=0)
    ball.plot(*np.transpose(result["members"]), ".", color=GREY)
    _plane(image, "(d) Their means, with disjoint error balls", (0, 0))
    image.set(xlabel="First coordinate of the mean", ylabel="Second coordinate of the mean")
    image.fill(*np.transpose(result["image"]), color=SKY, alpha=0.3, lw=0)
    image.plot(*np.transpose(result["means"]), ".", color=GREY)
    for mean in result["means"]:
        image.add_patch(Circle(mean, result["packing_radius"], fill=False, ec=ORANGE))
    for weights, colour in (([0, 0], BLUE), ([1, 1], VERMILION)):
        name = "$Z_{{{}{}}}$".format(*weights)
        _mark(ball, weights, name, colour)
        _mark(image, result["means"][result["members"].index(weights)], name, colour)
    return figure


def _plane(axes: Axes, title: str, centre: tuple[int, int]) -> None:
    xlim, ylim = ((value - 2.6, value + 2.6) for value in centre)
    axes.set(title=title, xlim=xlim, ylim=ylim, aspect="equal")
    axes.set(xlabel="Weight $x_1$ of example 1", ylabel="Weight $x_2$ of example 2")
    axes.axhline(0, color="#BBBBBB", lw=0.6)
    axes.axvline(0, color="#BBBBBB", lw=0.6)


def _mark(axes: Axes, place: tuple[float, float] | list[int], name: str, colour: str) -> None:
    axes.plot(*place, "o", color=colour)
    axes.annotate(name, (place[0], place[1]), xytext=(3, 3), textcoords="offset points")
