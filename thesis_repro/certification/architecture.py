"""A user's model as an architecture alone: what training may start from without seeing data."""

from typing import Any

import keras
import numpy as np

from thesis_repro.certification import priors
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.networks import compat, graph
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.copying import fresh_copy
from thesis_repro.networks.statistics import layer_adapted_on
from thesis_repro.store.hashing import random_stream

_INSTEAD = (
    "Leave it unadapted, and --prior_kind=prefix adapts it on the prefix; or give it mean= and "
    "variance= that you knew before you saw the data."
)


def initial_model(classifier: Classifier, seed: int) -> keras.Model:
    """Frozen layers keep their weights. All others are drawn from the seed."""
    return fresh_copy(classifier.model, random_stream(seed, "initial weights"))


def learnt_positions(classifier: Classifier) -> list[int]:
    """Among the layers with weights, those that descent moves. The architecture alone decides."""
    return [i for i, layer in enumerate(classifier.graph.weighted) if layer.trainable_weights]


def kept_layers(classifier: Classifier) -> list[Any]:
    """The layers whose numbers come from the user: frozen ones, and preset statistics."""
    parts = [part for layer in classifier.graph.weighted for part in compat.parts_of(layer)]
    return [
        part
        for part in parts
        if (not part.trainable if part.weights else isinstance(part, keras.layers.Normalization))
    ]


def awaits_adapting(layer: Any) -> bool:
    if not (isinstance(layer, keras.layers.Normalization) and layer.weights):
        return False
    mean, variance = graph.weights_of(layer)
    return not mean.any() and bool(np.all(variance == 1))


def require_trainable(classifier: Classifier, examples: Examples) -> None:
    """Refuse an architecture that already holds something of the data."""
    priors.require_visible_weights(classifier, examples)
    for layer in classifier.graph.weighted:
        for part in compat.parts_of(layer):
            adaptable = isinstance(part, keras.layers.Normalization) and part.weights
            if adaptable and part.trainable and not awaits_adapting(part):
                raise UserError(
                    f"Layer {graph.label(part)} was adapted, perhaps on the bound's examples. "
                    + _INSTEAD
                )
    if layer := layer_adapted_on(classifier, examples):
        raise UserError(f"Layer {graph.label(layer)} was adapted on these examples. {_INSTEAD}")
    layers = [classifier.graph.weighted[i] for i in learnt_positions(classifier)]
    size = sum(array.size for layer in layers for array in graph.weights_of(layer))
    if not 0 < size <= priors.MAX_NOISY_WEIGHTS:
        raise UserError(
            f"The model has {size:,} trainable weights, and the limit is 1 to "
            f"{priors.MAX_NOISY_WEIGHTS:,}. Set `trainable` on the layers that should learn."
        )
