"""This module has upper bounds on a risk, each as a function of a few numbers."""

import math

from thesis_repro.bounds.binomial import LowerTail
from thesis_repro.bounds.checks import (
    require_count,
    require_delta,
    require_non_negative,
    require_rate,
)
from thesis_repro.bounds.elementwise import elementwise
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.bounds.rounding import in_double_precision, rounded_up

# The binomial tail is a long sum. Its rounding moves the bound by far less than this fraction.
_TAIL_ROUNDING = 1e-12


@elementwise
def monte_carlo_bound(mean: float, *, samples: int, delta: float) -> float:
    """Return Chernoff's bound on a Gibbs empirical risk, from the mean of independent samples.

    Args:
        mean: The mean loss of the samples, from 0 to 1.
        samples: How many independent samples there are.
        delta: The probability that the bound fails.
    """
    require_count("samples", samples)
    require_delta("delta", delta)
    return kl_inverse(mean, -math.log(delta) / samples)


@elementwise
def master_bound(
    risk: float, *, kl: float, n: int, delta: float, max_information: float = 0.0
) -> float:
    """Return the PAC-Bayes-kl bound with Maurer's constant, and room for a private prior.

    It is klinv(risk, (KL + max_information + ln(2 sqrt(n) / delta)) / n), where `risk` is the
    Gibbs empirical risk or an upper bound on it.

    Args:
        risk: The empirical risk, from 0 to 1.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
        max_information: What a private prior costs, in nats.
    """
    _require_in_range(risk, kl, n, delta)
    require_non_negative("max_information", max_information)
    return kl_inverse(risk, (kl + max_information + _maurer_term(n, delta)) / n)


@in_double_precision
def one_draw_bound(risk: float, *, log_ratio: float, n: int, delta: float) -> float:
    """Return the disintegrated bound on a network h drawn from Q. `log_ratio` is ln(dQ/dP)(h)."""
    _require_in_range(risk, abs(log_ratio), n, delta)
    if log_ratio == -math.inf:
        raise ValueError("the log-ratio of a network that was drawn cannot be minus infinity")
    # A negative log-ratio can cancel the other term, and leave little but its rounding error.
    return kl_inverse(risk, max(0.0, log_ratio + rounded_up(_maurer_term(n, delta))) / n)


@elementwise
def mcallester_bound(risk: float, *, kl: float, n: int, delta: float) -> float:
    """Return McAllester's bound, thesis (1.13), which is valid but looser than the master bound.

    It is risk + sqrt((KL + ln(2n / delta)) / (2n - 1)).

    Args:
        risk: The empirical risk, from 0 to 1.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
    """
    _require_in_range(risk, kl, n, delta)
    nats = kl + math.log(2 * n) - math.log(delta)
    return min(1.0, rounded_up(risk + math.sqrt(nats / (2 * n - 1))))


@elementwise
def catoni_bound(risk: float, *, kl: float, n: int, delta: float, beta: float) -> float:
    """Return Catoni's bound, thesis (2.2). It holds only if `beta` was fixed before the data.

    Args:
        risk: The empirical risk, from 0 to 1.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
        beta: Catoni's parameter.
    """
    _require_in_range(risk, kl, n, delta)
    if not 0 < beta < math.inf:
        raise ValueError(f"beta must be positive and finite, not {beta}")
    exponent = beta * risk + (kl - math.log(delta)) / n
    return min(1.0, rounded_up(math.expm1(-exponent) / math.expm1(-beta)))


@elementwise
def holdout_bound(errors: int, *, n: int, delta: float) -> float:
    """Return the exact binomial (Clopper-Pearson) bound from `errors` on n untouched examples.

    It is the least risk at which so few errors have probability at most `delta`, or the observed
    error rate if that is larger, as it can be for a `delta` above one half.

    Args:
        errors: How many of the examples were wrong.
        n: The number of examples.
        delta: The probability that the bound fails.
    """
    require_count("n", n)
    require_delta("delta", delta)
    _require_errors(errors, n)
    bound = LowerTail(int(errors), int(n)).least_risk_within(delta)
    return min(1.0, bound * (1 + _TAIL_ROUNDING))


@elementwise
def holdout_proves(errors: int, *, n: int, rate: float, delta: float) -> bool:
    """Return whether `errors` on n untouched examples prove a risk of at most `rate`.

    This sums one binomial tail. If it returns True, then `holdout_bound` is at most `rate`.

    Args:
        errors: How many of the examples were wrong.
        n: The number of examples. With none, only a rate of 1 is proved.
        rate: The risk to be proved, from 0 to 1.
        delta: The probability of returning True when the risk is higher.
    """
    if n != 0:
        require_count("n", n)
    require_rate("rate", rate)
    require_delta("delta", delta)
    _require_errors(errors, n)
    if rate == 1:
        return True
    risk = rate / (1 + 2 * _TAIL_ROUNDING)
    if n == 0 or risk <= errors / n:
        return False
    return LowerTail(int(errors), int(n)).log(risk) <= math.log(delta)


def _require_errors(errors: int, n: int) -> None:
    if not 0 <= errors <= n or errors != int(errors):
        raise ValueError(f"errors must be a whole number from 0 to {n}, not {errors}")


def _maurer_term(n: int, delta: float) -> float:
    """Return ln(2 sqrt(n) / delta), without the quotient, which overflows for a tiny delta."""
    return math.log(4 * n) / 2 - math.log(delta)


def _require_in_range(risk: float, kl: float, n: int, delta: float) -> None:
    require_rate("risk", risk)
    require_non_negative("kl", kl)
    require_count("n", n)
    require_delta("delta", delta)
