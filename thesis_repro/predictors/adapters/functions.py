"""The adapter for any function from inputs to predictions."""

from typing import Any

from thesis_repro.predictors.model_outputs import adapt_scoring_function
from thesis_repro.predictors.protocol import Adapted, Asked


def recognises(model: object) -> bool:
    """Tell whether this can be called. A class can, but it only makes a model."""
    return callable(model) and not isinstance(model, type)


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the function's values on the test set as a predictor."""
    name = getattr(model, "__qualname__", type(model).__name__).rpartition("<locals>.")[2]
    words = "a function" if name == "<lambda>" else f"the function {name}"
    return adapt_scoring_function(words, model, holdout, asked, is_network=False)
