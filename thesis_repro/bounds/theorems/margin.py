"""This module has the margin theorem for ReLU networks without biases (docs/chapter1.md)."""

import dataclasses
from typing import TYPE_CHECKING

from thesis_repro.bounds.margin import margin_bound, output_shift
from thesis_repro.bounds.theorems.base import (
    SLACK,
    Theorem,
    require_no_mechanism,
    require_no_sampling,
)

if TYPE_CHECKING:
    from thesis_repro.bounds.certificate import Certificate


@dataclasses.dataclass(frozen=True, kw_only=True)
class Margin(Theorem):
    """Thesis Lemma 1.3.2 holds if weight noise moves the logits by at most a quarter margin."""

    method = "margin"

    margin_loss: float
    n: int
    kl: float
    delta: float
    margin: float
    deviation: float
    balanced_norm: float
    noise_norms: tuple[float, ...]
    input_norm: float
    squared_size: float

    @classmethod
    def read(cls, certificate: "Certificate") -> "Margin":
        """Return the theorem with the numbers of this certificate's ledger in it."""
        inputs = certificate.inputs
        return cls(
            margin_loss=certificate.empirical_risk,
            n=certificate.n,
            kl=certificate.kl,
            delta=certificate.delta_parts["sample"],
            margin=inputs["margin"],
            deviation=inputs["deviation"],
            balanced_norm=inputs["balanced_norm"],
            noise_norms=tuple(inputs["noise_norms"]),
            input_norm=inputs["input_norm"],
            squared_size=inputs["squared_size"],
        )

    def bound(self) -> float:
        """Return the margin bound, which may exceed 1."""
        return margin_bound(self.margin_loss, kl=self.kl, n=self.n, delta=self.delta)

    @classmethod
    def check(cls, certificate: "Certificate") -> None:
        """Raise ValueError unless the noise fits the margin, and the KL fits the weights."""
        require_no_sampling(certificate)
        require_no_mechanism(certificate)
        theorem = cls.read(certificate)
        shift = output_shift(
            theorem.deviation,
            balanced_norm=theorem.balanced_norm,
            noise_norms=theorem.noise_norms,
            input_norm=theorem.input_norm,
        )
        if not 0 < shift <= theorem.margin / 4 * (1 + SLACK):
            raise ValueError("the noise can move the logits by more than a quarter margin")
        needed = theorem.squared_size / (2 * theorem.deviation**2)
        if not theorem.kl >= needed * (1 - SLACK):
            raise ValueError(f"weights of that size need a KL of {needed:.6g}")
