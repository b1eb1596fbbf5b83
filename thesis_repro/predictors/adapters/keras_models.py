"""The adapter for Keras models that run on TensorFlow."""

from typing import Any

from thesis_repro.predictors.protocol import Adapted, Asked


def recognises(model: object) -> bool:
    """Take anything. `KerasPredictor` says what is wrong with a model that it cannot run."""
    return True


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return a checked copy of the model."""
    from thesis_repro.networks.graph.opaque_model import as_functional
    from thesis_repro.predictors.keras_model import KerasPredictor

    is_pair = isinstance(holdout, tuple | list) and len(holdout) in (2, 3)
    inputs = holdout[0] if is_pair else holdout
    return Adapted(
        KerasPredictor(as_functional(model, inputs), loss=asked.loss), holdout, asked.classes
    )
