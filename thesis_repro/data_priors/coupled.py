"""This module bounds a Gaussian round SGD's own weights, under a coupled or an oracle prior."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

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
    setup_series,
)
from thesis_repro.data_priors.settings import BOUND_TASKS, Coupled, Prefixes, Sgd
from thesis_repro.data_priors.setups import TalkSetup, map_setups
from thesis_repro.gibbs.keras_engine import Plan, estimate, gibbs
from thesis_repro.gibbs.posterior import Gaussian, kl_divergence
from thesis_repro.gibbs.search import Search, Target
from thesis_repro.lab.results import Result
from thesis_repro.lab.series import Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store.hashing import digest_arrays

# The oracle tries the coupled posterior's KL weight times these powers of 2, with these floors.
_ORACLE_WEIGHT_STEPS = (-2, 0, 2)
_ORACLE_FLOORS = (1e-8, 1e-6, 1e-4)
_ORACLE_EXAMPLES = 4000


class Cell(NamedTuple):
    """A cell pairs one of SGD's stops with its prior, and with the examples outside the prefix."""

    setup: TalkSetup
    fraction: float
    rest: Examples
    stop: Stop
    prior: Nearest


def coupled_bounds(space: Workspace) -> Result:
    """Return the coupled bounds of each task, and the hold-out bounds on their priors."""
    series = []
    for setup, outcomes in map_setups(space, functools.partial(_outcomes, space), BOUND_TASKS):
        bounds, holdouts, _ = _series(space, setup, outcomes)
        series += [bounds, holdouts]
    return {"series": series}


def oracle_covariance(space: Workspace) -> Result:
    """Return the coupled bounds of each task, and their values under an oracle's covariance."""
    series = []
    for setup, outcomes in map_setups(space, functools.partial(_outcomes, space), BOUND_TASKS):
        bounds, _, oracles = _series(space, setup, outcomes)
        series += [bounds, oracles]
    return {"series": series}


def checkpoint_union(space: Workspace) -> Union:
    """Return the price of choosing the prior's epoch. Flags can raise it, but never lower it."""
    epochs = max(space.settings(Sgd).checkpoints, Sgd().checkpoints)
    return Union("the prior's epoch", epochs, ("sample",))


def cell_outcome(space: Workspace, cell: Cell, *, with_oracle: bool) -> Outcome:
    """Return the measurements of a cell's best diagonal posterior, and any `oracle` values."""
    setup, fraction, rest, stop, prior = cell
    samples = space.settings(Prefixes).samples

    def compute() -> Outcome:
        rng = space.random("coupled", *setup.name, len(rest), stop.level)
        target = Target(setup.network, stop.weights, prior.weights, rest)
        search = Search(target, 1e-6, int(rng.integers(2**62)), per_layer=False, thorough=True)
        (best,) = search.best_of_each_family(["diagonal"])
        wanted = samples_for(best.risk, samples)
        found = measure(
            setup, rest, best.posterior(), prior.weights, best.variances[0], wanted, rng
        )
        if with_oracle:
            fisher = [axes.curvature for axes in best.family.axes]
            found["oracle"] = _oracle(cell, search, fisher, best.kl_weight, rng)
        return found

    key = [setup.key, len(rest), stop.level, samples, digest_arrays(stop.weights + prior.weights)]
    if not with_oracle:
        key.append("without the oracle")
    return space.cached("coupled_cell", key, compute) | {
        "fraction": fraction,
        "repeat": setup.repeat,
        "stopping_error": stop.level,
        "reached": stop.reached,
        "epochs": stop.epochs,
        "prior_epoch": prior.epoch,
    }


def _series(
    space: Workspace, setup: TalkSetup, outcomes: Sequence[Outcome]
) -> tuple[Series, Series, Series]:
    """Return the coupled bounds, their priors' hold-out bounds, and the oracle's values."""
    oracles = []
    for outcome in outcomes:
        risk, kl = outcome.pop("oracle")
        place = {name: outcome[name] for name in ("fraction", "repeat", "stopping_error", "n")}
        oracles.append(point(risk, published(space, risk, kl, outcome["n"]), None, kl=kl, **place))
    bounds, holdouts = certified_series(space, setup, "coupled", outcomes, checkpoint_union(space))
    return bounds, holdouts, setup_series(setup, "oracle_covariance", oracles)


def _outcomes(space: Workspace, setup: TalkSetup) -> list[Outcome]:
    """Return one repeat's measurements, for every prefix fraction and stopping error."""
    levels = getattr(space.settings(Coupled), f"{setup.corpus}_errors")
    stops = sgd_stops(space, setup, len(setup.order), levels)

    def at(fraction: float) -> list[Outcome]:
        size = setup.prefix_size(fraction)
        priors = nearest_priors(space, setup, np.arange(size), stops)
        rest = setup.train.subset(slice(size, None))
        return [
            cell_outcome(space, Cell(setup, fraction, rest, stop, prior), with_oracle=True)
            for stop, prior in zip(stops, priors, strict=True)
        ]

    fractions = sorted(set(space.settings(Prefixes).fractions))
    return list(itertools.chain.from_iterable(space.map(at, fractions)))


def _oracle(
    cell: Cell,
    search: Search,
    fisher: Sequence[np.ndarray],
    kl_weight: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Return the risk and the KL when each weight has its best prior variance, thesis (2.7)."""

    def build(step: int, floor: float) -> tuple[Gaussian, Gaussian]:
        weight = kl_weight * 2.0**step
        return oracle_pair(cell.stop.weights, cell.prior.weights, fisher, weight, floor)

    def screened(choice: tuple[int, float]) -> float:
        posterior, prior = build(*choice)
        kl = kl_divergence(posterior, prior)
        return master_bound(search.risk(posterior), kl=kl, n=len(cell.rest), delta=0.05)

    best = min(itertools.product(_ORACLE_WEIGHT_STEPS, _ORACLE_FLOORS), key=screened)
    posterior, prior = build(*best)
    # No certificate follows, so a fresh estimate on a subset is enough.
    subset = cell.rest.subset(rng.permutation(len(cell.rest))[:_ORACLE_EXAMPLES])
    (found,) = estimate(gibbs(cell.setup.network, [posterior], Plan(1, 25), rng), subset)
    return found.risk, kl_divergence(posterior, prior)
