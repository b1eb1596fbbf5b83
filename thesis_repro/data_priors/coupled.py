"""Bounds for a Gaussian round SGD's own weights, under a coupled prior or an oracle covariance."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.bounds.unions import Union
from thesis_repro.ch2_variational.closed_forms import oracle_pair
from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.coupling import Nearest, Stop, nearest_priors, sgd_stops
from thesis_repro.data_priors.outcomes import (
    Outcome,
    certified_series,
    measure,
    published,
    samples_for,
    task_series,
)
from thesis_repro.data_priors.settings import BOUND_TASKS, Coupled, Prefixes, Sgd
from thesis_repro.data_priors.tasks import Task, map_tasks
from thesis_repro.gibbs.keras_engine import Plan, estimate, gibbs
from thesis_repro.gibbs.posterior import kl_divergence
from thesis_repro.gibbs.search import Search, Target
from thesis_repro.lab.series import Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store.hashing import digest_arrays

_ORACLE_WEIGHT_STEPS, _ORACLE_FLOORS = (-2, 0, 2), (1e-8, 1e-6, 1e-4)
_ORACLE_EXAMPLES = 4000


class _Pair(NamedTuple):
    task: Task
    fraction: float
    rest: Examples
    stop: Stop
    prior: Nearest


def coupled_bounds(space: Workspace) -> dict[str, Any]:
    groups = map_tasks(space, functools.partial(_outcomes, space), BOUND_TASKS)
    return {"series": [each for group in groups for each in _series(space, *group)[:2]]}


def oracle_covariance(space: Workspace) -> dict[str, Any]:
    groups = map_tasks(space, functools.partial(_outcomes, space), BOUND_TASKS)
    return {"series": [each for group in groups for each in _series(space, *group)[::2]]}


def _series(space: Workspace, task: Task, outcomes: Sequence[Outcome]) -> list[Series]:
    """The coupled bounds, their priors' hold-out bounds, and the oracle's values."""
    oracles = []
    for outcome in outcomes:
        risk, kl = outcome.pop("oracle")
        place = {name: outcome[name] for name in ("fraction", "repeat", "stopping_error", "n")}
        oracles.append(point(risk, published(space, risk, kl, outcome["n"]), None, kl=kl, **place))
    epochs = max(space.settings(Sgd).checkpoints, Sgd().checkpoints)
    checkpoint = Union("the prior's epoch", epochs, ("sample",))
    certified = certified_series(space, task, "coupled", outcomes, checkpoint)
    return [*certified, task_series(task, "oracle_covariance", oracles)]


def _outcomes(space: Workspace, task: Task) -> list[Outcome]:
    levels = getattr(space.settings(Coupled), f"{task.corpus}_errors")
    stops = sgd_stops(space, task, len(task.order), levels)

    def at(fraction: float) -> list[Outcome]:
        size = task.prefix_size(fraction)
        priors = nearest_priors(space, task, np.arange(size), stops)
        rest, pairs = task.train.subset(slice(size, None)), zip(stops, priors, strict=True)
        return [_outcome(space, _Pair(task, fraction, rest, *pair)) for pair in pairs]

    fractions = sorted(set(space.settings(Prefixes).fractions))
    return [outcome for found in space.map(at, fractions) for outcome in found]


def _outcome(space: Workspace, pair: _Pair) -> Outcome:
    task, fraction, rest, stop, prior = pair
    samples = space.settings(Prefixes).samples

    def compute() -> Outcome:
        rng = space.random("coupled", *task.name, len(rest), stop.level)
        target = Target(task.network, stop.weights, prior.weights, rest)
        search = Search(target, 1e-6, int(rng.integers(2**62)), per_layer=False)
        (best,) = search.best_of_each_family(["diagonal"])
        variance, wanted = best.variances[0], samples_for(best.risk, samples)
        found = measure(task, rest, best.posterior(), prior.weights, variance, wanted, rng)
        fisher = [axes.curvature for axes in best.family.axes]
        return found | {"oracle": _oracle(pair, search, fisher, best.kl_weight, rng)}

    key = [task.key, len(rest), stop.level, samples, digest_arrays(stop.weights + prior.weights)]
    return space.cached("coupled_cell", key, compute) | {
        "fraction": fraction,
        "repeat": task.repeat,
        "stopping_error": stop.level,
        "reached": stop.reached,
        "epochs": stop.epochs,
        "prior_epoch": prior.epoch,
    }


def _oracle(
    pair: _Pair,
    search: Search,
    fisher: Sequence[np.ndarray],
    kl_weight: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The risk and the KL when each weight's prior variance is the best for it, thesis (2.7)."""

    def build(step: int, floor: float) -> Any:
        mean, prior_mean = pair.stop.weights, pair.prior.weights
        return oracle_pair(mean, prior_mean, fisher, kl_weight * 2.0**step, floor)

    def screened(choice: tuple[int, float]) -> float:
        posterior, prior = build(*choice)
        kl = kl_divergence(posterior, prior)
        return master_bound(search.risk(posterior), kl=kl, n=len(pair.rest), delta=0.05)

    best = min(itertools.product(_ORACLE_WEIGHT_STEPS, _ORACLE_FLOORS), key=screened)
    posterior, prior = build(*best)
    # No certificate follows, so a fresh estimate on a subset is enough.
    subset = pair.rest.subset(rng.permutation(len(pair.rest))[:_ORACLE_EXAMPLES])
    (found,) = estimate(gibbs(pair.task.network, [posterior], Plan(1, 25), rng), subset)
    return found.risk, kl_divergence(posterior, prior)
