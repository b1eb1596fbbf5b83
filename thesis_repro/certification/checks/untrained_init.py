"""Refuse initial weights that already know the labels.

Most initialisers draw an array's entries independently, so the same entries in another order are
an equally likely draw. Those draws show how well the architecture fits the labels by luck.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.graph.tracing import Constant
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.caveats import describe
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_MOST_EXAMPLES = 20_000
_MOST_VALUES = 50_000_000
_DRAWS = 40
_NOTICEABLE = 3.0  # standard errors
# How far beyond every draw the weights must be. A Gaussian fit gets there by luck about once in
# 10,000 times, or once in 100 with the lead for a bias that has left the zero it starts at.
_LEAD = 2.0
_LEAD_IF_MOVED = 1.25
_LARGEST_HARMLESS_ARRAY = 12  # entries


def cure() -> str:
    """Return what to do about initial weights that have been trained."""
    return (
        "Give the weights from before any training on this data, and not a checkpoint. If they "
        f"were pretrained on other data, give them as {argument('prior')}."
    )


def require_untrained(
    network: StochasticModel,
    weights: Weights,
    examples: Examples,
    arrays: Sequence[Constant],
    seed: int,
    *,
    has_moved: bool = False,
) -> None:
    """Refuse initial weights, or constants, with which the network fits the labels beyond luck.

    Args:
        network: The network that takes the weights.
        weights: The initial weights of its noisy layers.
        examples: The examples of the bound.
        arrays: The network's constant arrays, which no draw changes.
        seed: The seed of the draws.
        has_moved: Whether a bias has left the zero that it starts at, so that less is enough.
    """
    rng = random_stream(seed, "innocence")  # another name would give other draws
    size = min(_MOST_EXAMPLES, 1 + _MOST_VALUES // network.feature_size)
    some = examples.subset(rng.permutation(len(examples))[:size])
    fits = _fits(network, weights, some, rng)
    own_fit = next(fits)
    if _leads_every_draw(own_fit, fits, _LEAD_IF_MOVED if has_moved else _LEAD):
        raise Uncertifiable(
            f"The initial weights fit the labels far better than {_DRAWS} random initialisations "
            f"do, so they have been trained. {cure()}"
        )

    suspects = [array for array in arrays if _may_be_learnt(array)]
    if not suspects:
        return
    strength = _strength(fits, draws=12)
    if strength < _NOTICEABLE:
        return
    # An array that was learnt fits the labels only while the inputs keep their places.
    if strength > _LEAD * _strength_if_scrambled(network, weights, some, rng):
        raise Uncertifiable(
            f"{describe(suspects[0])} seems to have been learnt from this data: with it, the "
            "model fits the labels whatever its weights. It cannot be reset. If it never saw "
            "this data, hold it in a layer with trainable=False."
        )


def _leads_every_draw(own_fit: np.ndarray, fits: Iterator[np.ndarray], lead: float) -> bool:
    """Tell whether either measure of a fit is noticeable, and `lead` times that of every draw."""
    is_ahead = own_fit > _NOTICEABLE
    for _ in range(_DRAWS):
        if not is_ahead.any():
            break
        is_ahead &= own_fit > lead * next(fits)
    return bool(is_ahead.any())


def _may_be_learnt(array: Constant) -> bool:
    """Tell whether an array is large, and not in a layer that the user froze to vouch for it."""
    is_trainable: bool = getattr(array.layer, "trainable", True)
    return array.value.size > _LARGEST_HARMLESS_ARRAY and is_trainable


def _fits(
    network: StochasticModel, weights: Weights, examples: Examples, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield how well the weights fit the labels, and then how well each of endless draws does.

    A fit is two covariances with the labels, in standard errors. The first is that of the logits.
    The second is that of the last noisy layer's inputs, which shows a trained body under a new
    head.
    """
    chunks = [network.features_of(examples.subset(rows)) for rows in examples.chunks(network.chunk)]
    classifier = network.classifier
    targets, columns = classifier.task.as_columns(examples.labels())
    targets -= targets.mean(axis=0)
    drawn = weights
    while True:
        passes = [network.outputs_and_last_inputs(drawn, chunk) for chunk in chunks]
        logits = _centred([classifier.logits(outputs) for outputs, _ in passes])
        units = _centred([last_inputs for _, last_inputs in passes])

        products = np.sum(logits[:, columns] * targets, axis=1)
        fit_of_logits = abs(products.sum()) / (np.linalg.norm(products) + 1e-30)
        squared_covariance = np.square(units.T @ targets).sum()
        its_size_by_luck = np.sum(units.T**2 @ targets**2) + 1e-30
        yield np.array([fit_of_logits, np.sqrt(squared_covariance / its_size_by_luck)])

        layers = zip(network.noisy_layers, weights, strict=True)
        drawn = [layer.shuffled(entries, rng) for layer, entries in layers]


def _centred(chunks: Sequence[ArrayLike]) -> np.ndarray:
    """Join the chunks into one array, and take each column's mean away."""
    values = np.nan_to_num(np.concatenate(chunks)).astype(np.float64)
    return np.asarray(values - values.mean(axis=0))


def _strength(fits: Iterator[np.ndarray], draws: int) -> float:
    """Return the root mean square of the logits' fit over the next few draws."""
    return float(np.sqrt(np.mean([fit[0] ** 2 for fit in itertools.islice(fits, draws)])))


def _strength_if_scrambled(
    network: StochasticModel, weights: Weights, examples: Examples, rng: np.random.Generator
) -> float:
    """Return the largest strength of the fit in a few trials with the inputs out of place."""
    values_per_example = examples.flat(slice(1)).size
    few = examples.subset(slice(max(1, _MOST_VALUES // values_per_example)))
    strengths = []
    for _ in range(4):
        fits = _fits(network, weights, _scrambled(few, rng), rng)
        strengths.append(_strength(fits, draws=5))
    # A covariance in standard errors grows with the root of the number of examples.
    return float(max(strengths) * np.sqrt(len(examples) / len(few)))


def _scrambled(examples: Examples, rng: np.random.Generator) -> Examples:
    """Return the examples with each input's entries in another order, the same for all of them."""
    arrays = [
        rng.permutation(part.reshape(len(part), -1), axis=1).reshape(part.shape)
        for part in examples.inputs(slice(None))
    ]
    return Examples(arrays, examples.specs, examples.labels(), np.arange(len(examples)))
