"""The certificate: a bound with a ledger that is enough to recompute it."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from thesis_repro.bounds.checks import require_delta, require_non_negative, require_rate
from thesis_repro.bounds.inequalities import (
    holdout_bound,
    master_bound,
    monte_carlo_bound,
    one_draw_bound,
)
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.bounds.margin import margin_bound, output_shift
from thesis_repro.bounds.max_information import Exponents, max_information
from thesis_repro.bounds.privacy import Mechanism, renyi_divergence
from thesis_repro.bounds.unions import PARTS, Union, event_count

# Room for another machine's rounding when a stored ledger is checked.
_SLACK = 1e-12
# Releases 0.1.0 and 0.2.0 took the Renyi divergence from dp-accounting, which keeps fewer digits.
_MAX_INFORMATION_SLACK = 1e-8


@dataclasses.dataclass(frozen=True, kw_only=True)
class Certificate:
    """An upper bound on a risk, with a ledger from which it can be recomputed.

    Attributes:
        bound: The upper bound, from 0 to 1, as a fraction of the loss's maximum.
        method: `holdout`, `disagreement`, `pac_bayes`, `one_draw`, `private` or `margin`.
        classifier: `deterministic`, or `gibbs` for fresh weights at each prediction.
        n: How many independent examples the bound is computed on.
        empirical_risk: The loss on them; for `margin`, the margin loss.
        mc_samples: Independent Monte Carlo samples, or None if there was no sampling.
        kl: From the prior, in nats; for `one_draw`, the log-ratio.
        max_information: What a private prior costs, in nats.
        delta: The failure probability of its whole series, or of all of one call.
        delta_parts: Its own shares: `sample`, `monte_carlo`, `privacy_tail` and `privacy_mean`.
        unions: Each `choice` that was made, its `count` of candidates, and the shares it is
            `paid_by`.
        inputs: What else its method needs, and which predictor it `covers`.
        hashes: SHA-256 of the data, and of the weights where they were saved.
        assumptions: In plain words.
    """

    bound: float
    method: str
    classifier: str
    n: int
    empirical_risk: float
    mc_samples: int | None
    kl: float
    max_information: float
    delta: float
    delta_parts: Mapping[str, float]
    unions: tuple[Union, ...]
    inputs: Mapping[str, Any]
    hashes: Mapping[str, str]
    assumptions: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """As a JSON file holds it."""
        content = dataclasses.asdict(self)
        unions = [union | {"paid_by": list(union["paid_by"])} for union in content["unions"]]
        return content | {"unions": unions, "assumptions": list(self.assumptions)}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Certificate":
        """From a JSON file's entry, unchecked."""
        unions = tuple(
            Union(u["choice"], u["count"], tuple(u["paid_by"])) for u in content["unions"]
        )
        return cls(**{**content, "unions": unions, "assumptions": tuple(content["assumptions"])})

    @classmethod
    def proved(cls, **fields: Any) -> "Certificate":
        """With the bound that the other fields prove, and checked."""
        certificate = cls(bound=cls(bound=1.0, **fields).recompute(), **fields)
        certificate.check()
        return certificate

    def recompute(self) -> float:
        """The bound that the other fields prove."""
        sample = self.delta_parts["sample"]
        kind = (self.method, self.classifier)
        if kind in (("pac_bayes", "gibbs"), ("private", "gibbs")):
            if self.mc_samples is None:
                raise ValueError("the risk of a Gibbs classifier needs Monte Carlo samples")
            risk = monte_carlo_bound(
                self.empirical_risk, samples=self.mc_samples, delta=self.delta_parts["monte_carlo"]
            )
            return master_bound(
                risk, kl=self.kl, n=self.n, delta=sample, max_information=self.max_information
            )
        require_delta("the sample's share of delta", sample)
        require_non_negative("max_information", self.max_information)
        if kind == ("holdout", "deterministic"):
            return self._held_out(self.empirical_risk, self.n, sample)
        if kind == ("disagreement", "deterministic"):
            surrogate = self._held_out(self.empirical_risk, self.n, sample / 2)
            gap = self._held_out(self.inputs["disagreement"], self.inputs["unlabelled"], sample / 2)
            return min(1.0, surrogate + gap)
        if kind == ("one_draw", "deterministic"):
            return one_draw_bound(
                self.empirical_risk,
                log_ratio=self.kl + self.max_information,
                n=self.n,
                delta=sample,
            )
        if kind == ("private", "deterministic"):
            budget = (self.max_information - math.log(sample)) / self.n
            return kl_inverse(self.empirical_risk, budget)
        if kind == ("margin", "deterministic"):
            return margin_bound(self.empirical_risk, kl=self.kl, n=self.n, delta=sample)
        raise ValueError(f"no theorem covers method {kind[0]!r} with a {kind[1]!r} classifier")

    def check(self) -> None:
        """Raise ValueError unless the bound follows from the ledger, and delta is not overspent.

        That is arithmetic: it cannot know whether the ledger names every choice that was made.
        """
        require_delta("delta", self.delta)
        for part in PARTS:
            require_non_negative(f"the {part} share of delta", self.delta_parts[part])
        spent = sum(self.delta_parts[part] * event_count(part, self.unions) for part in PARTS)
        if spent > self.delta * (1 + _SLACK):
            raise ValueError(f"the ledger spends {spent:.6g}, more than its delta of {self.delta}")
        sampled = (
            self.method not in ("margin", "one_draw") and self.kl,
            self.mc_samples,
            self.delta_parts["monte_carlo"],
        )
        if self.classifier != "gibbs" and any(sampled):
            raise ValueError("only a Gibbs classifier has a KL divergence or Monte Carlo samples")
        shares = self.delta_parts["privacy_tail"], self.delta_parts["privacy_mean"]
        private = self.max_information, "noise_multiplier" in self.inputs, *shares
        if self.method not in ("private", "one_draw") and any(private):
            raise ValueError(f"a {self.method} ledger cannot have a private mechanism behind it")
        if self.classifier != "gibbs" and not all("sample" in u.paid_by for u in self.unions):
            raise ValueError("with no Monte Carlo step, the sample's share pays for every choice")
        if self.method == "margin":
            self._check_margin()
        if self.method == "private" or any(private):
            needed = ledger_max_information(self.inputs, self.delta_parts, self.n)
            # A bound of 1 holds whatever the mechanism reveals.
            if self.bound < 1 and not self.max_information >= needed * (1 - _MAX_INFORMATION_SLACK):
                raise ValueError(f"the mechanism needs a max-information of {needed:.6g}")
        proved = self.recompute()
        if not self.bound >= max(self.empirical_risk, proved * (1 - _SLACK)):
            raise ValueError(f"the ledger proves {proved:.6g}, not {self.bound:.6g}")

    def _held_out(self, risk: float, n: int, delta: float) -> float:
        """The binomial bound needs a loss that is only ever 0 or 1, as a group's mean is not."""
        if self.inputs.get("loss", {}).get("binary", True) and not self.inputs.get("groups"):
            require_rate("risk", risk)
            # The product can be a rounding error above the count. Any larger fraction counts as 1.
            errors = math.ceil(risk * n - 1e-6)
            return max(risk, holdout_bound(errors, n=n, delta=delta))
        return monte_carlo_bound(risk, samples=n, delta=delta)

    def _check_margin(self) -> None:
        names = ("deviation", "balanced_norm", "noise_norms", "input_norm")
        shift = output_shift(**{name: self.inputs[name] for name in names})
        if not 0 < shift <= self.inputs["margin"] / 4 * (1 + _SLACK):
            raise ValueError("the noise can move the logits by more than a quarter margin")
        needed = self.inputs["squared_size"] / (2 * self.inputs["deviation"] ** 2)
        if not self.kl >= needed * (1 - _SLACK):
            raise ValueError(f"weights of that size need a KL of {needed:.6g}")


def ledger_max_information(inputs: Mapping[str, Any], parts: Mapping[str, float], n: int) -> float:
    """kappa for the DP-SGD run and the exponents that a ledger names.

    A bound on one class pays for all the examples that the run saw.
    """
    n = inputs.get("mechanism_n", n)
    mechanism = Mechanism(inputs["noise_multiplier"], inputs["sampling_rate"], inputs["steps"])
    divergence = renyi_divergence(mechanism, inputs["s"] + 1)
    exponents = Exponents(inputs["s"], inputs["l"])
    return max_information(
        divergence, exponents, n=n, tail=parts["privacy_tail"], mean=parts["privacy_mean"]
    )
