"""Read a model's history, to see whether the bound's examples steered its training."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from thesis_repro.certification.checks.objections import UNTOUCHED_HOLDOUT, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.predictors.protocol import Predictor

if TYPE_CHECKING:
    from thesis_repro.predictors.keras_model import KerasPredictor

# Keras sums the loss in single precision, and in batches of another size.
_RELATIVE_ROUNDING = 2e-5


def validated_on(
    model: Any, predictor: Predictor, examples: Examples, role: str = "model"
) -> Iterator[Objection]:
    """Object if a `val_loss` in the model's history is its loss on these examples.

    Args:
        model: The user's own Keras model. One that was loaded from a file has no history.
        predictor: Our copy of it.
        examples: The examples that it should never have been scored on.
        role: What the message calls the model.
    """
    history = getattr(model, "history", None)
    recorded = np.array(getattr(history, "history", {}).get("val_loss", []))
    if history is None or not len(recorded) or not predictor.runs_on_tensorflow:
        return
    from thesis_repro.predictors.keras_loss import compiled_loss

    loss = compiled_loss(model, cast("KerasPredictor", predictor), examples)
    if not loss:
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
        true_if = "those scores influenced no choice"
        yield Objection(f"{evidence} {cure}", UNTOUCHED_HOLDOUT, true_if)
    else:
        yield Objection(f"{evidence} They chose which epoch's weights were kept. {cure}")
