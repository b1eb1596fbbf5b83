"""Check a ledger of `train` against its evidence, under the guards that `train` applies.

The model that `train` saved is the prior's network, or the posterior's centre if the prior is at
the initial weights.
"""

import math

import keras
import numpy as np

from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.learners.architecture import Architecture, initial_model
from thesis_repro.certification.learners.narrowing import narrowed
from thesis_repro.certification.learners.picked_head import KERNEL
from thesis_repro.certification.learners.starting_model import ready_for
from thesis_repro.certification.verify.delta_audit import LEAST_VARIANCE_STEP, MOST_VARIANCE_STEP
from thesis_repro.certification.verify.evidence.column_kinds import require_kinds_of_prefix
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.evidence.networks import check_exact_risk
from thesis_repro.certification.verify.evidence.picked import check_picked, reset_model
from thesis_repro.certification.verify.evidence.posteriors import (
    OpenPosterior,
    are_same_weights,
    check_posterior,
    open_posterior,
)
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require, require_hash
from thesis_repro.data.arguments import prefix_split
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.building.adaptation import adapt, vocabulary_from
from thesis_repro.networks.graph import vocabularies
from thesis_repro.networks.graph.model_graph import weights_of
from thesis_repro.networks.graph.purity import close
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document


def check_trained(evidence: Evidence, ledger: StoredLedger, content: Document) -> Settled:
    """Check one ledger of a result of `train`."""
    inputs = ledger["inputs"]
    training = content["training"]
    prior_kind = training["prior_kind"]
    seed = content["seed"]
    prefix, rest = prefix_split(evidence.examples, training["prefix"], seed)
    architecture = evidence.once(
        ("architecture", seed), lambda: _architecture_of_saved_model(evidence, content, prefix)
    )

    is_same_split = rest.digest == ledger["hashes"]["data"]
    require(
        is_same_split,
        "the seed splits the data otherwise than it did, perhaps because the rows are in another "
        "order",
    )
    sample = evidence.sample_for(ledger, rest, prefix)
    evidence.require_no_objection(ledger, "training", TrainingChecks.of(sample).about_training_data)
    if "backbone" in ledger["hashes"] or "backbone" in evidence.classifier.hashes:
        require_hash("backbone", architecture.hashes.get("backbone", ""), ledger)
    on_trust = [*architecture.caveats, *_check_what_the_prefix_decided(evidence, content, prefix)]
    if "noise_multiplier" in inputs:
        failure = "the data has copies, and DP-SGD hides only one row at a time"
        require(not sample.has_copies, failure)
    if ledger["method"] == "compression":
        counted = check_picked(evidence, ledger, content, sample)
        return counted._replace(on_trust=[*on_trust, *counted.on_trust])
    if prior_kind != "init":
        on_trust.append(
            "The saved model was trained as the file's field `training` says, and on nothing else."
        )

    if inputs["covers"] == "model":
        counted = check_exact_risk(evidence, ledger, "model", evidence.classifier, sample)
        return Settled(counted.fields, on_trust)

    posterior = open_posterior(evidence, ledger)
    is_same_prefix = np.array_equal(posterior.stored.prior_rows, np.sort(prefix.rows))
    require(
        is_same_prefix,
        "the model learnt from another prefix (part of the data) than the seed gives",
    )
    measured = check_posterior(evidence, ledger, content, posterior, sample)
    prior = _check_prior(ledger, content, posterior, architecture, prefix, evidence.examples)
    return Settled(
        [*measured.fields, *prior.fields], [*on_trust, *measured.on_trust, *prior.on_trust]
    )


def _architecture_of_saved_model(
    evidence: Evidence, content: Document, prefix: Examples
) -> Architecture:
    """Return the saved model with its learnt weights reset, once the guards accept it.

    The bounds are on the saved model, so it is that one which must hold nothing of the data.
    """
    reset, seed = reset_model(evidence, content), content["seed"]
    given = evidence.sources.get("architecture")
    # A kernel head took the place of the architecture's last layer, which had all its weights.
    if given and content["training"].get("student") != KERNEL:
        start = Architecture(ready_for(given, prefix), evidence.examples, seed).first
        is_same = _is_same_start(start, reset, evidence.probe_inputs())
        require(is_same, "the saved model was not trained from this architecture")
    return Architecture(reset, evidence.examples, seed)


def _is_same_start(start: KerasPredictor, reset: KerasPredictor, inputs: list[np.ndarray]) -> bool:
    """Tell whether two untrained networks have the same weights, and compute the same with them."""
    for own, other in zip(start.graph.weighted, reset.graph.weighted, strict=True):
        if isinstance(own, keras.layers.Normalization):
            continue  # training adapts it on the prefix
        if not are_same_weights(own.get_weights(), other.get_weights()):
            return False
    return close(start.outputs_with_weights_of(reset, inputs), reset.outputs(inputs))


def _check_what_the_prefix_decided(
    evidence: Evidence, content: Document, prefix: Examples
) -> list[str]:
    """Check the columns' kinds, statistics and vocabularies. Return what is left on trust."""
    layout = InputFormat.recorded_in(content).table
    if layout and layout.is_for_built_network:
        evidence.once(
            "kinds", lambda: require_kinds_of_prefix(layout, evidence.raw_inputs, prefix.rows)
        )
    if prefix and content["training"]["prior_kind"] != "prefix":
        evidence.once(
            "statistics", lambda: _check_statistics(evidence.classifier, content["seed"], prefix)
        )
    adapted = content["training"].get("adapted", ())
    return evidence.once(
        "vocabularies", lambda: _check_vocabularies(evidence.classifier, adapted, prefix)
    )


def _check_statistics(saved: KerasPredictor, seed: int, prefix: Examples) -> None:
    """Require that each Normalization layer before the trained ones has the prefix's statistics."""
    reset = KerasPredictor(initial_model(saved, seed), loss=saved.loss)
    adapt(reset, prefix)
    for own, again in zip(saved.graph.weighted, reset.graph.weighted, strict=True):
        if own.trainable_weights:
            return  # what reaches a later layer depends on how this Keras draws initial weights
        if isinstance(own, keras.layers.Normalization):
            pairs = zip(weights_of(own), weights_of(again), strict=True)
            is_same = all(np.allclose(first, second, 1e-4, 1e-6) for first, second in pairs)
            require(is_same, f"the prefix gives {own.name!r} other statistics")


def _check_vocabularies(
    classifier: KerasPredictor, adapted: list[str], prefix: Examples
) -> list[str]:
    """Require that the prefix gives each `adapted` layer's entries. Return caveats on the rest."""
    kept = []
    for layer in classifier.graph.vocabularies:
        if layer.name not in adapted:
            kept.append(layer)
            continue
        saved = vocabularies.vocabulary_of(layer).entries
        again = vocabularies.fitted(layer, vocabulary_from(classifier, layer, prefix)).entries
        if vocabularies.has_bins(layer):
            is_same = np.allclose(saved, again)
        else:
            is_same = np.array_equal(saved, again)
        require(is_same, f"the prefix gives {layer.name!r} another vocabulary")
    return caveats_on([], [], kept)


def _check_prior(
    ledger: StoredLedger,
    content: Document,
    posterior: OpenPosterior,
    architecture: Architecture,
    prefix: Examples,
    examples: Examples,
) -> Settled:
    """Check that the prior has the noisy layers, the variance and the mean of its kind."""
    prior_kind = content["training"]["prior_kind"]
    if prior_kind not in ("init", "prefix", "private"):
        return Settled(())  # a learner of the user's own has no recipe to compare with
    network = posterior.network
    noisy = architecture.learnt if prior_kind == "init" else architecture.learnt[-1:]
    require(
        network.positions == noisy,
        "the layers that take noise are not those that the architecture calls for",
    )
    if ledger["inputs"]["variance_from_prefix"]:
        _check_variance_from_prefix(network, prefix, ledger["inputs"]["prior_variances"][0])
    fields = ["inputs.frozen", "inputs.variance_from_prefix"]

    if prior_kind != "init":
        mean = network.mean
    elif content["versions"]["keras"] == keras.__version__:
        mean = _initial_mean(network, architecture, content["training"], examples)
    else:
        return Settled(
            fields,
            [
                (
                    "The prior's mean was not checked, because this version of Keras draws other "
                    "initial weights from the seed."
                )
            ],
        )
    is_same = are_same_weights(mean, posterior.stored.prior_mean)
    require(is_same, "the prior is not the one that was certified")
    return Settled([*fields, "inputs.prior", "hashes.prior"])


def _initial_mean(
    network: StochasticModel, architecture: Architecture, training: Document, examples: Examples
) -> Weights:
    """Return the initial weights, with any wide layers narrowed as the sizes alone decide."""
    weights = network.read(architecture.first)
    if "active_units" not in training:
        return weights
    units = max(12, network.classifier.classes, math.ceil(math.sqrt(examples.unit_count) / 8))
    require(training["active_units"] == units, f"a prior for this data has {units} active units")
    return narrowed(network, weights, units)


def _check_variance_from_prefix(
    network: StochasticModel, prefix: Examples, variance: float
) -> None:
    """Require the variance on the grid that gives the prefix's logits a noise of variance 0.01."""
    require(
        network.head and len(prefix),
        "its prior variance for these layers cannot have come from a prefix",
    )
    features = np.asarray(network.features_of(prefix.subset(slice(1000)))[0], np.float64)
    squared_norm = np.mean(np.sum(features**2, axis=1)) + 1  # the 1 is for the bias
    step = np.clip(2 * math.log2(0.01 / squared_norm), LEAST_VARIANCE_STEP, MOST_VARIANCE_STEP)
    is_nearest = abs(2 * math.log2(variance) - step) <= 0.501
    require(is_nearest, "the prefix gives another prior variance")
