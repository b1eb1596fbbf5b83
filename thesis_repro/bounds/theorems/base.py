"""This module says what every theorem provides, and has the checks that theorems share."""

import abc
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from thesis_repro.bounds.unions import Part

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate

# `check` allows this much relative error, because another machine may round differently.
SLACK = 1e-12

Split = Mapping[Part, float]


class Theorem(abc.ABC):
    """A theorem holds the numbers that it needs, and proves an upper bound from them.

    A subclass is a frozen dataclass whose fields are those numbers.

    Attributes:
        method: The `method` of the ledgers that rest on this theorem.
        classifier: Their `classifier`.
        split: The fraction of delta for each kind of event, fixed here before any data is seen.
        assumptions: What all of those ledgers assume, besides independent examples.
    """

    method: ClassVar[str]
    classifier: ClassVar[str] = "deterministic"
    split: ClassVar[Split] = {"sample": 1.0}
    assumptions: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abc.abstractmethod
    def read(cls, certificate: "Certificate") -> "Theorem":
        """Return the theorem with the numbers of this certificate's ledger in it."""

    @abc.abstractmethod
    def bound(self) -> float:
        """Return the bound that the numbers prove, rounded up."""

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError if the ledger breaks a condition of the theorem.

        By default a ledger may have no KL divergence, no sampling and no private mechanism.
        """
        require_no_kl(certificate)
        require_no_sampling(certificate)
        require_no_mechanism(certificate)


def require_no_kl(certificate: "Certificate") -> None:
    """Raise ValueError if the ledger has a KL divergence."""
    if certificate.kl:
        raise ValueError("only a Gibbs classifier has a KL divergence or Monte Carlo samples")


def require_no_sampling(certificate: "Certificate") -> None:
    """Raise ValueError if the ledger has a Monte Carlo step, or lets one pay for a choice."""
    if certificate.mc_samples or certificate.delta_parts["monte_carlo"]:
        raise ValueError("only a Gibbs classifier has a KL divergence or Monte Carlo samples")
    if not all("sample" in union.paid_by for union in certificate.unions):
        raise ValueError("with no Monte Carlo step, the sample's share pays for every choice")


def require_no_mechanism(certificate: "Certificate") -> None:
    """Raise ValueError if the ledger shows any sign of a DP-SGD run."""
    if has_mechanism(certificate):
        raise ValueError(f"a {certificate.method} ledger cannot have a private mechanism behind it")


def has_mechanism(certificate: "Certificate") -> bool:
    """Return whether the ledger shows any sign of a DP-SGD run."""
    parts = certificate.delta_parts
    costs = (certificate.max_information, parts["privacy_tail"], parts["privacy_mean"])
    return any(costs) or "noise_multiplier" in certificate.inputs
