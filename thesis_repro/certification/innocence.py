"""Refuses initial weights that already know the labels.

Most initialisers draw an array's entries independently, so the same entries in another order are
an equally likely draw. Those draws show how well the architecture fits the labels by luck.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from thesis_repro.certification.accounting import Account, describe
from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.hashing import random_stream

_EXAMPLES, _FEATURE_VALUES, _DRAWS = 20_000, 50_000_000, 40
_NOTICEABLE = 3.0  # standard errors
# How far beyond every draw the weights must be. That refuses about 1 honest draw in 20,000, or 1
# in 200 if a bias has left the zero that it starts at.
_LEAD, _LEAD_IF_MOVED = 2.0, 1.25

CURE = "A checkpoint of a run on this data proves nothing. Give pretrained weights as --prior."


def require_innocence(
    network: StochasticModel,
    weights: Weights,
    examples: Examples,
    account: Account,
    seed: int,
    *,
    has_moved: bool = False,
) -> None:
    fits = _fits(network, weights, examples, seed)
    if not (own := next(fits)) > _NOTICEABLE:
        return
    # The sign of a fresh draw's fit is a coin's toss, unless something that stays knows the labels.
    lead, drawn = _LEAD_IF_MOVED if has_moved else _LEAD, []
    for fit in itertools.islice(fits, _DRAWS):
        drawn.append(fit)
        is_explained = own <= lead * max(map(abs, drawn))
        if is_explained and not (account.arrays and min(drawn) > _NOTICEABLE):
            return
    if is_explained:
        raise Uncertifiable(
            f"{describe(account.arrays[0])} cannot be reset, and with it the model fits the labels "
            "whatever its weights. If it was learnt on other data, hold it in a frozen layer."
        )
    raise Uncertifiable(
        f"The initial weights fit the labels far better than {_DRAWS} fresh draws do, so they have "
        f"been trained. {CURE}"
    )


def _fits(
    network: StochasticModel, weights: Weights, examples: Examples, seed: int
) -> Iterator[float]:
    """The covariance of logits and labels in standard errors: for the weights, then for draws."""
    rng, classifier = random_stream(seed, "innocence"), network.classifier
    size = min(_EXAMPLES, 1 + _FEATURE_VALUES // network.feature_size)
    some = examples.subset(rng.permutation(len(examples))[:size])
    chunks = [network.features_of(some.subset(rows)) for rows in some.chunks(network.chunk)]
    y, drawn = some.labels(), weights
    shares = np.bincount(y, minlength=classifier.classes) / len(y)
    while True:
        logits = np.concatenate([classifier.logits(network.outputs_at(drawn, c)) for c in chunks])
        logits = np.nan_to_num(logits).astype(np.float64)
        logits -= logits.mean(axis=0)
        terms = logits[np.arange(len(y)), y] - logits @ shares
        yield float(terms.sum() / (np.linalg.norm(terms) + 1e-30))
        drawn = [site.shuffled(w, rng) for site, w in zip(network.sites, weights, strict=True)]
