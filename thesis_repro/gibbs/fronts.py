"""Finds the posteriors along the Risk-Complexity front of each of the thesis's closed forms.

These are the methods as chapter 2 has them: the curvature is that at the trained weights, and all
the layers share one prior variance. As in `search`, the risks here only guide the choice.
"""

import bisect
import functools
import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.bounds.choices import PRIOR_VARIANCES
from thesis_repro.bounds.pareto import pareto_front, spread_along
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.families import FACTORED, Axes, PosteriorFamily, families
from thesis_repro.gibbs.layer_gaussian import layer_gaussians
from thesis_repro.gibbs.model_curvature import Curvature, model_curvature
from thesis_repro.gibbs.posterior import isotropic
from thesis_repro.gibbs.search import Position, ScreenedPosterior, Search, Target
from thesis_repro.store.hashing import random_stream

_CURVATURE_EXAMPLES, _CURVATURE_VALUES, _CURVATURE_BATCH = 50_000, 50_000_000, 1000
# The KL's weight is 2 ** step / n. Its best value follows the curvature's scale, which is unknown.
_WEIGHT_STEPS = range(-12, 19, 3)
# The noise begins to tell, and has done most of its harm, at these shares of all that it can do.
_LITTLE_HARM, _MUCH_HARM = 0.02, 0.8
_LEAST_RISK = 0.005  # on the logarithmic scale along which the points are spread


class FrontSearch(Search):
    """A search for some posteriors of each family, from low risk to low complexity."""

    def __init__(self, target: Target, delta: float, seed: int) -> None:
        super().__init__(target, delta, seed, per_layer=False)
        self._examples = target.examples
        self._trials: dict[str, dict[Position, ScreenedPosterior]] = {}

    def front(self, name: str) -> list[ScreenedPosterior]:
        """Return a family's best few posteriors and some along its front, by rising risk."""
        if name == "isotropic":
            return self._shortlist(self._isotropic_sweep)
        found = self.best(name)
        family, best = found.family, found.position
        # Along a front the KL's weight about doubles with each step of the prior variance.
        sideways = (-2, 0, 2) if self._network.is_dense else (0,)
        for step in self._variance_steps:
            offset = step - best.variance_steps[0]
            if abs(offset) <= 2 or offset % 2 == 0:
                for side in sideways:
                    self._try(family, self._position(best.weight_step + offset + side, step))
        # The first scan went far beyond both ends of the front.
        trials = self._trials[name].items()
        steps = {*self._variance_steps, best.variance_steps[0]}
        return self._shortlist(
            [trial for place, trial in trials if place.variance_steps[0] in steps]
        )

    def best(self, name: str) -> ScreenedPosterior:
        """Return the posterior with the least bound in a family other than the isotropic one."""
        return self._refine(self._scan(self.family(name), _WEIGHT_STEPS))

    def has_family(self, name: str) -> bool:
        """Tell whether the model has what this family needs."""
        return name not in FACTORED or any(layer.inputs for layer in self._curvature)

    def family(self, name: str) -> PosteriorFamily:
        """Return the thesis's family of this name, or raise `Uncertifiable` if it cannot apply."""
        if name == "isotropic":
            # Without curvature, (2.6) gives the posterior the prior's own variance.
            return PosteriorFamily(name, self._mean, [Axes(np.zeros((1, 1)))] * len(self._mean))
        if not self.has_family(name):
            raise Uncertifiable(
                "It needs a Dense layer or a plain convolution that takes noise, and that is "
                "narrow enough for its Kronecker factors to be computed. This model has none."
            )
        if name == "skfac":
            return PosteriorFamily(name, self._mean, _input_axes(self._curvature))
        (family,) = families(self._mean, self._curvature, [name])
        return family

    @functools.cached_property
    def _curvature(self) -> list[Curvature]:
        """This is each layer's Fisher at the trained weights."""
        network, rng = self._network, random_stream(self._seed, "curvature at the weights")
        features = self._features
        if network.is_dense:
            size = min(_CURVATURE_EXAMPLES, 1 + _CURVATURE_VALUES // network.feature_size)
            features = network.features_of(self._examples.subset(rng.permutation(self._n)[:size]))
        still = layer_gaussians(isotropic(self._mean, 1e-20))
        batch = min(_CURVATURE_BATCH, network.chunk)
        return model_curvature(network, features, still, rng, dense_batch=batch)

    @functools.cached_property
    def _isotropic_sweep(self) -> list[ScreenedPosterior]:
        return [self._isotropic(step) for step in self._variance_steps]

    @functools.cached_property
    def _variance_steps(self) -> range:
        """These are the prior variances over which the risk rises from the model's to a guess's."""
        steps = range(len(PRIOR_VARIANCES))
        least, most = self._isotropic(steps[0]).risk, self._isotropic(steps[-1]).risk

        def first_with(harm: float) -> int:
            risk = least + harm * (most - least)
            return bisect.bisect(steps, risk, key=lambda step: self._isotropic(step).risk)

        first, last = sorted((first_with(_LITTLE_HARM), first_with(_MUCH_HARM)))
        return steps[max(0, first - 2) : last + 2]

    def _isotropic(self, step: int) -> ScreenedPosterior:
        return self._try(self.family("isotropic"), self._position(0, step))

    def _position(self, weight_step: int, variance_step: int) -> Position:
        return Position(weight_step, (variance_step,) * len(self._mean))

    def _try(self, family: PosteriorFamily, position: Position) -> ScreenedPosterior:
        """Screen the family's posterior at this position, unless that has been done."""
        trials = self._trials.setdefault(family.name, {})
        if position not in trials:
            trials[position] = super()._try(family, position)
        return trials[position]

    def _shortlist(self, trials: Sequence[ScreenedPosterior]) -> list[ScreenedPosterior]:
        """Return the trials with the least bounds, and others at even steps along the front."""
        # A full estimate costs far more than the search, unless the layers are dense.
        best, spread = (2, 6) if self._network.is_dense else (1, 4)
        chosen = set(np.argsort([trial.bound for trial in trials], kind="stable")[:best].tolist())
        pairs = [(trial.risk, trial.bound - trial.risk) for trial in trials]
        front = pareto_front(pairs)
        as_drawn = [(math.log10(pairs[i][0] + _LEAST_RISK) / 2, pairs[i][1]) for i in front]
        chosen.update(front[place] for place in spread_along(as_drawn, spread))
        return [trials[index] for index in sorted(chosen, key=lambda index: pairs[index])]


def _input_axes(curvatures: Sequence[Curvature]) -> list[Axes]:
    """Return the axes of sK-FAC as thesis 2.5.1 has it, with the curvature A x I in every layer.

    A layer without factors keeps its diagonal, divided by what I stands for in the others.
    """
    outputs = np.concatenate([layer.outputs.values for layer in curvatures if layer.outputs])
    scale = max(float(outputs.mean()), 1e-20)
    return [
        Axes(layer.inputs.values[:, None], layer.inputs.basis)
        if layer.inputs
        else Axes(layer.diagonal / scale)
        for layer in curvatures
    ]
