"""This module has the hold-out bound, for examples that the classifier never saw."""

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from thesis_repro.bounds.checks import require_rate
from thesis_repro.bounds.inequalities import holdout_bound, monte_carlo_bound
from thesis_repro.bounds.theorems.base import Theorem

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Holdout(Theorem):
    """A loss of 0 or 1 gets the exact binomial bound, and any other loss Hoeffding's kl bound."""

    method = "holdout"

    risk: float
    n: int
    delta: float
    is_binary: bool

    @classmethod
    def read(cls, certificate: "Certificate") -> "Holdout":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        return cls(
            risk=certificate.empirical_risk,
            n=certificate.n,
            delta=certificate.delta_parts["sample"],
            is_binary=has_binary_loss(certificate.inputs),
        )

    def bound(self) -> float:
        """Return the bound that suits the kind of loss, or 1 if there are no examples."""
        require_rate("risk", self.risk)
        if self.n == 0:
            return 1.0
        if not self.is_binary:
            return monte_carlo_bound(self.risk, samples=self.n, delta=self.delta)
        # The product can be a rounding error above the count. Any larger fraction counts as 1.
        errors = math.ceil(self.risk * self.n - 1e-6)
        return max(self.risk, holdout_bound(errors, n=self.n, delta=self.delta))


def has_binary_loss(inputs: Mapping[str, Any]) -> bool:
    """Return whether a ledger's loss is only ever 0 or 1. The mean loss of a group is not."""
    if inputs.get("groups"):
        return False
    return bool(inputs.get("loss", {}).get("binary", True))
