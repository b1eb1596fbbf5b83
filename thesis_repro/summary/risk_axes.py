"""Set up the axes of a Risk-Complexity plot: the risk across, and the rest of the bound up."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from thesis_repro.summary.style import GREY

_REGION = "#E4F0F8"
# The style of the line on which a bound is 1, as keywords for Matplotlib.
CEILING: dict[str, Any] = {"color": "#BBBBBB", "lw": 0.7}


def frame(axes: Axes, chance: float) -> None:
    """Label the axes, and shade the region in which a bound beats the error of guessing."""
    axes.fill([0, chance, 0], [0, 0, chance], color=_REGION, lw=0)
    axes.plot([0, chance], [chance, 0], color=GREY, lw=0.8, ls="-.")
    axes.plot([0, 1], [1, 0], **CEILING)
    axes.set(
        xlim=(0, min(1, chance + 0.1)),
        ylim=(0, 1),
        xlabel="Empirical risk",
        ylabel="Complexity (bound − empirical risk)",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def region(label: str) -> Patch:
    """Return the legend's entry for the region that `frame` shades."""
    return Patch(facecolor=_REGION, edgecolor=GREY, ls="-.", label=label)
