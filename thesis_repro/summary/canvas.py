"""Make figures in one style, and save them as PNG and PDF."""

import logging
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thesis_repro.store.files import Document, atomic_write
from thesis_repro.summary.style import VERMILION

Drawing = Callable[[Document], Figure]


def panels(
    count: int, *, size: tuple[float, float] = (3.7, 3.3), columns: int = 3, extra: float = 0.6
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its grid of axes, with `extra` inches of height for a shared legend."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure((size[0] * columns, size[1] * rows + extra), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def picture_style() -> AbstractContextManager[None]:
    """Return the context in which every picture is drawn and saved."""
    # Type 42 embeds real fonts, which publishers ask for.
    return matplotlib.rc_context({"font.size": 9.5, "legend.frameon": False, "pdf.fonttype": 42})


def with_warning(figure: Figure, warning: str | None) -> Figure:
    """Return the figure, with any warning above it in red."""
    if warning:
        figure.suptitle(warning, color=VERMILION, fontsize="small")
    return figure


def save_picture(draw: Drawing, result: Document, out: Path, warning: str | None) -> None:
    """Draw a result, and save it in `out` under its id. Any `warning` stands above it in red."""
    # It complains about the dates in Matplotlib's own fonts.
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with picture_style():
        figure = with_warning(draw(result), warning)
        # No date, so that the same result gives the same bytes.
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic_write(out / f"{result['id']}.{kind}") as stream:
                figure.savefig(stream, format=kind, dpi=160, metadata=metadata)
