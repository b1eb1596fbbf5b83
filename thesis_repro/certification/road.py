"""The one road to a certificate: Prior -> Fitter -> Fit -> estimate -> Ledger -> Certificate."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import advice
from thesis_repro.certification.intake import Reading
from thesis_repro.certification.posterior import Posterior
from thesis_repro.certification.posterior_files import Stored
from thesis_repro.data.copies import Sample
from thesis_repro.gibbs import model_engine
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.losses import Loss
from thesis_repro.networks.mlp import Weights


@dataclasses.dataclass(frozen=True)
class Prior:
    kind: str  # zero, or the argument or the --prior_kind that gave it
    network: StochasticModel
    mean: Weights
    sample: Sample  # the examples that it never saw, or saw only privately
    ledger: Ledger  # what it costs and assumes
    variance: float | None = None  # otherwise a fitter picks from the declared grid, and pays


class Fit(NamedTuple):
    family: str
    gaussian: Gaussian
    prior_variances: list[float]  # one for each noisy layer
    unions: Sequence[Union]  # what the fitter chose about the prior


Fitter = Callable[[Prior], list[Fit]]


def open_ledger(sample: Sample, loss: Loss, delta: float, *unions: Union) -> Ledger:
    inputs = {"repeats": sample.repeats, **loss.as_inputs()}
    hashes, assumed = {"data": sample.examples.digest}, [advice.REPEATS[sample.repeats]]
    return Ledger(sample.n, delta, unions, hashes, assumed, inputs)


def certified_posteriors(
    prior: Prior,
    fits: Sequence[Fit],
    plan: model_engine.Plan,
    rng: np.random.Generator,
    reading: Reading,
) -> list[Posterior]:
    """Each fit's risk is estimated with fresh noise, which no fitter has seen."""
    network, examples = prior.network, prior.sample.examples
    predictors = model_engine.gibbs(network, [fit.gaussian for fit in fits], plan, rng)
    ledger = prior.ledger.adding(
        *[choices.estimates_union(len(fits))] * (len(fits) > 1),
        hashes={"model": network.classifier.digest},
        covers="posterior",
        prior=prior.kind,
        variance_from_prefix=prior.variance is not None,
        noisy_layers=[site.layer.name for site in network.sites],
        frozen=network.frozen,
        **plan._asdict(),
    )
    seen, found = np.setdiff1d(np.arange(len(examples.y)), examples.rows), []
    for fit, estimate in zip(fits, model_engine.estimate(predictors, prior.sample), strict=True):
        stored = Stored(fit.gaussian, prior.mean, seen)
        certificate = ledger.adding(
            *fit.unions,
            hashes=stored.hashes(),
            posterior=fit.family,
            prior_variances=fit.prior_variances,
        ).gibbs(estimate, stored.kl(fit.prior_variances))
        found.append(Posterior(certificate, stored, network, reading))
    return found
