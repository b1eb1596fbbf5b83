"""This module has the KL divergence between two Bernoulli distributions, and its inverse."""

import math
import sys

from thesis_repro.bounds.checks import require_non_negative, require_rate
from thesis_repro.bounds.elementwise import elementwise
from thesis_repro.bounds.rounding import ROUNDING, least_excluded, rounded_up


@elementwise
def binary_kl(q: float, p: float) -> float:
    """Return kl(q || p), the KL divergence between two Bernoulli distributions, in nats.

    Args:
        q: The first probability.
        p: The second probability.
    """
    q, p = float(q), float(p)
    require_rate("q", q)
    require_rate("p", p)
    return max(0.0, _kl_term(q, p, q - p) + _kl_term(1 - q, 1 - p, p - q))


@elementwise
def kl_inverse(risk: float, budget: float) -> float:
    """Return the largest p with kl(risk || p) <= budget, rounded up.

    Args:
        risk: The empirical risk, from 0 to 1.
        budget: The most that the divergence may be, in nats.
    """
    risk, budget = float(risk), float(budget)
    require_rate("risk", risk)
    require_non_negative("budget", budget)
    if budget == 0:
        return risk
    return min(1.0, rounded_up(least_excluded(lambda p: kl_from_below(risk, p) > budget, risk)))


def kl_from_below(q: float, p: float) -> float:
    """Return kl(q || p) for q <= p < 1, less the most that rounding or underflow can add to it."""
    negative, positive = _kl_term(q, p, q - p), _kl_term(1 - q, 1 - p, p - q)
    return positive + negative - ROUNDING * (positive - negative) - sys.float_info.min


def _kl_term(a: float, b: float, difference: float) -> float:
    """Return a ln(a / b). The caller knows `difference`, which is a - b, to more digits."""
    if a == 0:
        return 0.0
    if b == 0:
        return math.inf
    if abs(difference) < b / 2:
        return a * math.log1p(difference / b)
    ratio = a / b
    return a * (math.log(ratio) if ratio < math.inf else math.log(a) - math.log(b))
