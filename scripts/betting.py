"""Measure the bound by betting. docs/betting.md and docs/metric-theorems.md quote this.

python scripts/betting.py
"""

import math
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.stats import binom

import thesis_repro
from thesis_repro.bounds import kl_inverse
from thesis_repro.bounds.betting import betting_bound
from thesis_repro.bounds.levels import RoundedLosses

DELTA = 0.05
# A sample of this many losses that are 0 or 1 has so few outcomes that all can be tried.
SMALL_N = 100
COUNTS = np.arange(SMALL_N + 1)
TRUE_RATES = np.linspace(0.02, 0.4, 381)


def by_betting(losses: np.ndarray, seed: int) -> float:
    """Return the bound by betting on the true mean of these losses."""
    return betting_bound(RoundedLosses.of(losses, seed), risk=float(losses.mean()), delta=DELTA)


def by_kl(losses: np.ndarray) -> float:
    """Return the kl bound on the true mean of these losses."""
    return kl_inverse(float(losses.mean()), math.log(1 / DELTA) / len(losses))


def small_losses() -> None:
    """Print both bounds for exponential losses, as means over 1,000 samples."""
    samples = np.minimum(np.random.default_rng(0).exponential(0.1, (1000, 200)), 1)
    betting = np.mean([by_betting(losses, seed) for seed, losses in enumerate(samples)])
    kl = np.mean([by_kl(losses) for losses in samples])
    print(f"200 exponential losses: betting proves {betting:.3f}, and the kl bound {kl:.3f}.")


def two_models() -> None:
    """Print the gain that each bound proves if a new model mends 30 examples and breaks 10."""
    losses = np.repeat([0.0, 0.5, 1.0], [30, 960, 10])
    gains = [100 * (1 - 2 * by_betting(losses, seed)) for seed in range(200)]
    print(
        f"Two models: betting proves a gain of {np.mean(gains):.2f} points, from {min(gains):.2f} "
        f"to {max(gains):.2f}, and the kl bound a gain of {100 * (1 - 2 * by_kl(losses)):.2f}."
    )


def chances_of_failing(bounds: Sequence[float], truths: np.ndarray) -> np.ndarray:
    """Return, for each true rate, the exact probability that the bound is below its truth.

    `bounds` has the bound for each count from 0 to `SMALL_N`, and `truths` has the true value of
    what is bounded at each of `TRUE_RATES`.
    """
    is_false = np.array(bounds)[:, None] < truths
    return np.sum(binom.pmf(COUNTS[:, None], SMALL_N, TRUE_RATES) * is_false, axis=0)


def constant_seeds() -> None:
    """Print how often the bound fails if every sample gets the same seed."""
    samples = [(np.arange(SMALL_N) < count).astype(float) for count in COUNTS]
    chances = np.array(
        [
            chances_of_failing([by_betting(losses, seed) for losses in samples], TRUE_RATES)
            for seed in range(20)
        ]
    )
    worst = chances.max(axis=1)
    print(
        f"Constant seeds: the bound fails with probability {chances.mean():.3f} on average, and "
        f"from {worst.min():.2f} to {worst.max():.2f} at each seed's worst mean."
    )


def seeds_from_the_data() -> None:
    """Print how often `evaluate` fails if one count of errors determines the whole test set."""
    labels = np.zeros(SMALL_N, int)
    bounds = []
    for count in COUNTS:
        old = (np.arange(SMALL_N) < count).astype(int)
        result = thesis_repro.evaluate(
            labels, None, labels, against=old, metrics=["error_change"], classes=[0, 1], delta=DELTA
        )
        bounds.append(result.metrics.set_index("metric").guaranteed["error_change"])
    chances = chances_of_failing(bounds, -TRUE_RATES)
    print(
        f"Seeds from the data: the guarantee fails with probability {chances.mean():.3f} on "
        f"average, and {chances.max():.3f} at the worst rate."
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    small_losses()
    two_models()
    constant_seeds()
    seeds_from_the_data()
