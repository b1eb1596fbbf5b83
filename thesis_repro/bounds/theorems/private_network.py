"""This module has the bound for the network that DP-SGD outputs (docs/private-certificate.md)."""

import dataclasses
import math
from typing import TYPE_CHECKING, ClassVar

from thesis_repro.bounds.checks import require_count, require_delta, require_non_negative
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.bounds.theorems.base import Split, Theorem, require_no_kl, require_no_sampling
from thesis_repro.bounds.theorems.private_run import require_run_paid_for

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrivateNetwork(Theorem):
    """A private network's training set serves as a test set, at the price of max-information."""

    method = "private"
    split: ClassVar[Split] = {"sample": 0.05, "privacy_tail": 0.05, "privacy_mean": 0.9}

    risk: float
    n: int
    max_information: float
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "PrivateNetwork":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        return cls(
            risk=certificate.empirical_risk,
            n=certificate.n,
            max_information=certificate.max_information,
            delta=certificate.delta_parts["sample"],
        )

    def bound(self) -> float:
        """Return klinv(risk, (max_information + ln(1 / delta)) / n)."""
        require_count("n", self.n)
        require_delta("the sample's share of delta", self.delta)
        require_non_negative("max_information", self.max_information)
        return kl_inverse(self.risk, (self.max_information - math.log(self.delta)) / self.n)

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the ledger pays for its run, and has no KL or sampling."""
        require_no_kl(certificate)
        require_no_sampling(certificate)
        require_run_paid_for(certificate)
