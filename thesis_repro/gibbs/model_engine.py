"""Monte Carlo estimates of the Gibbs empirical risk of any Keras classifier, in one stream."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import joblib
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.issuing import Estimate
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.sites import LinearSite, first_input
from thesis_repro.gibbs.spread import Spread, spreads_of
from thesis_repro.gibbs.stochastic import Features, StochasticModel, new_seed
from thesis_repro.networks.decisions import is_wrong
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

_CHUNKS_AT_ONCE = 8
_HEAD_SCORES = 500_000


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
    spreads, key = [spreads_of(posterior) for posterior in posteriors], int(rng.integers(2**63))

    def errors_in(rows: slice) -> list[int]:
        features, y = network.features(examples.inputs(rows)), examples.labels(rows)
        noise = random_stream(key, rows.start)
        return [count_errors(network, each, features, y, plan, noise) for each in spreads]

    first, *others = examples.chunks(max(1, network.chunk // plan.block) * plan.block)
    errors = np.array(errors_in(first))  # alone, because it compiles
    # One chunk keeps few cores busy. Blocks assign to their layers, and so must take turns.
    with ThreadPoolExecutor(min(2, joblib.cpu_count()) if network.per_example else 1) as pool:
        for start in track(range(0, len(others), _CHUNKS_AT_ONCE), label):
            errors += np.sum(
                [*pool.map(errors_in, others[start : start + _CHUNKS_AT_ONCE])], axis=0
            )
    return [Estimate(int(count), plan.passes * len(examples), plan.block) for count in errors]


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
    if network.head and not shared:
        return _count_head_errors(network, spreads[0], features, y, plan.passes, rng)
    size, errors = plan.block if shared else network.chunk, 0
    for start in range(0, plan.passes * len(y), size):
        rows = np.arange(start, min(start + size, plan.passes * len(y))) % len(y)
        batch = [tf.gather(tensor, rows) for tensor in features]
        errors += network.count_errors(batch, y[rows], spreads, rng, shared)
    return errors


def _count_head_errors(
    network: StochasticModel,
    spread: Spread,
    features: Features,
    y: np.ndarray,
    passes: int,
    rng: np.random.Generator,
) -> int:
    """Where only the last layer is noisy, the passes share its means and variances."""

    def at_site(_: int, site: LinearSite, args: Any, kwargs: Any) -> tf.Tensor:
        x = first_input(args, kwargs)
        rows = site.extend(tf.cast(x, tf.float32))
        return site.finish(x, spread.draw_products(rows, new_seed(rng), passes))

    size, errors = max(1, _HEAD_SCORES // (passes * network.classifier.classes)), 0
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        outputs = network.outputs([features[0][rows]], at_site)
        wrong = is_wrong(network.classifier.scores(outputs), np.tile(y[rows], passes))
        errors += int(np.count_nonzero(wrong))
    return errors
