"""The empirical risk of any Keras classifier, with or without weight noise, in one stream."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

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
from thesis_repro.networks.compat import Args, Kwargs
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

# The most samples for a posterior on a last Dense layer. Fewer give a looser bound, but sooner.
HEAD_SAMPLES = 4_000_000
_HEAD_SCORES = 500_000  # that are held in memory at once
_GROUP_PASSES = 20
_RUNNER_UP_SAMPLES = 50_000
_SHARED_PRODUCTS = 6  # of a chunk's first layer, beside the one that each posterior adds


class Plan(NamedTuple):
    """How a risk is sampled, which is fixed before any noise is drawn.

    It gives passes * n / block independent samples.
    """

    passes: int
    block: int = 1  # the most examples that share a draw

    def for_part(self, size: int, share: float) -> "Plan":
        """Return a plan that gives `size` examples about as many samples as `share` would get."""
        return Plan(self.passes * min(100, math.ceil(share / size)), min(self.block, size))

    def for_runner_up(self, n: int) -> "Plan":
        """Return a plan with perhaps fewer passes, for a posterior that a search found worse."""
        return self._replace(passes=min(self.passes, math.ceil(_RUNNER_UP_SAMPLES / n)))

    def for_groups(self, sample: Sample) -> "Plan":
        """Return a plan with fewer passes where groups are large, since a pass reads every row."""
        if sample.examples.groups is None:
            return self
        affordable = math.ceil(self.passes * sample.n / len(sample.examples))
        return self._replace(passes=min(self.passes, max(_GROUP_PASSES, affordable)))


class PredictorGroup(NamedTuple):
    """One or more predictors, which read the examples together."""

    losses: Callable[[Examples, int], list[float]]  # of each on a chunk, given the chunk's place
    chunk: int
    plans: Sequence[Plan]  # one for each, all with the same block
    threads: int = 1


def estimate(predictors: PredictorGroup, sample: Sample | Examples) -> list[Estimate]:
    """Return each predictor's empirical risk, using every example once in each of its passes."""
    passes = np.array([plan.passes for plan in predictors.plans])
    (block,) = {plan.block for plan in predictors.plans}
    chunk = max(1, predictors.chunk // block) * block
    done = 0  # examples so far, which gives each chunk a place of its own

    def total_losses(examples: Examples) -> np.ndarray:
        nonlocal done
        start = done
        done += len(examples)

        def chunk_losses(rows: slice) -> list[float]:
            return predictors.losses(examples.subset(rows), start + rows.start)

        first, *others = examples.chunks(chunk)
        found = chunk_losses(first)  # alone, because it compiles
        results = side_by_side(chunk_losses, others, predictors.threads)
        return np.sum([found, *track(results, "estimating the risk", len(others))], axis=0)

    if isinstance(sample, Examples):
        totals, n = total_losses(sample), len(sample)
    else:
        totals, n = sample.errors(total_losses, passes), sample.n
    pairs = zip(totals.tolist(), passes.tolist(), strict=True)
    return [Estimate(float(total), own_passes * n, block) for total, own_passes in pairs]


def exact_risk(classifier: KerasPredictor, examples: Examples) -> float:
    """Return the empirical risk of the model itself."""
    return Scored.of(classifier.scorer(examples), classifier.loss, examples).mean(examples)


def risk_at(network: StochasticModel, weights: Weights, examples: Examples) -> float:
    """Return the empirical risk of the network with these matrices and no noise."""
    return Scored.of(network.scorer(weights), network.classifier.loss, examples).mean(examples)


def gibbs(
    network: StochasticModel,
    posteriors: Sequence[Gaussian],
    plan: Plan | Sequence[Plan],
    rng: np.random.Generator,
) -> PredictorGroup:
    """Return the posteriors' Gibbs classifiers, which share each run of the frozen front.

    There is one plan for them all, or one for each.
    """
    plans = [plan] * len(posteriors) if isinstance(plan, Plan) else plan
    memo = RecentResults(8 * len(network.noisy_layers))
    gaussians = [layer_gaussians(posterior, memo) for posterior in posteriors]
    # Chunks that run side by side need a stream each. With features in memory they take turns.
    key = None if network.keeps_features else int(rng.integers(2**63))

    def losses(part: Examples, place: int) -> list[float]:
        # An example with a gap that the model cannot fill counts as an error in every pass.
        is_lost = network.classifier.unfilled(part)
        lost = float(is_lost.sum())
        if lost:
            part = part.subset(~is_lost)
        if not part:
            return [own.passes * lost for own in plans]
        features, y = network.features_of(part), part.labels()
        noise = rng if key is None else random_stream(key, place)
        return [
            own.passes * lost + count_errors(network, each, features, y, own, noise)
            for each, own in zip(gaussians, plans, strict=True)
        ]

    threads = 1 if key is None else network.threads
    if threads > 1 and len(gaussians) > 1:
        # Otherwise the chunks that run side by side would push out each other's shared products.
        network.remember(threads * (len(gaussians) + _SHARED_PRODUCTS))
    return PredictorGroup(losses, network.back_chunk, plans, threads)


def default_plan(network: StochasticModel, n: int) -> Plan:
    """Return a plan whose Monte Carlo term is small beside the rest of the bound."""
    if network.per_example:
        wanted = min(150_000, 100 * n) if network.is_dense else min(50_000, 20 * n)
        return Plan(math.ceil(wanted / n))
    # Each block is a call of its own, so these samples are dear.
    wanted = min(4000, 4 * n)
    block = min(math.ceil(n / wanted), network.chunk)
    return Plan(math.ceil(wanted * block / n), block)


def head_plan(network: StochasticModel, n: int) -> Plan:
    """Return the plan for one posterior on a last Dense layer, whose samples are cheap."""
    samples = min(HEAD_SAMPLES, 40 * HEAD_SAMPLES // network.classifier.classes)
    return Plan(min(500, math.ceil(samples / n)))


def learnt_plan(network: StochasticModel, n: int) -> Plan:
    """Return the plan for a posterior that was learnt, which alone needs an estimate."""
    if network.head:
        return head_plan(network, n)
    if network.is_dense:
        return Plan(math.ceil(min(1_000_000, 100 * n) / n))
    return default_plan(network, n)


def count_errors(
    network: StochasticModel,
    gaussians: Sequence[LayerGaussian],
    features: Features,
    y: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
) -> float:
    """Return the summed loss of `plan.passes` passes over these features."""
    shared = plan.block > 1 or not network.per_example
    if network.head and not shared:
        return _count_head_errors(network, gaussians[0], features, y, plan.passes, rng)
    size = plan.block if shared else network.back_chunk
    samples = plan.passes * len(y)
    errors = 0.0
    for done in range(0, samples, size):
        # A batch may run on from the end of one pass into the next.
        start = done % len(y)
        stop = start + min(size, samples - done)
        batch = [network.memo(_cycled, tensor, start, stop) for tensor in features]
        scores = network.sampled_scores(batch, gaussians, rng, shared)
        errors += network.classifier.loss.total(scores, y[np.arange(start, stop) % len(y)])
    return errors


def _cycled(rows: tf.Tensor, start: int, stop: int) -> tf.Tensor:
    """Return the rows from `start` to `stop`, going on with the first after the last."""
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
    """Return the summed loss where only the last layer is noisy, so passes share its moments."""

    def run_noisy(_: int, noisy: NoisyLinear, args: Args, kwargs: Kwargs) -> tf.Tensor:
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
