"""This module fits the VI posteriors of thesis 2.3, and measures what each fit achieved."""

import numpy as np

from thesis_repro.ch2_variational.settings import Variational
from thesis_repro.gibbs.posterior import Gaussian, diagonal, isotropic, kl_divergence
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.lab.descent import ObjectiveChange, mean_cross_entropy, warn_if_above_start
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.networks.training import require_finite
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.cache import Values

_CHECKED_EXAMPLES = 5000


def as_stochastic(weights: mlp.Weights, x: np.ndarray) -> StochasticModel:
    """Return one of the thesis's networks as the library takes it, with noise on every layer."""
    return StochasticModel(KerasPredictor(mlp.build_model(weights)), (), [x[:PROBE_SIZE]])


def fit_mean_field(
    space: Workspace, network: TrainedNetwork, beta: float, prior_variance: float
) -> Gaussian:
    """Return the diagonal posterior round the trained weights that Adam finds for (2.3)."""
    settings = space.settings(Variational)
    problem = network.problem
    # Adam's steps ignore the gradient's scale, so one on a log variance is half that on its root.
    rate = settings.rate / 2 if settings.parameter == "log_variance" else settings.rate

    def compute() -> Values:
        # TF-Probability takes seconds to import, and a run from the cache does not need it.
        from thesis_repro.gibbs.mean_field import MeanField

        rng = space.random("variational", problem.name, beta, prior_variance)
        objective = MeanField(
            as_stochastic(network.weights, problem.x),
            prior_variance=prior_variance,
            kl_weight=1 / (beta * len(problem.y)),
            estimator=settings.estimator,
            rng=rng,
        )
        objective.minimiser(rate).run(
            [problem.x], problem.y, epochs=settings.epochs, batch_size=settings.batch_size, rng=rng
        )
        variances = require_finite(objective.variances(), "--vi_rate")
        posterior = diagonal(network.weights, variances)
        found = objectives(space, network, posterior, beta, prior_variance)
        fit = f"{problem.name}: VI at beta {beta:g} and deviation {prior_variance**0.5:.3g}"
        warn_if_above_start(fit, found["start"], found["end"], "--vi_rate")
        return {"variances": variances}

    recipe = [settings.epochs, rate, settings.batch_size, settings.estimator]
    values = space.cached("variational", [network.digest, beta, prior_variance, recipe], compute)
    return diagonal(network.weights, values["variances"])


def objectives(
    space: Workspace,
    network: TrainedNetwork,
    posterior: Gaussian,
    beta: float,
    prior_variance: float,
) -> ObjectiveChange:
    """Return (2.3) at the isotropic posterior where VI starts, and at the fitted one.

    Both are estimated on the same examples with the same noise, so that their difference stands
    out. Both leave out the KL between the means, which no variance changes.
    """
    problem = network.problem
    start = isotropic(network.weights, prior_variance)

    def value(candidate: Gaussian) -> float:
        rng = space.random("variational objective", problem.name)
        rows = rng.permutation(len(problem.y))[:_CHECKED_EXAMPLES]
        loss = mean_cross_entropy(_sampled_logits(candidate, problem.x[rows], rng), problem.y[rows])
        return loss + kl_divergence(candidate, start) / (beta * len(problem.y))

    return {"start": value(start), "end": value(posterior)}


def _sampled_logits(posterior: Gaussian, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each example's logits under a network of its own from a diagonal posterior."""
    inputs = x
    for mean, covariance in zip(posterior.mean, posterior.covariances, strict=True):
        variances = np.broadcast_to(covariance.variances, mean.shape).astype(np.float32)
        deviations = np.sqrt(inputs**2 @ variances[:-1] + variances[-1])
        noise = rng.standard_normal(deviations.shape, np.float32)
        outputs = inputs @ mean[:-1] + mean[-1] + deviations * noise
        inputs = np.maximum(outputs, 0)
    return outputs
