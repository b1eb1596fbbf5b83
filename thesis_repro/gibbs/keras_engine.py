"""The empirical risk of any Keras classifier, with or without weight noise, in one stream."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.ledger import Estimate
from thesis_repro.cores import side_by_side
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.layer_gaussian import LayerGaussian, layer_gaussians
from thesis_repro.gibbs.memo import RecentResults
from thesis_repro.gibbs.noisy_layers import NoisyLinear, first_input
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.stochastic import Features, StochasticModel, new_seed
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

# The most samples for a posterior on a last Dense layer. Fewer give a looser bound, but sooner.
HEAD_SAMPLES = 4_000_000
_HEAD_SCORES = 500_000  # that are held in memory at once
_GROUP_PASSES = 20


class Plan(NamedTuple):
    """Fixed before any noise is drawn. It gives passes * n / block independent samples."""

    passes: int
    block: int = 1  # the most examples that share a draw

    def for_part(self, size: int, share: float) -> "Plan":
        """For `size` examples, so that they get about as many samples as `share` of them would."""
        return Plan(self.passes * min(100, math.ceil(share / size)), min(self.block, size))

    def for_groups(self, sample: Sample) -> "Plan":
        """A pass reads every row, however few groups they make."""
        if sample.examples.groups is None:
            return self
        affordable = math.ceil(self.passes * sample.n / len(sample.examples))
        return self._replace(passes=min(self.passes, max(_GROUP_PASSES, affordable)))


class PredictorGroup(NamedTuple):
    """One or more, which read the examples together."""

    losses: Callable[[Examples, int], list[float]]  # of each on a chunk, given the chunk's place
    chunk: int
    size: int = 1  # how many they are
    plan: Plan = Plan(1)
    threads: int = 1


def estimate(predictors: PredictorGroup, sample: Sample | Examples) -> list[Estimate]:
    """Every example is used exactly `plan.passes` times."""
    (passes, block), done = predictors.plan, 0

    def total(examples: Examples) -> np.ndarray:
        nonlocal done
        start, done = done, done + len(examples)

        def one(rows: slice) -> list[float]:
            return predictors.losses(examples.subset(rows), start + rows.start)

        first, *others = examples.chunks(max(1, predictors.chunk // block) * block)
        found = one(first)  # alone, because it compiles
        results = side_by_side(one, others, predictors.threads)
        return np.sum([found, *track(results, "estimating the risk", len(others))], axis=0)

    if isinstance(sample, Examples):
        return [Estimate(float(each), passes * len(sample), block) for each in total(sample)]
    totals = np.broadcast_to(sample.errors(total, passes), predictors.size)
    return [Estimate(float(each), passes * sample.n, block) for each in totals]


def exact_risk(classifier: KerasPredictor, examples: Examples) -> float:
    """Of the model itself."""
    return Scored.of(classifier.scorer(examples), classifier.loss, examples).mean(examples)


def risk_at(network: StochasticModel, weights: Weights, examples: Examples) -> float:
    """Of the network with these matrices and no noise."""
    return Scored.of(network.scorer(weights), network.classifier.loss, examples).mean(examples)


def gibbs(
    network: StochasticModel, posteriors: Sequence[Gaussian], plan: Plan, rng: np.random.Generator
) -> PredictorGroup:
    """Each chunk passes the frozen front once, for all the posteriors."""
    memo = RecentResults(8 * len(network.noisy_layers))
    gaussians = [layer_gaussians(posterior, memo) for posterior in posteriors]
    # Chunks that run side by side need a stream each. With features in memory they take turns.
    key = None if network.keeps_features else int(rng.integers(2**63))

    def losses(part: Examples, place: int) -> list[float]:
        is_lost = network.classifier.unfilled(part)
        lost = float(plan.passes * is_lost.sum())
        if not (part := part.subset(~is_lost) if lost else part):
            return [lost] * len(gaussians)
        features, y = network.features_of(part), part.labels()
        noise = rng if key is None else random_stream(key, place)
        return [lost + count_errors(network, each, features, y, plan, noise) for each in gaussians]

    threads = 1 if key is None else network.threads
    return PredictorGroup(losses, network.chunk, len(gaussians), plan, threads)


def default_plan(network: StochasticModel, n: int) -> Plan:
    """Enough samples that the Monte Carlo term is small beside the rest of the bound."""
    if network.per_example:
        wanted = min(150_000, 100 * n) if network.is_dense else min(50_000, 20 * n)
        return Plan(math.ceil(wanted / n))
    # Each block is a call of its own, so these samples are dear.
    wanted = min(4000, 4 * n)
    block = min(math.ceil(n / wanted), network.chunk)
    return Plan(math.ceil(wanted * block / n), block)


def head_plan(network: StochasticModel, n: int) -> Plan:
    """For one posterior on a last Dense layer, whose samples are cheap."""
    samples = min(HEAD_SAMPLES, 40 * HEAD_SAMPLES // network.classifier.classes)
    return Plan(min(500, math.ceil(samples / n)))


def count_errors(
    network: StochasticModel,
    gaussians: Sequence[LayerGaussian],
    features: Features,
    y: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> float:
    """The loss in `plan.passes` passes over these features."""
    shared = plan.block > 1 or not network.per_example
    if network.head and not shared:
        return _count_head_errors(network, gaussians[0], features, y, plan.passes, rng)
    size, errors = plan.block if shared else network.chunk, 0.0
    for start in range(0, plan.passes * len(y), size):
        stop = min(start + size, plan.passes * len(y))
        ends = start % len(y), start % len(y) + stop - start
        batch = [network.memo(_cycled, tensor, *ends) for tensor in features]
        scores = network.sampled_scores(batch, gaussians, rng, shared)
        errors += network.classifier.loss.total(scores, y[np.arange(*ends) % len(y)])
    return errors


def _cycled(rows: tf.Tensor, start: int, stop: int) -> tf.Tensor:
    whole = (start, stop) == (0, len(rows))
    return rows if whole else tf.gather(rows, np.arange(start, stop) % len(rows))


def _count_head_errors(
    network: StochasticModel,
    gaussian: LayerGaussian,
    features: Features,
    y: np.ndarray,
    passes: int,
    rng: np.random.Generator,
) -> float:
    """Where only the last layer is noisy, the passes share its means and variances."""

    def run_noisy(_: int, noisy: NoisyLinear, args: Any, kwargs: Any) -> tf.Tensor:
        x = first_input(args, kwargs)
        rows = noisy.extend(tf.cast(x, tf.float32))
        return noisy.finish(x, gaussian.draw_products(rows, new_seed(rng), passes))

    classifier, errors = network.classifier, 0.0
    size = max(1, _HEAD_SCORES // (passes * classifier.classes))
    for start in range(0, len(y), size):
        rows = slice(start, start + size)
        scores = classifier.scores(network.outputs([features[0][rows]], run_noisy))
        errors += classifier.loss.total(scores, np.tile(y[rows], passes))
    return errors
