"""Reads a model's training history, to see whether the bound's examples steered its training."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.certification.checks.objections import UNTOUCHED_HOLDOUT, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

# Keras sums the loss in single precision, and in batches of another size.
_RELATIVE_ROUNDING = 2e-5


def validated_on(
    model: Any, classifier: KerasPredictor, examples: Examples, role: str = "model"
) -> Iterator[Objection]:
    """Object if a `val_loss` in the model's history is its loss on these examples.

    Args:
        model: The user's own Keras model. One that was loaded from a file has no history.
        classifier: Our copy of it.
        examples: The examples that it should never have been scored on.
        role: What the message calls the model.
    """
    history = getattr(model, "history", None)
    recorded = np.array(getattr(history, "history", {}).get("val_loss", []))
    loss = _compiled_loss(model, classifier, examples) if len(recorded) else None
    if history is None or not loss:
        return
    (epochs,) = np.nonzero(abs(recorded - loss) <= _RELATIVE_ROUNDING * loss)
    # On a long plateau some epoch matches by luck, so only those that people keep are counted.
    scores = (values for name, values in history.history.items() if name.startswith("val_"))
    kept = {int(best(values)) for values in scores for best in (np.argmin, np.argmax)}
    epochs = np.intersect1d(epochs, [*kept, len(recorded) - 1])
    if not len(epochs):
        return
    evidence = (
        f"The {role} was validated on the examples that were set aside for its bound: its loss on "
        f"them, {loss:.5g}, is a val_loss in its history."
    )
    cure = "Validate on a part of the training data, and certify on examples that fit() never saw."
    ran_to_the_end = history.epoch[-1] + 1 == history.params["epochs"]
    if ran_to_the_end and epochs[-1] == len(recorded) - 1:
        word = f"If those scores influenced no choice, say {argument('assume', UNTOUCHED_HOLDOUT)}."
        yield Objection(f"{evidence} {cure} {word}", UNTOUCHED_HOLDOUT)
    else:
        yield Objection(f"{evidence} They chose which epoch's weights were kept. {cure}")


def _compiled_loss(model: Any, classifier: KerasPredictor, examples: Examples) -> float | None:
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
