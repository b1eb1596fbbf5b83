"""This module has the test that proves a rate at a threshold which the data chose.

It is fixed-sequence testing, as in Learn then Test (Angelopoulos et al.).
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from thesis_repro.bounds.checks import require_rate
from thesis_repro.bounds.inequalities import holdout_proves
from thesis_repro.bounds.theorems.base import Theorem

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class OrderedTest(Theorem):
    """Candidates are tested in a fixed order, each with the whole delta, until one fails.

    To pass any candidate whose rate is above the level, the test must pass the first such
    candidate, which has probability at most delta. It proves the stated level and nothing better.

    Several orders may start at different places in one list, each with its own delta. One that
    reaches the start of another adds its delta to that one's (the fallback procedure, Wiens 2003).
    No delta gets past a false candidate without an error. So until the first error, each false
    candidate is tested with at most the deltas that start after the false one before it, and no
    two of them share a delta. The chance of any error is at most the sum over the orders.

    Attributes:
        level: The rate to be proved, which was fixed beforehand.
        steps: The failures and the trials of each candidate, from the first to the chosen one.
        joins: The places among the steps at which a further order starts.
        delta: The share of delta of one order.
    """

    method = "ordered_test"
    # The other tenth pays for all else that is reported at the chosen threshold.
    split = {"sample": 0.9}

    level: float
    steps: Sequence[Sequence[int]]
    joins: Sequence[int]
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "OrderedTest":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        inputs = certificate.inputs
        return cls(
            level=inputs["level"],
            steps=inputs["steps"],
            joins=inputs["joins"],
            delta=certificate.delta_parts["sample"],
        )

    def bound(self) -> float:
        """Return the level if every step passes the binomial test, and otherwise 1."""
        require_rate("level", self.level)
        orders = 1
        for place, (failures, n) in enumerate(self.steps):
            if place in self.joins:
                orders += 1
            if not holdout_proves(failures, n=n, rate=self.level, delta=orders * self.delta):
                return 1.0
        return self.level

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the last step has the certificate's counts of single rows."""
        super().check(certificate)
        if certificate.inputs.get("groups"):
            raise ValueError("the failures of rows that come in groups are not binomial")
        failures, n = certificate.inputs["steps"][-1]
        if n != certificate.n or failures != round(certificate.empirical_risk * n):
            raise ValueError("the last step of an ordered test must be the chosen candidate")
