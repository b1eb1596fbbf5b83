"""This module bounds the max-information of a mechanism with bounded Renyi divergence.

The theorem and its proof are in docs/private-certificate.md. It is not peer reviewed.
"""

import functools
import math
from typing import NamedTuple

from thesis_repro.bounds.checks import require_count, require_delta, require_non_negative
from thesis_repro.bounds.privacy import Mechanism, best_order, renyi_divergence
from thesis_repro.bounds.rounding import in_double_precision, rounded_up


class Exponents(NamedTuple):
    """These are the theorem's free parameters. The divergence is taken at order s + 1."""

    s: int
    l: float  # noqa: E741 (the theorem's name for it)


@in_double_precision
def max_information(
    divergence: float, exponents: Exponents, *, n: int, tail: float, mean: float
) -> float:
    """Return kappa, which ln(p(Y | S) / p(Y)) exceeds with probability at most `tail` + `mean`."""
    s, tilt = map(float, exponents)
    require_non_negative("divergence", divergence)
    require_count("n", n)
    require_delta("tail", tail)
    require_delta("mean", mean)
    if not (s > 1 and 0 < tilt <= 1):
        raise ValueError(f"the theorem needs s > 1 and 0 < l <= 1, not {exponents}")
    level = rounded_up(divergence + (math.log(2) - math.log(mean)) / s)
    if level > 100:
        # Any kappa this large gives a bound of 1. A finite one keeps the ledger strict JSON.
        return n * math.exp(100)
    # The theorem's c, as G(level) plus the integral beyond it: this form cancels far less.
    body = math.expm1(level) + math.expm1(-tilt * level) / tilt
    beyond = math.exp(level) / (s - 1) - math.exp(-tilt * level) / (s + tilt)
    rounding = 1e-14 * (math.expm1(level) + math.exp(level) / (s - 1))
    return rounded_up(n * (body + beyond + rounding) - math.log(tail) / tilt)


@functools.lru_cache(maxsize=1024)
def best_exponents(mechanism: Mechanism, *, n: int, tail: float, mean: float) -> Exponents:
    """Return the exponents with the least kappa. No data are involved, so the search is free."""
    from scipy import optimize  # SciPy is slow to import, and most bounds do not need it

    def best_at(order: int) -> tuple[float, Exponents]:
        divergence = renyi_divergence(mechanism, order)

        def kappa(log_tilt: float) -> float:
            exponents = Exponents(order - 1, math.exp(log_tilt))
            return max_information(divergence, exponents, n=n, tail=tail, mean=mean)

        found = optimize.minimize_scalar(kappa, bounds=(-12, 0), method="bounded")
        return found.fun, Exponents(order - 1, math.exp(found.x))

    order = best_order(lambda order: best_at(order)[0])
    _, exponents = best_at(order)
    return exponents
