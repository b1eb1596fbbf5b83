"""Compute the loss that a Keras model was compiled with."""

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.predictors.keras_model import KerasPredictor


def compiled_loss(
    model: keras.Model, classifier: KerasPredictor, examples: Examples
) -> float | None:
    """Return the loss as `fit` would report it, or None if it cannot be had from these labels.

    `model.evaluate` would change the user's model: on Keras 2 it wipes the history.
    """
    given = tf.nest.flatten(model.loss)[0]
    try:
        function = keras.losses.get(given)
        name = getattr(function, "name", None) or getattr(function, "__name__", "")
        total = 0.0
        for rows in examples.chunks():
            outputs, y = classifier.outputs(examples.inputs(rows)), examples.labels(rows)
            if y.ndim == 1 and "sparse" not in name:
                width = outputs.shape[1] if outputs.shape.rank > 1 else 1
                y = np.eye(width)[y] if width > 1 else y.reshape(outputs.shape)
            total += float(np.mean(function(tf.constant(y, tf.float32), outputs))) * len(y)
        penalties = sum(float(penalty) for penalty in classifier.model.losses)
    except (ValueError, TypeError, tf.errors.InvalidArgumentError):
        return None  # a loss of the user's own may want labels in another form
    return total / len(examples) + penalties
