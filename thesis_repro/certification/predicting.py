"""`predict` and `predict_proba`, which a fresh result and a saved one share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from thesis_repro.argument_types import Inputs
    from thesis_repro.certification.certified_predictor import CertifiedPredictor

NO_MODEL = (
    "This result is about saved predictions or another library's model, so it holds no model to "
    "predict with. Run your own model instead."
)
# For what a certificate covers, the word that the file of that network begins with.
ROLES = {"model": "model", "draw": "drawn", "prior": "prior"}


class Predicting:
    """These methods of a result run the predictor which its summary's first sentence names."""

    @property
    def predictor(self) -> CertifiedPredictor:
        """This is the network or the posterior that `certificate` covers."""
        raise NotImplementedError

    @property
    def classes(self) -> np.ndarray:
        """These are the labels of the classes, in the order of the columns of `predict_proba`."""
        return self.predictor.classes

    def predict(self, x: Inputs, seed: int | None = None) -> np.ndarray | pd.DataFrame:
        """Predict with the very predictor that `certificate` covers.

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

    def predict_proba(self, x: Inputs, seed: int | None = None) -> np.ndarray:
        """Return the probabilities behind `predict`. No bound says that they are calibrated.

        Args:
            x: Inputs as for `predict`.
            seed: For a posterior's noise. With the same seed, `predict` uses the same weights.

        Returns:
            A row for each example, with a column for each of `classes`, or for each label.

        Raises:
            ValueError: If `x` cannot be read, or the model predicts numbers.
        """
        return self.predictor.probabilities(self.predictor.scores(x, seed))
