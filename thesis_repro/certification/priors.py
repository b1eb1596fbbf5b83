"""Which prior a user's arguments support, which layers it leaves frozen, and on which examples."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from thesis_repro.bounds.choices import MOST_LAYERS_FROZEN_FREELY
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import compat, graph
from thesis_repro.networks.checks import PROBE_SIZE
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.mlp import Weights
from thesis_repro.networks.statistics import layer_adapted_on

MAX_NOISY_WEIGHTS = 20_000_000
_ADAPTED = tuple(
    getattr(keras.layers, name)
    for name in ("StringLookup", "IntegerLookup", "TextVectorization", "Discretization")
)


class Uncertifiable(UserError):
    """No PAC-Bayes bound covers this model. A hold-out bound still may."""


@dataclasses.dataclass(frozen=True)
class Prior:
    """A prior's mean. Its variances come from the declared grid."""

    kind: str  # zero, or the argument or the --prior_kind that gave it
    network: StochasticModel
    mean: Weights
    frozen: Sequence[int]
    examples: Examples  # those that it never saw


def build_prior(
    kind: str, classifier: Classifier, source: Classifier | None, examples: Examples
) -> Prior:
    require_visible_weights(classifier, examples)
    frozen = frozen_layers(kind, classifier, source) if source else []
    layers = classifier.graph.weighted
    noisy = [layer for position, layer in enumerate(layers) if position not in frozen]
    size = sum(array.size for layer in noisy for array in graph.weights_of(layer))
    if not 0 < size <= MAX_NOISY_WEIGHTS:
        raise Uncertifiable(
            f"The model has {size:,} weights that are not frozen, and the limit is 1 to "
            f"{MAX_NOISY_WEIGHTS:,}. Give --holdout, or a --prior that shares its backbone."
        )
    inputs = examples.inputs(slice(PROBE_SIZE))
    classifier.probe(inputs)
    try:
        network = StochasticModel(classifier, frozen, inputs)
    except UserError as error:
        raise Uncertifiable(str(error)) from error
    return Prior(kind, network, prior_mean(kind, network, source), frozen, examples)


def require_visible_weights(classifier: Classifier, examples: Examples) -> None:
    """Refuse what a model may have learnt outside the weights that a prior accounts for."""
    for layer in classifier.graph.layers:
        if any(isinstance(part, _ADAPTED) for part in compat.parts_of(layer)):
            raise Uncertifiable(
                f"Layer {graph.label(layer)} has a vocabulary or bins that may come from the data "
                "and cannot take noise. Apply a fixed version of it beforehand, or certify with "
                "--holdout."
            )
    if classifier.has_stray_variables(examples.inputs(slice(1))):
        raise Uncertifiable(
            "A Lambda or a custom layer uses variables that are not among the model's weights. "
            "Make the layer that holds them a part of the model."
        )


def prior_mean(kind: str, network: StochasticModel, source: Classifier | None) -> Weights:
    means = network.read(source) if source else network.mean
    return [
        np.zeros_like(mean) if source is None or _is_suspect(kind, site.layer) else mean
        for site, mean in zip(network.sites, means, strict=True)
    ]


def frozen_layers(kind: str, classifier: Classifier, source: Classifier) -> list[int]:
    """The positions of the layers whose every number equals the prior's."""
    pairs = list(zip(classifier.graph.weighted, source.graph.weighted, strict=True))
    frozen = [i for i, pair in enumerate(pairs) if _same(*pair) and not _is_suspect(kind, pair[0])]
    if len(pairs) > MOST_LAYERS_FROZEN_FREELY:
        return [position for index, position in enumerate(frozen) if index == position]
    return frozen


def require_twin(kind: str, classifier: Classifier, source: Classifier) -> None:
    """Refuse a prior of another architecture, or one that is the trained model itself."""
    pairs = list(itertools.zip_longest(classifier.graph.weighted, source.graph.weighted))
    for own, other in pairs:
        if _signature(own) != _signature(other):
            raise UserError(
                f"--{kind} has another architecture: {_describe(other)} where the model has "
                f"{_describe(own)}."
            )
    if all(_same(*pair) for pair in pairs):
        raise UserError(
            f"The weights of --{kind} equal the trained ones. Save a copy before training, since "
            "fit() changes a model in place. Data that the model never saw goes in --holdout."
        )


def doubts_about_frozen(kind: str, classifier: Classifier, source: Classifier) -> list[str]:
    """A layer may equal the prior's only because both were read after it was trained."""
    models = (graph.Graph(each.original).weighted for each in (classifier, source))
    for own, other in zip(*models, strict=True):
        if own is other and own.trainable_weights:
            raise UserError(
                f"The model and --{kind} share the trainable layer {graph.label(own)}, so training "
                "changed both. Save the model before training, and load that copy."
            )
    pairs = zip(classifier.graph.weighted, source.graph.weighted, strict=True)
    unmoved = [own for own, other in pairs if own.trainable_weights and _same(own, other)]
    return [
        f"Layer {graph.label(layer)} is trainable, yet equals its twin in --{kind}. If that was "
        "saved after the layer was trained on this data, no PAC-Bayes bound holds."
        for layer in unmoved[:1]
    ]


def was_trained(classifier: Classifier, source: Classifier) -> bool:
    """Whether the source's last bias, which training moved further, had already left zero."""
    own, other = classifier.graph.weighted[-1], source.graph.weighted[-1]
    starts_at_zero = isinstance(getattr(own, "bias_initializer", None), keras.initializers.Zeros)
    bias = getattr(other, "bias", None)
    return starts_at_zero and bias is not None and bool(np.any(bias)) and not _same(own, other)


def require_unadapted(source: Classifier, everything: Examples) -> None:
    """Refuse a prior with a Normalization layer that has the means of all the examples."""
    if layer := layer_adapted_on(source, everything):
        raise UserError(
            f"The prior's layer {graph.label(layer)} was adapted on all the examples, so the "
            "prior has seen them. Adapt it on --prior_rows alone."
        )


def _is_suspect(kind: str, layer: Any) -> bool:
    """People adapt a Normalization layer on their data before they save the initial weights."""
    parts = compat.parts_of(layer)
    return kind == "init" and any(isinstance(part, keras.layers.Normalization) for part in parts)


def _same(first: Any, second: Any) -> bool:
    return all(map(np.array_equal, graph.weights_of(first), graph.weights_of(second)))


def _signature(layer: Any) -> Any:
    return type(layer).__name__, [array.shape for array in graph.weights_of(layer)]


def _describe(layer: Any) -> str:
    return "nothing" if layer is None else f"{graph.label(layer)} with {_signature(layer)[1]}"
