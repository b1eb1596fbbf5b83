"""The orders in which a round may pick. An example's rank follows from that example alone."""

from collections.abc import Callable

import numpy as np

from thesis_repro.data.labels import NUMBERS
from thesis_repro.metrics.loss import Loss, TopK

# A ranking gives each example a priority, from its own margin and its own lot, which is a number
# from 0 to 1 that its hash sets. The lowest priority is picked first. It must work entry by entry:
# a quantile or a count over the examples would make the bound false.
Ranking = Callable[[np.ndarray, np.ndarray], np.ndarray]


def worst_first(margins: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """Put the lowest margin first, which suits data that is nearly separable."""
    return margins


def near_misses_first(margins: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """Put the errors first, from the narrowest to the worst, and then the narrowest successes.

    The worst errors in noisy data are wrong labels, which teach nothing.
    """
    return np.where(margins <= 0, -1 / (1 + abs(margins)), margins)


def errors_by_lot(margins: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """Put the errors first, in the order of their lots, and then the narrowest successes."""
    return np.where(margins <= 0, lots - 1, margins)


RANKINGS: dict[str, Ranking] = {
    "worst_first": worst_first,
    "near_misses_first": near_misses_first,
    "errors_by_lot": errors_by_lot,
}


def margins_of(loss: Loss, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return how far each example is from the edge between right and wrong, for a loss of 0 or 1.

    A margin is positive exactly where the loss is 0. It is NaN where a score is, or where two
    infinite scores meet in an error.
    """
    is_wrong = loss.each(scores, y) > 0
    scores = np.asarray(scores, np.float64)
    with np.errstate(invalid="ignore"):
        if loss.task == NUMBERS:
            gaps = 1 - np.max(abs(scores - y), axis=1) / loss.parameter
        elif y.ndim > 1:
            gaps = np.min(np.where(y, scores, -scores), axis=1)
        else:
            is_own = y[:, None] == np.arange(scores.shape[1])
            place = loss.parameter if isinstance(loss, TopK) else 1
            gaps = scores[is_own] - np.sort(np.where(is_own, -np.inf, scores), axis=1)[:, -place]
    margins = np.where(is_wrong, -abs(gaps), np.fmax(abs(gaps), np.finfo(float).tiny))
    return np.where(np.isnan(scores).any(axis=1), np.nan, margins)
