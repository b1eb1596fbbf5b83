"""This module trains private networks over a range of noise, and bounds them (thesis 3.2.3)."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from thesis_repro.bounds.privacy import Mechanism, moments_epsilon
from thesis_repro.bounds.published import published_private
from thesis_repro.bounds.unions import PRIVATE_RUN_PARTS, Union
from thesis_repro.ch3_privacy.engines import accountant_epsilon, engine_of
from thesis_repro.ch3_privacy.settings import DpSgd, Tuned
from thesis_repro.dp.sgd import Recipe, sampling_rate
from thesis_repro.lab.descent import ObjectiveChange, mean_cross_entropy, training_loss
from thesis_repro.lab.networks import starting_weights
from thesis_repro.lab.private_dense import EngineName, train_privately
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.series import Point, Series, ledger, point, series
from thesis_repro.lab.settings import log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import mlp
from thesis_repro.networks.training import require_finite
from thesis_repro.progress import track
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays


class PrivateRun(NamedTuple):
    """A private run holds what one run of DP-SGD gave, and how it was made."""

    recipe: Recipe
    engine: EngineName
    weights: mlp.Weights
    train_error: float
    test_error: float
    # Enough noise ends a run above its start. That is part of the curve, so it is only recorded.
    objective: ObjectiveChange


def thesis_recipes(space: Workspace, problem: Problem) -> list[Recipe]:
    """Return the thesis's recipe for each noise multiplier, from the least."""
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
    """Return one run from `start` for each recipe."""
    run = functools.partial(_run, space, problem, start, _start_loss(space, problem, start))
    return space.map(run, track(recipes, f"{problem.name}: private runs"))


def thesis_runs(space: Workspace, problem: Problem) -> list[PrivateRun]:
    """Return the thesis's runs on the whole network, from the least noise."""
    start = starting_weights(space, problem)
    return private_runs(space, problem, start, thesis_recipes(space, problem))


def runs_union(runs: Sequence[PrivateRun]) -> Union:
    """Return the union that pays for choosing one of these runs."""
    return Union("noise multiplier", len(runs), PRIVATE_RUN_PARTS)


def private_points(
    space: Workspace, problem: Problem, runs: Sequence[PrivateRun], *, certified: bool
) -> list[Point]:
    """Return the thesis's unproved (3.6) for each run.

    Set `certified` only if nothing but DP-SGD saw the data. Each point then has a certificate.
    """
    n, delta = len(problem.y), space.settings(Confidence).delta
    privacy_delta = space.settings(DpSgd).delta
    points = []
    for run in runs:
        mechanism, risk = run.recipe.mechanism, run.train_error
        epsilon = moments_epsilon(mechanism, privacy_delta)
        modern = accountant_epsilon(mechanism, privacy_delta)
        certificate = None
        if certified:
            certificate = ledger(space, problem, runs_union(runs), mechanism=mechanism).exact(risk)
        details = dataclasses.asdict(mechanism) | {
            "rate": run.recipe.rate,
            "engine": run.engine,
            "objective": run.objective,
            "test_error": run.test_error,
            "epsilon": epsilon,
            "modern_epsilon": modern,
            "modern_published_bound": published_private(risk, epsilon=modern, n=n, delta=delta),
        }
        published = published_private(risk, epsilon=epsilon, n=n, delta=delta)
        points.append(point(risk, published, certificate, **details))
    return points


def private_series(space: Workspace, problem: Problem) -> Series:
    """Return the thesis's private networks, each with the posterior equal to the prior."""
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
    """Return our private networks, whose rate and steps come from the test split."""
    start = starting_weights(space, problem)
    runs = private_runs(space, problem, start, tuned_recipes(space, problem))
    return series(problem, "dp_sgd_tuned", private_points(space, problem, runs, certified=True))


def _start_loss(space: Workspace, problem: Problem, start: mlp.Weights) -> float:
    """Return the training loss of the weights that the runs start from."""

    def compute() -> dict[str, float]:
        return {"loss": training_loss(start, problem.x, problem.y)}

    key = ["start", problem.digest, digest_arrays(start)]
    return space.cached("dp_sgd", key, compute)["loss"]


def _run(
    space: Workspace, problem: Problem, start: mlp.Weights, start_loss: float, recipe: Recipe
) -> PrivateRun:
    """Return one run of DP-SGD, from the cache if it is there."""
    engine = engine_of(space)

    def compute() -> Values:
        # The stream must not depend on the data, so the problem goes in by its name.
        rng = space.random(
            "dp_sgd", problem.name, recipe.rate, *dataclasses.astuple(recipe.mechanism)
        )
        label = f"noise {recipe.mechanism.noise_multiplier:.3g}"
        weights = train_privately(start, problem.x, problem.y, recipe, rng, label, engine)
        logits = mlp.logits_of(require_finite(weights, "the rate of DP-SGD"), problem.x)
        return {
            "weights": weights,
            "train_error": ZERO_ONE.mean(logits, problem.y),
            "test_error": mlp.error_rate(weights, problem.x_test, problem.y_test),
            "objective": ObjectiveChange(
                start=start_loss, end=mean_cross_entropy(logits, problem.y)
            ),
        }

    key = [problem.digest, digest_arrays(start), dataclasses.asdict(recipe), engine]
    return PrivateRun(recipe, engine, **space.cached("dp_sgd", key, compute))
