"""This module has the bounds of Dziugaite's talk. Each holds only under its stated conditions."""

import math
from collections.abc import Callable

from thesis_repro.bounds.checks import (
    require_count,
    require_delta,
    require_non_negative,
    require_rate,
)
from thesis_repro.bounds.elementwise import elementwise
from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.bounds.rounding import ROUNDING, least_excluded, rounded_up


@elementwise
def comparator_bound(
    risk: float,
    *,
    kl: float,
    n: int,
    delta: float,
    comparator: Callable[[float, float], float],
    log_moment: float,
) -> float:
    """Return the largest p with comparator(risk, p) <= (KL + log_moment + ln(1 / delta)) / n.

    The comparator must be jointly convex, and `log_moment` at least, for every p and a binomial
    K, ln E exp(n comparator(K / n, p)). For kl, and for 2 (q - p)^2, ln(2 sqrt(n)) will do.
    The result is only as accurate as the comparator's own arithmetic.

    Args:
        risk: The empirical risk, from 0 to 1.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
        comparator: A function of the empirical risk and the risk.
        log_moment: A bound on the comparator's log moment.
    """
    require_rate("risk", risk)
    require_non_negative("kl", kl)
    require_count("n", n)
    require_delta("delta", delta)
    nats = kl - math.log(delta)
    budget = (nats + log_moment + ROUNDING * (nats + abs(log_moment))) / n
    if not comparator(risk, risk) <= budget:
        raise ValueError("the comparator must be within its budget where its arguments are equal")
    bound = least_excluded(lambda p: comparator(risk, p) > budget, float(risk))
    return min(1.0, rounded_up(bound))


@elementwise
def lever_bound(
    risk: float, *, inverse_temperature: float, n: int, delta: float, as_printed: bool = False
) -> float:
    """Return Lever's bound for the Gibbs posterior exp(-inverse_temperature * empirical loss).

    That loss lies in [0, 1]. With g = inverse_temperature / sqrt(2n), a = ln(4 sqrt(n) / delta),
    the KL from the prior exp(-inverse_temperature * true loss) is at most g^2 + 2 g sqrt(a).
    The slide has 4n in place of 2n, which `as_printed` follows.

    Args:
        risk: The empirical risk, from 0 to 1.
        inverse_temperature: The inverse temperature of the Gibbs posterior.
        n: The number of examples.
        delta: The probability that the bound fails.
        as_printed: Follow the slide, which we did not prove.
    """
    require_non_negative("inverse_temperature", inverse_temperature)
    require_count("n", n)
    require_delta("delta", delta)
    scale = inverse_temperature / math.sqrt((4 if as_printed else 2) * n)
    kl = scale * (scale + 2 * math.sqrt(math.log(4 * math.sqrt(n)) - math.log(delta)))
    # The bound on the KL takes half of delta, which costs the master bound ln 2.
    return master_bound(risk, kl=rounded_up(kl + math.log(2)), n=n, delta=delta)


@elementwise
def private_prior_bound(risk: float, *, kl: float, n: int, delta: float, epsilon: float) -> float:
    """Return Dziugaite and Roy's bound, for a prior with pure privacy under replacement.

    Args:
        risk: The empirical risk, from 0 to 1.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
        epsilon: The prior's pure privacy.
    """
    require_non_negative("kl", kl)
    require_non_negative("epsilon", epsilon)
    require_count("n", n)
    require_delta("delta", delta)
    log_term = math.log(4) - math.log(delta)
    privacy = epsilon * (epsilon / 2 + math.sqrt(log_term / (2 * n)))
    return kl_inverse(risk, rounded_up((kl + math.log(n) / 2 + log_term) / n + privacy))


@elementwise
def gibbs_epsilon(inverse_temperature: float, *, n: int, loss_range: float = 1.0) -> float:
    """Return the pure privacy of one exact sample from a Gibbs posterior, thesis Lemma 3.2.4.

    Args:
        inverse_temperature: The inverse temperature of the Gibbs posterior.
        n: The number of examples.
        loss_range: The width of the loss's range.
    """
    require_non_negative("inverse_temperature", inverse_temperature)
    require_non_negative("loss_range", loss_range)
    require_count("n", n)
    return rounded_up(2 * inverse_temperature * loss_range / n)
