"""This module bounds any model by a surrogate's held-out risk, plus how far the two disagree."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.checks import require_count, require_delta
from thesis_repro.bounds.theorems.base import Theorem
from thesis_repro.bounds.theorems.betting import Betting
from thesis_repro.bounds.theorems.holdout import Holdout

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Disagreement(Theorem):
    """Two hold-out bounds add up, and each takes half of the sample's share of delta.

    Both are by betting if the ledger has the counts of their losses.
    """

    method = "disagreement"

    surrogate: Holdout | Betting
    gap: Holdout | Betting

    @classmethod
    def read(cls, certificate: "Certificate") -> "Disagreement":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        inputs, parts = certificate.inputs, certificate.delta_parts.copy()
        require_delta("the sample's share of delta", parts["sample"])
        require_count("n", certificate.n)
        require_count("the number of unlabelled inputs", inputs["unlabelled"])
        parts["sample"] /= 2
        surrogate = dataclasses.replace(certificate, delta_parts=parts)
        gap = dataclasses.replace(
            surrogate, empirical_risk=inputs["disagreement"], n=inputs["unlabelled"]
        )
        if "betting" not in inputs:
            return cls(surrogate=Holdout.read(surrogate), gap=Holdout.read(gap))
        gap = dataclasses.replace(gap, inputs={"betting": inputs["gap_betting"]})
        return cls(surrogate=Betting.read(surrogate), gap=Betting.read(gap))

    def bound(self) -> float:
        """Return the sum of the two bounds, or 1 if that is less."""
        return min(1.0, self.surrogate.bound() + self.gap.bound())
