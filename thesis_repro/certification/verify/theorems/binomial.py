"""This module has the exact binomial test, in decimals of 60 digits."""

import decimal
import functools
import itertools
import math
from decimal import Decimal

from thesis_repro.certification.verify.theorems.base import DECIMALS, Excludes

LEAST_BINOMIAL_BOUND = 1e-35  # no true bound is lower, and there 1 - p would keep too few digits


def binomial_test(risk: float, n: int, delta: float) -> Excludes:
    """Return the test that excludes each p at which so few errors have probability <= delta."""
    # The product can be a rounding error above the count. Any larger fraction counts as 1.
    errors = math.ceil(risk * n - 1e-6)

    def excludes(p: float) -> bool:
        if not max(risk, errors / n, LEAST_BINOMIAL_BOUND) < p < 1:
            return p >= 1
        with decimal.localcontext(DECIMALS):
            return binomial_tail(errors, int(n), Decimal(p)) <= Decimal(delta)

    return excludes


def binomial_tail(errors: int, n: int, p: Decimal) -> Decimal:
    """Return P(Binomial(n, p) <= errors) for a p above errors / n.

    That is the incomplete beta function I_x(a, b) at x = 1 - p, a = n - errors, b = errors + 1.
    Its continued fraction is evaluated by Lentz's method, and ends after b rounds at the latest.
    """
    x = 1 - p
    a = n - errors
    b = errors + 1
    fraction = upper = Decimal(1)
    lower = Decimal(0)
    for m in itertools.count():
        before = fraction
        odd = -x * (a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1))
        even = x * (m + 1) * (b - m - 1) / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for coefficient in (odd, even):
            upper = 1 + coefficient / upper
            lower = 1 / (1 + coefficient * lower)
            fraction *= upper * lower
        if not abs(fraction / before - 1) > 1e-25:
            break
    return p * binomial_term(errors, n, p) / fraction


def binomial_term(errors: int, n: int, p: Decimal) -> Decimal:
    """Return P(Binomial(n, p) = errors)."""
    log_choices = _log_factorial(n) - _log_factorial(errors) - _log_factorial(n - errors)
    return (log_choices + (n - errors) * (1 - p).ln() + errors * p.ln()).exp()


@functools.lru_cache(maxsize=64)
def _log_factorial(count: int) -> Decimal:
    if count < 200:
        return Decimal(math.factorial(count)).ln()
    # Stirling's series, whose next term is below 1e-19.
    x = Decimal(count)
    series = 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5)
    return x * x.ln() - x + (2 * Decimal(math.pi) * x).ln() / 2 + series
