"""This module has the hold-out bound for a graded loss, by betting."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.betting import betting_bound
from thesis_repro.bounds.levels import RoundedLosses
from thesis_repro.bounds.theorems.base import Theorem

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Betting(Theorem):
    """Bets against each candidate mean give a bound that is tighter where the losses vary less."""

    method = "holdout"
    assumptions = (
        "The probability also covers the random order of the bets, "
        "whose seed was fixed before any loss was seen.",
    )

    losses: RoundedLosses
    risk: float
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "Betting":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        losses = RoundedLosses.from_inputs(certificate.inputs["betting"])
        if losses.n != certificate.n:
            raise ValueError(f"there are {losses.n} losses, but the ledger's n is {certificate.n}")
        return cls(
            losses=losses, risk=certificate.empirical_risk, delta=certificate.delta_parts["sample"]
        )

    def bound(self) -> float:
        """Return the betting bound, or 1 if there are no losses."""
        return betting_bound(self.losses, risk=self.risk, delta=self.delta)
