"""Chapter 2's series: each kind of posterior over its grid, with published and certified bounds."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds.choices import estimates_union
from thesis_repro.bounds.unions import PriorGrid
from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.ch2_variational import settings as sections
from thesis_repro.gibbs.posterior import Gaussian, diagonal, isotropic, kl_divergence
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.published import published_pac_bayes
from thesis_repro.lab.screening import Candidate, Grid, build_all, screen
from thesis_repro.lab.series import (
    Point,
    Series,
    full_estimates,
    ledger,
    point,
    series,
)
from thesis_repro.lab.settings import log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.training import require_finite
from thesis_repro.progress import track
from thesis_repro.store.hashing import digest_arrays


def isotropic_variances(space: Workspace) -> tuple[float, ...]:
    settings = space.settings(sections.Isotropic)
    return tuple(value**2 for value in log_grid(settings.deviation_range, settings.points))


def isotropic_series(space: Workspace, network: TrainedNetwork, prior: str = "init") -> Series:
    """Thesis 2.3, combinations 1 and 2. `prior` is "zero" or "init"."""
    variances = isotropic_variances(space)
    posteriors = [isotropic(network.weights, variance) for variance in variances]
    details = [{"prior_variance": variance} for variance in variances]
    return _whole_grid(space, network, "isotropic", prior, posteriors, details)


def variational_series(space: Workspace, network: TrainedNetwork, prior: str = "init") -> Series:
    """Thesis 2.3, combinations 3 and 4."""
    settings, problem = space.settings(sections.Variational), network.problem
    deviations = log_grid(settings.mnist_deviation_range, settings.mnist_deviation_points)
    if problem.is_cifar:
        deviations = log_grid(settings.cifar_deviation_range, settings.cifar_deviation_points)
    betas = log_grid(settings.beta_range, settings.beta_points)
    details = [
        {"beta": beta, "prior_variance": deviation**2}
        for beta, deviation in itertools.product(betas, deviations)
    ]
    grid = track(details, f"{problem.name}: VI")
    posteriors = space.map(lambda place: _fit_mean_field(space, network, **place), grid)
    return _whole_grid(space, network, "vi", prior, posteriors, details)


def closed_form_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Thesis (2.6) with the diagonal Fisher."""
    settings = space.settings(sections.ClosedForm)
    ranges = (settings.mnist_kl_weight_range, settings.mnist_variance_range)
    if network.problem.is_cifar:
        ranges = (settings.cifar_kl_weight_range, settings.cifar_variance_range)
    fisher, _ = curvature.sampled_fisher(space, network)

    def build(candidate: Candidate) -> tuple[Gaussian, Gaussian]:
        posterior = closed_forms.diagonal_posterior(network.weights, fisher, *candidate)
        return posterior, isotropic(network.initial, candidate.level)

    kl_weights, variances = (log_grid(ends, settings.points) for ends in ranges)
    grid = Grid("closed_form", kl_weights, variances, build, network.digest + digest_arrays(fisher))
    return _screened_grid(space, network.problem, grid, PriorGrid(variances))


def oracle_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Thesis (2.7) and (2.8). The prior has seen the data, so no point has a certificate."""
    return _oracle(space, network, "oracle_diagonal", space.settings(sections.Oracle).floors)


def floored_oracle_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Ours: a floor keeps the noise on a weight of no curvature from waking a dead unit."""
    return _oracle(space, network, "oracle_floored", space.settings(sections.FlooredOracle).floors)


def _oracle(
    space: Workspace, network: TrainedNetwork, method: str, floors: tuple[float, ...]
) -> Series:
    settings, problem = space.settings(sections.Oracle), network.problem
    ends = settings.cifar_kl_weight_range if problem.is_cifar else settings.mnist_kl_weight_range
    fisher, _ = curvature.sampled_fisher(space, network)
    grid = Grid(
        method,
        log_grid(ends, settings.points),
        floors,
        lambda candidate: closed_forms.oracle_pair(
            network.weights, network.initial, fisher, *candidate
        ),
        network.digest + digest_arrays(fisher),
    )
    return _screened_grid(space, problem, grid, None)


def skfac_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Thesis 2.5: each neuron's weights share the covariance that the layer's inputs give."""
    grid = skfac_grid(space, network)
    return _screened_grid(space, network.problem, grid, PriorGrid(grid.levels))


def skfac_grid(space: Workspace, network: TrainedNetwork) -> Grid:
    return _factored(space, network, "skfac", space.settings(sections.Skfac), None)


def kronecker_series(space: Workspace, network: TrainedNetwork) -> Series:
    """The posterior that thesis 2.5.1 leaves open, with input and gradient factors."""
    _, outputs = curvature.sampled_fisher(space, network)
    grid = _factored(space, network, "kronecker", space.settings(sections.Kronecker), outputs)
    return _screened_grid(space, network.problem, grid, PriorGrid(grid.levels))


def _factored(
    space: Workspace,
    network: TrainedNetwork,
    method: str,
    settings: sections.Skfac | sections.Kronecker,
    outputs: curvature.Spectra | None,
) -> Grid:
    inputs = curvature.input_spectra(space, network)

    def build(candidate: Candidate) -> tuple[Gaussian, Gaussian]:
        posterior = closed_forms.kronecker_posterior(network.weights, inputs, outputs, *candidate)
        return posterior, isotropic(network.initial, candidate.level)

    variances = log_grid(settings.variance_range, settings.points)
    digest = network.digest + digest_arrays(itertools.chain(*inputs, *(outputs or ())))
    kl_weights = log_grid(settings.kl_weight_range, settings.points)
    return Grid(method, kl_weights, variances, build, digest)


def _fit_mean_field(
    space: Workspace, network: TrainedNetwork, beta: float, prior_variance: float
) -> Gaussian:
    settings, problem = space.settings(sections.Variational), network.problem
    # Adam's steps ignore the gradient's scale, so one on a log variance is half that on its root.
    rate = settings.rate / 2 if settings.parameter == "log_variance" else settings.rate

    def compute() -> dict[str, Any]:
        # TF-Probability takes seconds to import, and a run from the cache does not need it.
        from thesis_repro.ch2_variational.mean_field import MeanField

        rng = space.random("variational", problem.name, beta, prior_variance)
        objective = MeanField(
            network.weights,
            prior_variance=prior_variance,
            kl_weight=1 / (beta * len(problem.y)),
            estimator=settings.estimator,
            rng=rng,
        )
        objective.minimiser(rate).run(
            problem.x, problem.y, epochs=settings.epochs, batch_size=settings.batch_size, rng=rng
        )
        return {"variances": require_finite(objective.variances(), "--vi_rate")}

    recipe = [settings.epochs, rate, settings.batch_size, settings.estimator]
    values = space.cached("variational", [network.digest, beta, prior_variance, recipe], compute)
    return diagonal(network.weights, values["variances"])


def _whole_grid(
    space: Workspace,
    network: TrainedNetwork,
    kind: str,
    prior: str,
    posteriors: Sequence[Gaussian],
    details: Sequence[dict[str, float]],
) -> Series:
    """A grid small enough to estimate in full. Both priors share its estimates."""
    centre = {"init": network.initial, "zero": [np.zeros_like(w) for w in network.initial]}[prior]
    variances = [candidate["prior_variance"] for candidate in details]
    kls = [
        kl_divergence(posterior, isotropic(centre, variance))
        for posterior, variance in zip(posteriors, variances, strict=True)
    ]
    priors = PriorGrid(tuple(sorted(set(variances))))
    points = _points(space, network.problem, kind, posteriors, kls, details, priors)
    return series(network.problem, f"{kind}_{prior}", points)


def _screened_grid(
    space: Workspace, problem: Problem, grid: Grid, priors: PriorGrid | None
) -> Series:
    candidates, summary = screen(space, problem, grid)
    posteriors, kls = build_all(grid, candidates)
    level = "prior_variance" if priors else "curvature_floor"
    details = [{"kl_weight": each.kl_weight, level: each.level} for each in candidates]
    points = _points(space, problem, grid.method, posteriors, kls, details, priors)
    search = summary | {f"{level}_range": [min(grid.levels), max(grid.levels)]}
    return series(problem, grid.method, points, screening=search)


def _points(
    space: Workspace,
    problem: Problem,
    purpose: str,
    posteriors: Sequence[Gaussian],
    kls: Sequence[float],
    details: Sequence[dict[str, float]],
    priors: PriorGrid | None,
) -> list[Point]:
    points = []
    estimates = full_estimates(space, problem, posteriors, purpose)
    for estimate, kl, candidate in zip(estimates, kls, details, strict=True):
        certificate = None
        if priors:
            unions = priors.union_for(candidate["prior_variance"]), estimates_union(len(posteriors))
            certificate = ledger(space, problem, *unions).gibbs(estimate, kl)
        published = published_pac_bayes(estimate.risk, kl=kl, n=len(problem.y))
        points.append(point(estimate.risk, published, certificate, kl=kl, **candidate))
    return points
