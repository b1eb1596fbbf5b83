"""This module bounds each of chapter 2's posteriors over its grid, which gives one series each."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from thesis_repro.bounds.choices import estimates_union
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.bounds.unions import PriorGrid
from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.ch2_variational import settings as sections
from thesis_repro.ch2_variational.variational_fit import fit_mean_field
from thesis_repro.gibbs.families import PosteriorFamily
from thesis_repro.gibbs.posterior import Gaussian, isotropic, kl_divergence
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.screening import Grid, GridCell, build_all, screen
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
from thesis_repro.progress import track
from thesis_repro.store.hashing import digest_arrays


def isotropic_variances(space: Workspace) -> tuple[float, ...]:
    """Return the variances on the isotropic grid."""
    settings = space.settings(sections.Isotropic)
    return tuple(value**2 for value in log_grid(settings.deviation_range, settings.points))


def isotropic_series(space: Workspace, network: TrainedNetwork, prior: str = "init") -> Series:
    """Return the isotropic series of thesis 2.3, with the `prior` at "zero" or at "init"."""
    variances = isotropic_variances(space)
    posteriors = [isotropic(network.weights, variance) for variance in variances]
    details = [{"prior_variance": variance} for variance in variances]
    return _whole_grid(space, network, "isotropic", prior, posteriors, details)


def variational_series(space: Workspace, network: TrainedNetwork, prior: str = "init") -> Series:
    """Return the VI series of thesis 2.3, with the `prior` at "zero" or at "init"."""
    settings = space.settings(sections.Variational)
    problem = network.problem
    deviations = log_grid(settings.mnist_deviation_range, settings.mnist_deviation_points)
    if problem.is_cifar:
        deviations = log_grid(settings.cifar_deviation_range, settings.cifar_deviation_points)
    betas = log_grid(settings.beta_range, settings.beta_points)
    details = [
        {"beta": beta, "prior_variance": deviation**2}
        for beta, deviation in itertools.product(betas, deviations)
    ]
    grid = track(details, f"{problem.name}: VI")
    posteriors = space.map(lambda place: fit_mean_field(space, network, **place), grid)
    return _whole_grid(space, network, "vi", prior, posteriors, details)


def closed_form_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return the series of thesis (2.6) with the diagonal Fisher."""
    settings = space.settings(sections.ClosedForm)
    ranges = (settings.mnist_kl_weight_range, settings.mnist_variance_range)
    if network.problem.is_cifar:
        ranges = (settings.cifar_kl_weight_range, settings.cifar_variance_range)
    fisher, _ = curvature.sampled_fisher(space, network)
    family = closed_forms.diagonal_family(network.weights, fisher)
    kl_weights, variances = (log_grid(ends, settings.points) for ends in ranges)
    grid = _family_grid(network, family, kl_weights, variances, fisher)
    return _screened_grid(space, network.problem, grid, PriorGrid(variances))


def oracle_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return the series of thesis (2.7) and (2.8). Its prior sees the data: nothing is proved."""
    return _oracle(space, network, "oracle_diagonal", space.settings(sections.Oracle).floors)


def floored_oracle_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return our variant of the oracle, whose higher floors keep noise from waking dead units."""
    return _oracle(space, network, "oracle_floored", space.settings(sections.FlooredOracle).floors)


def _oracle(
    space: Workspace, network: TrainedNetwork, method: str, floors: tuple[float, ...]
) -> Series:
    """Return an oracle's series, over the KL weights and these floors on the curvature."""
    settings = space.settings(sections.Oracle)
    problem = network.problem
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
    """Return the sK-FAC series of thesis 2.5, in which a layer's inputs shape its covariance."""
    grid = skfac_grid(space, network)
    return _screened_grid(space, network.problem, grid, PriorGrid(grid.levels))


def skfac_grid(space: Workspace, network: TrainedNetwork) -> Grid:
    """Return the grid of sK-FAC posteriors, which Figure 1 also draws networks from."""
    settings = space.settings(sections.Skfac)
    inputs = curvature.input_spectra(space, network)
    return _family_grid(
        network,
        closed_forms.skfac_family(network.weights, inputs),
        log_grid(settings.kl_weight_range, settings.points),
        log_grid(settings.variance_range, settings.points),
        itertools.chain(*inputs),
    )


def kronecker_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return the series that thesis 2.5.1 leaves open, with input and gradient factors."""
    _, outputs = curvature.sampled_fisher(space, network)
    settings = space.settings(sections.Kronecker)
    inputs = curvature.input_spectra(space, network)
    grid = _family_grid(
        network,
        closed_forms.kronecker_family(network.weights, inputs, outputs),
        log_grid(settings.kl_weight_range, settings.points),
        log_grid(settings.variance_range, settings.points),
        itertools.chain(*inputs, *outputs),
    )
    return _screened_grid(space, network.problem, grid, PriorGrid(grid.levels))


def _family_grid(
    network: TrainedNetwork,
    family: PosteriorFamily,
    kl_weights: tuple[float, ...],
    prior_variances: tuple[float, ...],
    curvature_arrays: Iterable[np.ndarray],
) -> Grid:
    """Return a family's grid, with isotropic priors at the initial weights."""

    def build(candidate: GridCell) -> tuple[Gaussian, Gaussian]:
        posterior = family.posterior(candidate.kl_weight, [candidate.level] * len(family.mean))
        return posterior, isotropic(network.initial, candidate.level)

    digest = network.digest + digest_arrays(curvature_arrays)
    return Grid(family.name, kl_weights, prior_variances, build, digest)


def _whole_grid(
    space: Workspace,
    network: TrainedNetwork,
    kind: str,
    prior: str,
    posteriors: Sequence[Gaussian],
    details: Sequence[dict[str, float]],
) -> Series:
    """Return the series of a grid that is estimated in full. Both priors share its estimates."""
    centres = {"init": network.initial, "zero": [np.zeros_like(w) for w in network.initial]}
    centre = centres[prior]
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
    """Return the series of a large grid's best candidates. An oracle has no `priors`."""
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
    """Return each posterior's point, with a certificate if there are declared `priors`."""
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
