"""This module has a task on which only the data-dependent oracle prior is non-vacuous.

An input is (y, z): its label, -1 or 1, and Gaussian noise. The learner makes one pass of SGD on the
loss -y w.x at the rate 1 / t, so that w = sum(y_t x_t / t), and adds Gaussian noise to the weights
of z. Given the first m examples those weights are Gaussian, so the oracle prior is known exactly.
"""

import numpy as np
from scipy import special

from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.data_priors.settings import Toy
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.setting_fields import Confidence

_PREFIXES = 20


def unseen_variance(settings: Toy, prefix: int) -> float:
    """Return the variance that the examples after the prefix give each weight."""
    return settings.noise_variance * float(np.sum(np.arange(prefix + 1.0, settings.size + 1) ** -2))


def expected_kl(settings: Toy, prefix: int) -> float:
    """Return the mutual information between the weights and the sample, given the prefix."""
    ratio = unseen_variance(settings, prefix) / settings.posterior_variance
    return settings.dimension * float(np.log1p(ratio)) / 2


def simulate(settings: Toy, prefixes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one sample, and return each prefix's exact Gibbs risk on the rest and exact KL."""
    rates = 1 / np.arange(1, settings.size + 1)
    # y z has the distribution of z, and the learner and the margins need nothing else.
    signed = rng.normal(0, np.sqrt(settings.noise_variance), (settings.size, settings.dimension))
    margins = rates.sum() + signed @ (rates @ signed)
    spreads = np.sqrt(settings.posterior_variance) * np.linalg.norm(signed, axis=1)
    errors, found = special.ndtr(-margins / spreads), []
    for prefix in prefixes:
        prior = settings.posterior_variance + unseen_variance(settings, prefix)
        ratio, shift = settings.posterior_variance / prior, rates[prefix:] @ signed[prefix:]
        kl = (settings.dimension * (ratio - 1 - np.log(ratio)) + shift @ shift / prior) / 2
        found.append((errors[prefix:].mean(), kl))
    return np.array(found)


def oracle_priors(space: Workspace) -> Result:
    """Return the mean bound over the simulated samples, for each size of the prefix."""
    settings, delta = space.settings(Toy), space.settings(Confidence).delta
    prefixes = np.unique([0, *np.geomspace(1, 0.95 * settings.size, _PREFIXES).astype(int)])
    rng = space.random("toy")
    trials = np.array([simulate(settings, prefixes, rng) for _ in range(settings.trials)])
    points = []
    for prefix, pairs in zip(prefixes.tolist(), trials.swapaxes(0, 1), strict=True):
        bounds = [master_bound(r, kl=kl, n=settings.size - prefix, delta=delta) for r, kl in pairs]
        points.append(
            {
                "prefix": prefix,
                "empirical_risk": pairs[:, 0].mean(),
                "kl": pairs[:, 1].mean(),
                "expected_kl": expected_kl(settings, prefix),
                "bound": float(np.mean(bounds)),
                "bound_range": [min(bounds), max(bounds)],
            }
        )
    return {"points": points}
