"""Draws up certificates. The caller vouches for the assumptions, and lists every choice made."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from thesis_repro.bounds import unions as splits
from thesis_repro.bounds.accounting import Mechanism
from thesis_repro.bounds.certificate import Certificate, ledger_max_information
from thesis_repro.bounds.max_information import best_exponents
from thesis_repro.bounds.unions import Union, share_delta

IID = "The n examples are independent draws from the distribution on which the risk is measured."
GIBBS = "The bound is for a classifier that draws fresh weights for each prediction."
DATA_FREE_PRIOR = "The prior's mean never saw the n examples, and its variance is on a fixed grid."
UNTOUCHED = "The n examples played no part in training or choosing the classifier."
BIAS_FREE = "The network has ReLUs and no biases, and no input can have a norm above input_norm."
GIVEN = (
    "The architecture, the seed and the ranges of the settings count as given. No union pays for "
    "earlier work, the thesis's included, that developed them on the same data."
)
PRIVATE = (
    "DP-SGD ran with Poisson sampling and per-example clipping, from weights that never saw the "
    "data. The probability covers its batches and noise, which nothing else uses.",
    "The max-information theorem of docs/private-certificate.md holds; it is not peer reviewed.",
)


class Estimate(NamedTuple):
    """A Gibbs classifier's errors in some predictions, of which `block` at most share a network."""

    errors: int
    predictions: int
    block: int = 1

    @property
    def risk(self) -> float:
        return self.errors / self.predictions

    @property
    def samples(self) -> int:
        """How many independent samples they count as."""
        return self.predictions // self.block


@dataclasses.dataclass(frozen=True)
class Family:
    """What certificates that hold together share: the sample, delta, and the choices made."""

    n: int
    delta: float
    unions: Sequence[Union] = ()
    hashes: Mapping[str, str] = dataclasses.field(default_factory=dict)


def gibbs_certificate(
    family: Family, estimate: Estimate, kl: float, private_prior: Mechanism | None = None
) -> Certificate:
    """The master bound, for a prior that never saw the data or one that DP-SGD trained."""
    return _issue(
        family,
        splits.PRIVATE_GIBBS_SPLIT if private_prior else splits.GIBBS_SPLIT,
        private_prior,
        method="private" if private_prior else "pac_bayes",
        classifier="gibbs",
        empirical_risk=estimate.risk,
        mc_samples=estimate.samples,
        kl=kl,
        assumptions=(IID, GIBBS, GIVEN, *(PRIVATE if private_prior else (DATA_FREE_PRIOR,))),
    )


def private_certificate(
    family: Family, train_error: float, mechanism: Mechanism, *, shared: bool = False
) -> Certificate:
    """A bound for the network that DP-SGD trained, with no weight noise.

    Its privacy events may be `shared` with a Gibbs certificate whose prior is that network.
    """
    return _issue(
        family,
        splits.PRIVATE_GIBBS_SPLIT | {"monte_carlo": 0.0} if shared else splits.PRIVATE_SPLIT,
        mechanism,
        method="private",
        empirical_risk=train_error,
        assumptions=(IID, GIVEN, *PRIVATE),
    )


def holdout_certificate(family: Family, error: float) -> Certificate:
    return _issue(
        family,
        splits.SAMPLE_ONLY,
        None,
        method="holdout",
        empirical_risk=error,
        assumptions=(IID, UNTOUCHED),
    )


def margin_certificate(
    family: Family, margin_loss: float, kl: float, inputs: Mapping[str, Any]
) -> Certificate:
    return _issue(
        family,
        splits.SAMPLE_ONLY,
        None,
        method="margin",
        empirical_risk=margin_loss,
        kl=kl,
        inputs=inputs,
        assumptions=(IID, GIVEN, BIAS_FREE),
    )


def _issue(
    family: Family, split: Mapping[str, float], mechanism: Mechanism | None, **fields: Any
) -> Certificate:
    parts = share_delta(family.delta, split, family.unions)
    inputs, kappa = fields.pop("inputs", {}), 0.0
    if mechanism:
        exponents = best_exponents(
            mechanism, n=family.n, tail=parts["privacy_tail"], mean=parts["privacy_mean"]
        )
        inputs = dataclasses.asdict(mechanism) | exponents._asdict()
        kappa = ledger_max_information(inputs, parts, family.n)
    draft = Certificate(
        **{"classifier": "deterministic", "mc_samples": None, "kl": 0.0, **fields},
        bound=1.0,
        n=family.n,
        max_information=kappa,
        delta=family.delta,
        delta_parts=parts,
        unions=tuple(family.unions),
        inputs=inputs,
        hashes=dict(family.hashes),
    )
    certificate = dataclasses.replace(draft, bound=draft.recompute())
    certificate.check()
    return certificate
