"""Take a quick look at how well a predictor does, for notes alone. No bound uses it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_SURVEY = 2000  # examples
_LOPSIDED = 0.25  # the share of all classes but the commonest


@dataclasses.dataclass(frozen=True)
class Survey:
    """A survey has a predictor's losses on `some` of the examples, which favour rare classes."""

    scored: Scored
    some: Examples
    examples: Examples
    predictor: Predictor
    names: Sequence[str] | None

    @classmethod
    def of(
        cls, predictor: Predictor, examples: Examples, names: Sequence[str] | None, seed: int
    ) -> "Survey":
        """Score up to 2,000 of the examples, taking from each class in turn."""
        rows = random_stream(seed, "survey").permutation(len(examples))
        if predictor.loss.task == CLASSES:
            places = pd.Series(rows).groupby(examples.labels(rows)).cumcount()
            rows = rows[np.argsort(places.to_numpy(), kind="stable")]
        some = examples.subset(rows[:_SURVEY])
        scored = Scored.of(predictor.scorer(some), predictor.loss, some)
        return cls(scored, some, examples, predictor, names)

    @property
    def risk(self) -> float:
        """This estimates the mean loss on all the examples, by weighing each class as they do."""
        losses = self.scored.losses[self.some.rows]
        if self.predictor.loss.task != CLASSES:
            return float(losses.mean())
        return float(self._by_class(losses) @ self._shares)

    def about_rare_classes(self) -> list[str]:
        """Return a note if the predictor names the commonest class and hardly any other."""
        if self.predictor.loss.task != CLASSES or not 0 < 1 - self._shares.max() < _LOPSIDED:
            return []
        errors, common = self._errors, self._shares.argmax()
        missed = np.delete(errors, common).mean()
        if missed < 0.8 or errors[common] > 0.1:
            return []
        label = np.unique(self.some.labels())[common]
        name = self.names[label] if self.names else str(label)
        only = np.all(self.scored.named[self.some.rows] == label)
        return [
            f"The model predicts {'only' if only else 'almost only'} the class {name!r}, and "
            f"misses {missed:.0%} of the other examples. A low overall error hides that, and a "
            f"bound for each class ({argument('per_class')}) shows it."
        ]

    def about_fit(self, data: str) -> list[str]:
        """Return a note if the predictor does little better than a guess on this `data`."""
        if rare := self.about_rare_classes():
            return rare
        loss = self.predictor.loss
        risk, chance = self.risk, loss.of_guessing(self.examples.labels(), self.predictor.classes)
        # A model that was weighted towards rare classes may err more often than a guess.
        if loss.task == CLASSES and self._errors.mean() < 0.8 * (1 - 1 / len(self._shares)):
            return []
        if risk < 0.8 * chance or not risk:
            return []
        return [
            f"On {data}, the model's {loss.words} is near chance: it is {risk:.0%} of the worst "
            f"possible, and a guess that ignores the input gets {chance:.0%}. Check the "
            f"preprocessing (see {argument('divide_by')}), and the order of the columns and of "
            "the classes."
        ]

    @property
    def _errors(self) -> np.ndarray:
        return self._by_class(self.scored.named[self.some.rows] != self.some.labels())

    @functools.cached_property
    def _shares(self) -> np.ndarray:
        counts = np.bincount(self.examples.labels())[np.unique(self.some.labels())]
        return np.asarray(counts / counts.sum())

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.some.labels())
        totals = np.bincount(self.some.labels(), weights=values)
        return np.asarray(totals[counts > 0] / counts[counts > 0])


def about_init(source: Predictor, examples: Examples, seed: int) -> list[str]:
    """Return the start of a sentence, if initial weights beat guessing by far more than luck."""
    some = examples.subset(random_stream(seed, "survey").permutation(len(examples))[:_SURVEY])
    loss = ZERO_ONE if source.loss.task == CLASSES else source.loss
    risk = Scored.of(source.scorer(some), loss, some).mean(some)
    chance = loss.of_guessing(some.labels(), source.classes)
    if risk >= 0.6 * chance:
        return []
    from scipy import special

    if special.bdtr(int(risk * len(some)), len(some), chance) >= 1e-6:
        return []
    words = f"is already wrong on only {risk:.0%} of" if loss.binary else "already fits"
    return [f"{argument('init')} {words} the data"]
