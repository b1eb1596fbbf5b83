"""Learn a posterior from all the examples, with its prior at the initial weights.

This is the method of Dziugaite and Roy (2017).
"""

import dataclasses
from collections.abc import Sequence

import keras

from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.learners import narrowing
from thesis_repro.certification.learners.gaussian import POSTERIOR, GaussianLearner
from thesis_repro.certification.learners.learner import Proved
from thesis_repro.certification.pac_bayes import fitters, one_draw, pipeline
from thesis_repro.data.input_format import InputFormat
from thesis_repro.metrics.evaluation import Scored


class InitialLearner(GaussianLearner):
    """Every layer that learns takes noise, and the bound is on the posterior alone."""

    claims = (POSTERIOR,)
    trains_prior = False

    def prior_model(self) -> keras.Model:
        """Return the network at the prior's mean. It may depend on the seed, and on no example."""
        return self.start

    def learn(self, plan: DeltaPlan, input_format: InputFormat, design: Sequence[str]) -> Proved:
        """Minimise the bound by descent from the initial weights, and certify the posterior."""
        architecture, sample, options = self.architecture, self.sample, self.options
        network = architecture.with_noise_on(
            self.prior_model(), architecture.learnt, sample.examples, self.loss
        )
        network.keep_features(sample.examples)
        ledger = self.open_ledger(plan, POSTERIOR, design)
        units = narrowing.active_units(self.examples.unit_count, network.classifier.classes)
        mean = narrowing.narrowed(network, network.mean, units)
        prior = pipeline.Prior(options.prior_kind, network, mean, sample, ledger)
        descent = fitters.cold_descent(network, len(sample.examples), options.epochs, options.rate)
        fit = self.fit_posterior(prior, dataclasses.replace(descent, per_layer=True))
        training = self.training_record()
        if len(mean) > 1:
            training["variance_per_layer"] = True
        if narrowing.wide_layers(network, units):
            training["active_units"] = units

        # The initial weights predict nothing, so the model to keep is the posterior's centre.
        centre = architecture.with_noise_on(
            network.realise(fit.gaussian.mean), architecture.learnt, self.examples, self.loss
        )
        centre.share_features(network)
        prior = dataclasses.replace(prior, network=centre)
        candidate = self.certify_posterior(prior, fit, input_format)
        scored = Scored.of(centre.scorer(centre.mean), self.loss, sample.examples)
        extra = one_draw.from_tightest([candidate], plan)
        centre.drop_features()
        return Proved(
            model=centre.classifier,
            scored=scored,
            certificates=extra.certificates,
            posteriors=[candidate.posterior],
            networks=extra.networks,
            caveats=architecture.caveats,
            training=training,
        )
