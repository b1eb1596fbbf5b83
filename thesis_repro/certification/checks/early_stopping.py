"""Read a model's history, to see whether the bound's examples steered its training."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from thesis_repro.certification.checks.objections import UNTOUCHED_HOLDOUT, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.metrics.quantities import Misranking
from thesis_repro.predictors.keras_loss import compiled_loss, penalties_of
from thesis_repro.predictors.outputs import Outputs, PredictedNumbers
from thesis_repro.predictors.protocol import EarlyStop, Predictor

if TYPE_CHECKING:
    from thesis_repro.predictors.keras_model import KerasPredictor

# Keras sums the loss in single precision, and in batches of another size.
_RELATIVE_ROUNDING = 2e-5
# XGBoost and LightGBM sum in double precision, so that a match by luck is rarer still.
_ROUNDING_OF_TREES = 5e-7
_LEAST_PROBABILITY = 1e-15


def validated_on(
    model: Any,
    predictor: Predictor,
    examples: Examples,
    role: str = "model",
    original: Callable[[Examples], Any] | None = None,
) -> Iterator[Objection]:
    """Object if a validation score that the model remembers is its score on these examples.

    Args:
        model: The user's own model. A Keras model that was loaded from a file has no history.
        predictor: Our copy of it.
        examples: The examples that it should never have been scored on.
        role: What the message calls the model.
        original: Gives the outputs of the original, if the model was copied from another backend.
            The history is the original's, and the copy rounds too differently to match it.
    """
    if predictor.early_stop:
        yield from _stopped_trees(predictor.early_stop, examples, role)
    history = getattr(getattr(model, "history", None), "history", {})
    if len(history.get("val_loss", [])):
        loss = _loss_of_network(model, predictor, examples, original)
        if loss:
            yield from _validated_network(model.history, loss, role)


def _stopped_trees(stop: EarlyStop, examples: Examples, role: str) -> Iterator[Objection]:
    """Object if the best score of XGBoost or LightGBM is one that it has on these examples."""
    for name, score in _usual_scores(stop.outputs, examples).items():
        # A perfect score is the same on any data.
        is_perfect = score == (1 if name == "AUC" else 0)
        if not is_perfect and np.isclose(stop.scores, score, _ROUNDING_OF_TREES, 0).any():
            yield Objection(
                f"The {role} stopped early on the examples that were set aside for its bound: its "
                f"{name} on them, {score:.5g}, is its best validation score. They chose how many "
                "trees were kept, so they are no fair test. Stop early on a part of the training "
                "data, and test on examples that fit() never saw."
            )
            return


def _usual_scores(outputs: Outputs, examples: Examples) -> dict[str, float]:
    """Return the scores by which boosting is usually stopped, as far as these outputs have them.

    The error is not among them, since two sets of one size often have the same.
    """
    y = examples.labels()
    found = {}
    if isinstance(outputs, PredictedNumbers):
        misses = outputs.scores(examples.rows) - y
    elif "probabilities" in outputs.gives:
        probabilities = outputs.confidences(examples.rows).astype(np.float64)
        of_label = probabilities[np.arange(len(y)), y]
        found["log-loss"] = float(-np.log(np.maximum(of_label, _LEAST_PROBABILITY)).mean())
        if outputs.width > 2:
            return found
        misses = probabilities[:, 1] - y
        misranking = Misranking(probabilities[:, 1], y == 1).share_among(np.arange(len(y)))
        if misranking is not None:
            found["AUC"] = 1 - misranking
    else:
        return {}
    found["mean squared error"] = float(np.square(misses).mean())
    found["root mean squared error"] = found["mean squared error"] ** 0.5
    found["mean absolute error"] = float(abs(misses).mean())
    return found


def _loss_of_network(
    model: Any,
    predictor: Predictor,
    examples: Examples,
    original: Callable[[Examples], Any] | None,
) -> float | None:
    """Return a Keras model's loss on these examples as `fit` would report it, if it can be had."""
    if predictor.runs_on_tensorflow:
        copy = cast("KerasPredictor", predictor)
        outputs_of = original or (lambda part: copy.outputs(part.inputs(slice(None))))
        loss = compiled_loss(model, outputs_of, examples)
        return loss and loss + penalties_of(copy.model)
    outputs = predictor.network_outputs
    if outputs is None:
        return None
    loss = compiled_loss(model, lambda part: outputs[part.rows], examples)
    return loss and loss + penalties_of(model)


def _validated_network(history: Any, loss: float, role: str) -> Iterator[Objection]:
    """Object if a `val_loss` in a Keras model's history is its loss on the bound's examples."""
    recorded = np.array(history.history["val_loss"])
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
        yield Objection(
            f"{evidence} They chose which epoch's weights were kept, so they are no fair test. "
            f"{cure}"
        )
