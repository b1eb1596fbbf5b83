"""Turn a prior and its fitted posteriors into certificates.

Every PAC-Bayes bound takes these steps: Prior, Fitter, Fit, estimate, Ledger, Certificate.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.saving.posterior_files import StoredPosterior
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs import keras_engine
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.hashing import random_stream


@dataclasses.dataclass(frozen=True)
class Prior:
    """A prior is a Gaussian's mean, with the examples that it may be used on and its cost."""

    kind: str  # zero, or the argument or the `prior_kind` that gave it
    network: StochasticModel
    mean: Weights
    sample: Sample  # the examples that it never saw, or saw only privately
    ledger: Ledger  # what it costs and assumes
    variance: float | None = None  # otherwise a fitter picks from the declared grid, and pays

    def examples_to_fit(self) -> Examples:
        """Return one row of each group, so that a fitter weighs the KL as the bound will."""
        examples = self.sample.examples.one_row_each()
        if (is_lost := self.network.classifier.unfilled(examples)).all():
            raise Uncertifiable(
                "Every row has a gap (a missing value) that the model does not fill. Leave out "
                "the column with the gaps, or use `train`, which fills them."
            )
        return examples.subset(~is_lost) if is_lost.any() else examples


class Fit(NamedTuple):
    """A fit is a posterior that a fitter proposes, with the prior variances that it chose."""

    family: str
    gaussian: Gaussian
    prior_variances: list[float]  # one for each noisy layer
    unions: Sequence[Union]  # what the fitter chose about the prior
    is_runner_up: bool = False  # whether the fitter expects another of its fits to be tighter


Fitter = Callable[[Prior], list[Fit]]


class Candidate(NamedTuple):
    """A candidate is a certified posterior, with all that its further certificates need."""

    posterior: Posterior
    ledger: Ledger  # with what its prior costs, and nothing of its estimate
    sample: Sample
    sampling: keras_engine.Plan

    @property
    def prior_variances(self) -> list[float]:
        """These are the prior's variances, one for each noisy layer."""
        return list(self.ledger.inputs["prior_variances"])


def certified_posteriors(
    prior: Prior,
    fits: Sequence[Fit],
    sampling: keras_engine.Plan,
    rng: np.random.Generator,
    reading: InputFormat,
    *,
    pay_for_estimates: bool = True,
) -> list[Candidate]:
    """Certify each fit, from an estimate of its risk with fresh noise that no fitter has seen.

    Without `pay_for_estimates`, the fits' own unions must divide the Monte Carlo share among them.
    """
    network, examples = prior.network, prior.sample.examples
    sampling = sampling.for_groups(prior.sample)
    shorter = sampling.for_runner_up(prior.sample.n)
    plans = [shorter if fit.is_runner_up else sampling for fit in fits]
    predictors = keras_engine.gibbs(network, [fit.gaussian for fit in fits], plans, rng)
    ledger = prior.ledger.adding(
        hashes={"model": network.classifier.digest},
        covers="posterior",
        prior=prior.kind,
        variance_from_prefix=prior.variance is not None,
        noisy_layers=[noisy.layer.name for noisy in network.noisy_layers],
        frozen=network.frozen,
    )
    seen = np.setdiff1d(np.arange(len(examples.y)), examples.rows)
    found = []
    estimates = keras_engine.estimate(predictors, prior.sample)
    for fit, plan, estimate in zip(fits, plans, estimates, strict=True):
        stored = StoredPosterior(fit.gaussian, prior.mean, seen)
        own = ledger.adding(
            *fit.unions,
            hashes=stored.hashes(),
            posterior=fit.family,
            prior_variances=fit.prior_variances,
        )
        paid = own.adding(**plan._asdict())
        if pay_for_estimates and len(fits) > 1:
            paid = paid.adding(choices.estimates_union(len(fits)))
        certificate = paid.gibbs(estimate, stored.kl(fit.prior_variances))
        posterior = Posterior(certificate, stored, network, reading)
        found.append(Candidate(posterior, own, prior.sample, sampling))
    return found


def by_class(best: Candidate, plan: DeltaPlan) -> list[Certificate]:
    """Return a posterior's bounds by class.

    Each class is estimated afresh, so the choice of this posterior costs nothing more.
    """
    posterior, found = best.posterior, []
    for ledger, part in plan.by_class(best.ledger, best.sample):
        sampling = best.sampling.for_part(part.n, best.sample.n / plan.classes)
        rng = random_stream(plan.seed, "estimate", "class", ledger.inputs["class"])
        predictors = keras_engine.gibbs(
            posterior.network, [posterior.stored.gaussian], sampling, rng
        )
        (estimate,) = keras_engine.estimate(predictors, part)
        found.append(ledger.adding(**sampling._asdict()).gibbs(estimate, posterior.certificate.kl))
    return found
