"""Find the prior that the arguments of `certify` support, and the layers that it leaves frozen."""

import itertools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.checks import untrained_init, vocabularies, weight_coverage
from thesis_repro.certification.checks.fit_warnings import about_init
from thesis_repro.certification.checks.fitted_parts import about_frozen_parts
from thesis_repro.certification.checks.objections import UNTRAINED_INIT, Objection, require_answered
from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import compat
from thesis_repro.networks.building.adaptation import layer_adapted_on
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.model_graph import layer_label
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument

MAX_NOISY_WEIGHTS = 20_000_000


class PriorSpec(NamedTuple):
    """This is a prior's mean that has passed every check. Its variances come from the grid."""

    network: StochasticModel
    mean: Weights
    unions: list[Union]
    caveats: list[str]


def in_words(kind: str) -> str:
    """Return what a message calls the prior of this kind: "zero", "init" or "prior"."""
    return "a prior at zero" if kind == "zero" else argument(kind)


def twin(kind: str, classifier: KerasPredictor, model: Any) -> KerasPredictor:
    """Return a prior as a predictor, or refuse one that differs in shape or trained with it."""
    source = KerasPredictor(model, argument(kind), classifier.loss)
    pairs = list(itertools.zip_longest(classifier.graph.weighted, source.graph.weighted))
    for own, other in pairs:
        if _signature(own) != _signature(other):
            raise UserError(
                f"{argument(kind)} has another architecture than the model: it has "
                f"{_describe(other)} where the model has {_describe(own)}. Build both in the same "
                "way."
            )
    if all(_same(*pair) for pair in pairs):
        raise UserError(
            f"The weights of {argument(kind)} equal the trained ones. Save a copy before "
            "training, since fit() changes a model in place. Data that the model never saw goes "
            f"in {argument('holdout')}."
        )
    originals = (model_graph.Graph(each.original).weighted for each in (classifier, source))
    for own, other in zip(*originals, strict=True):
        if own is other and own.trainable_weights:
            raise UserError(shared_layer(kind, layer_label(own)))
    return source


def shared_layer(kind: str, label: str) -> str:
    """Return the message for a prior that has this trainable layer in common with the model."""
    return (
        f"The model and {argument(kind)} share the trainable layer {label}, so training changed "
        "both. Save the model before training, and load that copy."
    )


def prior_spec_of(
    kind: str,
    classifier: KerasPredictor,
    source: KerasPredictor | None,
    examples: Examples,
    seed: int,
    assumed: Collection[str],
) -> PriorSpec:
    """Return the prior's mean, or raise `Uncertifiable` if it may have seen the `examples`.

    `assumed` has the user's words.
    """
    inputs = examples.inputs(slice(PROBE_SIZE))
    frozen = frozen_layers(kind, classifier, source) if source else []
    network, account = noisy_network(classifier, frozen, inputs)
    weight_coverage.require_priors_constants(
        account, weight_coverage.account_for(source, inputs) if source else None, kind
    )
    lists = vocabularies.require_priors_vocabularies(kind, classifier, source, examples)
    if source is None:
        zeros = [*map(np.zeros_like, network.mean)]
        return PriorSpec(network, zeros, [], caveats_on([], account.assumed, lists))
    weight_coverage.require_priors_behaviour(classifier, source, examples.inputs(slice(64)), kind)
    weights, layers = network.read(source), classifier.graph.weighted
    if kind == "init":
        moved = _moved_biases(classifier, source)
        given = network, weights, examples.one_row_each(), account.arrays, seed
        untrained_init.require_untrained(*given, has_moved=any(moved))
        require_answered(_about_initial_weights(classifier, source, examples, seed), assumed)
        for each in (classifier, source):
            require_answered(about_frozen_parts(each.original), assumed)
    pairs = zip(network.noisy_layers, weights, strict=True)
    mean = [np.zeros_like(w) if _is_suspect(kind, noisy.layer) else w for noisy, w in pairs]
    caveats = caveats_on([layers[position] for position in frozen], account.assumed, lists)
    return PriorSpec(network, mean, choices.frozen_unions(frozen, len(layers)), caveats)


def _about_initial_weights(
    classifier: KerasPredictor, source: KerasPredictor, examples: Examples, seed: int
) -> Iterator[Objection]:
    """Object to each sign that the initial weights were saved after some training."""
    moved = _moved_biases(classifier, source)
    pairs = list(zip(classifier.graph.weighted, source.graph.weighted, strict=True))

    def doubt(evidence: str) -> Objection:
        cure = "Give the weights from before any training on this data."
        return Objection(
            f"{evidence} {cure}", UNTRAINED_INIT, true_if=("these weights never saw this data")
        )

    for text in about_init(source, examples.one_row_each(), seed):
        if moved[-1]:
            yield Objection(f"{text}, and has been trained. {untrained_init.cure()}")
        # Any training would have moved a bias that is still at zero, so then the fit is luck.
        elif not any(_has_bias_at_zero(own, other) for own, other in pairs):
            yield doubt(f"{text}, which may be luck or may come from training.")
    if any(moved):
        evidence = (
            f"A bias in {argument('init')} has left the zero that it starts at, which suggests "
            "that it was trained."
        )
        yield doubt(evidence)
    for own, other in pairs:
        if own.trainable_weights and _same(own, other):
            evidence = (
                f"Layer {layer_label(own)} is trainable, yet has the same weights in "
                f"{argument('init')}, which suggests that this was saved after the layer was "
                "trained."
            )
            yield doubt(evidence)


def _has_bias_at_zero(own: Any, other: Any) -> bool:
    """Tell whether the initial layer has a bias of zero, which training then moved."""
    bias = getattr(other, "bias", None)
    return bias is not None and not np.any(bias) and bool(np.any(own.bias))


def noisy_network(
    classifier: KerasPredictor, frozen: list[int], inputs: list[np.ndarray]
) -> tuple[StochasticModel, weight_coverage.Account]:
    """Return the model with noise on all but the `frozen` layers, once it passes the checks.

    These are the checks that need no prior.
    """
    account = weight_coverage.account_for(classifier, inputs)
    noisy = [layer for i, layer in enumerate(classifier.graph.weighted) if i not in frozen]
    weight_coverage.require_no_copied_weights(account, noisy)
    size = sum(array.size for layer in noisy for array in model_graph.weights_of(layer))
    if not 0 < size <= MAX_NOISY_WEIGHTS:
        raise Uncertifiable(
            f"The model has {size:,} weights that are not frozen, and this bound needs from 1 to "
            f"{MAX_NOISY_WEIGHTS:,}. Give a test set as {argument('holdout')}, or a "
            f"{argument('prior')} that shares the model's frozen layers."
        )
    try:
        return StochasticModel(classifier, frozen, inputs), account
    except UserError as error:
        raise Uncertifiable(str(error)) from error


def frozen_layers(kind: str, classifier: KerasPredictor, source: KerasPredictor) -> list[int]:
    """Return the positions of the layers whose every number equals the prior's."""
    pairs = list(zip(classifier.graph.weighted, source.graph.weighted, strict=True))
    frozen = [i for i, pair in enumerate(pairs) if _same(*pair) and not _is_suspect(kind, pair[0])]
    if len(pairs) > choices.MOST_LAYERS_FROZEN_FREELY:
        return [position for index, position in enumerate(frozen) if index == position]
    return frozen


def require_unexposed(
    source: KerasPredictor, classifier: KerasPredictor, everything: Examples, own: Examples
) -> None:
    """Refuse a prior that shows that it has more of the data than its `own` rows."""
    vocabularies.require_own_rows(source, everything, own)
    weight_coverage.require_own_numbers(source, classifier, everything.inputs(slice(PROBE_SIZE)))
    if layer := layer_adapted_on(source, everything):
        raise UserError(
            f"The prior's layer {layer_label(layer)} was adapted on all the examples, so the "
            f"prior has seen them. Adapt it on {argument('prior_rows')} alone."
        )


def has_moved_bias(layer: Any) -> bool:
    """Tell whether the layer has a bias that has left the zero that it starts at."""
    return _starts_at_zero(layer) and _has_nonzero_bias(layer)


def _moved_biases(classifier: KerasPredictor, source: KerasPredictor) -> list[bool]:
    """Tell for each layer whether the source's bias had left zero before training moved it on."""
    return [
        _starts_at_zero(own) and _has_nonzero_bias(other) and not _same(own, other)
        for own, other in zip(classifier.graph.weighted, source.graph.weighted, strict=True)
    ]


def _starts_at_zero(layer: Any) -> bool:
    return isinstance(getattr(layer, "bias_initializer", None), keras.initializers.Zeros)


def _has_nonzero_bias(layer: Any) -> bool:
    return getattr(layer, "bias", None) is not None and bool(np.any(layer.bias))


def _is_suspect(kind: str, layer: Any) -> bool:
    """Tell whether initial weights may have seen the data, as an adapted Normalization has."""
    parts = compat.parts_of(layer)
    return kind == "init" and any(isinstance(part, keras.layers.Normalization) for part in parts)


def _same(first: Any, second: Any) -> bool:
    return all(map(np.array_equal, model_graph.weights_of(first), model_graph.weights_of(second)))


def _signature(layer: Any) -> Any:
    return type(layer).__name__, [array.shape for array in model_graph.weights_of(layer)]


def _describe(layer: Any) -> str:
    return "nothing" if layer is None else f"{layer_label(layer)} with {_signature(layer)[1]}"
