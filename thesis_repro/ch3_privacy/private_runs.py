"""Private networks over a range of noise, with the posterior equal to the prior (thesis 3.2.3)."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from thesis_repro.bounds.privacy import Mechanism, modern_epsilon, moments_epsilon
from thesis_repro.bounds.unions import PRIVATE_RUN_PARTS, Union
from thesis_repro.ch3_privacy.settings import DpSgd, Tuned
from thesis_repro.dp.sgd import Recipe, sampling_rate
from thesis_repro.lab.networks import starting_weights
from thesis_repro.lab.private_dense import train_privately
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.published import published_private
from thesis_repro.lab.series import Point, Series, ledger, point, series
from thesis_repro.lab.settings import log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.hashing import digest_arrays


class PrivateRun(NamedTuple):
    recipe: Recipe
    weights: mlp.Weights
    train_error: float
    test_error: float


def thesis_recipes(space: Workspace, problem: Problem) -> list[Recipe]:
    """One for each noise multiplier, from the least."""
    settings = space.settings(DpSgd)
    steps = settings.cifar_steps if problem.is_cifar else settings.mnist_steps
    rate = sampling_rate(settings.batch_size, len(problem.y))
    return [
        Recipe(Mechanism(noise, rate, steps), settings.rate, settings.clip)
        for noise in log_grid(settings.noise_range, settings.noise_points)
    ]


def private_runs(
    space: Workspace, problem: Problem, start: mlp.Weights, recipes: Sequence[Recipe]
) -> list[PrivateRun]:
    label = f"{problem.name}: private runs"
    return space.map(lambda recipe: _run(space, problem, start, recipe), track(recipes, label))


def thesis_runs(space: Workspace, problem: Problem) -> list[PrivateRun]:
    start = starting_weights(space, problem)
    return private_runs(space, problem, start, thesis_recipes(space, problem))


def runs_union(runs: Sequence[PrivateRun]) -> Union:
    return Union("noise multiplier", len(runs), PRIVATE_RUN_PARTS)


def private_points(
    space: Workspace, problem: Problem, runs: Sequence[PrivateRun], *, certified: bool
) -> list[Point]:
    """The thesis's unproved (3.6) for each run, with a certificate if all of it was private."""
    n, delta = len(problem.y), space.settings(Confidence).delta
    privacy_delta = space.settings(DpSgd).delta
    points = []
    for run in runs:
        mechanism, risk = run.recipe.mechanism, run.train_error
        epsilon = moments_epsilon(mechanism, privacy_delta)
        modern = modern_epsilon(mechanism, privacy_delta)
        certificate = None
        if certified:
            certificate = ledger(space, problem, runs_union(runs), mechanism=mechanism).exact(risk)
        details = dataclasses.asdict(mechanism) | {
            "rate": run.recipe.rate,
            "test_error": run.test_error,
            "epsilon": epsilon,
            "modern_epsilon": modern,
            "modern_published_bound": published_private(risk, epsilon=modern, n=n, delta=delta),
        }
        published = published_private(risk, epsilon=epsilon, n=n, delta=delta)
        points.append(point(risk, published, certificate, **details))
    return points


def private_series(space: Workspace, problem: Problem) -> Series:
    points = private_points(space, problem, thesis_runs(space, problem), certified=True)
    return series(problem, "dp_sgd", points)


def tuned_recipes(space: Workspace, problem: Problem) -> list[Recipe]:
    """Choose the rate and the steps by training on the test split, which costs no union.

    A rehearsal has the real run's expected batch, noise and steps, so it sees gradients of the
    same quality, but none of the examples that the bound is computed on.
    """
    settings, clip = space.settings(Tuned), space.settings(DpSgd).clip
    real_rate = sampling_rate(settings.batch_size, len(problem.y))

    def recipe(signal: float, steps: int, rate: float, examples: int) -> Recipe:
        noise = float(f"{real_rate * math.sqrt(steps) / signal:.6g}")
        mechanism = Mechanism(noise, sampling_rate(settings.batch_size, examples), steps)
        return Recipe(mechanism, rate, clip, settings.averaged_fraction)

    rehearsal = dataclasses.replace(
        problem,
        name=f"{problem.name} rehearsal",  # a name of its own gives it noise of its own
        x=problem.x_test,
        y=problem.y_test,
        digest=f"{problem.digest} test split",
    )
    middle = sorted(settings.signals)[len(settings.signals) // 2]
    trials = [
        recipe(middle, steps, rate, len(rehearsal.y))
        for steps, rate in itertools.product(settings.steps, settings.rates)
    ]
    runs = private_runs(space, rehearsal, starting_weights(space, problem), trials)
    best = min(runs, key=lambda run: run.train_error).recipe
    return [recipe(s, best.mechanism.steps, best.rate, len(problem.y)) for s in settings.signals]


def tuned_series(space: Workspace, problem: Problem) -> Series:
    start = starting_weights(space, problem)
    runs = private_runs(space, problem, start, tuned_recipes(space, problem))
    return series(problem, "dp_sgd_tuned", private_points(space, problem, runs, certified=True))


def _run(space: Workspace, problem: Problem, start: mlp.Weights, recipe: Recipe) -> PrivateRun:
    def compute() -> dict[str, Any]:
        # The stream must not depend on the data, so the problem goes in by its name.
        rng = space.random(
            "dp_sgd", problem.name, recipe.rate, *dataclasses.astuple(recipe.mechanism)
        )
        label = f"noise {recipe.mechanism.noise_multiplier:.3g}"
        weights = train_privately(start, problem.x, problem.y, recipe, rng, label)
        return {
            "weights": weights,
            "train_error": mlp.error_rate(weights, problem.x, problem.y),
            "test_error": mlp.error_rate(weights, problem.x_test, problem.y_test),
        }

    key = [problem.digest, digest_arrays(start), dataclasses.asdict(recipe)]
    return PrivateRun(recipe, **space.cached("dp_sgd", key, compute))
