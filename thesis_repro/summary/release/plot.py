"""Lay out the plot of a release record, which the template metrics.svg then draws.

Matplotlib would take longer to load than `evaluate` takes to run. All lengths are in pixels.
"""

import collections
import dataclasses
import math
from collections.abc import Sequence
from decimal import Decimal

from thesis_repro.summary.release.rows import Row, has_slices, worst_first
from thesis_repro.summary.user_text import shortened

AXIS_RIGHT = 540
_LEFT_WITH_LABELS, _LEFT_WITHOUT_LABELS = 190, 30
_LEGEND_HEIGHT, _TITLE_HEIGHT, _AXIS_HEIGHT, _ROW_HEIGHT = 40, 26, 38, 22
# A panel with more rows than the first number names as many as the second, and packs the others.
_MOST_ROWS, _NAMED_ROWS = 31, 11
_PACKED_HEIGHT, _MOST_PACKED_ROW_HEIGHT = 220, 5
_LONGEST_LABEL, _LONGEST_TITLE = 26, 40
_MOST_LIMITS = 2


@dataclasses.dataclass(frozen=True, kw_only=True)
class Mark:
    """A mark draws one row: its observed value, its guarantee and its requirements.

    Attributes:
        row: The row.
        name: Its name in full.
        label: Its name as it fits beside the axis.
        top: Where its band begins, from the top of the panel's rows.
        height: The height of its band.
        observed: Where its observed value is, if it has one.
        guaranteed: Where its guarantee is.
    """

    row: Row
    name: str
    label: str
    top: float
    height: float
    observed: float | None
    guaranteed: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Panel:
    """A panel has the marks of one metric along an axis of its own.

    Attributes:
        title: The name of the metric.
        subtitle: Which way is better, and what is required.
        left: Where its axis begins.
        top: Where its rows begin, from the top of the picture.
        height: The height of all its rows.
        ticks: Where each number on its axis is, with its text.
        named: The marks that have room for their names and their numbers.
        packed: The others, if there are many.
        limits: The line of each requirement, as its place on the axis, its top and its bottom.
    """

    title: str
    subtitle: str
    left: float
    top: float
    height: float
    ticks: Sequence[tuple[float, str]]
    named: Sequence[Mark]
    packed: Sequence[Mark]
    limits: Sequence[tuple[float, float, float]]

    @property
    def bottom(self) -> float:
        """The next panel may begin here."""
        return self.top + self.height + _AXIS_HEIGHT


def panels_of(rows: Sequence[Row]) -> list[Panel]:
    """Return a panel for each metric. Without slices, the classes of one metric share a panel."""
    is_sliced = has_slices(rows)
    by_title = collections.defaultdict(list)
    for row in rows:
        by_title[row.metric if is_sliced else row.family].append(row)
    left = _LEFT_WITH_LABELS if len(by_title) < len(rows) else _LEFT_WITHOUT_LABELS
    panels: list[Panel] = []
    for title, own in by_title.items():
        top = panels[-1].bottom if panels else _LEGEND_HEIGHT
        panels.append(_panel(title, own, left, top + _TITLE_HEIGHT, is_sliced))
    return panels


def _panel(title: str, rows: Sequence[Row], left: float, top: float, is_sliced: bool) -> Panel:
    scale, ticks = rows[0].scale, _ticks(rows)

    def place(amount: Decimal) -> float:
        share = float((amount - ticks[0]) / (ticks[-1] - ticks[0]))
        return round(left + share * (AXIS_RIGHT - left), 1)

    named, packed = rows, rows[:0]
    if len(rows) > _MOST_ROWS:
        ordered = [rows[0], *worst_first(rows[1:])]
        named = ordered[:_NAMED_ROWS]
        packed = sorted(ordered[_NAMED_ROWS:], key=lambda row: scale.merit(row.guaranteed))
    heights = [float(_ROW_HEIGHT)] * len(named)
    heights += [min(_MOST_PACKED_ROW_HEIGHT, _PACKED_HEIGHT / len(packed)) for _ in packed]

    marks, bottom = [], 0.0
    for row, height in zip([*named, *packed], heights, strict=True):
        name = row.slice if is_sliced else row.metric
        mark = Mark(
            row=row,
            name=name,
            label=shortened(name, _LONGEST_LABEL) if len(rows) > 1 else "",
            top=round(bottom, 2),
            height=round(height, 2),
            observed=None if row.observed is None else place(row.observed),
            guaranteed=place(row.guaranteed),
        )
        marks.append(mark)
        bottom += height

    text_of_tick = scale.number if scale.is_change else scale.text
    return Panel(
        title=shortened(title if len(rows) > 1 else rows[0].metric, _LONGEST_TITLE),
        subtitle=_subtitle(rows),
        left=left,
        top=top,
        height=round(bottom),
        ticks=[(place(tick), text_of_tick(tick)) for tick in ticks],
        named=marks[: len(named)],
        packed=marks[len(named) :],
        limits=[(place(limit), start, end) for limit, start, end in _runs_of_limits(marks)],
    )


def _ticks(rows: Sequence[Row]) -> list[Decimal]:
    """Return round numbers at equal steps, from below all that a panel shows to above it."""
    scale = rows[0].scale
    amounts = [row.guaranteed for row in rows]
    amounts += [row.observed for row in rows if row.observed is not None]
    amounts += [check.limit for row in rows for check in row.checks]
    # The axis reaches a perfect score, or no change. Without that, every gap would look as wide.
    amounts.append(Decimal(100 if scale.higher_is_better and scale.unit == "%" else 0))
    low, high = min(amounts), max(amounts)
    if low == high:
        low, high = Decimal(0), Decimal(100 if scale.unit == "%" else 1)
    # Long numbers need more room, and so get fewer steps.
    is_long = max(len(scale.number(amount)) for amount in (low, high)) > 6
    least_step = (high - low) / (2 if is_long else 5)
    steps = (Decimal(digit).scaleb(least_step.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least_step).normalize()
    return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _runs_of_limits(marks: Sequence[Mark]) -> list[tuple[Decimal, float, float]]:
    """Return each limit with the top and the bottom of each unbroken run of rows that it covers."""
    runs: dict[tuple[Decimal, int], float] = {}  # the top of a run, by its limit and its last row
    for place, mark in enumerate(marks):
        for limit in dict.fromkeys(check.limit for check in mark.row.checks):
            runs[limit, place] = runs.pop((limit, place - 1), mark.top)
    return [
        (limit, top, round(marks[last].top + marks[last].height, 2))
        for (limit, last), top in runs.items()
    ]


def _subtitle(rows: Sequence[Row]) -> str:
    scale = rows[0].scale
    parts = ["higher is better" if scale.higher_is_better else "lower is better"]
    if scale.is_change and scale.unit == "%":
        parts.insert(0, "in points")
    required = dict.fromkeys(row.required_text(check) for row in rows for check in row.checks)
    if 0 < len(required) <= _MOST_LIMITS:
        parts.append(f"required: {' and '.join(required)}")
    return "; ".join(parts)
