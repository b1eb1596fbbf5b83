"""A certified network or posterior, together with the way in which it reads rows."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.data.annotated import annotated
from thesis_repro.data.datasets import read_inputs
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.labels import CLASSES, NUMBERS, class_labels
from thesis_repro.errors import UserError, counted, first_line
from thesis_repro.predictors.keras_model import KerasPredictor

_SOURCE = "The data"


@dataclasses.dataclass(frozen=True, repr=False)
class CertifiedPredictor:
    """A bound is on a network or a posterior together with the way in which it reads rows."""

    network: KerasPredictor | Posterior
    reading: InputFormat
    input_shapes: Sequence[Sequence[int]]

    def __repr__(self) -> str:
        kind = "the posterior round" if isinstance(self.network, Posterior) else "the network"
        return f"<CertifiedPredictor: {kind} {self.classifier.name}>"

    @property
    def classifier(self) -> KerasPredictor:
        """This is the network itself, or the one at the posterior's centre."""
        if isinstance(self.network, Posterior):
            return self.network.network.classifier
        return self.network

    @property
    def classes(self) -> np.ndarray:
        """Return the user's label for each of the scores."""
        if self.classifier.loss.task != CLASSES:
            raise UserError(f"The loss {self.classifier.loss.name} has no classes.")
        names = self.reading.classes or self.reading.label_columns
        return class_labels(names, self.classifier.classes, self.reading.label_type)

    def scores(self, x: Any, seed: int | None) -> np.ndarray:
        """Return what the loss judges, computed as it was for the bound."""
        specs, x = self.classifier.specs, annotated(x).inputs
        if isinstance(x, tf.data.Dataset):
            x = read_inputs(x, specs, _SOURCE)
        examples = self.reading.unlabelled(x, specs, _SOURCE)
        try:
            if isinstance(self.network, Posterior):
                scores = self.network.scores(examples, seed)
                scores[self.classifier.unfilled(examples)] = np.nan
            else:
                scores = self._exact_scores(examples)
        except tf.errors.InvalidArgumentError as error:
            raise UserError(f"The model fails on some inputs: {first_line(error)}") from error
        if len(lost := np.flatnonzero(np.isnan(scores).any(axis=1))):
            warnings.warn(
                f"There is no prediction for {counted(len(lost), 'row')}, such as row {lost[0]} "
                "(counting from 0): the model gives NaN there, or cannot handle a missing value. "
                "The bound counts such rows as errors.",
                stacklevel=3,
            )
        return scores

    def labels(self, scores: np.ndarray) -> Any:
        """Return the predictions that these scores stand for, in the form of the user's labels."""
        loss, is_lost = self.classifier.loss, np.isnan(scores).any(axis=1)
        decided = loss.decide(scores)
        if loss.task == CLASSES:
            decided = self.classes[decided]
        if is_lost.any():
            decided = decided.astype(float if loss.task == NUMBERS else object)
            decided[is_lost] = None
        if loss.task == CLASSES:
            return decided
        if self.reading.label_columns:
            return pd.DataFrame(decided, columns=self.reading.label_columns)
        return decided[:, 0] if decided.shape[1] == 1 else decided

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities that these scores stand for."""
        return self.classifier.probabilities(scores, self.input_shapes)

    def _exact_scores(self, examples: Examples) -> np.ndarray:
        classifier = self.classifier
        # A model that could not be copied is the user's own object, which may have learnt since.
        now = (
            KerasPredictor(classifier.model, loss=classifier.loss)
            if classifier.flaw
            else classifier
        )
        if now.digest != classifier.digest:
            raise UserError("The model has changed since it was certified. Certify it again.")
        scorer = classifier.scorer(examples)
        parts = (examples.subset(rows) for rows in examples.chunks(scorer.chunk))
        return np.concatenate([np.asarray(scorer.scores(part)) for part in parts])
