"""This module turns a source's numbers and words into the ranges that our values must lie in.

A number's range is the number with its rounding, and `Criterion.allowing_for` adds the spread over
seeds. A word's range is a fixed threshold, which no spread widens.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Criterion:
    """A criterion is what a source reports, with the values that agree with it."""

    reported: float | str
    low: float
    high: float
    kind: Literal["effect", "number"] = "effect"
    # At or below this value the effect is reversed, and not merely too small.
    reversed_at: float = -math.inf

    def accepts(self, value: float) -> bool:
        """Return whether the value is in the range. NaN never is."""
        return bool(self.low <= value <= self.high)

    def miss(self, value: float) -> float:
        """Return how far the value lies outside the range, which is 0 if it is inside."""
        return max(self.low - value, value - self.high, 0)

    def allowing_for(self, seeds: Sequence[float]) -> "Criterion":
        """Return a number's criterion, widened on each side by the spread of these values."""
        measured = [value for value in seeds if math.isfinite(value)]
        if self.kind == "effect" or not measured:
            return self
        spread = max(measured) - min(measured)
        return dataclasses.replace(self, low=self.low - spread, high=self.high + spread)

    @property
    def range_text(self) -> str:
        """The range is given in words, such as "at least 2"."""
        if math.isinf(self.low):
            return f"at most {self.high:.4g}"
        if math.isinf(self.high):
            return f"at least {self.low:.4g}"
        return f"{self.low:.4g} to {self.high:.4g}"


def stated(value: float, rounding: float) -> Criterion:
    """Return the criterion for a number that rounding may have moved by this much."""
    return Criterion(value, value - rounding, value + rounding, "number")


def stated_range(low: float, high: float, rounding: float) -> Criterion:
    """Return the criterion for a range that the source gives, such as 5 to 10 points."""
    return Criterion(f"{low:g} to {high:g}", low - rounding, high + rounding, "number")


def at_least(low: float, word: str) -> Criterion:
    """Return the criterion for a word that we take to mean at least this value."""
    return Criterion(word, low, math.inf)


def at_most(high: float, word: str) -> Criterion:
    """Return the criterion for a word that we take to mean at most this value."""
    return Criterion(word, -math.inf, high)


def difference(least: float, word: str) -> Criterion:
    """Return the criterion for a difference, which is reversed if it is as large the other way."""
    return Criterion(word, least, math.inf, reversed_at=-least)


def within_factor(factor: float, word: str) -> Criterion:
    """Return the criterion for a ratio that should be near 1."""
    return Criterion(word, 1 / factor, factor)


# The sources' words, in points. Two points are about three standard errors of an error that is
# measured on 10,000 test images. A bound is far less noisy than that.
LOWER = difference(2, "lower")
TIGHTER = difference(1, "tighter")
SIGNIFICANT = difference(5, "significant")
NEGLIGIBLE = at_most(2, "negligible")
# In orders of magnitude.
SEVERAL_ORDERS = difference(2, "several")
