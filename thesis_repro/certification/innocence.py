"""Refuses initial weights that already know the labels.

Most initialisers draw an array's entries independently, so the same entries in another order are
an equally likely draw. Those draws show how well the architecture fits the labels by luck.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from thesis_repro.certification.accounting import describe
from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.mlp import Weights
from thesis_repro.networks.tracing import Constant
from thesis_repro.store.hashing import random_stream

_EXAMPLES, _VALUES, _DRAWS = 20_000, 50_000_000, 40
_NOTICEABLE = 3.0  # standard errors
# How far beyond every draw the weights must be. That refuses about 1 honest draw in 10,000, or 1
# in 100 if a bias has left the zero that it starts at.
_LEAD, _LEAD_IF_MOVED = 2.0, 1.25

CURE = "A checkpoint of a run on this data proves nothing. Give pretrained weights as --prior."


def require_innocence(
    network: StochasticModel,
    weights: Weights,
    examples: Examples,
    arrays: Sequence[Constant],
    seed: int,
    *,
    has_moved: bool = False,
) -> None:
    """`arrays` are the numbers that no draw changes."""
    rng = random_stream(seed, "innocence")
    size = min(_EXAMPLES, 1 + _VALUES // network.feature_size)
    some = examples.subset(rng.permutation(len(examples))[:size])
    fits, lead = _fits(network, weights, some, rng), _LEAD_IF_MOVED if has_moved else _LEAD
    own = abs(next(fits))  # a new head on a trained body may have either sign
    if own > _NOTICEABLE and all(own > lead * abs(fit) for fit in itertools.islice(fits, _DRAWS)):
        raise Uncertifiable(
            f"The initial weights fit the labels far better than {_DRAWS} fresh draws do, so they "
            f"have been trained. {CURE}"
        )
    # To freeze a layer is to vouch for it.
    suspects = [a for a in arrays if a.value.size > 12 and getattr(a.layer, "trainable", True)]
    if not suspects or (strength := _strength(fits, 12)) < _NOTICEABLE:
        return
    # An array that was learnt fits the labels only while the inputs keep their places.
    few = some.subset(slice(max(1, _VALUES // some.flat(slice(1)).size)))
    scrambled = (_fits(network, weights, _scrambled(few, rng), rng) for _ in range(4))
    usual = max(_strength(each, 5) for each in scrambled) * np.sqrt(len(some) / len(few))
    if strength > _LEAD * usual:
        raise Uncertifiable(
            f"{describe(suspects[0])} cannot be reset, and with it the model fits the labels "
            "whatever its weights. If it never saw this data, hold it in a layer with "
            "trainable=False."
        )


def _fits(
    network: StochasticModel, weights: Weights, examples: Examples, rng: np.random.Generator
) -> Iterator[float]:
    """The covariance of logits and labels in standard errors: for the weights, then for draws."""
    chunks = [network.features_of(examples.subset(rows)) for rows in examples.chunks(network.chunk)]
    classifier, y, drawn = network.classifier, examples.labels(), weights
    shares = np.bincount(y, minlength=classifier.classes) / len(y)
    while True:
        logits = np.concatenate([classifier.logits(network.outputs_at(drawn, c)) for c in chunks])
        logits = np.nan_to_num(logits).astype(np.float64)
        logits -= logits.mean(axis=0)
        terms = logits[np.arange(len(y)), y] - logits @ shares
        yield float(terms.sum() / (np.linalg.norm(terms) + 1e-30))
        drawn = [site.shuffled(w, rng) for site, w in zip(network.sites, weights, strict=True)]


def _strength(fits: Iterator[float], count: int) -> float:
    """The sign of a fit is a coin's toss, so only its size tells."""
    return float(np.sqrt(np.mean(np.square([*itertools.islice(fits, count)]))))


def _scrambled(examples: Examples, rng: np.random.Generator) -> Examples:
    """With each input's entries in another order, the same for every example."""
    arrays = [
        rng.permutation(part.reshape(len(part), -1), axis=1).reshape(part.shape)
        for part in examples.inputs(slice(None))
    ]
    return Examples(arrays, examples.specs, examples.labels(), np.arange(len(examples)))
