"""The privacy of DP-SGD, from dp-accounting, which is TF-Privacy's accountant."""

import dataclasses
import functools
import math
from collections.abc import Callable

from thesis_repro.bounds.checks import require_count

_HIGHEST_ORDER = 2**14


@dataclasses.dataclass(frozen=True)
class Mechanism:
    """`steps` rounds of the Poisson-sampled Gaussian mechanism (thesis, Definition 3.2.2)."""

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
    """A bound that holds in both directions, under adding or removing one example."""
    import dp_accounting  # it takes a second, and most commands do not need it

    # For a whole order the accountant's sum is finite, with no series to truncate.
    if order != int(order) or not 2 <= order <= _HIGHEST_ORDER:
        raise ValueError(f"the order must be a whole number from 2 to {_HIGHEST_ORDER}: {order}")
    step = dp_accounting.PoissonSampledDpEvent(
        mechanism.sampling_rate, dp_accounting.GaussianDpEvent(mechanism.noise_multiplier)
    )
    accountant = dp_accounting.rdp.RdpAccountant([order]).compose(step, mechanism.steps)
    divergence = float(accountant.rdp[0])
    # The accountant overflows to NaN when there is next to no noise.
    return math.inf if math.isnan(divergence) else max(0.0, divergence)


def best_order(objective: Callable[[int], float]) -> int:
    """The order from 3 up that minimises a unimodal objective. A miss costs only tightness."""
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
    """Epsilon by the conversion that the thesis used (Lemma 3.2.5)."""

    def epsilon(order: int) -> float:
        return renyi_divergence(mechanism, order) - math.log(delta) / (order - 1)

    return min(epsilon(2), epsilon(best_order(epsilon)))


def modern_epsilon(mechanism: Mechanism, delta: float) -> float:
    """Epsilon by the tighter conversion of today's accountant."""
    import dp_accounting

    def epsilon(order: int) -> float:
        divergence = renyi_divergence(mechanism, order)
        return float(dp_accounting.rdp.compute_epsilon([order], [divergence], delta)[0])

    return min(epsilon(2), epsilon(best_order(epsilon)))
