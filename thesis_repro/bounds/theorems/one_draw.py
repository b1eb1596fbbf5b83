"""This module has the disintegrated PAC-Bayes bound, for one network drawn from a posterior."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.checks import require_non_negative
from thesis_repro.bounds.inequalities import one_draw_bound
from thesis_repro.bounds.theorems.base import Theorem, has_mechanism, require_no_sampling
from thesis_repro.bounds.theorems.private_run import require_run_paid_for

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class OneDraw(Theorem):
    """A drawn network h pays ln(dQ/dP)(h), which a ledger keeps in its `kl` field."""

    method = "one_draw"

    risk: float
    n: int
    log_ratio: float
    max_information: float
    delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "OneDraw":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        return cls(
            risk=certificate.empirical_risk,
            n=certificate.n,
            log_ratio=certificate.kl,
            max_information=certificate.max_information,
            delta=certificate.delta_parts["sample"],
        )

    def bound(self) -> float:
        """Return the disintegrated bound, with a private prior's cost added to the log-ratio."""
        require_non_negative("max_information", self.max_information)
        nats = self.log_ratio + self.max_information
        return one_draw_bound(self.risk, log_ratio=nats, n=self.n, delta=self.delta)

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError if the ledger has sampling, or a DP-SGD run that it does not pay for."""
        require_no_sampling(certificate)
        if has_mechanism(certificate):
            require_run_paid_for(certificate)
