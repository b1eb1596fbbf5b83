"""Write a certificate's numbers for a reader, so that the printed parts add up to the bound.

The bound is rounded up, and what was observed is rounded to the nearest. What the proof adds is
then the difference of the printed numbers, and is never rounded by itself.
"""

import dataclasses
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from thesis_repro.summary.release.amounts import Scale, rounded

Ledger = dict[str, Any]  # one certificate, as the result's file has it


@dataclasses.dataclass(frozen=True)
class PrintedBound:
    """These are a certificate's numbers as they are printed, all with the same decimal places.

    Attributes:
        scale: How to write them.
        bound: The bound.
        observed: The risk that was observed.
        disagreement: How much the model and its surrogate differ, or 0 if there is no surrogate.
    """

    scale: Scale
    bound: Decimal
    observed: Decimal
    disagreement: Decimal

    @property
    def added(self) -> Decimal:
        """The proof adds this much. A lucky run of bets can make it negative."""
        return self.bound - self.observed - self.disagreement

    @property
    def bound_text(self) -> str:
        """This is the bound with its unit."""
        return self.scale.text(self.bound)

    @property
    def observed_text(self) -> str:
        """This is the observed risk with its unit."""
        return self.scale.text(self.observed)


def printed(ledger: Ledger, limits: Sequence[float] = ()) -> PrintedBound:
    """Return a ledger's numbers, with enough digits to show the bound's side of each limit."""
    scale, top = scale_of(ledger), largest_loss(ledger)
    observed, bound = scale.for_reader(
        top * ledger["empirical_risk"], top * ledger["bound"], [*map(scale.amount, limits)]
    )
    assert observed is not None
    places = -int(bound.as_tuple().exponent)
    disagreement = rounded(scale.amount(top * ledger["inputs"].get("disagreement", 0)), places)
    # A bound stops at the largest loss, which the two measured parts together may exceed.
    room = max(bound - observed, Decimal(0))
    return PrintedBound(scale, bound, observed, min(disagreement, room))


def amount(value: float, ledger: Ledger, *, is_bound: bool = True) -> str:
    """Return a risk from 0 to 1 as text, in the units of the ledger's loss. A bound rounds up."""
    scale, size = scale_of(ledger), largest_loss(ledger) * value
    nearest, rounded_up = scale.for_reader(size, size, [])
    assert nearest is not None
    return scale.text(rounded_up if is_bound else nearest)


def scale_of(ledger: Ledger) -> Scale:
    """Return how the values of a ledger's loss are written."""
    return Scale(ledger["inputs"].get("loss", {"unit": "%"})["unit"], higher_is_better=False)


def largest_loss(ledger: Ledger) -> float:
    """Return the printed value of a risk of 1. For a share that is 1, which prints as 100%."""
    if scale_of(ledger).unit == "%":
        return 1.0
    return float(ledger["inputs"]["loss"]["range"][1])
