"""The steps that the learners of a Gaussian posterior share."""

from thesis_repro.certification.delta_plan import SAMPLE_AND_MONTE_CARLO, PlannedClaim
from thesis_repro.certification.learners.fresh_start import FreshStartLearner
from thesis_repro.certification.pac_bayes import fitters, pipeline
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.keras_engine import learnt_plan
from thesis_repro.gibbs.learning import Descent
from thesis_repro.networks.training import require_finite
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

POSTERIOR = PlannedClaim("the posterior", SAMPLE_AND_MONTE_CARLO)


class GaussianLearner(FreshStartLearner):
    """This learner puts noise on weights, and certifies that posterior."""

    def fit_posterior(
        self, prior: pipeline.Prior, descent: Descent, max_information: float = 0.0
    ) -> pipeline.Fit:
        """Return the posterior that minimises the bound. A lone last layer needs no `descent`."""
        fitter: pipeline.Fitter
        if prior.network.head:
            fitter = fitters.HeadDescent(max_information)
        else:
            fitter = fitters.AdamDescent(descent, random_stream(self.seed, "fit"))
        (fit,) = fitter(prior)
        require_finite(fit.gaussian.mean, argument("rate"))
        return fit

    def certify_posterior(
        self, prior: pipeline.Prior, fit: pipeline.Fit, input_format: InputFormat
    ) -> pipeline.Candidate:
        """Estimate the posterior's risk with fresh noise, and return it with its certificate."""
        sampling = learnt_plan(prior.network, self.sample.n)
        rng = random_stream(self.seed, "estimate")
        (candidate,) = pipeline.certified_posteriors(prior, [fit], sampling, rng, input_format)
        return candidate
