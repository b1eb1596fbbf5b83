"""One pass of a predictor without noise, from which each of its risks can be read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError, first_line
from thesis_repro.metrics.loss import Loss
from thesis_repro.progress import track


class Scorer(NamedTuple):
    scores: Callable[[Examples], Any]
    chunk: int  # how many examples to give it at once


class Scored(NamedTuple):
    """Both go by the rows of the examples' arrays."""

    losses: np.ndarray
    named: np.ndarray  # the place of the highest score

    @classmethod
    def of(cls, scorer: Scorer, loss: Loss | None, examples: Examples) -> "Scored":
        found = cls(np.ones(len(examples.y)), np.zeros(len(examples.y), np.int32))
        for part in map(examples.subset, track(examples.chunks(scorer.chunk), "predicting")):
            try:
                scores = np.asarray(scorer.scores(part))
            except tf.errors.InvalidArgumentError as error:
                raise UserError(f"The model fails on some inputs: {first_line(error)}") from error
            found.named[part.rows] = scores.argmax(axis=1)
            if loss:
                found.losses[part.rows] = loss.each(scores, part.labels())
        return found

    def mean(self, examples: Examples) -> float:
        return float(self.losses[examples.rows].mean())

    def risk(self, sample: Sample) -> float:
        """With copies counted as a bound must count them."""
        return float(sample.errors(lambda part: self.losses[part.rows].sum())) / sample.n
