"""This module has the master bound, for a Gibbs classifier whose prior never saw the examples."""

import dataclasses
from typing import TYPE_CHECKING, ClassVar

from thesis_repro.bounds.inequalities import master_bound, monte_carlo_bound
from thesis_repro.bounds.theorems.base import Split, Theorem, require_no_mechanism

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class PacBayes(Theorem):
    """Chernoff's bound covers the Monte Carlo estimate, and the PAC-Bayes-kl bound the sample."""

    method = "pac_bayes"
    classifier = "gibbs"
    split: ClassVar[Split] = {"sample": 0.8, "monte_carlo": 0.2}
    assumptions = (
        "The bound is for the noisy model, which must draw fresh weights for each prediction.",
    )

    estimated_risk: float
    samples: int
    n: int
    kl: float
    max_information: float
    sample_delta: float
    monte_carlo_delta: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "PacBayes":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        if certificate.mc_samples is None:
            raise ValueError("the risk of a Gibbs classifier needs Monte Carlo samples")
        return cls(
            estimated_risk=certificate.empirical_risk,
            samples=certificate.mc_samples,
            n=certificate.n,
            kl=certificate.kl,
            max_information=certificate.max_information,
            sample_delta=certificate.delta_parts["sample"],
            monte_carlo_delta=certificate.delta_parts["monte_carlo"],
        )

    def bound(self) -> float:
        """Return the master bound at an upper bound on the Gibbs empirical risk."""
        risk = monte_carlo_bound(
            self.estimated_risk, samples=self.samples, delta=self.monte_carlo_delta
        )
        return master_bound(
            risk,
            kl=self.kl,
            n=self.n,
            delta=self.sample_delta,
            max_information=self.max_information,
        )

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError if the ledger has a private mechanism behind it."""
        require_no_mechanism(certificate)
