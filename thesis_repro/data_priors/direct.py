"""Self-bounded learning: a prior from SGD on a prefix, then descent on the bound itself."""

import functools
import math
from typing import Any

import keras

from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.coupling import Run
from thesis_repro.data_priors.outcomes import Outcome, certified_series, measure, samples_for
from thesis_repro.data_priors.settings import BOUND_TASKS, Direct, Prefixes
from thesis_repro.data_priors.tasks import Task, map_tasks
from thesis_repro.gibbs.learning import Descent, Learnt, minimise_bound
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.gibbs.search import Search, Target
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights
from thesis_repro.progress import track

_MOMENTUM = 0.9
_COLD_VARIANCE, _WARM_VARIANCE = 2.0**-10, 2.0**-15


def direct_bounds(space: Workspace) -> dict[str, Any]:
    fractions = sorted(set(space.settings(Prefixes).fractions))

    def outcomes(task: Task) -> list[Outcome]:
        return space.map(functools.partial(_outcome, space, task), fractions)

    groups = map_tasks(space, outcomes, BOUND_TASKS)
    return {"series": [s for t, own in groups for s in certified_series(space, t, "direct", own)]}


def prefix_prior(space: Workspace, task: Task, prefix: Examples) -> Weights:
    settings = space.settings(Direct)
    steps = settings.prior_epochs * math.ceil(len(prefix) / task.settings.batch_size)
    rate = keras.optimizers.schedules.CosineDecay(settings.prior_rate, max(1, steps))
    run = Run(task, prefix, rate, _MOMENTUM)
    orders = run.orders(space.random("direct prior", *task.name))
    for _ in track(range(settings.prior_epochs if steps else 0), "prior"):
        run.follow(next(orders))
    return run.weights("--direct_prior_rate")


def _outcome(space: Workspace, task: Task, fraction: float) -> Outcome:
    settings, samples = space.settings(Direct), space.settings(Prefixes).samples
    size, batch = task.prefix_size(fraction), task.settings.batch_size
    descent = Descent(settings.cold_steps, settings.cold_rate, batch, _COLD_VARIANCE)
    if size:
        descent = Descent(settings.steps, settings.rate, batch, _WARM_VARIANCE)

    def compute() -> Outcome:
        network, rng = task.network, space.random("direct", *task.name, size)
        prior = prefix_prior(space, task, task.train.subset(slice(size)))
        rest = task.train.subset(slice(size, None))
        learnt = minimise_bound(network, prior, rest, descent, rng)
        search = Search(Target(network, prior, prior, rest), 1e-6, int(rng.integers(2**62)))
        # The noise of the descent adds KL that buys nothing, so part of the way is often better.
        candidates = (learnt.shrunk(factor) for factor in (1.0, 0.7, 0.4, 0.0))
        best = min(candidates, key=functools.partial(_screened, search, len(rest)))
        posterior = best.posterior()
        wanted = samples_for(search.risk(posterior), samples)
        return measure(task, rest, posterior, prior, best.prior_variance, wanted, rng)

    outcome = space.cached("direct_cell", [task.key, size, samples, settings.as_flags()], compute)
    return outcome | {"fraction": fraction, "repeat": task.repeat}


def _screened(search: Search, n: int, learnt: Learnt) -> float:
    posterior = learnt.posterior()
    kl = kl_divergence(posterior, isotropic(learnt.prior_mean, learnt.prior_variance))
    return master_bound(search.risk(posterior), kl=kl, n=n, delta=1e-4)
