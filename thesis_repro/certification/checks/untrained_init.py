"""Refuses initial weights that already know the labels.

Most initialisers draw an array's entries independently, so the same entries in another order are
an equally likely draw. Those draws show how well the architecture fits the labels by luck.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.graph.tracing import Constant
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.caveats import describe
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_EXAMPLES, _VALUES, _DRAWS = 20_000, 50_000_000, 40
_NOTICEABLE = 3.0  # standard errors
# How far beyond every draw the weights must be. A Gaussian fit gets there by luck about once in
# 10,000 times, or once in 100 with the lead for a bias that has left the zero it starts at.
_LEAD, _LEAD_IF_MOVED = 2.0, 1.25


def cure() -> str:
    """Return what to do about initial weights that have been trained."""
    return (
        "A checkpoint of a run on this data proves nothing. Give pretrained weights as "
        f"{argument('prior')}."
    )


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
    is_ahead = (own := next(fits)) > _NOTICEABLE
    for fit in itertools.islice(fits, _DRAWS if is_ahead.any() else 0):
        if not (is_ahead := is_ahead & (own > lead * fit)).any():
            break
    if is_ahead.any():
        raise Uncertifiable(
            f"The initial weights fit the labels far better than {_DRAWS} fresh draws do, so they "
            f"have been trained. {cure()}"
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
) -> Iterator[np.ndarray]:
    """Covariances with the labels, in standard errors: for the weights, and then for draws.

    The first is that of the logits. The second is that of the last noisy layer's inputs, which
    shows a trained body under a new head.
    """
    chunks = [network.features_of(examples.subset(rows)) for rows in examples.chunks(network.chunk)]
    classifier, y, drawn = network.classifier, examples.labels(), weights
    targets, columns = classifier.task.as_columns(y)
    targets -= targets.mean(axis=0)
    while True:
        outputs, hidden = zip(
            *(network.outputs_and_last_inputs(drawn, c) for c in chunks), strict=True
        )
        logits, units = _centred([*map(classifier.logits, outputs)]), _centred(hidden)
        terms = np.sum(logits[:, columns] * targets, axis=1)
        squares = np.square(units.T @ targets).sum() / (np.sum(units.T**2 @ targets**2) + 1e-30)
        yield np.array([abs(terms.sum()) / (np.linalg.norm(terms) + 1e-30), np.sqrt(squares)])
        drawn = [
            noisy.shuffled(w, rng) for noisy, w in zip(network.noisy_layers, weights, strict=True)
        ]


def _centred(chunks: Sequence[Any]) -> np.ndarray:
    values = np.nan_to_num(np.concatenate(chunks)).astype(np.float64)
    return values - values.mean(axis=0)


def _strength(fits: Iterator[np.ndarray], count: int) -> float:
    return float(np.sqrt(np.mean([fit[0] ** 2 for fit in itertools.islice(fits, count)])))


def _scrambled(examples: Examples, rng: np.random.Generator) -> Examples:
    """With each input's entries in another order, the same for every example."""
    arrays = [
        rng.permutation(part.reshape(len(part), -1), axis=1).reshape(part.shape)
        for part in examples.inputs(slice(None))
    ]
    return Examples(arrays, examples.specs, examples.labels(), np.arange(len(examples)))
