"""Measures risks again, without the Monte Carlo engine: a Gibbs risk by drawing whole networks."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from thesis_repro.certification.saving.posterior_files import Stored
from thesis_repro.certification.verify.findings import require
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES, LABELS
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.saved_predictions import Predictions
from thesis_repro.progress import track

_DRAWS, _LEAST_ROWS, _KEPT_VALUES = 300, 200, 100_000_000


def exact_risk(classifier: KerasPredictor | Predictions, sample: Sample) -> float:
    scores, size = classifier.scorer(sample.examples)

    def total(examples: Examples) -> np.ndarray:
        chunks = ((scores(examples.subset(r)), examples.labels(r)) for r in examples.chunks(size))
        return np.array(sum(classifier.loss.total(*chunk) for chunk in chunks))

    return float(sample.errors(total)) / sample.n


def all_scores(classifier: KerasPredictor, examples: Examples) -> np.ndarray:
    scores, size = classifier.scorer(examples)
    return np.concatenate([scores(examples.subset(rows)) for rows in examples.chunks(size)])


def worst_excess(loss: Loss, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Over all labels, by trying those at which the difference of the losses can be largest."""
    labels: Sequence[np.ndarray] = [other > 0 if loss.task == LABELS else other.astype(np.float64)]
    require(not loss.name.startswith("tolerance"), "unlabelled inputs bound no tolerance")
    if loss.task == CLASSES:
        labels = [np.full(len(own), label) for label in range(own.shape[1])]
    excesses = (loss.each(own, y) - loss.each(other, y) for y in labels)
    return np.asarray(functools.reduce(np.maximum, excesses, 0))


def drawn_again(
    stored: Stored, prior_variances: Sequence[float], rng: np.random.Generator
) -> tuple[list[np.ndarray], float]:
    """The weights that this stream draws, and ln(dQ/dP) there, from the two densities."""
    weights, log_ratio, posterior = [], 0.0, stored.gaussian
    layers = posterior.mean, posterior.covariances, stored.prior_mean, prior_variances
    for mean, covariance, centre, variance in zip(*layers, strict=True):
        covariance.require_orthogonal()
        deviations = np.sqrt(covariance.variances, dtype=np.float64)
        noise = deviations * rng.standard_normal(mean.shape)
        weights.append(mean + covariance.rotate(noise))
        log_ratio += stats.norm.logpdf(noise, 0, deviations).sum()
        log_ratio -= stats.norm.logpdf(weights[-1], centre, math.sqrt(variance)).sum()
    return [layer.astype(np.float32) for layer in weights], log_ratio


def gibbs_risk(
    network: StochasticModel, posterior: Gaussian, sample: Sample, rng: np.random.Generator
) -> tuple[float, float]:
    """With its standard error. Each draw takes the next few examples of a shuffled cycle."""
    classifier, spreads = network.classifier, [0.0]
    if not network.keeps_features and len(sample.examples) * network.feature_size < _KEPT_VALUES:
        network.keep_features(sample.examples)

    def total(examples: Examples) -> np.ndarray:
        is_lost = classifier.unfilled(examples)
        if not (examples := examples.subset(~is_lost)):
            return np.array(is_lost.sum())
        size = min(len(examples), max(_LEAST_ROWS, math.ceil(len(examples) / _DRAWS)))
        risks = []
        for rows in track(np.resize(rng.permutation(len(examples)), (_DRAWS, size)), "drawing"):
            weights, some, loss = posterior.sample(rng), examples.subset(rows), 0.0
            for part in map(some.subset, some.chunks(network.chunk)):
                outputs = network.outputs_at(weights, network.features_of(part))
                loss += classifier.loss.total(classifier.scores(outputs), part.labels())
            risks.append(loss / size)
        share = examples.unit_count / sample.n
        spreads.append(float(np.std(risks, ddof=1)) / math.sqrt(_DRAWS) * share)
        return np.array(np.mean(risks) * len(examples) + is_lost.sum())

    return float(sample.errors(total)) / sample.n, math.hypot(*spreads)


def stated_plan(network: StochasticModel, n: int, is_trained: bool) -> tuple[int, int]:
    """The passes and the block size that the guides give for this network."""
    if is_trained and network.head:
        wanted = min(4_000_000, 160_000_000 // network.classifier.classes)
        return min(500, math.ceil(wanted / n)), 1
    if network.per_example:
        wanted = min(150_000, 100 * n) if network.is_dense else min(50_000, 20 * n)
        return math.ceil(wanted / n), 1
    wanted = min(4000, 4 * n)
    block = min(math.ceil(n / wanted), network.chunk)
    return math.ceil(wanted * block / n), block
