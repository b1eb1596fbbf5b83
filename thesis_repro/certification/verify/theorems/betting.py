"""This module restates the betting bound for a graded loss (docs/betting.md).

Losses are whole numbers here, in units of 2^-20. Candidate j is the mean (j / steps)^2.
"""

import collections
import functools
import hashlib
import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from thesis_repro.certification.verify.findings import Entry, require
from thesis_repro.certification.verify.theorems.base import (
    SAMPLE,
    Excludes,
    excludes_only_one,
    kl_test,
    least,
)

UNITS = 2**20
_WIDEST_STEP = 2**-8
_MOST_LOSSES = 10**9
_MEAN_ROUNDING = 1e-14

# A round has its size, its mean, its variance, and its worst case as pairs of a weight and a loss.
_Round = tuple[int, float, float, list[tuple[float, float]]]


def level_of(loss: float) -> int:
    """Return the level to which a loss from 0 to 1 is rounded up, in units of 2^-20."""
    units = math.ceil(loss * UNITS)
    step = _step_at(units)
    return -(-units // step) * step


def _step_at(units: int) -> int:
    """Return the spacing that leaves seven bits of the distance from the nearer of 0 and 1/2."""
    distance = min(units, abs(units - UNITS // 2))
    return 1 << max(0, distance.bit_length() - 7)


def betting_test(entry: Entry) -> Excludes:
    """Return the test that excludes a risk if every candidate from there up is rejected."""
    n, risk, delta = entry["n"], entry["empirical_risk"], entry["delta_parts"][SAMPLE]
    stored = entry["inputs"]["betting"]
    counts = _checked_counts(stored, n, risk)
    if n == 0:
        return excludes_only_one
    rounded_mean = sum(level * count for level, count in counts.items()) / (n * UNITS)
    rounds = [_summary(dealt) for dealt in _deal(stored["seed"], counts)]
    steps = 512 * (math.isqrt(int(n)) + 1)

    # The two kl tests take a thousandth of delta each.
    kl_budget = (math.log(1000) - math.log(delta)) / n
    is_distant = kl_test(rounded_mean, kl_budget)
    unused_step = min(1, max(0, 1 - (rounded_mean - risk) / _WIDEST_STEP))
    added_by_rounding = (1 - least(kl_test(unused_step, kl_budget))) * _WIDEST_STEP
    goal = -math.log(delta) - math.log(0.998)
    wins_against = functools.cache(lambda mean: _wins(mean, rounds, n, goal))

    def excludes(p: float) -> bool:
        if not risk <= p < 1:
            return p >= 1
        first = math.isqrt(math.floor(Fraction(p + added_by_rounding) * steps**2))
        candidates = (j**2 / steps**2 for j in itertools.count(first))
        near = itertools.takewhile(lambda mean: not is_distant(mean), candidates)
        return all(mean > rounded_mean and wins_against(mean) for mean in near)

    return excludes


def _checked_counts(stored: Entry, n: int, risk: float) -> dict[int, int]:
    """Return each level's count, if n losses with the mean `risk` can round up to them."""
    levels, counts = stored["levels"], stored["counts"]
    are_whole = all(type(number) is int for number in (stored["seed"], *levels, *counts))
    require(are_whole, "its seed, levels and counts are not all whole numbers")
    are_paired = len(levels) == len(counts) and all(count > 0 for count in counts)
    require(are_paired, "each of its levels needs one count, of at least 1")
    are_fixed = all(0 <= level <= UNITS and level % _step_at(level) == 0 for level in levels)
    is_rising = all(low < high for low, high in itertools.pairwise(levels))
    require(are_fixed and is_rising, "its levels are not the fixed ones, in rising order")
    require(sum(counts) == n, f"its counts add up to {sum(counts)}, not to n")
    require(n <= _MOST_LOSSES, "n is out of range")
    least_total = most_total = 0
    for level, count in zip(levels, counts, strict=True):
        level_below = max(0, level - 1)
        least_total += count * (level_below - level_below % _step_at(level_below))
        most_total += count * level
    total = risk * max(n, 1) * UNITS
    agrees = least_total * (1 - _MEAN_ROUNDING) <= total <= most_total * (1 + _MEAN_ROUNDING)
    require(agrees, "its counts do not agree with its empirical risk")
    return dict(zip(levels, counts, strict=True))


def _deal(seed: int, counts: Mapping[int, int]) -> list[dict[int, int]]:
    """Return the counts of each round. Byte k of the stream names the k-th least loss's round."""
    key = " ".join(str(number) for number in (seed, *counts, *counts.values()))
    stream = iter(hashlib.shake_256(key.encode("ascii")).digest(sum(counts.values())))
    rounds: dict[int, dict[int, int]] = collections.defaultdict(dict)
    for level, count in counts.items():
        for byte, dealt in collections.Counter(itertools.islice(stream, count)).items():
            rounds[byte][level] = dealt
    return [rounds[byte] for byte in sorted(rounds)]


def _summary(counts: Mapping[int, int]) -> _Round:
    """Return a round, whose worst case has two values with its mean, variance and maximum."""
    size = sum(counts.values())
    mean = Fraction(sum(level * count for level, count in counts.items()), size * UNITS)
    square = Fraction(sum(level**2 * count for level, count in counts.items()), size * UNITS**2)
    variance = square - mean**2
    gap = Fraction(max(counts), UNITS) - mean
    worst = [(float(size), float(mean))]
    if variance:
        at_maximum = size * variance / (variance + gap**2)
        worst = [
            (float(at_maximum), float(mean + gap)),
            (float(size - at_maximum), math.nextafter(float(mean - variance / gap), 1)),
        ]
    return size, float(mean), float(variance), worst


def _wins(candidate: float, rounds: Sequence[_Round], n: int, goal: float) -> bool:
    """Return whether the logarithm of the wealth, in bets against a candidate, reaches the goal."""
    # The stakes aim this far past the goal. Half of that covers the rounding of the wealth, and
    # the other half lets this machine round otherwise than the one that issued the bound.
    allowance = 1e-7 + 1e-11 * n
    log_wealth, seen = 0.0, 0
    squares = 4 * candidate * (1 - candidate)
    highest_stake = 0.99 / (1 - candidate)
    for size, mean, variance, worst in rounds:
        squares_to_come = (n - seen) * squares / (seen + 4)
        stake = min(math.sqrt(2 * (goal + allowance - log_wealth) / squares_to_come), highest_stake)
        for weight, loss in worst:
            log_wealth += weight * math.log1p(stake * (candidate - loss))
        if log_wealth >= goal + allowance / 2:
            return True
        squares += size * (variance + (candidate - mean) ** 2)
        seen += size
    return False
