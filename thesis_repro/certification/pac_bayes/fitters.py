"""Each fitter leads from a prior to posteriors. A poor one costs only tightness."""

import dataclasses
import math

import numpy as np
import tensorflow as tf

from thesis_repro.bounds import choices
from thesis_repro.certification.pac_bayes.pipeline import Fit, Prior
from thesis_repro.gibbs.head import HeadPrior, fit_head
from thesis_repro.gibbs.learning import Descent, minimise_bound
from thesis_repro.gibbs.search import Search, Target
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.training import require_finite
from thesis_repro.wording import argument

_BATCH_SIZE, _EPOCHS, _LEAST_STEPS = 250, 6, 1000
_COLD_RATE, _WARM_RATE, WARM_STEPS = 0.05, 0.005, 200
_MOST_HEAD_ROWS = 60_000  # it holds them all in memory


@dataclasses.dataclass
class CurvatureSearch:
    """This fitter keeps the model as the mean, and shapes the noise by the loss's curvature."""

    delta: float  # what the search expects its bound to get
    seed: int
    screened: list[tuple[str, float, float]] = dataclasses.field(default_factory=list)

    def __call__(self, prior: Prior) -> list[Fit]:
        """Return the best posterior that the search finds in each family."""
        network = prior.network
        target = Target(network, network.mean, prior.mean, prior.examples_to_fit())
        search = Search(target, self.delta, self.seed)
        trials = search.best_of_each_family()
        if not network.is_dense:
            # A full estimate costs far more than the search here, so only the winner gets one.
            trials = trials[:1]
        self.screened += search.screened
        return [
            Fit(
                trial.family.name,
                trial.posterior(),
                trial.variances,
                choices.variance_unions(trial.variances),
                is_runner_up=trial is not trials[0],
            )
            for trial in trials
        ]


@dataclasses.dataclass
class HeadDescent:
    """This fitter minimises the bound by L-BFGS, where only a last Dense layer is noisy."""

    max_information: float

    def __call__(self, prior: Prior) -> list[Fit]:
        """Return the one posterior that the minimisation ends at."""
        network, examples = prior.network, prior.examples_to_fit()
        n = len(examples)
        examples = examples.subset(slice(None, None, math.ceil(n / _MOST_HEAD_ROWS)))
        assert network.head
        rows = np.asarray(
            network.head.extend(tf.cast(network.features_of(examples)[0], tf.float32))
        )
        require_finite(
            [np.square([rows.max(), rows.min()])], f"{argument('rate')}, or the size of the inputs"
        )
        nats = self.max_information + math.log(2 * math.sqrt(n)) + 5
        first, is_fixed = prior.variance or first_variance(network), bool(prior.variance)
        start = HeadPrior(prior.mean[0], first, is_fixed, nats, n)
        gaussian, variance = fit_head(
            rows, examples.labels(), start, network.classifier.loss.class_weights
        )
        unions = [] if is_fixed else choices.variance_unions([variance])
        return [Fit("rotated", gaussian, [variance], unions)]


@dataclasses.dataclass
class AdamDescent:
    """This fitter learns a diagonal Gaussian over any layers, and the prior's variances."""

    descent: Descent
    rng: np.random.Generator

    def __call__(self, prior: Prior) -> list[Fit]:
        """Return the one posterior that the descent ends at."""
        network, examples = prior.network, prior.examples_to_fit()
        learnt = minimise_bound(network, prior.mean, examples, self.descent, self.rng)
        variances = list(learnt.prior_variances)
        unions = choices.variance_unions(variances if self.descent.per_layer else variances[:1])
        return [Fit("diagonal", learnt.posterior(), variances, unions)]


def cold_descent(
    network: StochasticModel, n: int, epochs: int | None, rate: float | None
) -> Descent:
    """Return the settings for a descent that starts at the initial weights."""
    steps = math.ceil((epochs or _EPOCHS) * n / min(_BATCH_SIZE, n))
    steps = steps if epochs else max(steps, _LEAST_STEPS)
    return Descent(steps, rate or _COLD_RATE, _BATCH_SIZE, first_variance(network))


def warm_descent(network: StochasticModel) -> Descent:
    """Return the settings for a trained prior, which wants little noise and little movement."""
    return Descent(WARM_STEPS, _WARM_RATE, _BATCH_SIZE, quiet_variance(network))


def quiet_variance(network: StochasticModel) -> float:
    """Return the declared variance whose noise is about a tenth of the size of the weights."""
    return choices.nearest_variance(first_variance(network) / 100)


def first_variance(network: StochasticModel) -> float:
    """Return the declared variance whose noise is of about the size of the prior's weights."""
    energy = np.mean(np.concatenate([np.square(matrix).ravel() for matrix in network.mean]))
    return choices.nearest_variance(float(energy) or 1.0)
