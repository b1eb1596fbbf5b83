"""This module bounds any model by a surrogate's held-out risk, plus how far the two disagree."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.checks import require_count, require_delta
from thesis_repro.bounds.theorems.base import Theorem
from thesis_repro.bounds.theorems.holdout import Holdout

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Disagreement(Theorem):
    """Two hold-out bounds add up, and each takes half of the sample's share of delta."""

    method = "disagreement"

    surrogate: Holdout
    gap: Holdout

    @classmethod
    def read(cls, certificate: "Certificate") -> "Disagreement":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        whole = Holdout.read(certificate)
        require_delta("the sample's share of delta", whole.delta)
        surrogate = dataclasses.replace(whole, delta=whole.delta / 2)
        inputs = certificate.inputs
        gap = dataclasses.replace(surrogate, risk=inputs["disagreement"], n=inputs["unlabelled"])
        return cls(surrogate=surrogate, gap=gap)

    def bound(self) -> float:
        """Return the sum of the two bounds, or 1 if that is less."""
        require_count("n", self.surrogate.n)
        require_count("the number of unlabelled inputs", self.gap.n)
        return min(1.0, self.surrogate.bound() + self.gap.bound())
