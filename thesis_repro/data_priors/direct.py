"""This module learns a prior by SGD on a prefix, and a posterior by descent on the bound."""

import functools
import math

import keras
import numpy as np

from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.coupling import CHECKED_EXAMPLES, SgdRun, epoch_orders
from thesis_repro.data_priors.outcomes import Outcome, certified_series, measure, samples_for
from thesis_repro.data_priors.settings import BOUND_TASKS, Direct, Prefixes
from thesis_repro.data_priors.setups import TalkSetup, map_setups
from thesis_repro.gibbs.learning import Descent, Learnt, minimise_bound
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.gibbs.search import Search, Target
from thesis_repro.lab.descent import warn_if_above_start
from thesis_repro.lab.results import Result
from thesis_repro.lab.series import Series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights
from thesis_repro.progress import track

_MOMENTUM = 0.9
# Where the prior's variance starts, at the initial weights and at a trained prior.
_COLD_VARIANCE = 2.0**-10
_WARM_VARIANCE = 2.0**-15
# The shares of the way from the prior to the learnt posterior that are screened.
_SHRINKINGS = (1.0, 0.7, 0.4, 0.0)
_SCREENING_NOISE = 0.005


def direct_bounds(space: Workspace) -> Result:
    """Return each task's minimised bounds, and the hold-out bounds on their priors."""
    fractions = sorted(set(space.settings(Prefixes).fractions))

    def outcomes(setup: TalkSetup) -> list[Outcome]:
        return space.map(functools.partial(_outcome, space, setup), fractions)

    series: list[Series] = []
    for setup, found in map_setups(space, outcomes, BOUND_TASKS):
        series += certified_series(space, setup, "direct", found)
    return {"series": series}


def prefix_prior(space: Workspace, setup: TalkSetup, prefix: Examples) -> Weights:
    """Return the prior's mean: SGD's weights on the prefix, or the initial ones if it is empty."""
    settings = space.settings(Direct)
    flag = "--direct_prior_rate"
    steps = settings.prior_epochs * math.ceil(len(prefix) / setup.settings.batch_size)
    rate = keras.optimizers.schedules.CosineDecay(settings.prior_rate, max(1, steps))
    run = SgdRun(setup, prefix, rate, _MOMENTUM)
    if len(prefix) == 0:
        return run.weights(flag)
    checked = np.arange(min(len(prefix), CHECKED_EXAMPLES))
    first_loss = run.loss(checked)
    orders = epoch_orders(len(prefix), space.random("direct prior", *setup.name))
    for _ in track(range(settings.prior_epochs), "prior"):
        run.follow(next(orders))
    weights = run.weights(flag)
    warn_if_above_start(f"{setup.title}: the prior", first_loss, run.loss(checked), flag)
    return weights


def learn_posterior(
    space: Workspace, setup: TalkSetup, size: int, rng: np.random.Generator
) -> Learnt:
    """Train a prior on the first `size` examples, and descend on the bound for the others."""
    settings = space.settings(Direct)
    batch = setup.settings.batch_size
    descent = Descent(settings.steps, settings.rate, batch, _WARM_VARIANCE)
    if size == 0:
        descent = Descent(settings.cold_steps, settings.cold_rate, batch, _COLD_VARIANCE)
    network = setup.network
    prior = prefix_prior(space, setup, setup.train.subset(slice(size)))
    return minimise_bound(network, prior, setup.train.subset(slice(size, None)), descent, rng)


def _outcome(space: Workspace, setup: TalkSetup, fraction: float) -> Outcome:
    """Return the measurements of the posterior that is learnt outside one prefix."""
    settings = space.settings(Direct)
    samples = space.settings(Prefixes).samples
    size = setup.prefix_size(fraction)

    def compute() -> Outcome:
        rng = space.random("direct", *setup.name, size)
        learnt = learn_posterior(space, setup, size, rng)
        prior = learnt.prior_mean
        rest = setup.train.subset(slice(size, None))
        target = Target(setup.network, prior, prior, rest)
        search = Search(target, 1e-6, int(rng.integers(2**62)), thorough=True)
        # The prior itself is a candidate, so the posterior that is kept never screens worse.
        bounds = {each: _screened(search, len(rest), learnt.shrunk(each)) for each in _SHRINKINGS}
        if bounds[1.0] > bounds[0.0] + _SCREENING_NOISE:
            fit = f"{setup.title}: descent on the bound after a prefix of {fraction:g}"
            flag = "--direct_rate" if size else "--direct_cold_rate"
            warn_if_above_start(fit, bounds[0.0], bounds[1.0], flag)
        best = learnt.shrunk(min(bounds, key=lambda share: bounds[share]))
        posterior = best.posterior()
        wanted = samples_for(search.risk(posterior), samples)
        return measure(setup, rest, posterior, prior, best.prior_variance, wanted, rng)

    outcome = space.cached("direct_cell", [setup.key, size, samples, settings.as_flags()], compute)
    return outcome | {"fraction": fraction, "repeat": setup.repeat}


def _screened(search: Search, n: int, learnt: Learnt) -> float:
    """Return a rough bound for the posterior, from its risk on the search's subset."""
    posterior = learnt.posterior()
    kl = kl_divergence(posterior, isotropic(learnt.prior_mean, learnt.prior_variance))
    return master_bound(search.risk(posterior), kl=kl, n=n, delta=1e-4)
