"""A private prior with a posterior that is then fitted to the data, thesis (3.4) and (3.5)."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import estimates_union
from thesis_repro.bounds.privacy import moments_epsilon
from thesis_repro.bounds.unions import PriorGrid, thesis_prior_weight
from thesis_repro.ch2_variational.posterior_series import isotropic_variances
from thesis_repro.ch3_privacy.private_runs import (
    PrivateRun,
    private_points,
    runs_union,
    thesis_runs,
)
from thesis_repro.ch3_privacy.settings import DpSgd, Optimised, Refined
from thesis_repro.errors import UserError
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.published import published_private
from thesis_repro.lab.results import Point
from thesis_repro.lab.screening import screening_risks
from thesis_repro.lab.series import Series, full_estimates, ledger, point, series
from thesis_repro.lab.settings import Screening, log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.networks.training import Minimiser, cross_entropy
from thesis_repro.progress import track
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.hashing import digest_arrays

Settings = Optimised | Refined


class _Cell(NamedTuple):
    """A posterior at the variance that screens best."""

    screened_bound: float
    run: PrivateRun
    penalty: float
    mean: mlp.Weights
    rate: float
    variance: float


def fit_near(
    centre: mlp.Weights,
    x: np.ndarray,
    y: np.ndarray,
    *,
    penalty: float,
    settings: Settings,
    rng: np.random.Generator,
) -> mlp.Weights:
    """Minimise the cross-entropy plus penalty * ||weights - centre||^2, thesis (3.5)."""
    model = mlp.build_model(centre)
    pairs = list(zip(model.trainable_variables, mlp.split_biases(centre), strict=True))

    def loss(inputs: tf.Tensor, labels: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        distance = 2 * tf.add_n([tf.nn.l2_loss(variable - start) for variable, start in pairs])
        return cross_entropy(model(inputs), labels) + penalty * distance

    minimiser = Minimiser(loss, model.trainable_variables, keras.optimizers.SGD(settings.rate))
    minimiser.run(x, y, epochs=settings.epochs, batch_size=settings.batch_size, rng=rng)
    return mlp.join_biases(model.get_weights())


def optimised_series(space: Workspace, problem: Problem) -> Series:
    """The thesis's method."""
    points = _points(space, problem, space.settings(Optimised), isotropic_variances(space))
    return series(problem, "dp_sgd_optimised", points)


def refined_series(space: Workspace, problem: Problem) -> Series:
    """Ours: smaller steps, less noise on the weights, and no Chernoff term."""
    settings = space.settings(Refined)
    variances = tuple(value**2 for value in log_grid(settings.deviation_range, settings.points))
    return series(problem, "dp_sgd_refined", _points(space, problem, settings, variances))


def _points(
    space: Workspace, problem: Problem, settings: Settings, variances: tuple[float, ...]
) -> list[Point]:
    """Each penalty on the best prior, then the best penalty on that prior's neighbours."""
    if max(variances) > 0.99:
        name = "refined" if isinstance(settings, Refined) else "isotropic"
        raise UserError(f"Thesis (3.4) needs variances below 1: lower --{name}_deviation_range.")
    priors, runs = PriorGrid(variances), thesis_runs(space, problem)
    # Every run is charged below, so which of them to go on from may follow their scores.
    plain = [p["published_bound"] for p in private_points(space, problem, runs, certified=False)]
    nearest = sorted(range(len(runs)), key=lambda index: (abs(index - np.argmin(plain)), -index))
    first, *others = (runs[index] for index in nearest[: settings.priors])
    screen = functools.partial(_screen, space, problem, settings, variances)
    penalties = track(settings.penalties, f"{problem.name}: optimised posteriors")
    cells = space.map(lambda penalty: screen(first, penalty), penalties)
    # Only screening guides the search, so no posterior depends on the noise of a full estimate.
    best = min(cells, key=lambda cell: cell.screened_bound)
    cells += space.map(lambda run: screen(run, best.penalty), others)

    def report(cell: _Cell) -> Point:
        run, variance = cell.run, cell.variance
        posterior, mechanism = isotropic(cell.mean, variance), run.recipe.mechanism
        kl = kl_divergence(posterior, isotropic(run.weights, variance))
        (estimate,) = full_estimates(space, problem, [posterior], "optimised posterior")
        unions = runs_union(runs), priors.union_for(variance), estimates_union(len(cells))
        return point(
            estimate.risk,
            _published(space, problem, settings, run, estimate.risk, kl, variance),
            ledger(space, problem, *unions, mechanism=mechanism).gibbs(estimate, kl),
            kl=kl,
            prior_variance=variance,
            penalty=cell.penalty,
            rate=cell.rate,
            noise_multiplier=mechanism.noise_multiplier,
        )

    return space.map(report, cells)


def _screen(
    space: Workspace,
    problem: Problem,
    settings: Settings,
    variances: tuple[float, ...],
    run: PrivateRun,
    penalty: float,
) -> _Cell:
    mean, rate = _stable_fit(space, problem, settings, run, penalty)
    risks = _screened_risks(space, problem, mean, variances)
    distance = mlp.squared_distance(mean, run.weights)
    published = functools.partial(_published, space, problem, settings, run)
    bound, variance = min(
        (published(risk, distance / (2 * variance), variance), variance)
        for risk, variance in zip(risks, variances, strict=True)
    )
    return _Cell(bound, run, penalty, mean, rate, variance)


def _published(
    space: Workspace,
    problem: Problem,
    settings: Settings,
    run: PrivateRun,
    risk: float,
    kl: float,
    variance: float,
) -> float:
    epsilon = moments_epsilon(run.recipe.mechanism, space.settings(DpSgd).delta)
    delta = space.settings(Confidence).delta
    if isinstance(settings, Optimised):
        if settings.chernoff_draws:
            risk = min(1, risk + math.sqrt(math.log(2 / delta) / settings.chernoff_draws))
        if settings.kl_divisor == "deviation":
            kl *= math.sqrt(variance)
    delta *= thesis_prior_weight(variance)
    return published_private(risk, epsilon=epsilon, n=len(problem.y), delta=delta, kl=kl)


def _stable_fit(
    space: Workspace, problem: Problem, given: Settings, run: PrivateRun, penalty: float
) -> tuple[mlp.Weights, float]:
    """The posterior's mean and its rate, which is cut while SGD diverges. That choice is free."""

    def fit(settings: Settings) -> dict[str, Any]:
        rng = space.random("posterior mean", problem.name)
        mean = fit_near(
            run.weights, problem.x, problem.y, penalty=penalty, settings=settings, rng=rng
        )
        return {"mean": mean if mlp.is_finite(mean) else None}

    for divisor in (1, 3, 10):
        settings = dataclasses.replace(given, rate=given.rate / divisor)
        recipe = [penalty, settings.epochs, settings.rate, settings.batch_size]
        key = [problem.digest, digest_arrays(run.weights), recipe]
        if mean := space.cached("posterior_mean", key, functools.partial(fit, settings))["mean"]:
            return mean, settings.rate
    raise UserError(f"The posterior diverged even at a tenth of --{given.prefix}rate. Lower it.")


def _screened_risks(
    space: Workspace, problem: Problem, mean: mlp.Weights, variances: tuple[float, ...]
) -> list[float]:
    size = space.settings(Screening).size

    def screen() -> dict[str, Any]:
        posteriors = [isotropic(mean, variance) for variance in variances]
        return {"risks": screening_risks(space, problem, posteriors, size)}

    key = [problem.digest, digest_arrays(mean), variances, size]
    return space.cached("screening", key, screen)["risks"]
