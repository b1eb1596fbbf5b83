"""This module sets the posterior of Dziugaite and Roy (2017) beside those of Figure 2.2.

They learn the posterior's mean and variances, and the prior's variance, by descent on the bound.
The thesis takes that method apart, and always keeps the mean at the trained weights.
"""

import functools

import numpy as np

from thesis_repro.bounds.choices import PRIOR_VARIANCES, estimates_union
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.bounds.unions import PriorGrid
from thesis_repro.ch2_variational import posterior_series, variational_fit
from thesis_repro.ch2_variational.settings import LearntPosterior
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.gibbs.learning import Descent, minimise_bound
from thesis_repro.gibbs.posterior import Gaussian, diagonal, isotropic, kl_divergence
from thesis_repro.lab.descent import warn_if_above_start
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.results import Result
from thesis_repro.lab.screening import screening_risks
from thesis_repro.lab.series import Series, full_estimates, ledger, point, risk_complexity, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.networks.training import require_finite
from thesis_repro.store.cache import Values

# About the mean square of the initial weights.
_FIRST_PRIOR_VARIANCE = 2.0**-9
_CHECKED_EXAMPLES = 5000


def learnt_against_fixed_means(space: Workspace) -> Result:
    """Return four series for each problem, each with one more of Dziugaite and Roy's elements."""
    makers = (
        functools.partial(posterior_series.isotropic_series, prior="zero"),
        posterior_series.isotropic_series,
        checked_variational_series,
        learnt_series,
    )
    return risk_complexity(space, space.settings(LearntPosterior).datasets, makers)


def checked_variational_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return Figure 2.2's VI series, with each fit's `objective` at its start and its end."""
    found = posterior_series.variational_series(space, network)
    cells = [(each["beta"], each["prior_variance"]) for each in found["points"]]
    posteriors = [variational_fit.fit_mean_field(space, network, *cell) for cell in cells]

    def compute() -> Values:
        pairs = zip(posteriors, cells, strict=True)
        values = [variational_fit.objectives(space, network, fit, *cell) for fit, cell in pairs]
        return {"objectives": values}

    # A posterior's KL stands for its variances, which take long to hash.
    key = [network.digest, cells, [each["kl"] for each in found["points"]]]
    values = space.cached("variational_objectives", key, compute)["objectives"]
    for each, objective in zip(found["points"], values, strict=True):
        each["objective"] = objective
    return found


def learnt_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return the one point of the learnt posterior, whose prior is at the initial weights."""
    problem = network.problem
    posterior, prior_variance, first_bound = _learn(space, network)
    kl = kl_divergence(posterior, isotropic(network.initial, prior_variance))
    (estimate,) = full_estimates(space, problem, [posterior], "learnt")
    unions = PriorGrid(PRIOR_VARIANCES).union_for(prior_variance), estimates_union(1)
    certificate = ledger(space, problem, *unions).gibbs(estimate, kl)
    published = published_pac_bayes(estimate.risk, kl=kl, n=len(problem.y))
    found = point(
        estimate.risk,
        published,
        certificate,
        kl=kl,
        prior_variance=prior_variance,
        objective={"start": first_bound, "end": published},
        test_error=mlp.error_rate(posterior.mean, problem.x_test, problem.y_test),
    )
    return series(problem, "learnt", [found])


def _learn(space: Workspace, network: TrainedNetwork) -> tuple[Gaussian, float, float]:
    """Return the learnt posterior, its prior's variance, and the bound where the descent began."""
    settings = space.settings(LearntPosterior)
    problem = network.problem
    descent = Descent(settings.steps, settings.rate, settings.batch_size, _FIRST_PRIOR_VARIANCE)

    def rough_bound(posterior: Gaussian, prior_variance: float) -> float:
        (risk,) = screening_risks(space, problem, [posterior], _CHECKED_EXAMPLES)
        kl = kl_divergence(posterior, isotropic(network.initial, prior_variance))
        return published_pac_bayes(risk, kl=kl, n=len(problem.y))

    def compute() -> Values:
        model = variational_fit.as_stochastic(network.initial, problem.x)
        spec = InputSpec("image", problem.x.shape[1:], "float32")
        examples = Examples([problem.x], [spec], problem.y, np.arange(len(problem.y)))
        rng = space.random("learnt posterior", problem.name)
        learnt = minimise_bound(model, network.initial, examples, descent, rng)
        require_finite([*learnt.shifts, *learnt.log_ratios], "--learnt_rate")
        posterior = learnt.posterior()
        first = isotropic(network.initial, _FIRST_PRIOR_VARIANCE)
        start = rough_bound(first, _FIRST_PRIOR_VARIANCE)
        end = rough_bound(posterior, learnt.prior_variance)
        warn_if_above_start(f"{problem.name}: the learnt posterior", start, end, "--learnt_rate")
        return {
            "mean": posterior.mean,
            "variances": [covariance.variances for covariance in posterior.covariances],
            "prior_variance": learnt.prior_variance,
            "first_bound": start,
        }

    key = [network.digest, settings.steps, settings.rate, settings.batch_size]
    values = space.cached("learnt_posterior", key, compute)
    posterior = diagonal(values["mean"], values["variances"])
    return posterior, values["prior_variance"], values["first_bound"]
