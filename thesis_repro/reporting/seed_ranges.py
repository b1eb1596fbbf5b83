"""This module shows the spread of any entry over seeds, from its own picture and table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from thesis_repro.lab.results import Result
from thesis_repro.summary.canvas import Drawing, panels
from thesis_repro.summary.style import BLUE
from thesis_repro.summary.tables import Number, Table


def caution(count: int) -> str:
    """Return the warning that goes with certificates from this many seeds."""
    return f"Each seed has its own delta: the best of {count} may fail {count} times as often."


def overlay(draw: Drawing, results: Sequence[Result]) -> Figure:
    """Return the first seed's picture, with the other seeds' lines and markers faintly behind."""
    figure, *others = map(draw, results)
    for other in others:
        for axes, source in zip(figure.axes, other.axes, strict=False):
            # A point cloud has axes of its own seed's making.
            if any(isinstance(c, PathCollection) for c in axes.collections):
                continue
            before = axes.get_xlim(), axes.get_ylim()
            for line in source.lines:
                if line.get_transform() is source.transData:
                    axes.plot(*line.get_data(), **_style(line), alpha=0.3, zorder=1.5)
            axes.set(
                xlim=_span(before[0], source.get_xlim()), ylim=_span(before[1], source.get_ylim())
            )
    return figure


def ranges(tables: Sequence[Table], *cautions: str) -> Table:
    """Return a table that has each number as its least and greatest value over the seeds."""
    rows = [[_range(cells) for cells in zip(*group, strict=True)] for group in _rows(tables)]
    note = f"The least to the greatest value over those of {len(tables)} seeds that have the row."
    return Table(tables[0].header, rows, " ".join([note, *cautions, tables[0].note]))


def strips(tables: Sequence[Table]) -> Figure:
    """Return a picture of tables: a panel for each column of numbers, and a dot for each seed."""
    groups, header = _rows(tables), tables[0].header
    numeric, varying = [], []
    for column in range(len(header)):
        if any(isinstance(group[0][column], Number) for group in groups):
            numeric.append(column)
            if any(len({row[column] for row in group}) > 1 for group in groups):
                varying.append(column)
    columns = varying or numeric
    figure, axes = panels(len(columns), size=(3.4, 1 + 0.22 * len(groups)), columns=4, extra=0.4)
    figure.set_figwidth(figure.get_figwidth() + 3)  # for the rows' names
    names = [", ".join(filter(None, group[0][: min(2, numeric[0])])) for group in groups]
    for index, (panel, column) in enumerate(zip(axes, columns, strict=True)):
        for height, group in enumerate(groups):
            values = [getattr(row[column], "value", np.nan) for row in group]
            panel.plot(values, np.full(len(values), height), "o-", color=BLUE, alpha=0.5, ms=4)
        panel.set(xlabel=header[column], ylim=(len(groups) - 0.5, -0.5))
        panel.set_yticks(range(len(groups)), [""] * len(groups) if index % 4 else names)
    return figure


def _span(first: tuple[float, float], second: tuple[float, float]) -> tuple[float, float]:
    """Return axis limits that take in both pairs, in the direction of the first."""
    low, high = min(*first, *second), max(*first, *second)
    return (low, high) if first[0] < first[1] else (high, low)


def _style(line: Any) -> dict[str, Any]:
    names = ("color", "linestyle", "linewidth", "marker", "markersize", "markerfacecolor")
    return {name: getattr(line, f"get_{name}")() for name in (*names, "markevery")}


def _rows(tables: Sequence[Table]) -> list[list[Sequence[str]]]:
    """Return the seeds' rows, grouped by those of their first two cells that are names."""
    groups: dict[Any, list[Sequence[str]]] = {}
    for table in tables:
        seen: list[Any] = []
        for row in table.rows:
            seen.append([cell for cell in row[:2] if not isinstance(cell, Number)])
            groups.setdefault((*seen[-1], seen.count(seen[-1])), []).append(row)
    return list(groups.values())


def _range(cells: Sequence[str]) -> str:
    """Return one cell that spans the cells of all the seeds."""
    distinct = list(dict.fromkeys(cells))
    numbers = sorted((cell.value, cell) for cell in distinct if isinstance(cell, Number))
    if len(numbers) > 1:
        words = [cell for cell in distinct if not isinstance(cell, Number)]
        distinct = [f"{numbers[0][1]} to {numbers[-1][1]}", *words]
    return " or ".join(cell or "none" for cell in distinct) if len(distinct) > 1 else distinct[0]
