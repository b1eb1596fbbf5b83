"""One network drawn from a posterior, with the log-ratio that its bound pays for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.networks.mlp import Weights


class Draw(NamedTuple):
    """The weights of one network from a posterior Q, and their log-ratio against the prior P."""

    weights: Weights
    log_ratio: float  # ln(dQ/dP) at these weights, in nats; it may be negative


def draw(
    posterior: Gaussian,
    prior_mean: Weights,
    prior_variances: Sequence[float],
    rng: np.random.Generator,
) -> Draw:
    """Draw one network, and compute its log-ratio in float64.

    For weights h = mean + sqrt(s) z and a prior with mean m and variance lambda, the log-ratio is
    sum((h - m)^2 / lambda - z^2 + ln(lambda / s)) / 2.
    """
    weights, total = [], 0.0
    layers = zip(posterior.mean, posterior.covariances, prior_mean, prior_variances, strict=True)
    for mean, covariance, centre, prior_variance in layers:
        covariance.require_orthogonal()
        normal = rng.standard_normal(mean.shape)
        variances = covariance.variances.astype(np.float64)
        drawn = mean + covariance.rotate(normal * np.sqrt(variances))
        total += np.sum((drawn - centre) ** 2) / prior_variance - np.sum(normal**2)
        total += mean.size * np.mean(np.log(prior_variance / variances))
        weights.append(drawn.astype(np.float32))
    return Draw(weights, float(total) / 2)
