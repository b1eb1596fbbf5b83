"""This module tells free text from categories, both for a table's columns and for a network."""

import collections
from collections.abc import Iterable, Sequence

import numpy as np

_LEAST_WORDS = 3  # on average
_ENOUGH_DISTINCT = 1000  # more texts than this are no categories, however often they repeat


def is_free_text(texts: Sequence[str], counts: np.ndarray) -> bool:
    """Say whether a column's texts have several words and seldom repeat.

    Args:
        texts: The distinct texts, without the gaps.
        counts: The number of rows that have each of them.
    """
    if len(texts) <= min(counts.sum() / 2, _ENOUGH_DISTINCT):
        return False
    words = [len(text.split()) for text in texts]
    return bool(np.average(words, weights=counts) >= _LEAST_WORDS)


def holds_free_text(rows: Iterable[str]) -> bool:
    """Apply `is_free_text` to one string for each row, where an empty string is a gap."""
    counts = collections.Counter(text for text in rows if text)
    return is_free_text(list(counts), np.array(list(counts.values()), int))
