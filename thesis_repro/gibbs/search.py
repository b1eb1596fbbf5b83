"""Searches posteriors and prior variances on a subset of the examples.

Its estimates only guide the choice. What is reported is estimated again, with fresh noise.
"""

import dataclasses
import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.bounds.unions import event_count
from thesis_repro.cores import side_by_side
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.families import FACTORED, FAMILIES, PosteriorFamily, families
from thesis_repro.gibbs.keras_engine import Plan, count_errors
from thesis_repro.gibbs.layer_gaussian import layer_gaussians
from thesis_repro.gibbs.memo import RecentResults
from thesis_repro.gibbs.model_curvature import model_curvature
from thesis_repro.gibbs.posterior import Gaussian, isotropic, kl_divergence, layerwise
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.mlp import Weights, squared_distance
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

_MOST_FEATURE_VALUES = 50_000_000
_LEAST_GAIN = 1e-4


class Effort(NamedTuple):
    """How much work a search does. Less makes it quicker and its bound looser, but never invalid.

    Attributes:
        examples: How many examples the curvature is measured on, and each trial is judged on.
        block: How many examples share a draw in a trial.
        trials: The most trials for each family, after its first scan.
        trials_if_behind: The same, if that scan is behind the best of an earlier family.
        parts: A trial's examples are judged in this many parts, side by side.
        hopeless: A family is dropped if its first bound is this many times the best so far.
        dense_batch: How many examples share a draw in the curvature of a dense network.
    """

    examples: int
    block: int
    trials: int
    trials_if_behind: int = 0
    parts: int = 1
    hopeless: float = math.inf
    dense_batch: int = 300


DENSE_EFFORT = Effort(examples=3000, block=1, trials=10, trials_if_behind=6)
OTHER_EFFORT = Effort(examples=1000, block=50, trials=8, parts=2, hopeless=1.05)
_THOROUGH_DENSE = Effort(examples=3000, block=1, trials=24, trials_if_behind=24, dense_batch=100)
_THOROUGH_OTHER = Effort(examples=1000, block=25, trials=8, trials_if_behind=8)


class Target(NamedTuple):
    """The trained network round which posteriors are sought, with its prior's mean."""

    network: StochasticModel
    mean: Weights
    prior_mean: Weights
    examples: Examples  # those that the bound is computed on


class Position(NamedTuple):
    """A point on the grid that is searched, or a move from one point to another."""

    weight_step: int  # the KL's weight is 2 ** weight_step / n
    variance_steps: tuple[int, ...]  # for each layer, a position on the grid of prior variances

    @property
    def prior_variances(self) -> list[float]:
        """The prior variance of each layer."""
        return [choices.PRIOR_VARIANCES[step] for step in self.variance_steps]


@dataclasses.dataclass(frozen=True)
class ScreenedPosterior:
    """A posterior that the search has tried, with its risk and bound on the subset."""

    family: PosteriorFamily
    position: Position
    n: int
    risk: float
    bound: float  # as screened: not a certificate

    @property
    def kl_weight(self) -> float:
        """The weight of the KL in the quadratic objective, thesis (2.5)."""
        return 2.0**self.position.weight_step / self.n

    @property
    def variances(self) -> list[float]:
        """The prior variance of each layer."""
        return self.position.prior_variances

    def posterior(self) -> Gaussian:
        """Return the posterior itself, which is too large to keep for every trial."""
        return self.family.posterior(self.kl_weight, self.variances)


class Search:
    """A search for the posterior with the least bound in each family.

    With `per_layer`, each layer may have a prior variance of its own. A `thorough` search takes
    about twice as long, and serves the talk's experiments.
    """

    def __init__(
        self,
        target: Target,
        delta: float,
        seed: int,
        *,
        per_layer: bool = True,
        thorough: bool = False,
    ) -> None:
        self._network, self._mean, self._prior_mean, examples = target
        self._delta, self._seed, self._n = delta, seed, len(examples)
        self._per_layer = per_layer and len(self._mean) <= choices.MOST_LAYERS_WITH_OWN_VARIANCE
        if self._network.is_dense:
            self._effort = _THOROUGH_DENSE if thorough else DENSE_EFFORT
        else:
            self._effort = _THOROUGH_OTHER if thorough else OTHER_EFFORT
        size = min(self._effort.examples, 1 + _MOST_FEATURE_VALUES // self._network.feature_size)
        subset = examples.subset(random_stream(seed, "subset").permutation(self._n)[:size])
        self._features = self._network.features_of(subset)
        self._size = len(subset)
        self._parts = [
            ([tensor[rows] for tensor in self._features], subset.labels(rows))
            for rows in subset.chunks(math.ceil(len(subset) / self._effort.parts))
        ]
        passes = min(4, size // len(subset))
        self._plan = Plan(passes, min(self._effort.block, self._network.chunk))
        pairs = zip(self._mean, self._prior_mean, strict=True)
        self._shifts = [squared_distance([own], [other]) for own, other in pairs]
        self._memo = RecentResults(8 * len(self._mean))
        self.screened: list[tuple[str, float, float]] = []  # family, risk and bound

    def best_of_each_family(self, names: Collection[str] = FAMILIES) -> list[ScreenedPosterior]:
        """Return the best posterior of each family that is not dropped, with the least bound first.

        `names` must go from the simplest family to the richest.
        """
        # The curvature at the weights themselves understates what noise meets further out. So it
        # serves only to find a posterior, over which the curvature is then averaged.
        richest = self._families(isotropic(self._mean, 1e-20), names)[-1]
        rough = self._scan(richest, range(-6, 7, 2))
        averaged = self._families(rough.posterior(), names)
        found: list[ScreenedPosterior] = []
        for family in track(averaged[::-1], "searching posteriors"):
            centre = found[0].position.weight_step if found else rough.position.weight_step
            lead = min((other.bound for other in found), default=math.inf)
            middle = self._try(family, self._predicted(family, centre))
            if middle.bound > self._effort.hopeless * lead:
                continue
            sides = self._scan(family, range(centre - 2, centre + 3, 4))
            scanned = min(middle, sides, key=lambda trial: (trial.bound, trial.position))
            found.append(self._refine(scanned, is_behind=lead < scanned.bound))
        if rough.bound < found[0].bound:
            found[0] = self._refine(rough)
        return sorted(found, key=lambda trial: trial.bound)

    def risk(self, posterior: Gaussian) -> float:
        """Return the Gibbs risk on the subset.

        Every call has the same noise, so that differences between posteriors stand out.
        """
        network, gaussians = self._network, layer_gaussians(posterior, self._memo)

        def errors(number: int) -> float:
            # Each part has noise of its own. The first has the same as an undivided subset.
            rng = random_stream(self._seed, "screening", *["another part"] * number)
            return count_errors(network, gaussians, *self._parts[number], self._plan, rng)

        total = sum(side_by_side(errors, range(len(self._parts)), network.threads))
        return total / (self._plan.passes * self._size)

    def _families(self, noise: Gaussian, names: Collection[str]) -> list[PosteriorFamily]:
        """Return the named families, for the curvature averaged over weights from `noise`."""
        rng, factors = random_stream(self._seed, "curvature"), bool(FACTORED & set(names))
        gaussians, batch = layer_gaussians(noise), self._effort.dense_batch
        found = model_curvature(self._network, self._features, gaussians, rng, factors, batch)
        return families(self._mean, found, names)

    def _scan(self, family: PosteriorFamily, weight_steps: range) -> ScreenedPosterior:
        """Try these weights of the KL, each with its predicted variances, and return the best."""
        trials = [self._try(family, self._predicted(family, step)) for step in weight_steps]
        return min(trials, key=lambda trial: trial.bound)

    def _predicted(self, family: PosteriorFamily, weight_step: int) -> Position:
        """Return the prior variances that the quadratic objective favours, at their price."""
        objectives = family.objectives(2.0**weight_step / self._n, self._shifts)
        layers, total = len(objectives), objectives.sum(axis=0)
        gain = (total.min() - objectives.min(axis=1).sum()) / 2
        price = (layers - 1) * math.log(len(choices.PRIOR_VARIANCES))
        if gain > price and self._per_layer:
            return Position(weight_step, tuple(objectives.argmin(axis=1).tolist()))
        return Position(weight_step, (int(total.argmin()),) * layers)

    def _refine(self, best: ScreenedPosterior, *, is_behind: bool = False) -> ScreenedPosterior:
        """Step to better neighbours while trials remain, repeating a good move first."""
        seen, moves = {best.position}, list(self._moves(best.position))
        trials = self._effort.trials
        if is_behind:
            trials = min(trials, self._effort.trials_if_behind)
        while len(seen) <= trials:
            step = _first_untried(best.position, moves, seen)
            if step is None:
                break
            move, position = step
            seen.add(position)
            moves.remove(move)
            trial = self._try(best.family, position)
            if trial.bound < best.bound - _LEAST_GAIN:
                best, moves = trial, [move, *moves]
            else:
                moves.append(move)
        return best

    def _moves(self, position: Position) -> Iterator[Position]:
        """Yield the moves to a position's neighbours: for all layers at once, then for each."""
        layers = len(position.variance_steps)
        for weight, variance in ((0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, 1)):
            yield Position(weight, (variance,) * layers)
        if len(set(position.variance_steps)) > 1:
            for layer in np.argsort([-mean.size for mean in self._mean]):
                for sign in (-1, 1):
                    steps = [0] * layers
                    steps[layer] = sign
                    yield Position(0, tuple(steps))

    def _try(self, family: PosteriorFamily, position: Position) -> ScreenedPosterior:
        """Screen the family's posterior at this position."""
        variances = position.prior_variances
        posterior = family.posterior(2.0**position.weight_step / self._n, variances)
        prior = layerwise(self._prior_mean, variances)
        risk, kl = self.risk(posterior), kl_divergence(posterior, prior)
        share = self._delta / event_count("sample", choices.variance_unions(variances))
        bound = master_bound(risk, kl=kl, n=self._n, delta=share)
        self.screened.append((family.name, risk, bound))
        return ScreenedPosterior(family, position, self._n, risk, bound)


def _first_untried(
    start: Position, moves: list[Position], seen: set[Position]
) -> tuple[Position, Position] | None:
    """Return the first move that leads to a new position on the grid, and that position."""
    for move in moves:
        pairs = zip(start.variance_steps, move.variance_steps, strict=True)
        steps = tuple(step + change for step, change in pairs)
        position = Position(start.weight_step + move.weight_step, steps)
        is_on_grid = min(steps) >= 0 and max(steps) < len(choices.PRIOR_VARIANCES)
        if is_on_grid and position not in seen:
            return move, position
    return None
