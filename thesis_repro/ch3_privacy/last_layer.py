"""This module runs and caches the studies of a trained network's last layer (thesis 3.3)."""

import numpy as np

from thesis_repro.ch3_privacy import latent
from thesis_repro.ch3_privacy.private_runs import private_points, private_runs, thesis_recipes
from thesis_repro.ch3_privacy.settings import Latent
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.series import Series, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.store.cache import Values


def last_layer_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return DP-SGD on the last layer alone, which has no certificate: the rest saw the data."""
    problem = latent.latent_problem(network)
    widths = [problem.x.shape[1], problem.classes]
    start = mlp.initial_weights(widths, space.random("last layer", problem.name))
    runs = private_runs(space, problem, start, thesis_recipes(space, problem))
    points = private_points(space, problem, runs, certified=False)
    return series(problem, "dp_sgd_last_layer", points)


def clouds(space: Workspace, network: TrainedNetwork) -> Values:
    """Return two classes as the last layer sees them, for Figures 3.2 and C.3."""
    shown = space.settings(Latent).shown

    def compute() -> Values:
        return {"classes": latent.class_clouds(latent.latent_problem(network), shown)}

    return space.cached("latent", ["clouds", network.digest, shown], compute)


def generative_errors(space: Workspace, network: TrainedNetwork) -> Values:
    """Return the generative layer's training error, for each way to invert the covariance.

    Thesis (3.17) has an inverse, which does not exist if a unit is dead. `generative` takes the
    pseudo-inverse. The other two take the formula at its word, and are None where that fails.
    """
    cutoff = space.settings(Latent).cutoff

    def compute() -> Values:
        problem = latent.latent_problem(network)
        layer = latent.generative_layer(problem.x, problem.y, problem.classes, cutoff)
        return {
            "generative": mlp.error_rate([layer], problem.x, problem.y),
            "dead_units": int(np.sum(~problem.x.any(axis=0))),
            "inverse_float64": latent.plain_inverse_error(problem, np.float64),
            "inverse_float32": latent.plain_inverse_error(problem, np.float32),
        }

    return space.cached("latent", ["generative errors", network.digest, cutoff], compute)


def discriminative_error(space: Workspace, network: TrainedNetwork) -> Values:
    """Return the training error of a softmax layer that is trained afresh, and its descent."""
    settings = space.settings(Latent)

    def compute() -> Values:
        problem = latent.latent_problem(network)
        layer, objective = latent.discriminative_layer(problem, settings, _stream(space, network))
        return {
            "discriminative": mlp.error_rate([layer], problem.x, problem.y),
            "discriminative_objective": objective,
        }

    key = ["discriminative error", network.digest, _recipe("discriminative", settings)]
    return space.cached("latent", key, compute)


def dimension(space: Workspace, network: TrainedNetwork) -> int:
    """Return the intrinsic dimension of the last layer's inputs, for Table 3.3."""
    settings = space.settings(Latent)

    def compute() -> dict[str, int]:
        problem = latent.latent_problem(network)
        return {"count": latent.intrinsic_dimension(problem, settings, _stream(space, network))}

    key = ["dimension", network.digest, _recipe(settings.classifier, settings), settings.tolerance]
    return space.cached("latent", key, compute)["count"]


def _stream(space: Workspace, network: TrainedNetwork) -> np.random.Generator:
    """Return the random numbers of the discriminative layer."""
    return space.random("discriminative layer", network.problem.name)


def _recipe(kind: str, settings: Latent) -> list[str | float]:
    """Return the settings that this kind of linear classifier reads."""
    if kind == "generative":
        return [kind, settings.cutoff]
    return [kind, settings.epochs, settings.rate, settings.batch_size]
