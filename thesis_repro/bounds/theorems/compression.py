"""This module has the bound by sample compression, Theorem 4 of Campi and Garatti (2023)."""

import dataclasses
import math
import operator
from typing import TYPE_CHECKING

from thesis_repro.bounds.binomial import LowerTail
from thesis_repro.bounds.checks import require_count, require_delta
from thesis_repro.bounds.elementwise import elementwise
from thesis_repro.bounds.rounding import least_excluded
from thesis_repro.bounds.theorems.base import SLACK, Theorem

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@elementwise
def compression_bound(size: int, *, n: int, delta: float) -> float:
    """Return the bound on a loss of 0 or 1, for a compression set of `size` out of n examples.

    It is the risk at which delta P(B > size) = n risk P(B = size), where B is Binomial(n, risk).
    The left side divided by the right rises with the risk, so there is one such risk.

    Args:
        size: The number of picked examples, plus the number of the others that are wrong.
        n: The number of examples.
        delta: The probability that the bound fails.
    """
    size, n = operator.index(size), operator.index(n)
    require_count("n", n)
    require_delta("delta", delta)
    if not 0 <= size <= n:
        raise ValueError(f"a compression set has from 0 to {n} examples, not {size}")
    if size == n:
        return 1.0
    tail = LowerTail(size, n)

    def is_excluded(risk: float) -> bool:
        log_above = math.log(-math.expm1(tail.log(risk)))
        return math.log(delta) + log_above >= math.log(n * risk) + tail.log_of_last_term(risk)

    # The logarithms may cancel, which costs more digits than one formula's rounding.
    return min(1.0, least_excluded(is_excluded, size / n) * (1 + SLACK))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Compression(Theorem):
    """The risk of a model that learnt from picked examples follows from its compression set.

    That set is the picks, and the other examples that the model gets wrong. The theorem bounds the
    probability that a new example would change the set, and one that the model gets wrong would.
    """

    method = "compression"
    assumptions = (
        "The model is a function of the picked examples, the seed and any prefix. An example's "
        "score is the same, to the last bit, whichever other examples are in its batch.",
    )

    picks: int
    errors: int
    n: int
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "Compression":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        return cls(
            picks=certificate.inputs["picks"],
            errors=certificate.inputs["errors"],
            n=certificate.n,
            delta=certificate.delta_parts["sample"],
        )

    def bound(self) -> float:
        """Return the bound for the picks and the errors together."""
        if min(self.picks, self.errors) < 0:
            raise ValueError("the numbers of picks and of errors cannot be negative")
        return compression_bound(self.picks + self.errors, n=self.n, delta=self.delta)

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the loss is 0 or 1, and the risk is the share of the errors."""
        super().check(certificate)
        if not certificate.inputs.get("loss", {}).get("binary", True):
            raise ValueError("sample compression bounds only a loss of 0 or 1")
        if round(certificate.empirical_risk * certificate.n) != certificate.inputs["errors"]:
            raise ValueError("the risk of a compression ledger must be its errors divided by n")
