"""This module computes bounds as the sources do, without some terms that a proof needs.

None is a certificate. The thesis minimises Catoni's bound over beta, which gives the kl inverse.
"""

import math

from thesis_repro.bounds.kl import kl_inverse


def published_pac_bayes(risk: float, *, kl: float, n: int) -> float:
    """Return risk plus "Complexity" of thesis 2.3, with no logarithmic or Monte Carlo term."""
    return kl_inverse(risk, kl / n)


def relaxed_pac_bayes(risk: float, *, kl: float, n: int, delta: float) -> float:
    """Return the bound of the talk's code: the better of Pinsker's and its refinement."""
    budget = (kl + math.log(2 * math.sqrt(n) / delta)) / n
    refined = budget + math.sqrt(budget * (budget + 2 * risk))
    return min(1.0, risk + min(math.sqrt(budget / 2), refined))


def published_private(
    risk: float, *, epsilon: float, n: int, delta: float, kl: float = 0.0
) -> float:
    """Return thesis (3.3), (3.4) or (3.6). The theorem needs pure privacy, which DP-SGD lacks."""
    privacy = epsilon**2 / 2 + epsilon * math.sqrt(math.log(4 / delta) / (2 * n))
    return kl_inverse(risk, (kl + math.log(2 / delta)) / n + privacy)


def published_spectral(
    margin_loss: float,
    *,
    margin: float,
    input_norm: float,
    spectral_complexity: float,
    depth: int,
    width: int,
    n: int,
) -> float:
    """Return thesis (1.2) with its hidden constant set to 1. It ignores the biases.

    That is margin loss + B l sqrt(r) R / (margin sqrt(n)), for l layers of at most r units.
    """
    architecture = depth * math.sqrt(width)
    scale = input_norm / (margin * math.sqrt(n))
    return margin_loss + scale * architecture * spectral_complexity
