"""This module draws up certificates. The caller vouches for the assumptions and the unions."""

import dataclasses
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.choices import stops_union
from thesis_repro.bounds.levels import RoundedLosses, exact_mean
from thesis_repro.bounds.max_information import best_exponents
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.bounds.theorems.auc import Auc
from thesis_repro.bounds.theorems.base import Split, Theorem
from thesis_repro.bounds.theorems.betting import Betting
from thesis_repro.bounds.theorems.compression import Compression
from thesis_repro.bounds.theorems.disagreement import Disagreement
from thesis_repro.bounds.theorems.holdout import Holdout
from thesis_repro.bounds.theorems.margin import Margin
from thesis_repro.bounds.theorems.one_draw import OneDraw
from thesis_repro.bounds.theorems.pac_bayes import PacBayes
from thesis_repro.bounds.theorems.private_network import PrivateNetwork
from thesis_repro.bounds.theorems.private_prior import PrivatePrior
from thesis_repro.bounds.theorems.private_run import SPLIT_BESIDE_GIBBS, ledger_max_information
from thesis_repro.bounds.unions import Union, share_delta

IID = (
    "The n examples were drawn independently from one source, and the bound is about new "
    "examples from that same source."
)
UNTOUCHED = "The n examples played no part in training or choosing the model."
PRIVATE = (
    "DP-SGD ran with Poisson sampling and per-example clipping, from weights that never saw the "
    "data. The probability covers its batches and noise, which nothing else uses.",
    "The max-information theorem of docs/private-certificate.md holds; it is not peer reviewed.",
)


class Estimate(NamedTuple):
    """An estimate is a Gibbs classifier's total loss in some predictions.

    At most `block` of the predictions share one drawn network.
    """

    errors: float
    predictions: int
    block: int = 1

    @property
    def risk(self) -> float:
        """The risk is the mean loss of a prediction."""
        return float(self.errors) / self.predictions

    @property
    def samples(self) -> int:
        """The predictions count as this many independent samples."""
        return self.predictions // self.block


@dataclasses.dataclass(frozen=True)
class Ledger:
    """A ledger holds all that a certificate records before anything is measured."""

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
        """Return this ledger with more unions, hashes, assumptions and inputs."""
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
        """Return the ledger for the n examples of one class, which pays for all the classes."""
        inputs = {**self.inputs, "class": label}
        if self.mechanism:
            inputs["mechanism_n"] = self.n
        union = Union("class", classes, ("sample", "monte_carlo"))
        return dataclasses.replace(self, n=n, unions=(*self.unions, union), inputs=inputs)

    def exact(self, risk: float, *, beside_gibbs: bool = False) -> Certificate:
        """Certify a network without noise, by the hold-out bound or, after DP-SGD, the private one.

        A private network stands `beside_gibbs` if it is also the prior of a Gibbs certificate.
        The two then share their privacy events.
        """
        if not self.mechanism:
            return self.issue(Holdout, risk)
        if beside_gibbs:
            return self.issue(PrivateNetwork, risk, split=SPLIT_BESIDE_GIBBS)
        return self.issue(PrivateNetwork, risk)

    def graded(self, losses: ArrayLike, seed: int) -> Certificate:
        """Certify the mean of n held-out losses, each from 0 to 1, by betting.

        The seed decides the order of the bets, so it must be fixed before the losses are seen.
        The probability covers that order too: where the losses take few values, one constant seed
        can fail more often than delta. The order in which the losses are given changes nothing.
        """
        self._require_held_out()
        values = np.asarray(losses)
        ledger = self.adding(betting=RoundedLosses.of(values, seed).to_inputs())
        return ledger.issue(Betting, exact_mean(values))

    def auc(self, shortfall: float, *, positives: int, negatives: int) -> Certificate:
        """Certify 1 - AUC from its held-out value, in which a tied pair counts as a half."""
        self._require_held_out()
        ledger = self.adding(
            positives=operator.index(positives), negatives=operator.index(negatives)
        )
        return ledger.issue(Auc, shortfall)

    def compression(
        self,
        picks: int,
        errors: int,
        *,
        rounds: int,
        round_sizes: Sequence[int],
        stops: Sequence[int],
    ) -> Certificate:
        """Certify a model that learnt from some picks alone, and has `errors` on the others.

        It picked for this many `rounds`. The sizes of all the rounds, and the `stops` after which
        it might have ended, must have been declared beforehand. This pays for the stops.
        """
        self._require_held_out()
        if rounds not in stops:
            raise ValueError(f"picking ended after {rounds} rounds, which is no declared stop")
        ledger = self.adding(
            stops_union(len(stops)),
            picks=operator.index(picks),
            errors=operator.index(errors),
            rounds=operator.index(rounds),
            round_sizes=list(round_sizes),
            stops=list(stops),
        )
        return ledger.issue(Compression, errors / self.n)

    def one_draw(self, risk: float, log_ratio: float) -> Certificate:
        """Certify a network that was drawn from a posterior. The unions must count every draw."""
        if self.mechanism:
            return self.issue(OneDraw, risk, kl=log_ratio, split=SPLIT_BESIDE_GIBBS)
        return self.issue(OneDraw, risk, kl=log_ratio)

    def disagreement(self, risk: float, gap: float, unlabelled: int) -> Certificate:
        """Certify any model, from a surrogate's risk and their gap on `unlabelled` inputs."""
        ledger = self.adding(disagreement=float(gap), unlabelled=unlabelled)
        return ledger.issue(Disagreement, risk)

    def gibbs(self, estimate: Estimate, kl: float) -> Certificate:
        """Certify a Gibbs classifier whose prior never saw the data, or was trained by DP-SGD."""
        theorem = PrivatePrior if self.mechanism else PacBayes
        return self.issue(theorem, estimate.risk, kl=kl, samples=estimate.samples)

    def margin(self, margin_loss: float, kl: float) -> Certificate:
        """Certify a ReLU network without biases. The inputs must hold its norms and its margin."""
        return self.issue(Margin, margin_loss, kl=kl)

    def issue(
        self,
        theorem: type[Theorem],
        risk: float,
        *,
        kl: float = 0.0,
        samples: int | None = None,
        split: Split | None = None,
    ) -> Certificate:
        """Return the checked certificate that a theorem proves from this ledger and a risk.

        Whatever else the theorem reads must be in the ledger's inputs. Give a `split` of delta
        only to replace the theorem's own.
        """
        parts = share_delta(self.delta, split or theorem.split, self.unions)
        inputs = dict(self.inputs)
        assumptions = [IID, *theorem.assumptions, *self.assumptions]
        max_information = 0.0
        if self.mechanism:
            exponents = best_exponents(
                self.mechanism,
                n=inputs.get("mechanism_n", self.n),
                tail=parts["privacy_tail"],
                mean=parts["privacy_mean"],
            )
            inputs = dataclasses.asdict(self.mechanism) | exponents._asdict() | inputs
            max_information = ledger_max_information(inputs, parts, self.n)
            assumptions += PRIVATE
        return Certificate.proved(
            method=theorem.method,
            classifier=theorem.classifier,
            n=self.n,
            empirical_risk=float(risk),
            mc_samples=samples,
            kl=float(kl),
            max_information=max_information,
            delta=self.delta,
            delta_parts=parts,
            unions=tuple(self.unions),
            inputs=inputs,
            hashes=dict(self.hashes),
            assumptions=tuple(assumptions),
        )

    def _require_held_out(self) -> None:
        """Raise ValueError if a DP-SGD run saw the examples."""
        if self.mechanism:
            raise ValueError("this bound needs held-out examples, and DP-SGD has seen these")
