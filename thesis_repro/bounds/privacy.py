"""This module computes the Renyi divergence of DP-SGD, and the epsilon that follows from it."""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np

from thesis_repro.bounds.checks import require_count
from thesis_repro.bounds.rounding import ROUNDING, rounded_up

_HIGHEST_ORDER = 2**14
# Between these, the terms of a moment neither underflow nor overflow.
_TINY, _HUGE = 1e-280, 1e280


@dataclasses.dataclass(frozen=True)
class Mechanism:
    """A run is `steps` rounds of the Poisson-sampled Gaussian mechanism (Definition 3.2.2)."""

    noise_multiplier: float
    sampling_rate: float
    steps: int

    def __post_init__(self) -> None:
        require_count("steps", self.steps)
        if not 0 < self.noise_multiplier < math.inf:
            raise ValueError(f"the noise multiplier must be positive, not {self.noise_multiplier}")
        if not 0 < self.sampling_rate <= 1:
            raise ValueError(f"the sampling rate must lie in (0, 1], not {self.sampling_rate}")


@functools.lru_cache(maxsize=2**16)
def renyi_divergence(mechanism: Mechanism, order: int) -> float:
    """Return a bound on the run's Renyi divergence, for adding or for removing one example."""
    # For a whole order the sum is finite, with no series to truncate.
    if order != int(order) or not 2 <= order <= _HIGHEST_ORDER:
        raise ValueError(f"the order must be a whole number from 2 to {_HIGHEST_ORDER}: {order}")
    noise = float(mechanism.noise_multiplier)
    rate = float(mechanism.sampling_rate)
    return rounded_up(int(mechanism.steps) * _log_moment(noise, rate, int(order)) / (order - 1))


def _log_moment(noise: float, rate: float, order: int) -> float:
    """Return ln E exp(K (K - 1) / (2 noise^2)) for K ~ Binomial(order, rate), rounded up.

    This is thesis (C.37) and (C.38), which dp-accounting also sums. The mean is often so near 1
    that their sum keeps few digits of its logarithm, so this one sums the excess over 1.
    """
    from scipy import special  # SciPy is slow to import, and most bounds do not need it

    largest = order * (order - 1) / 2 / noise / noise
    # The largest exponent is the answer without sampling, and a safe one beyond a float's range.
    if rate == 1 or not _TINY < largest < _HUGE:
        return max(largest, _TINY)
    counts = np.arange(2.0, order + 1)
    exponents = counts * (counts - 1) / 2 / noise / noise
    log_factors = [
        np.full(len(counts), special.gammaln(order + 1)),
        -special.gammaln(counts + 1),
        -special.gammaln(order - counts + 1),
        counts * math.log(rate),
        (order - counts) * math.log1p(-rate),
        exponents,
        np.log(-np.expm1(-exponents)),
    ]
    log_terms = np.sum(log_factors, axis=0) + ROUNDING * (1 + np.abs(log_factors).sum(axis=0))
    return max(float(np.logaddexp(0, special.logsumexp(log_terms))), _TINY)


def best_order(objective: Callable[[int], float]) -> int:
    """Return the order from 3 up that minimises a unimodal objective. A miss is still safe."""
    # High orders are slow to evaluate, so climb from below before bisecting.
    high = 4
    while high < _HIGHEST_ORDER and objective(2 * high) < objective(high):
        high *= 2
    low, high = max(3, high // 2), min(2 * high, _HIGHEST_ORDER)
    while low < high:
        middle = (low + high) // 2
        if objective(middle + 1) < objective(middle):
            low = middle + 1
        else:
            high = middle
    return low


def moments_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Return epsilon by the conversion that the thesis used (Lemma 3.2.5)."""

    def epsilon(order: int) -> float:
        return renyi_divergence(mechanism, order) - math.log(delta) / (order - 1)

    return rounded_up(min(epsilon(2), epsilon(best_order(epsilon))))
