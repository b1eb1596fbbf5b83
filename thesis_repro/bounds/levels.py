"""This module rounds graded losses up to fixed levels, so that a ledger can hold their counts.

A level is a multiple of 2^-20 whose distance from 0, or from 1/2 if that is nearer, has at most
seven significant bits. So rounding adds less than 1/64 of that distance, or else less than 2^-20.
Small losses lie near 0, and small differences between two models' losses lie near 1/2.
"""

import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from thesis_repro.bounds.checks import require_count

# A level is stored as a whole number, and this one stands for a loss of 1.
UNITS = 2**20
# No two neighbouring levels are further apart than this loss.
WIDEST_STEP = 2**-8
# The mean of some losses, once it is a float, is off by less than this fraction.
MEAN_ROUNDING = 1e-14

_SIGNIFICANT_BITS = 7
# Losses are read this many at a time, to save memory.
_CHUNK = 2**16


class BettingInputs(TypedDict):
    """This is how a ledger stores `RoundedLosses`."""

    seed: int
    levels: list[int]
    counts: list[int]


@dataclasses.dataclass(frozen=True)
class RoundedLosses:
    """These are losses that were rounded up to the levels, with the seed of their random order.

    Attributes:
        seed: The seed, which was fixed before the losses were seen.
        levels: The levels that occur, in rising order and in units of 2^-20.
        counts: How many losses each of them has.
    """

    seed: int
    levels: tuple[int, ...]
    counts: tuple[int, ...]

    def __post_init__(self) -> None:
        if not all(type(number) is int for number in (self.seed, *self.levels, *self.counts)):
            raise ValueError("the seed, the levels of loss and their counts must be whole numbers")
        if len(self.levels) != len(self.counts):
            raise ValueError("each level of loss needs one count")
        require_count("the count of a level", min(self.counts, default=1))
        if not np.isin(self.levels, all_levels()).all() or np.any(np.diff(self.levels) <= 0):
            raise ValueError("the losses must be rounded to the fixed levels, in rising order")

    @classmethod
    def of(cls, losses: np.ndarray, seed: int) -> "RoundedLosses":
        """Round up a one-dimensional array of losses, each from 0 to 1."""
        counts = np.zeros(len(all_levels()), np.int64)
        for chunk in _chunks(losses):
            is_valid = (chunk >= 0) & (chunk <= 1)
            if not is_valid.all():
                raise ValueError(f"losses must lie in [0, 1], not {chunk[~is_valid][0]}")
            # The product is exact, because UNITS is a power of two.
            units = np.sort(np.ceil(chunk * UNITS).astype(np.int32))
            counts += np.diff(np.searchsorted(units, all_levels(), side="right"), prepend=0)
        occurs = counts > 0
        levels = all_levels()[occurs]
        return cls(operator.index(seed), tuple(levels.tolist()), tuple(counts[occurs].tolist()))

    @classmethod
    def from_inputs(cls, stored: BettingInputs) -> "RoundedLosses":
        """Return the losses that a ledger stores."""
        return cls(stored["seed"], tuple(stored["levels"]), tuple(stored["counts"]))

    def to_inputs(self) -> BettingInputs:
        """Return the losses as a ledger stores them."""
        return BettingInputs(seed=self.seed, levels=list(self.levels), counts=list(self.counts))

    @property
    def n(self) -> int:
        """This is the number of losses."""
        return sum(self.counts)

    @property
    def mean(self) -> float:
        """This is the mean of the rounded losses, or 0 if there are none."""
        return self._mean_at(self.levels)

    def require_mean(self, risk: float) -> None:
        """Raise ValueError unless some losses with the mean `risk` round up to these."""
        places = np.searchsorted(all_levels(), self.levels)
        least_mean = self._mean_at(tuple(all_levels()[np.maximum(places - 1, 0)].tolist()))
        if not least_mean * (1 - MEAN_ROUNDING) <= risk <= self.mean * (1 + MEAN_ROUNDING):
            raise ValueError(f"the counts of the losses do not agree with a mean of {risk:.6g}")

    def _mean_at(self, levels: tuple[int, ...]) -> float:
        """Return the mean loss if the counts belonged to these levels."""
        total: int = sum(map(operator.mul, levels, self.counts))
        return total / (max(self.n, 1) * UNITS)


def exact_mean(losses: np.ndarray) -> float:
    """Return the mean of the losses, or 0 if there are none. Their order changes no digit of it."""
    values = itertools.chain.from_iterable(chunk.tolist() for chunk in _chunks(losses))
    return math.fsum(values) / max(len(losses), 1)


@functools.cache
def all_levels() -> np.ndarray:
    """Return all the levels, in rising order. Stored ledgers rely on them, so they never change."""
    half, quarter = UNITS // 2, UNITS // 4
    distances = np.outer(np.arange(2**_SIGNIFICANT_BITS), 2 ** np.arange(20)).ravel()
    near_zero = distances[distances < quarter]
    below_half = half - distances[distances <= quarter]
    above_half = half + distances[distances <= half]
    levels = np.unique(np.concatenate([near_zero, below_half, above_half]))
    levels.flags.writeable = False
    return levels


def _chunks(losses: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the losses a few at a time, in double precision."""
    if losses.ndim != 1:
        raise ValueError(f"losses must have one dimension, not the shape {losses.shape}")
    for start in range(0, len(losses), _CHUNK):
        yield losses[start : start + _CHUNK].astype(np.float64)
