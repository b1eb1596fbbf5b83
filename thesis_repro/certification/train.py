"""`train`: a predictor and its certificate, from an architecture and data."""

import dataclasses
import functools
import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from thesis_repro.bounds import choices, issuing
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import advice, architecture, fitting
from thesis_repro.certification.intake import Intake, prefix_split
from thesis_repro.certification.posterior import Posterior
from thesis_repro.certification.prefix_training import train_on_prefix
from thesis_repro.certification.priors import Prior
from thesis_repro.certification.private_training import private_recipe, train_model_privately
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.certification.settings import TrainingOptions
from thesis_repro.ch3_privacy.dp_sgd import Recipe
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.gibbs.settings import Confidence
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.networks import graph
from thesis_repro.networks.checks import PROBE_SIZE
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.training import require_finite
from thesis_repro.store.hashing import random_stream


def train(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    prior_kind: str = "prefix",
    prefix_fraction: float | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    noise_multiplier: float | None = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[Any] | None = None,
    divide_by: float = 1.0,
) -> Certification:
    """Trains a copy of `model` from fresh weights, and proves bounds on what it returns.

    docs/train.md explains the arguments. Raises ValueError for what it cannot certify.
    """
    options = TrainingOptions(prior_kind, prefix_fraction, epochs, rate, noise_multiplier)
    delta = float(Confidence(delta).delta)
    classifier = Classifier(model)
    intake = Intake(classifier, classes, divide_by)
    examples = intake.examples(x, y, "The data")
    training = Training(classifier, examples, options, operator.index(seed))
    result = training.certify(training.prior_network(), delta, intake.names)
    for text in result.warnings:
        warnings.warn(text, stacklevel=2)
    return result


class Training:
    """Two steps, of which only the second may score anything on the bound's examples."""

    def __init__(
        self, given: Classifier, examples: Examples, options: TrainingOptions, seed: int
    ) -> None:
        architecture.require_trainable(given, examples)
        self._given, self._examples, self._options, self._seed = given, examples, options, seed
        self._kind, self._learnt = options.prior_kind, architecture.learnt_positions(given)
        self.start = architecture.initial_model(given, seed)
        Classifier(self.start).probe(examples.inputs(slice(PROBE_SIZE)))
        self._prefix, self._rest = prefix_split(examples, options.prefix_size(len(examples)), seed)

    def prior_network(self) -> keras.Model:
        rng, options = random_stream(self._seed, "prior", self._kind), self._options
        if self._kind == "init":
            return self.start
        if self._kind == "prefix":
            model = train_on_prefix(self.start, self._prefix, options.epochs, options.rate, rng)
        else:
            features, y = self._first_features, self._rest.labels()
            weights = train_model_privately(self._first, features, y, self._recipe, rng)
            model = self._first.realise(weights)
        require_finite(model.get_weights(), "--rate")
        return model

    def certify(self, prior: keras.Model, delta: float, names: list[str] | None) -> Certification:
        # A trained prior keeps its body: noise there would add risk, and moving it would add KL.
        noisy = self._learnt if self._kind == "init" else self._learnt[-1:]
        network, y = self._network(prior, noisy), self._rest.labels()
        reusable = self._kind != "prefix" and noisy == self._learnt
        features = self._first_features if reusable else network.all_features(self._rest)
        family, exact = issuing.Family(len(y), delta), []
        if self._kind != "init":
            family = dataclasses.replace(family, unions=[Union(choices.KIND, 2, self._paid_by)])
            error = network.count_mistakes(network.mean, features, y) / len(y)
            exact = [self._exact(network, error, family)]
        fit = self._fit(network, features, sum(each.max_information for each in exact))
        require_finite(fit.gaussian.mean, "--rate")
        posterior = self._gibbs(network, features, fit, family)
        certificates = [*exact, posterior.certificate]
        details = details_of(posterior.network.classifier, self._examples, self._seed, names)
        details["hashes"]["architecture"] = self._given.digest
        details["training"] = dataclasses.asdict(self._options) | {"prefix": len(self._prefix)}
        doubts = advice.duplicates_warning(self._examples, "data")
        doubts += advice.standardised_warning(self._examples)
        help_ = advice.what_would_help_training(certificates, details["chance"])
        return Certification(certificates, [posterior], doubts, help_, details)

    def _fit(self, network: StochasticModel, features: Features, kappa: float) -> fitting.Fit:
        y, options = self._rest.labels(), self._options
        if network.head:
            variance = None
            if self._kind == "prefix":
                some = network.all_features(self._prefix.subset(slice(1000)))
                variance = fitting.quiet_variance(some)
            nats = kappa + math.log(2 * math.sqrt(len(y))) + 5
            return fitting.fit_last_layer(network, features, y, nats, variance)
        descent = fitting.warm_descent(network)
        if self._kind == "init":
            descent = fitting.cold_descent(network, len(y), options.epochs, options.rate)
        return fitting.fit_layers(network, features, y, descent, random_stream(self._seed, "fit"))

    def _exact(self, network: StochasticModel, error: float, family: issuing.Family) -> Certificate:
        """The bound on the prior's own network, with no noise."""
        hashes = {"data": self._rest.digest, "model": network.classifier.digest}
        family = dataclasses.replace(family, hashes=hashes)
        if self._kind == "prefix":
            found = issuing.holdout_certificate(family, error)
        else:
            found = issuing.private_certificate(family, error, self._recipe.mechanism, shared=True)
        inputs = {**found.inputs, "covers": "model"}
        return dataclasses.replace(found, inputs=inputs, assumptions=self._assumptions)

    def _gibbs(
        self, network: StochasticModel, features: Features, fit: fitting.Fit, family: issuing.Family
    ) -> Posterior:
        rng, variances = random_stream(self._seed, "estimate"), [fit.prior_variance]
        y, prior_mean = self._rest.labels(), network.mean
        estimate, plan = fitting.estimate_risk(network, fit.gaussian, features, y, rng)
        from_prefix = self._kind == "prefix" and network.head is not None
        unions = [*family.unions, *([] if from_prefix else choices.variance_unions(variances))]
        found = issuing.gibbs_certificate(
            dataclasses.replace(family, unions=unions),
            estimate,
            kl_divergence(fit.gaussian, isotropic(prior_mean, fit.prior_variance)),
            self._recipe.mechanism if self._kind == "private" else None,
        )
        inputs = {
            **found.inputs,
            "covers": "posterior",
            "posterior": fit.family,
            "prior": self._kind,
            "prior_variances": variances * len(network.sites),
            "variance_from_prefix": from_prefix,
            "noisy_layers": [site.layer.name for site in network.sites],
            "frozen": network.frozen,
            **plan._asdict(),
        }
        assumptions = *self._assumptions, issuing.GIBBS
        found = dataclasses.replace(found, inputs=inputs, assumptions=assumptions)
        if self._kind == "init":
            # The initial weights predict nothing, so the model to keep is the posterior's centre.
            network = self._network(network.realise(fit.gaussian.mean), network.positions)
        prior = Prior(self._kind, network, prior_mean, network.frozen, self._rest)
        return Posterior.issue(found, fit.gaussian, prior)

    def _network(self, model: keras.Model, noisy: Sequence[int]) -> StochasticModel:
        return _with_noise_on(Classifier(model), noisy, self._rest.inputs(slice(PROBE_SIZE)))

    @functools.cached_property
    def _first(self) -> StochasticModel:
        """The initial network. Its probe is made up, so that nothing in it depends on the data."""
        classifier = Classifier(self.start)
        blank = classifier.blank_inputs([spec.shape for spec in self._examples.specs])
        return _with_noise_on(classifier, self._learnt, blank)

    @functools.cached_property
    def _first_features(self) -> Features:
        return self._first.all_features(self._rest)

    @functools.cached_property
    def _recipe(self) -> Recipe:
        given = self._options.epochs, self._options.rate, self._options.noise_multiplier
        return private_recipe(self._first, len(self._rest), *given)

    @property
    def _paid_by(self) -> tuple[str, ...]:
        return ("sample", "monte_carlo") if self._kind == "prefix" else ("sample",)

    @property
    def _assumptions(self) -> tuple[str, ...]:
        kept = [*map(graph.label, architecture.kept_layers(self._given))]
        return (
            issuing.IID,
            advice.ORIGINALS,
            advice.FIXED_TRAINING,
            *([advice.frozen_assumption(kept)] if kept else []),
            *(issuing.PRIVATE if self._kind == "private" else ()),
        )


def _with_noise_on(
    classifier: Classifier, noisy: Sequence[int], probe: Sequence[np.ndarray]
) -> StochasticModel:
    frozen = [i for i in range(len(classifier.graph.weighted)) if i not in noisy]
    return StochasticModel(classifier, frozen, probe)
