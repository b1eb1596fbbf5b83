"""`predict` and `predict_proba`, which a fresh result and a saved one share."""

import dataclasses
import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy import special

from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.data.annotated import annotated
from thesis_repro.data.datasets import read_inputs
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.labels import CLASSES, LABELS, NUMBERS, class_labels
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.graph.decisions import threshold_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import in_callers_words

_SOURCE = "The data"
NO_MODEL = "This result is about saved predictions, so it has no model to predict with."
# For what a certificate covers, the word that the file of that network begins with.
ROLES = {"model": "model", "draw": "drawn", "prior": "prior"}


@dataclasses.dataclass(frozen=True)
class CertifiedPredictor:
    """A network or a posterior with the way in which it reads rows. A bound is on the two."""

    network: KerasPredictor | Posterior
    reading: InputFormat
    input_shapes: Sequence[Sequence[int]]

    @property
    def classifier(self) -> KerasPredictor:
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
                f"{len(lost):,} rows get no prediction, such as row {lost[0]} (counting from 0): "
                "the model gives NaN, or does not fill their gaps. The bound counts such rows as "
                "errors.",
                stacklevel=4,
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
        classifier, scores = self.classifier, scores.astype(np.float64)
        if classifier.loss.task == NUMBERS:
            raise UserError("A model that predicts numbers has no probabilities. Use predict.")
        if classifier.loss.task == LABELS:
            # Each score is an output less the value at which its label begins to apply.
            is_sigmoid = threshold_of(classifier.graph) > 0
            return np.asarray(scores + 0.5 if is_sigmoid else special.expit(scores))
        made_up = self._made_up_outputs
        if made_up.shape[1] == 1 and threshold_of(classifier.graph) > 0:
            return np.column_stack([1 - scores[:, 1], scores[:, 1]])
        is_softmax = made_up.min() >= 0 and np.allclose(made_up.sum(axis=1), 1, atol=0.01)
        if is_softmax and made_up.shape[1] > 1:
            return scores
        return np.asarray(special.softmax(scores, axis=1))

    @functools.cached_property
    def _made_up_outputs(self) -> np.ndarray:
        """These tell probabilities from logits, whichever rows are being predicted."""
        inputs = self.classifier.blank_inputs(self.input_shapes)
        return np.asarray(self.classifier.outputs(inputs), np.float64).reshape(len(inputs[0]), -1)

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


class Predicting:
    """The methods of a result that run the predictor which its summary's first sentence names."""

    @property
    def predictor(self) -> CertifiedPredictor:
        raise NotImplementedError

    @property
    def classes(self) -> np.ndarray:
        """The labels of the classes, in the order of the columns of `predict_proba`."""
        return self.predictor.classes

    @in_callers_words
    def predict(self, x: Any, seed: int | None = None) -> Any:
        """Predicts with the very predictor that `certificate` covers.

        That is the model itself if a bound covers it, and otherwise the drawn network, the
        posterior or the prior's network, in that order.

        Args:
            x: Inputs in the form that the training data had. A table's columns are found by name
                and read as they were in training, and its other columns are left alone.
            seed: For a posterior's noise. Leave it out in service: the bound is for fresh noise.

        Returns:
            An array with a label for each row, as the training labels were written: a class, k of
                them for `top_k`, a row of 0s and 1s, or numbers. Several named columns of labels
                give a DataFrame. A row with a gap that the model does not fill gets None or NaN.

        Raises:
            ValueError: If `x` cannot be read, or the result is about saved predictions.
        """
        return self.predictor.labels(self.predictor.scores(x, seed))

    @in_callers_words
    def predict_proba(self, x: Any, seed: int | None = None) -> np.ndarray:
        """Gives the probabilities behind `predict`. No bound says that they are calibrated.

        Args:
            x: Inputs as for `predict`.
            seed: For a posterior's noise. With the same seed, `predict` uses the same weights.

        Returns:
            A row for each example, with a column for each of `classes`, or for each label.

        Raises:
            ValueError: If `x` cannot be read, or the model predicts numbers.
        """
        return self.predictor.probabilities(self.predictor.scores(x, seed))
