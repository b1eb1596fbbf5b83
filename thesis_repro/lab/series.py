"""This module makes the parts of a Risk-Complexity result: estimates, points and series."""

from collections.abc import Callable, Sequence
from typing import Any

from thesis_repro.bounds.ledger import UNTOUCHED, Estimate, Ledger
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.curves.points import point as point
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.lab.networks import TrainedNetwork, map_networks
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.results import Point
from thesis_repro.lab.settings import MonteCarlo
from thesis_repro.lab.workspace import Workspace
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.hashing import digest_arrays

Series = dict[str, Any]
SeriesMaker = Callable[[Workspace, TrainedNetwork], Series]

GIVEN = (
    "The architecture, the seed and the ranges of the settings count as given. No union pays for "
    "earlier work, the thesis's included, that developed them on the same data."
)
_DATA_FREE = "The prior's mean never saw the n examples, and its variance is on a fixed grid."


def full_estimates(
    space: Workspace, problem: Problem, posteriors: Sequence[Gaussian], purpose: str
) -> list[Estimate]:
    """Return estimates on all the examples, with noise that no screening or training has seen."""
    passes = space.settings(MonteCarlo).passes
    first = posteriors[0]
    arrays = [*first.mean, *(c.variances for p in posteriors for c in p.covariances)]
    for covariance in first.covariances:
        arrays += [b for b in (covariance.input_basis, covariance.output_basis) if b is not None]

    def compute() -> dict[str, Any]:
        rng = space.random("estimate", problem.name, purpose)
        label = f"{problem.name}: {purpose}"
        found = estimate_risks(
            posteriors, problem.x, problem.y, passes=passes, rng=rng, label=label
        )
        return {"estimates": found}

    key = [problem.digest, purpose, passes, digest_arrays(arrays)]
    return [Estimate(*pair) for pair in space.cached("estimate", key, compute)["estimates"]]


def ledger(
    space: Workspace, problem: Problem, *unions: Union, mechanism: Mechanism | None = None
) -> Ledger:
    """Return a ledger for the problem's examples, whose prior is private or never saw them."""
    delta, assumed = space.settings(Confidence).delta, [GIVEN] if mechanism else [GIVEN, _DATA_FREE]
    return Ledger(len(problem.y), delta, unions, problem.hashes, assumed, mechanism=mechanism)


def series(problem: Problem, method: str, points: list[Point], **details: Any) -> Series:
    """Return one method's points on one problem."""
    return {"dataset": problem.name, "method": method, **details, "points": points}


def untrained(make: Callable[[Workspace, Problem], Series]) -> SeriesMaker:
    """Return a maker of a series that does not start from the trained network."""
    return lambda space, network: make(space, network.problem)


def risk_complexity(
    space: Workspace, names: Sequence[str], makers: Sequence[SeriesMaker]
) -> dict[str, Any]:
    """Return every series on every problem, with each network's errors for the validation star."""

    def one(network: TrainedNetwork) -> tuple[dict[str, Any], list[Series]]:
        problem = network.problem
        hashes = {"data": digest_arrays([problem.x_test, problem.y_test])}
        held_out = Ledger(
            len(problem.y_test), space.settings(Confidence).delta, (), hashes, [UNTOUCHED]
        )
        dataset = {
            "classes": problem.classes,
            "train_error": network.train_error,
            "test_error": network.test_error,
            "certificate": held_out.exact(network.test_error).to_dict(),
        }
        return dataset, space.map(lambda make: make(space, network), makers)

    datasets, found = zip(*map_networks(space, one, names), strict=True)
    flat = [each for group in found for each in group]
    return {"datasets": dict(zip(names, datasets, strict=True)), "series": flat}
