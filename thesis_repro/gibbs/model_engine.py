"""Monte Carlo estimates of the Gibbs empirical risk of any Keras classifier, in one stream."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.issuing import Estimate
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.spread import Spread, spreads_of
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.progress import track


class Plan(NamedTuple):
    """Fixed before any noise is drawn. It gives passes * n / block independent samples."""

    passes: int
    block: int = 1  # the most examples that share a draw


def default_plan(network: StochasticModel, n: int) -> Plan:
    """Enough samples that the Monte Carlo term is small beside the rest of the bound."""
    if network.per_example:
        wanted = min(150_000, 100 * n) if network.is_dense else min(50_000, 20 * n)
        return Plan(math.ceil(wanted / n))
    # Each block is a call of its own, so these samples are dear.
    wanted = min(4000, 4 * n)
    block = min(math.ceil(n / wanted), network.chunk)
    return Plan(math.ceil(wanted * block / n), block)


def estimate_model_risks(
    network: StochasticModel,
    posteriors: Sequence[Gaussian],
    examples: Examples,
    plan: Plan,
    rng: np.random.Generator,
    label: str = "Monte Carlo",
) -> list[Estimate]:
    """Every example is used exactly `plan.passes` times, and passes the frozen front once."""
    spreads, errors = [spreads_of(posterior) for posterior in posteriors], [0] * len(posteriors)
    for rows in track(examples.chunks(max(1, network.chunk // plan.block) * plan.block), label):
        features, y = network.features(examples.inputs(rows)), examples.labels(rows)
        for index, each in enumerate(spreads):
            errors[index] += count_errors(network, each, features, y, plan, rng)
    return [Estimate(count, plan.passes * len(examples), plan.block) for count in errors]


def count_errors(
    network: StochasticModel,
    spreads: Sequence[Spread],
    features: Features,
    y: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> int:
    """The errors in `plan.passes` passes over these features."""
    shared = plan.block > 1 or not network.per_example
    size, errors = plan.block if shared else network.chunk, 0
    for start in range(0, plan.passes * len(y), size):
        rows = np.arange(start, min(start + size, plan.passes * len(y))) % len(y)
        batch = [tf.gather(tensor, rows) for tensor in features]
        errors += network.count_errors(batch, y[rows], spreads, rng, shared)
    return errors
