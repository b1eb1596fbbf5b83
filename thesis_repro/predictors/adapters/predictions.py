"""The adapter for predictions that were saved in place of a model."""

from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.labels import dense
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.saved_predictions import Predictions


def recognises(model: object) -> bool:
    """Tell whether this is an array or a table of predictions."""
    is_array = isinstance(dense(model), np.ndarray | list | pd.Series | pd.DataFrame)
    return is_array or is_instance(model, "tensorflow", "Tensor")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the predictions as a predictor that looks each example up by its row."""
    predictions = Predictions(model, holdout, asked.loss, asked.classes)
    return Adapted(predictions, predictions.holdout, predictions.names)
