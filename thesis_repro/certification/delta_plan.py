"""What one call asks for. That settles its split of delta before anything is measured."""

import dataclasses
import numbers
import operator
from typing import Any

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks.objections import WORDS, words_given
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import Loss
from thesis_repro.setting_fields import Confidence


@dataclasses.dataclass(frozen=True)
class DeltaPlan:
    delta: float
    seed: int
    draws: int = 0
    classes: int = 0  # how many get bounds of their own
    design: int = 0  # for a record, how many designs its cell has scored, with this one
    assumed: tuple[str, ...] = ()  # the user's words

    @classmethod
    def of(
        cls, predictor: Any, delta: float, seed: int, draws: Any, per_class: bool, assume: Any = ()
    ) -> "DeltaPlan":
        if isinstance(draws, bool) or not isinstance(draws, numbers.Integral) or draws < 0:
            raise UserError(f"--draws must be a whole number, such as 16, not {draws!r}.")
        if per_class and predictor.loss.task != CLASSES:
            raise UserError(
                f"--per_class needs one class for each example, and the loss "
                f"{predictor.loss.name} has none."
            )
        classes = predictor.classes if per_class else 0
        delta, words = float(Confidence(delta).delta), words_given(assume)
        return cls(delta, operator.index(seed), int(draws), classes, assumed=words)

    def require_covered(self, examples: Examples) -> None:
        if self.classes and examples.groups is not None:
            raise UserError("--per_class is not proved with --group: a group may mix the classes.")

    def ledger(self, sample: Sample, loss: Loss, kinds: int, *paid_by: str) -> Ledger:
        """Each of the call's `kinds` of certificate has an equal share."""
        unions = choices.kind_unions(kinds, paid_by)
        if self.classes:
            unions.append(Union("the whole risk, or the classes'", 2, ("sample", "monte_carlo")))
        inputs = {"repeats": sample.repeats, **loss.as_inputs()}
        if self.design:
            unions.append(choices.design_union(self.design))
            inputs["design"] = self.design
        hashes, assumed = {"data": sample.examples.digest}, [assumptions.REPEATS[sample.repeats]]
        assumed += [assumptions.FIXED_LOSS] * ("loss" in inputs)
        if self.assumed:
            inputs["assume"] = list(self.assumed)
            assumed += [WORDS[word] for word in self.assumed]
        if sample.examples.groups is not None:
            inputs["groups"] = True
            assumed.append(assumptions.GROUPS)
        return Ledger(sample.n, self.delta, unions, hashes, assumed, inputs)

    def by_class(self, ledger: Ledger, sample: Sample) -> list[tuple[Ledger, Sample]]:
        """For each class that has examples, if bounds on them were asked for."""
        labels = np.unique(sample.examples.labels()).tolist() if self.classes else []
        parts = ((label, sample.of_class(label)) for label in labels)
        return [(ledger.for_class(c, part.n, self.classes), part) for c, part in parts if part.n]

    def exact(self, ledger: Ledger, sample: Sample, scored: Scored) -> list[Certificate]:
        """For a predictor without noise: on the whole sample, and then by class."""
        parts = (ledger, sample), *self.by_class(ledger, sample)
        return [own.exact(scored.risk(part), beside_gibbs=True) for own, part in parts]
