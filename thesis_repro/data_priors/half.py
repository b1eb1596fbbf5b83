"""This module bounds Gaussian LeNets whose means are SGD's weights on half of MNIST.

The other half supplies ghost examples. They make a prior's run as long as the posterior's, which
brings that prior near to the oracle, and the bound holds because no ghost is among its examples.
"""

import functools

import numpy as np

from thesis_repro.data_priors import coupled
from thesis_repro.data_priors.coupling import Stop, nearest_priors, sgd_stops, with_ghosts
from thesis_repro.data_priors.outcomes import Outcome, certified_series
from thesis_repro.data_priors.settings import Half, Prefixes
from thesis_repro.data_priors.setups import TalkSetup, make_setup
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace

_GHOST_PRIOR = (
    "Every candidate prior saw only a random prefix of the data and ghost examples, both of which "
    "the n examples exclude. The unions pay for the choice among them."
)


def bounds_on_half(space: Workspace) -> Result:
    """Return the bounds under priors from the prefix alone, and under priors with ghosts."""
    setup = make_setup(space, "mnist_lenet", repeat=0)
    size = len(setup.order) // 2
    (stop,) = sgd_stops(space, setup, size, [space.settings(Half).error])
    fractions = sorted(set(space.settings(Prefixes).fractions))

    def outcomes(has_ghosts: bool) -> list[Outcome]:
        return space.map(functools.partial(_outcome, space, setup, stop, has_ghosts), fractions)

    plain, ghostly = space.map(outcomes, (False, True))
    epochs = coupled.checkpoint_union(space)
    bounds, holdouts = certified_series(space, setup, "coupled", plain, epochs)
    ghost_bounds, ghost_holdouts = certified_series(
        space, setup, "coupled_ghost", ghostly, epochs, assumption=_GHOST_PRIOR
    )
    ghost_holdouts["method"] = "ghost_holdout"
    return {"size": size, "series": [bounds, ghost_bounds, holdouts, ghost_holdouts]}


def _outcome(
    space: Workspace, setup: TalkSetup, stop: Stop, has_ghosts: bool, fraction: float
) -> Outcome:
    """Return the measurements for one prefix of the first half, on the rest of that half."""
    size = len(setup.order) // 2
    prefix_size = setup.prefix_size(fraction, of=size)
    seen = with_ghosts(prefix_size, size) if has_ghosts else np.arange(prefix_size)
    (prior,) = nearest_priors(space, setup, seen, [stop])
    rest = setup.train.subset(slice(prefix_size, size))
    cell = coupled.Cell(setup, fraction, rest, stop, prior)
    return coupled.cell_outcome(space, cell, with_oracle=False)
