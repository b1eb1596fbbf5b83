"""The adapter for Keras models that run on TensorFlow."""

import math
import sys
from typing import Any

from thesis_repro.data.annotated import Annotated
from thesis_repro.data.columns import column_names
from thesis_repro.data.model_inputs import takes_columns
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.taken_columns import without_spare_columns


def recognises(model: object) -> bool:
    """Tell whether this is a model of the installed Keras, and that is using TensorFlow."""
    if not is_instance(model, "keras", "Model"):
        return False
    return bool(sys.modules["keras"].backend.backend() == "tensorflow")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return a checked copy of the model."""
    from thesis_repro.networks.graph.opaque_model import as_functional
    from thesis_repro.predictors.keras_model import KerasPredictor

    if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
        predictor = KerasPredictor(as_functional(model, holdout), loss=asked.loss)
        return Adapted(predictor, holdout, asked.classes)

    given, fewer = Annotated(holdout[0]), without_spare_columns(holdout[0], asked)
    try:
        network = as_functional(model, given.inputs)
    except UserError:
        # A subclass of Model shows only by failing that it does not take the spare columns.
        if not fewer.other_columns:
            raise
        network = as_functional(model, fewer.inputs)
    predictor = KerasPredictor(network, loss=asked.loss)

    names = column_names(given.inputs) or []
    if fewer.other_columns and not takes_columns(predictor.specs, names):
        width = math.prod(size or 0 for size in predictor.specs[0].shape)
        if width != len(names):
            given = fewer
    return Adapted(predictor, (given, *holdout[1:]), asked.classes)
