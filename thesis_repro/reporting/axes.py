"""This module formats the axes that several plots share."""

from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter


def in_per_cent(*axes: Axis) -> None:
    """Label these axes in per cent. Set their scales first."""
    for axis in axes:
        if axis.get_scale() == "log":
            _round_logarithmic_ticks(axis)
        else:
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")


def in_thousands(axis: Axis) -> None:
    """Label a logarithmic axis with round numbers, such as 20k."""
    _round_logarithmic_ticks(axis)
    axis.set_major_formatter(EngFormatter(sep=""))


def _round_logarithmic_ticks(axis: Axis) -> None:
    """Put the more ticks in each decade, the fewer decades the axis spans."""
    low, high = axis.get_view_interval()
    steps: tuple[float, ...] = (1, 2, 5)
    if high > 150 * low:
        steps = (1,)
    elif high < 6 * low:
        steps = (1, 1.5, 2, 3, 4, 6, 8)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_minor_formatter(NullFormatter())
