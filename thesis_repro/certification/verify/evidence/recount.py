"""Measure risks again without the Monte Carlo engine. A Gibbs risk comes from whole networks."""

import math

import numpy as np
from scipy import stats

from thesis_repro.certification.saving.posterior_files import StoredPosterior
from thesis_repro.certification.verify.findings import require
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import CLASSES, LABELS
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.protocol import Predictor
from thesis_repro.progress import track

_DRAWS = 300
_LEAST_ROWS_PER_DRAW = 200
_MOST_KEPT_VALUES = 100_000_000  # the frozen layers' outputs stay in memory up to this size


def exact_risk(predictor: Predictor, sample: Sample) -> float:
    """Return the mean loss on the sample of a predictor without noise."""
    score, chunk_size = predictor.scorer(sample.examples)

    def total_loss(examples: Examples) -> np.ndarray:
        totals = [
            predictor.loss.total(score(examples.subset(rows)), examples.labels(rows))
            for rows in examples.chunks(chunk_size)
        ]
        return np.array(sum(totals))

    return float(sample.errors(total_loss)) / sample.n


def each_loss(predictor: Predictor, examples: Examples) -> np.ndarray:
    """Return the loss of a predictor without noise on each of the examples, in their order."""
    return predictor.loss.each(all_scores(predictor, examples), examples.labels())


def all_scores(classifier: Predictor, examples: Examples) -> np.ndarray:
    """Return the classifier's scores, with a row for each example."""
    score, chunk_size = classifier.scorer(examples)
    return np.concatenate([score(examples.subset(rows)) for rows in examples.chunks(chunk_size)])


def worst_excess(loss: Loss, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return, for each example, the most by which the loss of `own` scores can exceed the `other`.

    The label is unknown, so this tries every label at which the excess can be largest.
    """
    require(
        not loss.name.startswith("tolerance"), "unlabelled inputs cannot bound a tolerance loss"
    )
    if loss.task == CLASSES:
        candidates = [np.full(len(own), label) for label in range(own.shape[1])]
    elif loss.task == LABELS:
        candidates = [other > 0]  # the worst case is that the other predictor is exactly right
    else:
        candidates = [other.astype(np.float64)]
    if loss.name.startswith("squared"):
        # A square grows ever faster, so the worst target lies beyond `other`, just at the cap.
        apart = other.astype(np.float64) - own
        distance = np.sqrt(np.mean(apart**2, axis=1, keepdims=True))
        candidates.append(own + apart * math.sqrt(loss.top) / np.where(distance, distance, 1))
    worst = np.asarray(0)
    for labels in candidates:
        worst = np.maximum(worst, loss.each(own, labels) - loss.each(other, labels))
    return worst


def drawn_again(
    stored: StoredPosterior, prior_variances: list[float], rng: np.random.Generator
) -> tuple[list[np.ndarray], float]:
    """Return the weights that this stream draws from a posterior Q, and ln(dQ/dP) at them."""
    posterior = stored.gaussian
    weights = []
    log_ratio = 0.0
    for mean, covariance, prior_mean, prior_variance in zip(
        posterior.mean, posterior.covariances, stored.prior_mean, prior_variances, strict=True
    ):
        covariance.require_orthogonal()
        deviations = np.sqrt(covariance.variances, dtype=np.float64)
        noise = deviations * rng.standard_normal(mean.shape)
        drawn = mean + covariance.rotate(noise)
        log_ratio += stats.norm.logpdf(noise, 0, deviations).sum()
        log_ratio -= stats.norm.logpdf(drawn, prior_mean, math.sqrt(prior_variance)).sum()
        weights.append(drawn.astype(np.float32))
    return weights, log_ratio


def gibbs_risk(
    network: StochasticModel, posterior: Gaussian, sample: Sample, rng: np.random.Generator
) -> tuple[float, float]:
    """Return an estimate of the posterior's risk on the sample, and its standard error."""
    feature_count = len(sample.examples) * network.feature_size
    if not network.keeps_features and feature_count < _MOST_KEPT_VALUES:
        network.keep_features(sample.examples)
    standard_errors = []  # one for each part of the sample that is estimated by itself

    def total_loss(examples: Examples) -> np.ndarray:
        # An example with a gap that the model cannot fill has the full loss.
        is_lost = network.classifier.unfilled(examples)
        usable = examples.subset(~is_lost)
        if not usable:
            return np.array(is_lost.sum())
        risks = _risks_of_draws(network, posterior, usable, rng)
        share = usable.unit_count / sample.n
        standard_errors.append(float(np.std(risks, ddof=1)) / math.sqrt(_DRAWS) * share)
        return np.array(np.mean(risks) * len(usable) + is_lost.sum())

    risk = float(sample.errors(total_loss)) / sample.n
    return risk, math.hypot(*standard_errors)


def _risks_of_draws(
    network: StochasticModel, posterior: Gaussian, examples: Examples, rng: np.random.Generator
) -> list[float]:
    """Draw networks, and return the risk of each on the next few examples of a shuffled cycle."""
    classifier = network.classifier
    size = max(_LEAST_ROWS_PER_DRAW, math.ceil(len(examples) / _DRAWS))
    size = min(size, len(examples))
    rows_by_draw = np.resize(rng.permutation(len(examples)), (_DRAWS, size))
    risks = []
    for rows in track(rows_by_draw, "drawing"):
        weights = posterior.sample(rng)
        some = examples.subset(rows)
        loss = 0.0
        for chunk in some.chunks(network.chunk):
            part = some.subset(chunk)
            outputs = network.outputs_at(weights, network.features_of(part))
            loss += classifier.loss.total(classifier.scores(outputs), part.labels())
        risks.append(loss / size)
    return risks


def stated_plan(network: StochasticModel, n: int, is_trained: bool) -> tuple[int, int]:
    """Return the number of passes and the block size that the guides give for this network."""
    if is_trained and network.head:
        samples = min(4_000_000, 160_000_000 // network.classifier.classes)
        return min(500, math.ceil(samples / n)), 1
    if is_trained and network.is_dense:
        return math.ceil(min(1_000_000, 100 * n) / n), 1
    if network.per_example:
        samples = min(150_000, 100 * n) if network.is_dense else min(50_000, 20 * n)
        return math.ceil(samples / n), 1
    samples = min(4000, 4 * n)
    block = min(math.ceil(n / samples), network.chunk)
    return math.ceil(samples * block / n), block
