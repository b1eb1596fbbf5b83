"""This module has the certificate: a bound, with a ledger that is enough to recompute it."""

import dataclasses
import decimal
from collections.abc import Mapping
from typing import Any

from thesis_repro.bounds.checks import require_delta, require_non_negative
from thesis_repro.bounds.theorems import theorem_for
from thesis_repro.bounds.theorems.base import SLACK
from thesis_repro.bounds.unions import PARTS, DeltaParts, Union, event_count

# These inputs tell one of a result's certificates from the others.
_NAMING_INPUTS = ("covers", "posterior", "prior", "class", "metric", "part", "slice")


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """A certificate is an upper bound on a risk, with a ledger from which it can be recomputed.

    Attributes:
        bound: The upper bound, from 0 to 1, as a fraction of the loss's maximum.
        method: `holdout`, `auc`, `ordered_test`, `disagreement`, `pac_bayes`, `one_draw`,
            `private`, `compression` or `margin`.
        classifier: `deterministic`, or `gibbs` for fresh weights at each prediction.
        n: How many independent examples the bound is computed on.
        empirical_risk: The loss on them; for `margin`, the margin loss; for `auc`, 1 - AUC.
            For `compression` the picked examples count as no loss.
        mc_samples: Independent Monte Carlo samples, or None if there was no sampling.
        kl: The KL divergence from the prior, in nats; for `one_draw`, the log-ratio.
        max_information: What a private prior costs, in nats.
        delta: The failure probability of its whole series, or of all of one call.
        delta_parts: Its own shares: `sample`, `monte_carlo`, `privacy_tail` and `privacy_mean`.
        unions: Each `choice` that was made, its `count` of candidates, and the shares it is
            `paid_by`.
        inputs: What else its method needs, and which predictor it `covers`.
        hashes: SHA-256 of the data, and of the weights where they were saved.
        assumptions: What must be true for the bound to hold, in plain words.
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
    delta_parts: DeltaParts
    unions: tuple[Union, ...]
    inputs: Mapping[str, Any]
    hashes: Mapping[str, str]
    assumptions: tuple[str, ...]

    def __repr__(self) -> str:
        # Rounding up keeps it a bound.
        digits = decimal.Context(prec=4, rounding=decimal.ROUND_CEILING)
        bound = digits.create_decimal(str(self.bound))
        about = {"method": self.method, "n": self.n, "delta": self.delta}
        about |= {name: self.inputs[name] for name in _NAMING_INPUTS if name in self.inputs}
        fields = ", ".join(f"{name}={value!r}" for name, value in about.items())
        return f"Certificate(bound={bound}, {fields}, ...)"

    def to_dict(self) -> dict[str, Any]:
        """Return the certificate as a JSON file holds it."""
        content = dataclasses.asdict(self)
        unions = [union | {"paid_by": list(union["paid_by"])} for union in content["unions"]]
        return content | {"unions": unions, "assumptions": list(self.assumptions)}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Certificate":
        """Return the certificate in a JSON file's entry, without checking it."""
        unions = tuple(
            Union(union["choice"], union["count"], tuple(union["paid_by"]))
            for union in content["unions"]
        )
        return cls(**{**content, "unions": unions, "assumptions": tuple(content["assumptions"])})

    @classmethod
    def proved(cls, **fields: Any) -> "Certificate":
        """Return a checked certificate with these fields, and the bound that they prove."""
        unproved = cls(bound=1.0, **fields)
        certificate = dataclasses.replace(unproved, bound=unproved.recompute())
        certificate.check()
        return certificate

    def recompute(self) -> float:
        """Return the bound that the other fields prove."""
        return theorem_for(self.method, self.classifier, self.inputs).read(self).bound()

    def check(self) -> None:
        """Raise ValueError unless the bound follows from the ledger, and delta is not overspent.

        That is arithmetic: it cannot know whether the ledger names every choice that was made.
        """
        require_delta("delta", self.delta)
        for part in PARTS:
            require_non_negative(f"the {part} share of delta", self.delta_parts[part])
        spent = sum(self.delta_parts[part] * event_count(part, self.unions) for part in PARTS)
        if spent > self.delta * (1 + SLACK):
            raise ValueError(f"the ledger spends {spent:.6g}, more than its delta of {self.delta}")
        theorem_for(self.method, self.classifier, self.inputs).check(self)
        proved = self.recompute()
        if not self.bound >= max(self.empirical_risk, proved * (1 - SLACK)):
            raise ValueError(f"the ledger proves {proved:.6g}, not {self.bound:.6g}")
