"""Reduce a user's model to its architecture, which training may start from without a cost."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from thesis_repro.certification.checks import untrained_init, weight_coverage
from thesis_repro.certification.checks.vocabularies import IF_KNOWN, vouched_for
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks import compat
from thesis_repro.networks.building.adaptation import awaits_adapting, layer_adapted_on
from thesis_repro.networks.graph import model_graph, vocabularies
from thesis_repro.networks.graph.copying import fresh_copy
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.networks.graph.tracing import Constant
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument


class Architecture:
    """An architecture is a model with fresh weights, and nothing in it that saw the data.

    Attributes:
        given: The user's model.
        start: A copy whose trainable weights were drawn from the seed.
        first: That copy as a predictor.
        learnt: The positions, among the layers with weights, of those that training moves.
        blanks: The layers whose vocabularies are yet to be learnt.
        caveats: The sentences about numbers in the model that no check can vouch for.
        hashes: The hashes of its backbones.
    """

    def __init__(self, given: KerasPredictor, examples: Examples, seed: int) -> None:
        """Draw fresh weights, and refuse a model which shows that it holds some of the data."""
        self.given = given
        inputs = examples.inputs(slice(PROBE_SIZE))
        given.probe(inputs)
        if given.flaw:
            raise UserError(given.flaw)
        self.learnt = learnt_positions(given)
        layers = [given.graph.weighted[position] for position in self.learnt]
        # Frozen layers keep their weights. All others are drawn from the seed.
        self.start = initial_model(given, seed)
        # The copy that will be trained is the one whose numbers count.
        self.first = KerasPredictor(self.start, loss=given.loss)
        account = weight_coverage.account_for(self.first, inputs)
        weight_coverage.require_no_copied_weights(account, layers)
        # Keras cannot build these models unadapted, so all that they learnt is simply reset.
        must_adapt = given.graph.vocabularies or any(map(_is_of_feature_space, given.graph.layers))
        _require_unadapted(self.first if must_adapt else given, examples)
        lists = vouched_for(given, examples)
        self.blanks = [*filter(vocabularies.is_learnt, self.first.graph.vocabularies)]
        size = sum(array.size for layer in layers for array in model_graph.weights_of(layer))
        if not 0 < size <= given_priors.MAX_NOISY_WEIGHTS:
            raise UserError(
                f"The model has {size:,} trainable weights, and must have from 1 to "
                f"{given_priors.MAX_NOISY_WEIGHTS:,}. Set `trainable` on just the layers that "
                "should learn."
            )
        if arrays := [*account.arrays, *_preset_weights(self.first, seed)]:
            network = self.with_noise_on(self.start, self.learnt, examples)
            untrained_init.require_untrained(network, network.mean, examples, arrays, seed)
        kept = _kept_layers(given)
        self.caveats = caveats_on(kept, [*account.assumed, *arrays], lists)
        self.hashes = backbone_hashes(given.graph, kept)

    def require_no_blanks(self) -> None:
        """Refuse a vocabulary that is yet to be learnt, for a learner that has no prefix."""
        for layer in self.blanks:
            raise UserError(
                f"Layer {layer_label(layer)} has a vocabulary or bins, which only "
                f"{argument('prior_kind', 'prefix')} can learn, or the prefix that "
                f"{argument('prefix_fraction')} sets aside. {IF_KNOWN}"
            )

    def with_noise_on(
        self,
        model: keras.Model,
        noisy: Sequence[int],
        probe: Examples | Sequence[np.ndarray],
        loss: Loss | None = None,
    ) -> StochasticModel:
        """Return the model with noise on the layers at the positions `noisy`, and on no others."""
        classifier = KerasPredictor(model, loss=loss or self.given.loss)
        frozen = [i for i in range(len(classifier.graph.weighted)) if i not in noisy]
        inputs = probe.inputs(slice(PROBE_SIZE)) if isinstance(probe, Examples) else probe
        return StochasticModel(classifier, frozen, inputs)


def initial_model(classifier: KerasPredictor, seed: int) -> keras.Model:
    """Return a copy of the model whose trainable weights are drawn from the seed."""
    return fresh_copy(classifier.model, random_stream(seed, "initial weights"))


def learnt_positions(classifier: KerasPredictor) -> list[int]:
    """Return the positions, among the layers with weights, of those that descent moves."""
    return [i for i, layer in enumerate(classifier.graph.weighted) if layer.trainable_weights]


def _is_of_feature_space(layer: Any) -> bool:
    return isinstance(layer, keras.layers.Normalization) and layer.name.endswith("_preprocessor")


def _kept_layers(classifier: KerasPredictor) -> list[Any]:
    """Return the layers whose numbers come from the user: frozen ones, and preset statistics."""
    parts = [part for layer in classifier.graph.weighted for part in compat.parts_of(layer)]
    return [
        part
        for part in parts
        if (not part.trainable if part.weights else isinstance(part, keras.layers.Normalization))
    ]


def _preset_weights(first: KerasPredictor, seed: int) -> list[Constant]:
    """Return the arrays that another seed draws just the same, as a Constant initialiser does."""
    other, found = model_graph.Graph(initial_model(first, seed + 1)), []
    for layer, twin in zip(first.graph.weighted, other.weighted, strict=True):
        kept = {
            id(weight)
            for part in compat.parts_of(layer)
            if not part.trainable
            for weight in part.weights
        }
        for weight, again in zip(layer.weights, twin.weights, strict=True):
            array = np.array(weight)
            # Zeros, ones and the identity hold nothing.
            is_plain = np.isin(array, (0, array.max(initial=0))).all() or np.ptp(array) == 0
            if id(weight) not in kept and not is_plain and np.array_equal(array, again):
                found.append(Constant(layer, array))
    return found


def _require_unadapted(classifier: KerasPredictor, examples: Examples) -> None:
    cure = (
        f"Leave it unadapted, and {argument('prior_kind', 'prefix')} adapts it on the rows that "
        "it learns from. Or give it a mean= and a variance= that you knew before you saw the "
        "data."
    )
    for layer in classifier.graph.weighted:
        for part in compat.parts_of(layer):
            adaptable = isinstance(part, keras.layers.Normalization) and part.weights
            if adaptable and part.trainable and not awaits_adapting(part):
                raise UserError(
                    f"Layer {layer_label(part)} was adapted, perhaps on the examples that the "
                    "bound will be computed on. " + cure
                )
    if layer := layer_adapted_on(classifier, examples):
        raise UserError(f"Layer {layer_label(layer)} was adapted on these examples. {cure}")
