"""The steps that the learners of a Gaussian posterior share."""

from collections.abc import Sequence

from thesis_repro.bounds.choices import size_unions
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification.delta_plan import SAMPLE_AND_MONTE_CARLO, DeltaPlan, PlannedClaim
from thesis_repro.certification.learners.architecture import Architecture
from thesis_repro.certification.learners.learner import Learner
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.pac_bayes import fitters, pipeline
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.keras_engine import default_plan, head_plan
from thesis_repro.gibbs.learning import Descent
from thesis_repro.networks.training import require_finite
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

POSTERIOR = PlannedClaim("the posterior", SAMPLE_AND_MONTE_CARLO)


class GaussianLearner(Learner):
    """This learner puts noise on weights, so every number in its model must be accounted for.

    Attributes:
        architecture: The user's model, with nothing in it that could have seen the data.
        start: That model with fresh weights from the seed.
        spare_tokens: For each vocabulary, how far its size is from the one that the prefix gives.
    """

    adapts_vocabularies = False

    def __init__(
        self,
        given: KerasPredictor,
        examples: Examples,
        options: TrainingOptions,
        seed: int,
        repeats: str | None,
    ) -> None:
        """Check the architecture, and split the examples."""
        self.architecture = Architecture(given, examples, seed)
        self.start = self.architecture.start
        self.spare_tokens: list[int | None] = []
        if not self.adapts_vocabularies:
            self.architecture.require_no_blanks()
        super().__init__(given, examples, options, seed, repeats)

    def paying_for_sizes(self, ledger: Ledger) -> Ledger:
        """Charge for the vocabularies' sizes, which the user may have taken from all the data."""
        if not self.spare_tokens:
            return ledger
        return ledger.adding(*size_unions(self.spare_tokens), spare_tokens=self.spare_tokens)

    def open_ledger(self, plan: DeltaPlan, claim: PlannedClaim, design: Sequence[str]) -> Ledger:
        """Return a claim's ledger, with what the architecture costs and assumes."""
        ledger = self.paying_for_sizes(plan.ledger(claim, self.sample, self.loss))
        return ledger.adding(
            assumptions=[*design, *self.architecture.caveats], hashes=self.architecture.hashes
        )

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
        sampling_plan = head_plan if prior.network.head else default_plan
        sampling = sampling_plan(prior.network, self.sample.n)
        rng = random_stream(self.seed, "estimate")
        (candidate,) = pipeline.certified_posteriors(prior, [fit], sampling, rng, input_format)
        return candidate

    def training_record(self) -> Document:
        """Return the names of the layers that the prefix adapted, if there are any."""
        if not self.architecture.blanks:
            return {}
        return {"adapted": [layer.name for layer in self.architecture.blanks]}
