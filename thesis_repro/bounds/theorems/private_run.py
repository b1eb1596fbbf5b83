"""This module works out what a DP-SGD run costs, for the three theorems that allow one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from thesis_repro.bounds.max_information import Exponents, max_information
from thesis_repro.bounds.privacy import Mechanism, renyi_divergence
from thesis_repro.bounds.theorems.base import Split
from thesis_repro.bounds.unions import DeltaParts

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate

# A network without noise takes these fractions if it shares its privacy events with a Gibbs bound.
SPLIT_BESIDE_GIBBS: Split = {"sample": 0.05, "privacy_tail": 0.05, "privacy_mean": 0.8}
# Releases 0.1.0 and 0.2.0 took the Renyi divergence from dp-accounting, which keeps fewer digits.
_MAX_INFORMATION_SLACK = 1e-8


def ledger_max_information(inputs: Mapping[str, Any], parts: DeltaParts, n: int) -> float:
    """Return the max-information, kappa, of the DP-SGD run and the exponents that a ledger names.

    A bound on one class pays for all the examples that the run saw.
    """
    seen = inputs.get("mechanism_n", n)
    mechanism = Mechanism(inputs["noise_multiplier"], inputs["sampling_rate"], inputs["steps"])
    divergence = renyi_divergence(mechanism, inputs["s"] + 1)
    exponents = Exponents(inputs["s"], inputs["l"])
    return max_information(
        divergence, exponents, n=seen, tail=parts["privacy_tail"], mean=parts["privacy_mean"]
    )


def require_run_paid_for(certificate: "Certificate") -> None:
    """Raise ValueError if the ledger has less max-information than its DP-SGD run needs."""
    needed = ledger_max_information(certificate.inputs, certificate.delta_parts, certificate.n)
    is_enough = certificate.max_information >= needed * (1 - _MAX_INFORMATION_SLACK)
    # A bound of 1 holds whatever the mechanism reveals.
    if certificate.bound < 1 and not is_enough:
        raise ValueError(f"the mechanism needs a max-information of {needed:.6g}")
