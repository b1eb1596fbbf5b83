"""Ask about a frozen part of a model that remembers being trained.

Frozen weights cost nothing in a bound, and no test on the weights can tell what they have seen.
But a Keras model keeps the history of its `fit`, which a downloaded backbone does not have.
"""

from collections.abc import Iterator

import keras

from thesis_repro.backends.models import remembers_training
from thesis_repro.certification.checks.objections import UNTRAINED_INIT, Objection
from thesis_repro.networks import compat
from thesis_repro.networks.graph.model_graph import layer_label


def about_frozen_parts(model: keras.Model) -> Iterator[Objection]:
    """Object to each model inside the user's that was fitted, and now has frozen weights."""
    for part in compat.parts_of(model):
        if part is model or not remembers_training(part):
            continue
        if any(layer.weights and not layer.trainable for layer in compat.parts_of(part)):
            yield Objection(
                f"The model holds {layer_label(part)}, which has been fitted and is now frozen. "
                "The bound does not pay for what frozen weights have learnt, so they must not have "
                "seen its examples. Leave the rows that they saw out of the data.",
                UNTRAINED_INIT,
                true_if="those weights never saw this data",
            )
