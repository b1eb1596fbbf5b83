"""Name the numbers in a Keras model that cost nothing, since no check can tell what they saw."""

from collections.abc import Sequence

import keras
import numpy as np

from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.graph.model_graph import Graph, layer_label
from thesis_repro.networks.graph.pretrained import backbones_in
from thesis_repro.networks.graph.tracing import Constant


def caveats_on(
    frozen: Sequence[keras.layers.Layer],
    arrays: Sequence[Constant],
    vocabularies: Sequence[keras.layers.Layer] = (),
) -> list[str]:
    """Return a sentence on the frozen layers, one on the vocabularies, and one on each array."""
    subjects = []
    if frozen:
        subjects.append(f"The frozen weights or preset statistics in {_listed(frozen)}")
    if vocabularies:
        subjects.append(f"The vocabulary or bins of {_listed(vocabularies)}")
    subjects += dict.fromkeys(describe(array) for array in arrays)
    return [
        f"{each} must never have seen this data. That cannot be checked, and the bounds hold only "
        "if it is true."
        for each in subjects
    ]


def backbone_caveats(graph: Graph) -> list[str]:
    """Return a sentence on each backbone, whose user may not know what it was trained on."""
    return caveats_on([], [Constant(layer, np.zeros(0)) for layer in backbones_in(graph)])


def describe(constant: Constant) -> str:
    """Return the words by which a sentence that starts with this constant names it."""
    layer, value = constant
    if type(layer) is Backbone:
        return layer.title
    what = f"array of shape {value.shape}" if value.size > 1 else f"{value.item():g}"
    return f"The constant {what} in {layer_label(layer)}"


def _listed(layers: Sequence[keras.layers.Layer]) -> str:
    first = layer_label(layers[0])
    return first if len(layers) == 1 else f"{first} and {len(layers) - 1} more"
