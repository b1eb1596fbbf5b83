"""The KL divergence between two Bernoulli distributions, and its inverse."""

import math
import sys

from scipy import special

from thesis_repro.bounds.checks import require_non_negative, require_rate

_ROUNDING = 8 * sys.float_info.epsilon


def binary_kl(q: float, p: float) -> float:
    """kl(q || p) in nats.

    Args:
        q: The first probability.
        p: The second.
    """
    q, p = float(q), float(p)
    require_rate("q", q)
    require_rate("p", p)
    return max(0.0, float(special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p)))


def kl_inverse(risk: float, budget: float) -> float:
    """The largest p with kl(risk || p) <= budget, rounded up.

    Args:
        risk: The empirical risk, from 0 to 1.
        budget: In nats.
    """
    risk, budget = float(risk), float(budget)
    require_rate("risk", risk)
    require_non_negative("budget", budget)
    if budget == 0:
        return risk
    # Plain bisection, because a root finder does not say on which side of the root it stopped.
    low, high = risk, 1.0
    while low < (middle := (low + high) / 2) < high:
        if _kl_from_below(risk, middle) > budget:
            high = middle
        else:
            low = middle
    return min(1.0, high * (1 + _ROUNDING))


def _kl_from_below(q: float, p: float) -> float:
    """kl(q || p) for q < p < 1, less its rounding error, and free of cancellation near p = q."""
    gap = p - q
    gain = q * math.log1p(gap / q) if gap < q else -float(special.xlogy(q, q / p))
    share = gap / (1 - q)
    loss = -(1 - q) * (math.log1p(-share) if share < 0.5 else math.log((1 - p) / (1 - q)))
    return loss - gain - _ROUNDING * (loss + gain)
