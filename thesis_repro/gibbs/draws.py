"""One network drawn from a posterior, with the log-ratio that its bound pays for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.networks.mlp import Weights


class Draw(NamedTuple):
    weights: Weights
    log_ratio: float  # ln(dQ/dP) at these weights, in nats; it may be negative


def draw(
    posterior: Gaussian,
    prior_mean: Weights,
    prior_variances: Sequence[float],
    rng: np.random.Generator,
) -> Draw:
    """sum((h - m_P)^2 / lambda - z^2 + ln(lambda / s)) / 2 for h = mean + sqrt(s) z, in float64."""
    weights, total = [], 0.0
    layers = zip(posterior.mean, posterior.covariances, prior_mean, prior_variances, strict=True)
    for mean, covariance, centre, variance in layers:
        covariance.require_orthogonal()
        normal, own = rng.standard_normal(mean.shape), covariance.variances.astype(np.float64)
        drawn = mean + covariance.rotate(normal * np.sqrt(own))
        total += np.sum((drawn - centre) ** 2) / variance - np.sum(normal**2)
        total += mean.size * np.mean(np.log(variance / own))
        weights.append(drawn.astype(np.float32))
    return Draw(weights, float(total) / 2)
