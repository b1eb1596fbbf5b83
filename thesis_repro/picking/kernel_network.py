"""Put a kernel head in place of the last layer of a network whose other layers are frozen."""

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.networks import compat
from thesis_repro.networks.graph.frozen_part import FrozenPart
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_head import KernelSettings, KernelStudent
from thesis_repro.picking.pool import Layout
from thesis_repro.picking.scoring import block_size_for
from thesis_repro.predictors.keras_model import KerasPredictor


class KernelNetworkStudent:
    """It runs the frozen layers once, and fits a kernel head on each pick's judged row.

    Args:
        network: A Functional model of frozen layers, and then one Dense layer, which is replaced.
        candidates: What the picks are chosen from.
        settings: The kernel and the penalty, if not the default ones.
    """

    block_size = KernelStudent.block_size

    def __init__(
        self,
        network: KerasPredictor,
        candidates: Candidates,
        settings: KernelSettings | None = None,
    ) -> None:
        self._network, self._candidates, self._settings = network, candidates, settings

    def start(self, layout: Layout) -> None:
        """Compute every candidate's features."""
        network, judged, pool = self._network, self._candidates.judged, self._candidates.pool
        probed = network.probe(network.blank_inputs(judged.shapes))
        cut = FrozenPart(network.graph, [network.model.layers[-1]], probed, by_position=True)
        cut.require_room(len(judged))
        front, size = tf.function(cut.front), block_size_for(network, judged)
        features = pool.layout(size).map(
            lambda places: np.asarray(cut.gather(judged.subset(places), size, front)[0])
        )
        self._head = KernelStudent(features, pool.labels, network.classes, None, self._settings)
        self._head.start(layout)

    def update(self, picks: np.ndarray) -> None:
        """Add the last round's picks to the head."""
        self._head.update(picks)

    def score(self, places: np.ndarray) -> np.ndarray:
        """Return the scores of one block."""
        return self._head.score(places)

    def export(self) -> keras.Model:
        """Return the frozen layers with the present head on them."""
        model = self._network.model
        scores = self._head.export()(model.layers[-1].input)
        return keras.Model(compat.input_structure(model), scores, name=model.name)


def with_plain_head(model: keras.Model) -> keras.Model:
    """Return an exported model with one Dense layer of zeros in place of its kernel head."""
    # The head starts with the layer that centres the features.
    *_, centring = (each for each in model.layers if isinstance(each, keras.layers.Normalization))
    head = keras.layers.Dense(model.outputs[0].shape[-1], kernel_initializer="zeros", name="head")
    return keras.Model(compat.input_structure(model), head(centring.input), name=model.name)
