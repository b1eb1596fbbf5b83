"""This module draws Figures A.1 to A.4 from their captions."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from thesis_repro.lab.results import Result
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION


def show_pattern(axes: Axes, pattern: list[list[int]], title: str) -> None:
    """Draw a matrix of 2 x 2 blocks, which has one block for each pair of channels."""
    _show_matrix(axes, pattern, ["white", SKY], title)
    middle = len(pattern) / 2
    axes.axhline(middle, color="black", lw=0.8)
    axes.axvline(middle, color="black", lw=0.8)
    axes.set(xlabel="Inputs: channel 1, channel 2", ylabel="Outputs: channel 2, channel 1")


def draw_sparsity(result: Result) -> Figure:
    """Return Figure A.1: the non-zeros in one row and one column of a layer."""
    figure, (left, right) = panels(2, size=(4.0, 4.0), extra=0)
    pattern = np.array(result["pattern"])
    size, row, column = len(pattern), pattern[3].sum(), pattern[:, 3].sum()
    show_pattern(left, result["pattern"], rf"(a) Non-zeros in a row: $\sigma_1^2 = {row}$")
    show_pattern(right, result["pattern"], rf"(b) Non-zeros in a column: $\sigma_2^2 = {column}$")
    left.add_patch(Rectangle((0, 3), size, 1, fill=False, ec=PURPLE, lw=2.5))
    right.add_patch(Rectangle((3, 0), 1, size, fill=False, ec=PURPLE, lw=2.5))
    return figure


def draw_overlaps(result: Result) -> Figure:
    """Return Figure A.2: the positions of a filter that cover one pixel."""
    figure, (axes,) = panels(1, size=(5.0, 4.4), extra=0.4)
    size, corners, (x, y) = result["size"], result["corners"], result["pixel"]
    span = 2 * size - 1
    title = f"{len(corners)} positions of a {size} × {size} filter cover one pixel"
    _show_matrix(axes, np.zeros((span + 2, span + 2), int).tolist(), ["white"], title)
    axes.add_patch(Rectangle((1, 1), size, size, fc=SKY, alpha=0.5, label="A filter"))
    axes.add_patch(Rectangle((x + 1, y + 1), 1, 1, fc=BLUE, label="Its bottom right pixel"))
    for index, (across, down) in enumerate((corners[2], corners[4], corners[8])):
        inset = 0.06 * (index + 1)
        corner, side = (across + 1 + inset, down + 1 + inset), size - 2 * inset
        label = None if index else "Three shifted filters"
        axes.add_patch(Rectangle(corner, side, side, fill=False, ec=BLUE, ls="--", label=label))
    reach = Rectangle((1, 1), span, span, fill=False, ec=PURPLE, lw=2.5, label="All the shifts")
    axes.add_patch(reach)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def draw_frequency_blocks(result: Result) -> Figure:
    """Return Figure A.3: a convolution in the frequency domain, in two orders of its rows."""
    figure, axes = panels(2, size=(4.0, 4.0), extra=0)
    titles = {
        "by_channel": "(a) By channel: diagonal blocks",
        "by_frequency": "(b) By frequency: block diagonal",
    }
    for panel, (key, title) in zip(axes, titles.items(), strict=True):
        _show_matrix(panel, result[key], ["white", SKY, ORANGE, GREEN, PURPLE], title)
        panel.set(xlabel="Each number is a frequency")
        for row, column in np.argwhere(result[key]):
            panel.text(column + 0.5, row + 0.5, result[key][row][column], ha="center", va="center")
    return figure


def draw_kl_integrands(result: Result) -> Figure:
    """Return Figure A.4: the KL divergence of two Gaussians as their variance grows."""
    figure, axes = panels(len(result["curves"]), size=(3.5, 2.9), extra=0.4)
    for panel, curve in zip(axes, result["curves"], strict=True):
        panel.plot(result["x"], curve["p"], color=BLUE, label="$p$, with mean 0")
        panel.plot(result["x"], curve["q"], color=GREEN, ls="--", label="$q$, with mean 4")
        label = r"$p \ln(p/q)$, whose integral is the KL"
        panel.fill_between(
            result["x"], curve["integrand"], color=VERMILION, alpha=0.35, label=label
        )
        panel.set(title=rf"$\sigma$ = {curve['deviation']:g}: KL = {curve['kl']:.2g}", xlabel="$x$")
    handles, _ = axes[0].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _show_matrix(axes: Axes, matrix: list[list[int]], colours: list[str], title: str) -> None:
    scale = ListedColormap(colours)
    axes.pcolormesh(matrix, cmap=scale, vmin=0, vmax=len(colours), edgecolors="#DDDDDD", lw=0.4)
    axes.set(title=title, aspect="equal", xticks=[], yticks=[], ylim=(len(matrix), 0))
    axes.spines[:].set_visible(True)
