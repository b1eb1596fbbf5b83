"""This module bounds posteriors that are fitted near a private prior, thesis (3.4) and (3.5)."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds.choices import estimates_union
from thesis_repro.bounds.privacy import moments_epsilon
from thesis_repro.bounds.published import published_private
from thesis_repro.bounds.unions import PriorGrid, thesis_prior_weight
from thesis_repro.ch2_variational.posterior_series import isotropic_variances
from thesis_repro.ch3_privacy.posterior_mean import MeanFit, fitted_mean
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
from thesis_repro.lab.results import Point
from thesis_repro.lab.screening import screening_risks
from thesis_repro.lab.series import Series, full_estimates, ledger, point, series
from thesis_repro.lab.settings import Screening, log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.setting_fields import Confidence
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays
from thesis_repro.wording import argument


def optimised_series(space: Workspace, problem: Problem) -> Series:
    """Return the thesis's method: a fitted mean, with chapter 2's isotropic noise."""
    search = _PosteriorSearch(space, problem, space.settings(Optimised), isotropic_variances(space))
    return series(problem, "dp_sgd_optimised", search.optimised_points())


def unoptimised_series(space: Workspace, problem: Problem) -> Series:
    """Return where that method starts: the same priors, noise and terms, with no fitting.

    The thesis sets a posterior with noise on its weights against a prior without any. This series
    is the one to compare with, to see what the fitting itself gains.
    """
    search = _comparison(space, problem, space.settings(Optimised))
    return series(problem, "dp_sgd_unoptimised", search.unoptimised_points())


def optimised_without_chernoff(space: Workspace, problem: Problem) -> Series:
    """Return the thesis's method under its second reading, which leaves the Chernoff term out.

    Thesis 3.2.3 says that the term is included, and appendix B calls it a technicality.
    """
    settings = dataclasses.replace(space.settings(Optimised), chernoff_draws=0)
    points = _comparison(space, problem, settings).optimised_points()
    return series(problem, "dp_sgd_optimised_no_chernoff", points)


def unoptimised_without_chernoff(space: Workspace, problem: Problem) -> Series:
    """Return where the method starts under that second reading."""
    settings = dataclasses.replace(space.settings(Optimised), chernoff_draws=0)
    points = _comparison(space, problem, settings).unoptimised_points()
    return series(problem, "dp_sgd_unoptimised_no_chernoff", points)


def refined_series(space: Workspace, problem: Problem) -> Series:
    """Return our variant, with smaller steps, less noise on the weights and no Chernoff term."""
    settings = space.settings(Refined)
    variances = tuple(value**2 for value in log_grid(settings.deviation_range, settings.points))
    search = _PosteriorSearch(space, problem, settings, variances)
    return series(problem, "dp_sgd_refined", search.optimised_points())


def _comparison(space: Workspace, problem: Problem, settings: Optimised) -> "_PosteriorSearch":
    """Return a search that serves only to compare unproved values, and so certifies nothing."""
    return _PosteriorSearch(space, problem, settings, isotropic_variances(space), certified=False)


class _Cell(NamedTuple):
    """A cell is one posterior, at the variance that screens best."""

    score: float  # lower is better
    run: PrivateRun
    penalty: float | None  # None, like `fit`, where the mean is the prior's
    fit: MeanFit | None
    variance: float


@dataclasses.dataclass(frozen=True)
class _PosteriorSearch:
    """A search goes over the priors, penalties and variances of one problem."""

    space: Workspace
    problem: Problem
    settings: Optimised | Refined
    variances: tuple[float, ...]
    certified: bool = True

    def __post_init__(self) -> None:
        if max(self.variances) > 0.99:
            name = "refined" if isinstance(self.settings, Refined) else "isotropic"
            flag = argument(f"{name}_deviation_range")
            raise UserError(f"The thesis's bound (3.4) needs variances below 1. Lower {flag}.")

    def optimised_points(self) -> list[Point]:
        """Try each penalty on the best prior, then the best penalty on that prior's neighbours."""
        runs = thesis_runs(self.space, self.problem)
        first, *others = self._priors(runs)
        penalties = track(self.settings.penalties, f"{self.problem.name}: optimised posteriors")
        cells = self.space.map(lambda penalty: self._screen(first, penalty), penalties)
        # Only screening guides the search, so no posterior depends on a full estimate's noise.
        best = min(cells, key=lambda cell: cell.score)
        cells += self.space.map(lambda run: self._screen(run, best.penalty), others)
        return self.space.map(lambda cell: self._point(cell, runs, len(cells)), cells)

    def unoptimised_points(self) -> list[Point]:
        """Return a point for each of those priors, with the posterior equal to it."""
        runs = thesis_runs(self.space, self.problem)
        cells = self.space.map(lambda run: self._screen(run, None), self._priors(runs))
        return self.space.map(lambda cell: self._point(cell, runs, len(cells)), cells)

    def _priors(self, runs: Sequence[PrivateRun]) -> list[PrivateRun]:
        """Return the best run, then its neighbours, the noisier first."""
        # The ledger pays for every run, so the choice may follow their scores.
        points = private_points(self.space, self.problem, runs, certified=False)
        best = np.argmin([self._score(p["empirical_risk"], p["published_bound"]) for p in points])
        order = sorted(range(len(runs)), key=lambda index: (abs(index - best), -index))
        return [runs[index] for index in order[: self.settings.priors]]

    def _score(self, risk: float, bound: float) -> float:
        """Return what the search minimises.

        Thesis 3.2.3 takes the point of the Risk-Complexity plot that is nearest the origin. Our
        refined variant takes the least bound.
        """
        if isinstance(self.settings, Refined):
            return bound
        return math.hypot(risk, bound - risk)

    def _screen(self, run: PrivateRun, penalty: float | None) -> _Cell:
        """Fit a mean unless the penalty is None, and choose its variance on a subset."""
        fit, mean = None, run.weights
        if penalty is not None:
            fit = fitted_mean(self.space, self.problem, self.settings, run.weights, penalty)
            mean = fit.mean
        distance = mlp.squared_distance(mean, run.weights)
        scores = []
        for risk, variance in zip(self._screened_risks(mean), self.variances, strict=True):
            bound = self._published(run, risk, distance / (2 * variance), variance)
            scores.append((self._score(risk, bound), variance))
        score, variance = min(scores)
        return _Cell(score, run, penalty, fit, variance)

    def _screened_risks(self, mean: mlp.Weights) -> list[float]:
        """Return a rough Gibbs risk for each variance."""
        size = self.space.settings(Screening).size

        def compute() -> Values:
            posteriors = [isotropic(mean, variance) for variance in self.variances]
            return {"risks": screening_risks(self.space, self.problem, posteriors, size)}

        key = [self.problem.digest, digest_arrays(mean), self.variances, size]
        return self.space.cached("screening", key, compute)["risks"]

    def _published(self, run: PrivateRun, risk: float, kl: float, variance: float) -> float:
        """Return the thesis's unproved bound (3.4), as the settings read it."""
        epsilon = moments_epsilon(run.recipe.mechanism, self.space.settings(DpSgd).delta)
        delta = self.space.settings(Confidence).delta
        if isinstance(self.settings, Optimised):
            if self.settings.chernoff_draws:
                risk = min(1, risk + math.sqrt(math.log(2 / delta) / self.settings.chernoff_draws))
            if self.settings.kl_divisor == "deviation":
                kl *= math.sqrt(variance)
        delta *= thesis_prior_weight(variance)
        return published_private(risk, epsilon=epsilon, n=len(self.problem.y), delta=delta, kl=kl)

    def _point(self, cell: _Cell, runs: Sequence[PrivateRun], estimates: int) -> Point:
        """Return the cell's point, from a fresh estimate on all the examples."""
        run, variance = cell.run, cell.variance
        mechanism = run.recipe.mechanism
        prior = posterior = isotropic(run.weights, variance)
        fitting = {}
        if cell.fit:
            posterior = isotropic(cell.fit.mean, variance)
            fitting = {
                "penalty": cell.penalty,
                "rate": cell.fit.rate,
                "objective": cell.fit.objective,
            }
        kl = kl_divergence(posterior, prior)
        (estimate,) = full_estimates(self.space, self.problem, [posterior], "optimised posterior")
        certificate = None
        if self.certified:
            unions = (
                runs_union(runs),
                PriorGrid(self.variances).union_for(variance),
                estimates_union(estimates),
            )
            account = ledger(self.space, self.problem, *unions, mechanism=mechanism)
            certificate = account.gibbs(estimate, kl)
        return point(
            estimate.risk,
            self._published(run, estimate.risk, kl, variance),
            certificate,
            kl=kl,
            prior_variance=variance,
            **fitting,
            noise_multiplier=mechanism.noise_multiplier,
            engine=run.engine,
        )
