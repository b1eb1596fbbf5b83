"""This module bounds the mean of a graded loss by betting (Waudby-Smith and Ramdas 2024).

Stored ledgers rely on every constant and every rule here, so a change needs a new theorem.

**The order.** Each rounded loss is dealt to one of 256 rounds, independently and uniformly. The
deal ignores the losses' values, so given the rounds' sizes, the rounds are independent samples.
Dealing the sorted losses gives rounds with the same distribution, and needs only their counts.

**One candidate.** Against a candidate mean m, a bettor's wealth starts at 1, and each loss x
multiplies it by 1 + s (m - x). The stake s lies in [0, 1 / (1 - m)), and depends only on the
rounds' sizes and the earlier rounds. If the true mean is at least m, the wealth is a non-negative
supermartingale. By Ville's inequality it ever reaches 1 / d with probability at most d. A candidate
is rejected if the wealth does so, or if Hoeffding's kl test rejects it at a small share of delta.
That second test spares us the bets on all the distant candidates.

**All candidates.** They form a grid that depends on n alone. The result is the least one that is
rejected along with all above it. If that is below the true mean, then the greatest candidate that
is at most the true mean was rejected. That is one fixed candidate, so the grid costs no union.

**The rounding.** The mean loss is the mean rounded loss, less the mean of what rounding adds. The
latter lies in a short range, and the kl bound limits it from below at another small share of delta.
"""

import functools
import hashlib
import math
from typing import NamedTuple

import numpy as np

from thesis_repro.bounds.checks import require_delta
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.bounds.levels import MEAN_ROUNDING, UNITS, WIDEST_STEP, RoundedLosses
from thesis_repro.bounds.rounding import ROUNDING, rounded_up

# One random byte names a round.
_ROUNDS = 256
# Up to here, a round's sum of squared levels fits in 64 bits.
_MOST_LOSSES = 10**9
# Each of the two kl bounds takes this fraction of delta, and the bets take the rest.
_KL_SHARE = 0.001
# A loss of 1 takes at most this fraction of the wealth.
_MOST_AT_STAKE = 0.99
# The estimate of the second moment starts from this many imagined losses of the greatest variance.
_IMAGINED_LOSSES = 4


class _Round(NamedTuple):
    """A round holds what a bettor needs to know of some losses.

    Of all losses with their mean, variance and maximum, the worst for the bettor take two values:
    the maximum `high`, with the weight `high_count`, and `low`. That is because the parabola that
    touches ln(1 + s (m - x)) at `low`, and meets it at `high`, lies below it for every x <= `high`.
    So the two values give a lower bound on the wealth, which is exact if the round has only two.
    """

    size: int
    mean: float
    variance: float
    high: float
    high_count: float
    low: float


def betting_bound(losses: RoundedLosses, *, risk: float, delta: float) -> float:
    """Return an upper bound on the true mean of some independent losses, or 1 if there are none.

    Args:
        losses: The losses, rounded up.
        risk: Their mean before they were rounded.
        delta: The probability that the bound fails, over the losses and their random order.
    """
    require_delta("delta", delta)
    losses.require_mean(risk)
    if losses.n > _MOST_LOSSES:
        raise ValueError(f"betting takes at most {_MOST_LOSSES:,} losses, not {losses.n:,}")
    if losses.n == 0:
        return 1.0
    bound = _least_rejected(losses, float(delta)) - _least_added_by_rounding(losses, risk, delta)
    return min(1.0, max(risk, rounded_up(bound)))


def _kl_budget(n: int, delta: float) -> float:
    """Return the budget of a kl bound that takes its small share of delta."""
    return rounded_up(-(math.log(delta) + math.log(_KL_SHARE)) / n)


def _least_added_by_rounding(losses: RoundedLosses, risk: float, delta: float) -> float:
    """Return a lower bound on the true mean of what rounding adds to a loss."""
    added = max(0.0, losses.mean * (1 - 4 * MEAN_ROUNDING) - risk)
    unused = kl_inverse(max(0.0, 1 - added / WIDEST_STEP), _kl_budget(losses.n, delta))
    return max(0.0, 1 - unused - ROUNDING) * WIDEST_STEP


# A certificate is computed when it is issued, and again at once when it is checked.
@functools.lru_cache(maxsize=1)
def _least_rejected(losses: RoundedLosses, delta: float) -> float:
    """Return the least candidate above the rounded mean that is rejected along with all above it.

    The candidates are the squares (j / steps)^2, which lie closer together where means are small.
    """
    steps = 512 * (math.isqrt(losses.n) + 1)
    kl_limit = kl_inverse(min(1.0, rounded_up(losses.mean)), _kl_budget(losses.n, delta))
    first = math.floor(steps * math.sqrt(losses.mean))
    last = min(steps, math.ceil(steps * math.sqrt(kl_limit)) + 1)
    candidates = np.arange(first, last + 1, dtype=np.float64) ** 2 / steps**2
    is_rejected = candidates >= kl_limit
    needs_bets = (candidates > losses.mean) & ~is_rejected
    is_rejected[needs_bets] = _bets_reject(candidates[needs_bets], _deal(losses), delta)
    standing = np.flatnonzero(~is_rejected)
    return float(candidates[standing[-1] + 1 if len(standing) else 0])


def _bets_reject(candidates: np.ndarray, rounds: list[_Round], delta: float) -> np.ndarray:
    """Return, for each candidate mean, whether the bets against it reach their goal.

    The stakes follow STaR-Bets: they aim to gain what is still missing from the losses that are
    left. Any stakes are valid, so only the wealth needs care with floating point.
    """
    n = sum(each.size for each in rounds)
    # This is far more than rounding can add to the logarithm of the wealth: 1e-13 for each loss.
    allowance = 1e-7 + 1e-11 * n
    goal = -math.log(delta) - math.log1p(-2 * _KL_SHARE) + allowance
    missing = np.full(len(candidates), goal)
    highest_stake = _MOST_AT_STAKE / (1 - candidates)
    squares = _IMAGINED_LOSSES * candidates * (1 - candidates)
    seen = 0
    for each in rounds:
        second_moment = squares / (seen + _IMAGINED_LOSSES)
        # A bettor who has reached the goal stakes nothing, and so keeps the wealth.
        stake = np.sqrt(2 * np.maximum(missing, 0) / ((n - seen) * second_moment))
        stake = np.minimum(stake, highest_stake)
        missing -= each.high_count * np.log1p(stake * (candidates - each.high))
        if each.variance:
            missing -= (each.size - each.high_count) * np.log1p(stake * (candidates - each.low))
        squares += each.size * (each.variance + (candidates - each.mean) ** 2)
        seen += each.size
    return missing <= 0


def _deal(losses: RoundedLosses) -> list[_Round]:
    """Deal the losses at random, and return the rounds that are not empty, in order.

    The k-th smallest loss goes to the round that the k-th byte of a SHAKE-256 stream names, which
    no version of any library can change. The stream depends on the counts as well as the seed, so
    that one seed does not give the largest losses of every sample the same places.
    """
    key = " ".join(map(str, (losses.seed, *losses.levels, *losses.counts)))
    stream = np.frombuffer(hashlib.shake_256(key.encode()).digest(losses.n), np.uint8)
    by_level = np.split(stream, np.cumsum(losses.counts[:-1], dtype=np.int64))
    counts = np.array([np.bincount(places, minlength=_ROUNDS) for places in by_level])
    levels = np.array(losses.levels, np.int64)
    highest = levels[::-1][np.argmax(counts[::-1] > 0, axis=0)]
    columns = counts.sum(axis=0), levels @ counts, levels**2 @ counts, highest
    return [_round_of(*sums) for sums in np.transpose(columns).tolist() if sums[0]]


def _round_of(size: int, total: int, squares: int, highest: int) -> _Round:
    """Return a round from the exact sums of its levels, so that nothing cancels in floats."""
    mean, high = total / (size * UNITS), highest / UNITS
    spread = size * squares - total**2  # size^2 times the variance
    if not spread:
        return _Round(size, mean, 0.0, high, size, high)
    gap = size * highest - total  # size times the distance from the mean to the maximum
    low = (total * gap - spread) / (size * gap * UNITS)
    return _Round(
        size=size,
        mean=mean,
        variance=spread / (size * UNITS) ** 2,
        high=high,
        high_count=size * spread / (spread + gap**2),
        low=math.nextafter(low, 1),
    )
