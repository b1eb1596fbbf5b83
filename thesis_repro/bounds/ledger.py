"""Draws up certificates. The caller vouches for the assumptions, and lists every choice made."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thesis_repro.bounds import unions as splits
from thesis_repro.bounds.certificate import Certificate, ledger_max_information
from thesis_repro.bounds.max_information import best_exponents
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.bounds.unions import Union, share_delta

IID = "The n examples are independent draws from the distribution on which the risk is measured."
GIBBS = "The bound is for a classifier that draws fresh weights for each prediction."
UNTOUCHED = "The n examples played no part in training or choosing the classifier."
PRIVATE = (
    "DP-SGD ran with Poisson sampling and per-example clipping, from weights that never saw the "
    "data. The probability covers its batches and noise, which nothing else uses.",
    "The max-information theorem of docs/private-certificate.md holds; it is not peer reviewed.",
)


class Estimate(NamedTuple):
    """A Gibbs classifier's loss in some predictions, of which `block` at most share a network."""

    errors: float
    predictions: int
    block: int = 1

    @property
    def risk(self) -> float:
        return float(self.errors) / self.predictions

    @property
    def samples(self) -> int:
        """How many independent samples they count as."""
        return self.predictions // self.block


@dataclasses.dataclass(frozen=True)
class Ledger:
    """All that a certificate records before anything is measured, the split of delta included."""

    n: int
    delta: float
    unions: Sequence[Union] = ()
    hashes: Mapping[str, str] = dataclasses.field(default_factory=dict)
    assumptions: Sequence[str] = ()
    inputs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    mechanism: Mechanism | None = None  # the DP-SGD run that saw the n examples, if one did

    def adding(
        self,
        *unions: Union,
        hashes: Mapping[str, str] | None = None,
        assumptions: Sequence[str] = (),
        mechanism: Mechanism | None = None,
        **inputs: Any,
    ) -> "Ledger":
        return Ledger(
            self.n,
            self.delta,
            (*self.unions, *unions),
            {**self.hashes, **(hashes or {})},
            (*self.assumptions, *assumptions),
            {**self.inputs, **inputs},
            self.mechanism or mechanism,
        )

    def for_class(self, label: int, n: int, classes: int) -> "Ledger":
        """For the n examples of one class, with a share of delta for every class."""
        inputs = {"class": label} | ({"mechanism_n": self.n} if self.mechanism else {})
        union = Union("class", classes, ("sample", "monte_carlo"))
        return dataclasses.replace(
            self, n=n, unions=(*self.unions, union), inputs={**self.inputs, **inputs}
        )

    def exact(self, risk: float, *, beside_gibbs: bool = False) -> Certificate:
        """For a network without noise: a hold-out bound, or the private one after DP-SGD.

        That shares its privacy events if it stands `beside_gibbs`, whose prior is the same network.
        """
        if not self.mechanism:
            return self._issue(splits.SAMPLE_ONLY, "holdout", risk)
        split = splits.PRIVATE_BESIDE_GIBBS if beside_gibbs else splits.PRIVATE_SPLIT
        return self._issue(split, "private", risk)

    def one_draw(self, risk: float, log_ratio: float) -> Certificate:
        """For a network that was drawn from a posterior. The unions must count every draw."""
        split = splits.PRIVATE_BESIDE_GIBBS if self.mechanism else splits.SAMPLE_ONLY
        return self._issue(split, "one_draw", risk, log_ratio)

    def disagreement(self, risk: float, gap: float, unlabelled: int) -> Certificate:
        """For any model, from a surrogate's held-out risk and their gap on unlabelled inputs."""
        ledger = self.adding(disagreement=float(gap), unlabelled=unlabelled)
        return ledger._issue(splits.SAMPLE_ONLY, "disagreement", risk)

    def gibbs(self, estimate: Estimate, kl: float) -> Certificate:
        """The master bound, for a prior that never saw the data or one that DP-SGD trained."""
        split = splits.PRIVATE_GIBBS_SPLIT if self.mechanism else splits.GIBBS_SPLIT
        method = "private" if self.mechanism else "pac_bayes"
        return self._issue(split, method, estimate.risk, kl, estimate.samples)

    def margin(self, margin_loss: float, kl: float) -> Certificate:
        return self._issue(splits.SAMPLE_ONLY, "margin", margin_loss, kl)

    def _issue(
        self,
        split: Mapping[str, float],
        method: str,
        risk: float,
        kl: float = 0.0,
        samples: int | None = None,
    ) -> Certificate:
        parts, inputs, kappa = share_delta(self.delta, split, self.unions), dict(self.inputs), 0.0
        if self.mechanism:
            shares = {"tail": parts["privacy_tail"], "mean": parts["privacy_mean"]}
            exponents = best_exponents(
                self.mechanism, n=inputs.get("mechanism_n", self.n), **shares
            )
            inputs = dataclasses.asdict(self.mechanism) | exponents._asdict() | inputs
            kappa = ledger_max_information(inputs, parts, self.n)
        sampled, private = samples is not None, PRIVATE if self.mechanism else ()
        return Certificate.proved(
            method=method,
            classifier="gibbs" if sampled else "deterministic",
            n=self.n,
            empirical_risk=float(risk),
            mc_samples=samples,
            kl=float(kl),
            max_information=kappa,
            delta=self.delta,
            delta_parts=parts,
            unions=tuple(self.unions),
            inputs=inputs,
            hashes=dict(self.hashes),
            assumptions=(IID, *[GIBBS] * sampled, *self.assumptions, *private),
        )
