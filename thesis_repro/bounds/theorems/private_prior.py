"""This module has the master bound for a Gibbs classifier whose prior DP-SGD trained."""

import dataclasses
from typing import TYPE_CHECKING, ClassVar

from thesis_repro.bounds.theorems.base import Split
from thesis_repro.bounds.theorems.pac_bayes import PacBayes
from thesis_repro.bounds.theorems.private_run import require_run_paid_for

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrivatePrior(PacBayes):
    """The master bound holds for a private prior, once the run's max-information joins the KL."""

    method = "private"
    split: ClassVar[Split] = {
        "sample": 0.05,
        "monte_carlo": 0.1,
        "privacy_tail": 0.05,
        "privacy_mean": 0.8,
    }

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the ledger pays for its DP-SGD run."""
        require_run_paid_for(certificate)
