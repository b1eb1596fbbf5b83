"""This module bounds 1 - AUC, on examples that the classifier never saw."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.checks import require_count, require_rate
from thesis_repro.bounds.inequalities import monte_carlo_bound
from thesis_repro.bounds.theorems.base import Theorem

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Auc(Theorem):
    """The share of misranked pairs is a two-sample U-statistic (Hoeffding 1963, section 5b).

    It is an average of means over disjoint pairs, and each of those has as many independent terms
    as the rarer class has examples. By convexity it obeys the kl bound for that many terms.
    """

    method = "auc"

    shortfall: float
    positives: int
    negatives: int
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "Auc":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        return cls(
            shortfall=certificate.empirical_risk,
            positives=certificate.inputs["positives"],
            negatives=certificate.inputs["negatives"],
            delta=certificate.delta_parts["sample"],
        )

    def bound(self) -> float:
        """Return klinv(shortfall, ln(1 / delta) / pairs), or 1 if a class has no example."""
        require_rate("1 - AUC", self.shortfall)
        for name, count in (("positives", self.positives), ("negatives", self.negatives)):
            if count != 0:
                require_count(name, count)
        pairs = min(self.positives, self.negatives)
        if pairs == 0:
            return 1.0
        return monte_carlo_bound(self.shortfall, samples=pairs, delta=self.delta)

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the two classes make up n independent rows."""
        super().check(certificate)
        if certificate.inputs.get("groups"):
            raise ValueError("no theorem here bounds the AUC of rows that come in groups")
        theorem = cls.read(certificate)
        if theorem.positives + theorem.negatives != certificate.n:
            raise ValueError(f"the positives and the negatives must add up to {certificate.n}")
