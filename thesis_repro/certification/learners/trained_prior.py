"""Train a network first, certify it as it is, and then use it as the prior of a posterior."""

import abc
from collections.abc import Sequence

import keras

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.certification.delta_plan import SAMPLE_AND_MONTE_CARLO, DeltaPlan, PlannedClaim
from thesis_repro.certification.exact_bounds import exact_bounds
from thesis_repro.certification.learners.gaussian import POSTERIOR, GaussianLearner
from thesis_repro.certification.learners.learner import Proved
from thesis_repro.certification.pac_bayes import fitters, one_draw, pipeline
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.networks.training import require_finite
from thesis_repro.wording import argument


class TrainedPriorLearner(GaussianLearner):
    """Its prior may use `start`, `seed` and `prefix` freely, and the sample only by `mechanism`.

    Its first claim is on the trained network, and its second on the posterior.
    """

    claims = (PlannedClaim("the trained network", SAMPLE_AND_MONTE_CARLO), POSTERIOR)

    @abc.abstractmethod
    def prior_model(self) -> keras.Model:
        """Train and return the network at the prior's mean."""

    @property
    def mechanism(self) -> Mechanism | None:
        """This is the run of DP-SGD by which the prior saw the sample, if it did."""
        return None

    def prior_variance(self, network: StochasticModel) -> float | None:
        """Return the prior's variance for a last Dense layer, if it is settled without the sample.

        Otherwise it is chosen from the declared grid, and the bound pays for that choice.
        """
        return None

    def keep_features(self, network: StochasticModel) -> None:
        """Have the network store what its frozen part makes of the sample."""
        network.keep_features(self.sample.examples)

    def learn(self, plan: DeltaPlan, input_format: InputFormat, design: Sequence[str]) -> Proved:
        """Train the prior, and prove the bounds on it and on its posterior."""
        return self.certify_prior(self.prior_model(), plan, input_format, design)

    def certify_prior(
        self, model: keras.Model, plan: DeltaPlan, input_format: InputFormat, design: Sequence[str]
    ) -> Proved:
        """Prove the bounds for a prior that is already trained. Only this scores the sample."""
        architecture, sample = self.architecture, self.sample
        require_finite(model.get_weights(), argument("rate"))
        # The prior keeps its body: noise there would add risk, and moving it would add KL.
        last_layer = architecture.learnt[-1:]
        network = architecture.with_noise_on(model, last_layer, sample.examples, self.loss)
        self.keep_features(network)
        network_ledger, posterior_ledger = (
            self.open_ledger(plan, claim, design).adding(mechanism=self.mechanism)
            for claim in self.claims
        )

        scored = Scored.of(network.scorer(network.mean), self.loss, sample.examples)
        network_ledger = network_ledger.adding(
            hashes={"model": network.classifier.digest}, covers="model"
        )
        exact = exact_bounds(plan, network_ledger, sample, scored)

        variance = self.prior_variance(network) if network.head else None
        kind = self.options.prior_kind
        prior = pipeline.Prior(kind, network, network.mean, sample, posterior_ledger, variance)
        max_information = exact.certificates[0].max_information
        fit = self.fit_posterior(prior, fitters.warm_descent(network), max_information)
        candidate = self.certify_posterior(prior, fit, input_format)
        extra = one_draw.from_tightest([candidate], plan)
        network.drop_features()
        return Proved(
            model=network.classifier,
            scored=scored,
            certificates=exact.certificates + extra.certificates,
            posteriors=[candidate.posterior],
            networks=extra.networks,
            caveats=architecture.caveats,
            details=exact.details,
            training=self.training_record(),
        )
