"""Score a predictor without noise in one pass, from which each of its risks can be read."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.metrics.loss import Loss
from thesis_repro.progress import track

# What can be read from a predictor: what it predicts, any numbers that rank the examples by how
# sure it is of a class, or such numbers from 0 to 1.
Output = Literal["decisions", "scores", "probabilities"]


class Scorer(NamedTuple):
    """A scorer gives a row of scores for each example, some `chunk` examples at a time."""

    scores: Callable[[Examples], Any]
    chunk: int  # how many examples to give it at once


class Scored(NamedTuple):
    """This holds each example's loss and predicted class, by the rows of the examples' arrays."""

    losses: np.ndarray
    named: np.ndarray  # the place of the highest score

    @classmethod
    def of(cls, scorer: Scorer, loss: Loss | None, examples: Examples) -> "Scored":
        """Score the examples. Without a `loss`, only their classes are predicted."""
        found = cls(np.ones(len(examples.y)), np.zeros(len(examples.y), np.int32))
        for part in map(examples.subset, track(examples.chunks(scorer.chunk), "predicting")):
            scores = np.asarray(scorer.scores(part))
            found.named[part.rows] = scores.argmax(axis=1)
            if loss:
                found.losses[part.rows] = loss.each(scores, part.labels())
        return found

    def mean(self, examples: Examples) -> float:
        """Return the plain mean loss of these examples."""
        return float(self.losses[examples.rows].mean())

    def risk(self, sample: Sample) -> float:
        """Return the mean loss of a sample, with its copies counted as a bound must count them."""
        return float(sample.errors(lambda part: self.losses[part.rows].sum())) / sample.n
