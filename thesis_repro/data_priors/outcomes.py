"""This module measures a posterior for the talk's experiments, and gives its certificates."""

import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.bounds.ledger import Estimate, Ledger
from thesis_repro.bounds.published import relaxed_pac_bayes
from thesis_repro.bounds.unions import Union
from thesis_repro.data.examples import Examples
from thesis_repro.data_priors.settings import Prefixes, Talk
from thesis_repro.data_priors.setups import TalkSetup
from thesis_repro.gibbs.keras_engine import Plan, estimate, gibbs, risk_at
from thesis_repro.gibbs.posterior import Gaussian, isotropic, kl_divergence
from thesis_repro.lab.results import Point
from thesis_repro.lab.series import GIVEN, Series, point
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.cache import Values

# What `measure` gives, as the cache holds it, with the fields that say which cell it is for.
Outcome = Values

_PLACE = ("fraction", "repeat", "stopping_error")
_NOT_IN_A_POINT = ("estimate", "data", "prior_error")
_PREFIX_PRIOR = (
    "Every candidate prior saw only a random prefix of the data, which the n examples exclude. The "
    "unions pay for the choice among them."
)


def samples_for(screened_risk: float, least: int) -> int:
    """Return how many samples to draw: up to 8 times the least, where errors are rare."""
    return round(least * np.clip(0.06 / max(screened_risk, 1e-6), 1, 8))


def measure(
    setup: TalkSetup,
    rest: Examples,
    posterior: Gaussian,
    prior_mean: Weights,
    prior_variance: float,
    samples: int,
    rng: np.random.Generator,
) -> Outcome:
    """Measure all that a certificate needs, on the examples outside the prefix with fresh noise."""
    network = setup.network
    plan = Plan(math.ceil(samples / len(rest)))
    (found,) = estimate(gibbs(network, [posterior], plan, rng), rest)
    return {
        "n": len(rest),
        "data": rest.digest,
        "estimate": found,
        "kl": kl_divergence(posterior, isotropic(prior_mean, prior_variance)),
        "prior_variance": prior_variance,
        "prior_error": risk_at(network, prior_mean, rest),
        "test_error": risk_at(network, posterior.mean, setup.test),
    }


def published(space: Workspace, risk: float, kl: float, n: int) -> float:
    """Return the bound as the code behind the talk has it, with no Monte Carlo term or unions."""
    bound = relaxed_pac_bayes if space.settings(Prefixes).published == "relaxed" else master_bound
    return bound(risk, kl=kl, n=n, delta=space.settings(Confidence).delta)


def certified_series(
    space: Workspace,
    setup: TalkSetup,
    method: str,
    outcomes: Sequence[Outcome],
    *other_unions: Union,
    assumption: str = _PREFIX_PRIOR,
) -> tuple[Series, Series]:
    """Return the PAC-Bayes series, and that of the hold-out bounds on its priors' own networks."""
    delta = space.settings(Confidence).delta
    # The default grid's scores are public, so narrowing it with flags must not lower the price.
    seeds = max(each.repeats(setup.architecture) for each in (setup.settings, Talk()))
    prefixes = len({*space.settings(Prefixes).fractions, *Prefixes().fractions})
    unions = [
        Union("seed", seeds, ("sample",)),
        Union("prefix fraction", prefixes, ("sample",)),
        *other_unions,
    ]
    stops = len({outcome.get("stopping_error") for outcome in outcomes})
    estimates = choices.estimates_union(seeds * prefixes * stops)
    bounds, holdouts = [], []
    for outcome in outcomes:
        found = Estimate(*outcome["estimate"])
        n, kl = outcome["n"], outcome["kl"]
        ledger = Ledger(n, delta, unions, {"data": outcome["data"]}, [GIVEN, assumption])
        variance = choices.variance_unions([outcome["prior_variance"]])
        certificate = ledger.adding(*variance, estimates).gibbs(found, kl)
        unproved = published(space, found.risk, kl, n)
        details = {name: value for name, value in outcome.items() if name not in _NOT_IN_A_POINT}
        bounds.append(point(found.risk, unproved, certificate, **details))
        if outcome["fraction"] > 0:
            holdout = ledger.exact(outcome["prior_error"])
            place = {name: outcome[name] for name in _PLACE if name in outcome}
            holdouts.append(point(outcome["prior_error"], None, holdout, **place))
    return setup_series(setup, method, bounds), setup_series(setup, "prefix_holdout", holdouts)


def setup_series(setup: TalkSetup, method: str, points: list[Point]) -> Series:
    """Return a series of these points, named by the setup's data set and network."""
    return {**setup.labels, "method": method, "points": points}
