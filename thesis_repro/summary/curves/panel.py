"""Gather what a picture and its tables show of one model's curves."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thesis_repro.store.files import Document
from thesis_repro.summary import style
from thesis_repro.summary.style import FAMILIES, Method
from thesis_repro.summary.user_text import printable

Point = dict[str, Any]  # as the figure's file has it

OWN = "own:"  # before the name of a user's series
HOLDOUT = "holdout"

STYLES = {
    **{name: FAMILIES[name] for name in ("isotropic", "diagonal", "skfac", "kronecker")},
    "vi": Method("VI with Flipout", style.SKY, "v"),
    "learnt": Method("Learnt posterior", style.WINE, "P"),
    "dp_sgd": Method("DP-SGD", style.BLACK, "d"),
    "spectral": Method("Spectral", style.GREY, "^"),
    HOLDOUT: Method("Validation", style.PURPLE, "*"),
}
_OWN_MARKS = ((style.INDIGO, "X"), (style.OLIVE, "<"), (style.INDIGO, ">"), (style.OLIVE, "p"))


class Curve(NamedTuple):
    """A curve is the points of one method, with how it is named and drawn."""

    method: str
    style: Method
    points: Sequence[Point]

    @property
    def best(self) -> Point:
        """This is the point with the lowest certified bound, or else the lowest unproved one."""
        proved = [point for point in self.points if point["certificate"]]
        if proved:
            return min(proved, key=lambda point: point["certificate"]["bound"])
        return min(self.points, key=lambda point: point["published_bound"])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Panel:
    """A panel has one model's curves, with all that a reader must know about them.

    Attributes:
        name: The model's name.
        curves: One for each method that has a point.
        chance: The risk of a guess that ignores the input.
        delta: The probability that a certificate fails.
        holds_together: Whether that covers all the curves at once, and not each by itself.
        loss: The name of the loss.
        loss_in_words: What the risks are, if they are not the error.
        left_out: The reason for each method that has no curve.
        conditions: What no check could confirm, and the bounds rest on. Every output shows these.
        notes: Further sentences for the reader.
    """

    name: str
    curves: Sequence[Curve]
    chance: float
    delta: float
    holds_together: bool
    loss: str = "zero_one"
    loss_in_words: str = ""
    left_out: Mapping[str, str] = dataclasses.field(default_factory=dict)
    conditions: Sequence[str] = ()
    notes: Sequence[str] = ()


def panel_of(document: Document) -> Panel:
    """Return the panel of a file that `risk_complexity` wrote."""
    call = document["risk_complexity"]
    panel = Panel(
        name=document["names"]["model"],
        curves=curves_of(document["series"], STYLES),
        chance=document["chance"],
        delta=call["delta"],
        holds_together=True,
        left_out=call["left_out"],
        conditions=call["conditions"],
        notes=document["warnings"],
    )
    loss = document.get("loss")
    if not loss:
        return panel
    words = (
        f"the {loss['words'].rstrip(',')}, as a share of its largest value, {loss['range'][1]:g}"
    )
    return dataclasses.replace(panel, loss=loss["name"], loss_in_words=words)


def curves_of(all_series: Sequence[Document], styles: Mapping[str, Method]) -> list[Curve]:
    """Return a curve for each series that has a point. A user's own take the spare colours."""
    marks = itertools.cycle(_OWN_MARKS)
    curves = []
    for series in all_series:
        method = series["method"]
        if method.startswith(OWN):
            own = Method(printable(method.removeprefix(OWN)), *next(marks))
            curves.append(Curve(method, own, series["points"]))
        elif series["points"]:
            curves.append(Curve(method, styles[method], series["points"]))
    return curves
