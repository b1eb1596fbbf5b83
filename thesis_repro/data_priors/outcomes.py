"""What the talk's certified experiments share: one outcome's measurements, and its certificates."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.bounds.ledger import Estimate, Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.settings import Prefixes, Talk
from thesis_repro.data_priors.tasks import Task
from thesis_repro.gibbs.keras_engine import Plan, estimate, gibbs, risk_at
from thesis_repro.gibbs.posterior import Gaussian, isotropic, kl_divergence
from thesis_repro.lab.published import relaxed_pac_bayes
from thesis_repro.lab.series import GIVEN, Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights
from thesis_repro.setting_fields import Confidence

Outcome = dict[str, Any]

_PREFIX_PRIOR = (
    "Every candidate prior saw only a random prefix of the data, which the n examples exclude. The "
    "unions pay for the choice among them."
)


def samples_for(screened_risk: float, least: int) -> int:
    """The Monte Carlo term's share of a risk depends on the number of errors, so keep that up."""
    return round(least * np.clip(0.06 / max(screened_risk, 1e-6), 1, 8))


def measure(
    task: Task,
    rest: Examples,
    posterior: Gaussian,
    prior_mean: Weights,
    prior_variance: float,
    samples: int,
    rng: np.random.Generator,
) -> Outcome:
    """All that a certificate needs, on the examples outside the prefix and with fresh noise."""
    network, plan = task.network, Plan(math.ceil(samples / len(rest)))
    (found,) = estimate(gibbs(network, [posterior], plan, rng), rest)
    return {
        "n": len(rest),
        "data": rest.digest,
        "estimate": found,
        "kl": kl_divergence(posterior, isotropic(prior_mean, prior_variance)),
        "prior_variance": prior_variance,
        "prior_error": risk_at(network, prior_mean, rest),
        "test_error": risk_at(network, posterior.mean, task.test),
    }


def published(space: Workspace, risk: float, kl: float, n: int) -> float:
    """The code behind the talk has no Monte Carlo term and no unions."""
    bound = relaxed_pac_bayes if space.settings(Prefixes).published == "relaxed" else master_bound
    return bound(risk, kl=kl, n=n, delta=space.settings(Confidence).delta)


def certified_series(
    space: Workspace, task: Task, method: str, outcomes: Sequence[Outcome], *choice: Union
) -> list[Series]:
    """The PAC-Bayes series, and beside it the hold-out bounds on its priors' own networks."""
    delta, fractions = space.settings(Confidence).delta, space.settings(Prefixes).fractions
    # The default grid's scores are public, so narrowing it with flags must not lower the price.
    seeds = max(each.repeats(task.architecture) for each in (task.settings, Talk()))
    prefixes = len({*fractions, *Prefixes().fractions})
    unions = [
        Union("seed", seeds, ("sample",)),
        Union("prefix fraction", prefixes, ("sample",)),
        *choice,
    ]
    stops = len({outcome.get("stopping_error") for outcome in outcomes})
    estimates = choices.estimates_union(seeds * prefixes * stops)
    bounds, holdouts = [], []
    for outcome in outcomes:
        found, n, kl = Estimate(*outcome["estimate"]), outcome["n"], outcome["kl"]
        details = {k: v for k, v in outcome.items() if k not in ("estimate", "data", "prior_error")}
        ledger = Ledger(n, delta, unions, {"data": outcome["data"]}, [GIVEN, _PREFIX_PRIOR])
        variance = choices.variance_unions([outcome["prior_variance"]])
        certificate = ledger.adding(*variance, estimates).gibbs(found, kl)
        bounds.append(
            point(found.risk, published(space, found.risk, kl, n), certificate, **details)
        )
        if outcome["fraction"]:
            holdout = ledger.exact(outcome["prior_error"])
            place = {
                k: outcome[k] for k in ("fraction", "repeat", "stopping_error") if k in outcome
            }
            holdouts.append(point(outcome["prior_error"], None, holdout, **place))
    return [task_series(task, method, bounds), task_series(task, "prefix_holdout", holdouts)]


def task_series(task: Task, method: str, points: list[dict[str, Any]]) -> Series:
    names = {"dataset": f"{task.corpus}10", "architecture": task.architecture, "method": method}
    return names | {"points": points}
