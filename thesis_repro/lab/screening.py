"""This module screens a large grid on a subset, to find the few posteriors worth an estimate.

Nothing here is reported as a risk. Choosing a posterior is free in PAC-Bayes, and the chosen ones
are estimated again with fresh noise.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import joblib

from thesis_repro.bounds.pareto import pareto_front, spread_along
from thesis_repro.bounds.published import published_pac_bayes
from thesis_repro.gibbs.posterior import Gaussian, kl_divergence
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.settings import Screening, log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.progress import track

_VARIANCES_PER_SWEEP = 30_000_000
_SCREENING_NOISE = 0.01


class GridCell(NamedTuple):
    """A cell is one place on a grid of posteriors."""

    kl_weight: float
    level: float  # the grid's other axis: usually the prior variance


@dataclasses.dataclass(frozen=True)
class Grid:
    """A grid has two axes, and builds the posterior and the prior of each of its cells."""

    method: str
    kl_weights: tuple[float, ...]
    levels: tuple[float, ...]
    build: Callable[[GridCell], tuple[Gaussian, Gaussian]]  # the posterior and its prior
    digest: str  # of all that `build` reads


class _Score(NamedTuple):
    bound: float
    risk: float
    candidate: GridCell


def screen(space: Workspace, problem: Problem, grid: Grid) -> tuple[list[GridCell], dict[str, Any]]:
    """Return the cells to report, and a summary of the search."""
    settings = space.settings(Screening)

    def compute() -> dict[str, Any]:
        scores = _score(space, problem, grid, grid.kl_weights, settings.size)
        # The KL weight shapes only the posterior, so its range may follow the scores.
        for _ in range(settings.widenings):
            if not (further := _beyond_edge(scores)):
                break
            scores += _score(space, problem, grid, further, settings.size)
        weights = [score.candidate.kl_weight for score in scores]
        summary = {
            "posteriors": len(scores),
            "kl_weight_range": [min(weights), max(weights)],
            "best_is_inside": not _beyond_edge(scores),
        }
        return {"cells": _shortlist(scores, settings.keep), "summary": summary}

    key = [problem.digest, grid.method, grid.kl_weights, grid.levels, grid.digest]
    values = space.cached("screening", [*key, settings.as_flags()], compute)
    return [GridCell(*candidate) for candidate in values["cells"]], values["summary"]


def build_all(grid: Grid, candidates: Sequence[GridCell]) -> tuple[list[Gaussian], list[float]]:
    """Return the posterior of each cell, and its KL divergence from its prior."""

    def one(candidate: GridCell) -> tuple[Gaussian, float]:
        posterior, prior = grid.build(candidate)
        return posterior, kl_divergence(posterior, prior)

    # NumPy's element-wise work uses one core, and releases the interpreter while it does.
    built = joblib.Parallel(n_jobs=-1, require="sharedmem")(map(joblib.delayed(one), candidates))
    return [posterior for posterior, _ in built], [kl for _, kl in built]


def screening_risks(
    space: Workspace, problem: Problem, posteriors: Sequence[Gaussian], size: int
) -> list[float]:
    """Return rough risks. Every call has the same rows and noise, so differences stand out."""
    rng = space.random("screening", problem.name)
    rows = rng.permutation(len(problem.y))[:size]
    found = estimate_risks(
        posteriors, problem.x[rows], problem.y[rows], passes=1, rng=rng, chunk=size, label="sweep"
    )
    return [estimate.risk for estimate in found]


def _score(
    space: Workspace, problem: Problem, grid: Grid, kl_weights: Sequence[float], size: int
) -> list[_Score]:
    """Return the rough bound of each cell that has one of these KL weights."""
    candidates = [GridCell(*pair) for pair in itertools.product(kl_weights, grid.levels)]
    variances = sum(layer.variances.size for layer in grid.build(candidates[0])[0].covariances)
    step = max(1, _VARIANCES_PER_SWEEP // variances)
    scores = []
    label = f"{problem.name}: screening {grid.method}"
    for start in track(range(0, len(candidates), step), label):
        group = candidates[start : start + step]
        posteriors, kls = build_all(grid, group)
        risks = screening_risks(space, problem, posteriors, size)
        for candidate, kl, risk in zip(group, kls, risks, strict=True):
            scores.append(
                _Score(published_pac_bayes(risk, kl=kl, n=len(problem.y)), risk, candidate)
            )
    return scores


def _beyond_edge(scores: Sequence[_Score]) -> tuple[float, ...]:
    """Return a further decade of KL weights on the side where the best may lie, or none."""
    best = min(scores)
    weights = [score.candidate.kl_weight for score in scores]
    low, high = min(weights), max(weights)
    # Large weights all give nearly the prior's variance. On that plateau the best is a matter of
    # noise, so look lower until the lowest weight is clearly worse.
    if min(s.bound for s in scores if s.candidate.kl_weight == low) < best.bound + _SCREENING_NOISE:
        return log_grid((low / 10, low), 6)[:-1]
    if best.candidate.kl_weight > high / 2:
        return log_grid((high, high * 10), 6)[1:]
    return ()


def _shortlist(scores: Sequence[_Score], keep: int) -> list[GridCell]:
    """Return `keep` cells: the best quarter by bound, and the rest spread along the front."""
    chosen = {score.candidate for score in sorted(scores)[: max(1, keep // 4)]}
    pairs = [(score.risk, score.bound - score.risk) for score in scores]
    front = pareto_front(pairs)
    for place in spread_along([pairs[index] for index in front], keep - len(chosen)):
        chosen.add(scores[front[place]].candidate)
    return sorted(chosen)
