"""A quick look at how well a predictor does, for notes and for the summary. No bound uses it."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.saved_predictions import Predictions
from thesis_repro.store.hashing import random_stream

_SURVEY = 2000  # examples
_LOPSIDED = 0.25  # the share of all classes but the commonest


@dataclasses.dataclass(frozen=True)
class Survey:
    """How a predictor does on `some` of the examples, which may favour the rare classes."""

    scored: Scored
    some: Examples
    examples: Examples
    predictor: KerasPredictor | Predictions
    names: Sequence[str] | None

    @classmethod
    def of(
        cls, classifier: KerasPredictor, examples: Examples, names: Sequence[str] | None, seed: int
    ) -> "Survey":
        rows = random_stream(seed, "survey").permutation(len(examples))
        if classifier.loss.task == CLASSES:
            places = pd.Series(rows).groupby(examples.labels(rows)).cumcount()
            rows = rows[np.argsort(places.to_numpy(), kind="stable")]
        some = examples.subset(rows[:_SURVEY])
        scored = Scored.of(classifier.scorer(some), classifier.loss, some)
        return cls(scored, some, examples, classifier, names)

    @property
    def risk(self) -> float:
        losses = self.scored.losses[self.some.rows]
        if self.predictor.loss.task != CLASSES:
            return float(losses.mean())
        return float(self._by_class(losses) @ self._shares)

    def about_rare_classes(self) -> list[str]:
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
            f"The model names {'only' if only else 'little but'} the class {name!r}, and misses "
            f"{missed:.0%} of the other examples. A low overall error hides that: see --per_class."
        ]

    def about_fit(self, data: str) -> list[str]:
        if rare := self.about_rare_classes():
            return rare
        loss = self.predictor.loss
        risk, chance = self.risk, loss.of_guessing(self.examples.labels(), self.predictor.classes)
        # A model that was weighted towards rare classes may err more often than a guess.
        is_skilled = loss.task == CLASSES and self._errors.mean() < 0.8 * (
            1 - 1 / len(self._shares)
        )
        if is_skilled or risk < 0.8 * chance or not risk:
            return []
        return [
            f"On {data}, the model's {loss.words} is near chance: {risk:.0%} of its range, against "
            f"{chance:.0%} for a guess. Check the preprocessing (see --divide_by), and the order "
            "of the columns and of the classes."
        ]

    @property
    def _errors(self) -> np.ndarray:
        return self._by_class(self.scored.named[self.some.rows] != self.some.labels())

    @functools.cached_property
    def _shares(self) -> np.ndarray:
        counts = np.bincount(self.examples.labels())[np.unique(self.some.labels())]
        return np.asarray(counts / counts.sum())

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(pd.Series(values).groupby(self.some.labels()).mean())


def about_init(source: KerasPredictor, examples: Examples, seed: int) -> list[str]:
    """The start of a sentence, if it beats guessing by far more than sampling noise."""
    some = examples.subset(random_stream(seed, "survey").permutation(len(examples))[:_SURVEY])
    loss = ZERO_ONE if source.loss.task == CLASSES else source.loss
    risk = Scored.of(source.scorer(some), loss, some).mean(some)
    chance = loss.of_guessing(some.labels(), source.classes)
    beats = risk < 0.6 * chance and special.bdtr(int(risk * len(some)), len(some), chance) < 1e-6
    words = f"is already wrong on only {risk:.0%} of" if loss.binary else "already fits"
    return [f"--init {words} the data"] * bool(beats)
