"""The plan of a call: every claim that it will make, and so each claim's share of delta.

A plan is drawn up from the arguments alone, before anything is measured. A claim keeps its share
even if a check later withholds it, because the data must not decide how delta is split.
"""

import dataclasses
import numbers
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.backends.choice import served_backend
from thesis_repro.bounds import choices
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks.objections import WORDS, words_given
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.setting_fields import Confidence
from thesis_repro.wording import argument

# The events that can make a bound fail: an unlucky sample, and an unlucky Monte Carlo estimate.
SAMPLE = ("sample",)
SAMPLE_AND_MONTE_CARLO = ("sample", "monte_carlo")


class PlannedClaim(NamedTuple):
    """A claim is one statement that a call will try to prove.

    Attributes:
        subject: What it is about, in words. No two claims of a plan have the same subject.
        paid_by: The parts of delta that it must share with the plan's other claims.
    """

    subject: str
    paid_by: tuple[str, ...] = SAMPLE


DRAWN_NETWORK = PlannedClaim("a network drawn from the tightest posterior")


@dataclasses.dataclass(frozen=True)
class DeltaPlan:
    """A plan gives each of its claims an equal share of delta, and opens their ledgers.

    Attributes:
        claims: All that the call may claim.
        delta: The probability that any of them fails.
        seed: The seed of every random choice.
        draws: How many networks are drawn from the tightest posterior.
        classes: How many classes get bounds of their own. If any do, half of each claim's share
            goes to its whole risk, and the classes divide the other half.
        design: For a record, how many designs its cell has scored, counting this one.
        assumed: The words that the user gave as `assume`.
    """

    claims: tuple[PlannedClaim, ...]
    delta: float
    seed: int
    draws: int = 0
    classes: int = 0
    design: int = 0
    assumed: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        claims: Sequence[PlannedClaim],
        *,
        delta: float,
        seed: int,
        draws: int = 0,
        per_class: bool = False,
        assume: str | Sequence[str] = (),
    ) -> "DeltaPlan":
        """Check a call's arguments, and return its plan. Any `draws` add a claim to the others."""
        require_whole_draws(draws)
        if per_class and predictor.loss.task != CLASSES:
            raise UserError(
                f"{argument('per_class')} needs one class for each example, and the loss "
                f"{predictor.loss.name} has no such classes. Leave that option out."
            )
        return cls(
            (*claims, DRAWN_NETWORK) if draws else tuple(claims),
            float(Confidence(delta).delta),
            operator.index(seed),
            int(draws),
            classes=predictor.classes if per_class else 0,
            assumed=words_given(assume),
        )

    def require_covered(self, examples: Examples) -> None:
        """Refuse examples for which no theorem covers the plan's bounds by class."""
        if self.classes and examples.groups is not None:
            raise UserError(
                f"{argument('per_class')} is not proved with {argument('group')}, because a group "
                "may mix the classes. Leave it out, or keep one random row of each group."
            )

    def ledger(
        self, claim: PlannedClaim, sample: Sample, loss: Loss, data_hash: str | None = None
    ) -> Ledger:
        """Open the ledger of one of the plan's claims, with its share of delta.

        A `data_hash` takes the place of the hash of the sample's examples.
        """
        if claim not in self.claims:
            raise ValueError(f"the plan set no share of delta aside for {claim.subject}")
        unions = choices.kind_unions(len(self.claims), claim.paid_by)
        inputs = {"repeats": sample.repeats, **loss.as_inputs()}
        assumed = [assumptions.REPEATS[sample.repeats]]
        if self.classes:
            unions.append(Union("the whole risk, or the classes'", 2, SAMPLE_AND_MONTE_CARLO))
        if self.design:
            unions.append(choices.design_union(self.design))
            inputs["design"] = self.design
        if "loss" in inputs:
            assumed.append(assumptions.FIXED_LOSS)
        if self.assumed:
            inputs["assume"] = list(self.assumed)
            assumed += [WORDS[word] for word in self.assumed]
        if sample.examples.groups is not None:
            inputs["groups"] = True
            assumed.append(assumptions.GROUPS)
        if backend := served_backend():
            inputs |= {"backend": backend, "certified": "copy"}
            assumed.append(assumptions.on_copy(backend))
        hashes = {"data": data_hash or sample.examples.digest}
        return Ledger(sample.n, self.delta, unions, hashes, assumed, inputs)

    def by_class(self, ledger: Ledger, sample: Sample) -> list[tuple[Ledger, Sample]]:
        """Return a ledger and a sample for each class that occurs, if the plan bounds classes."""
        if not self.classes:
            return []
        found = []
        for label in np.unique(sample.examples.labels()).tolist():
            part = sample.of_class(label)
            if part.n:
                found.append((ledger.for_class(label, part.n, self.classes), part))
        return found


def require_whole_draws(draws: object) -> None:
    """Refuse a number of draws that is not a whole number from 0 up."""
    if isinstance(draws, bool) or not isinstance(draws, numbers.Integral) or int(draws) < 0:
        raise UserError(f"{argument('draws')} must be a whole number, such as 16, not {draws!r}.")
