"""Cached studies of a trained network's last layer (thesis 3.3)."""

from typing import Any

from thesis_repro.ch3_privacy import latent
from thesis_repro.ch3_privacy.private_runs import private_points, private_runs, thesis_recipes
from thesis_repro.ch3_privacy.settings import Latent
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.series import Series, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp


def last_layer_series(space: Workspace, network: TrainedNetwork) -> Series:
    """DP-SGD on the last layer alone. The layers below were not private: no certificate."""
    problem = latent.latent_problem(network)
    widths = [problem.x.shape[1], problem.classes]
    start = mlp.initial_weights(widths, space.random("last layer", problem.name))
    runs = private_runs(space, problem, start, thesis_recipes(space, problem))
    points = private_points(space, problem, runs, certified=False)
    return series(problem, "dp_sgd_last_layer", points)


def clouds(space: Workspace, network: TrainedNetwork) -> dict[str, Any]:
    shown = space.settings(Latent).shown
    return space.cached(
        "latent",
        ["clouds", network.digest, shown],
        lambda: {"classes": latent.class_clouds(latent.latent_problem(network), shown)},
    )


def linear_errors(space: Workspace, network: TrainedNetwork) -> dict[str, float]:
    settings = space.settings(Latent)

    def compute() -> dict[str, float]:
        problem = latent.latent_problem(network)
        rng = space.random("discriminative layer", problem.name)
        layers = {
            "generative": latent.generative_layer(problem.x, problem.y, problem.classes),
            "discriminative": latent.discriminative_layer(problem, settings, rng),
        }
        return {kind: mlp.error_rate([w], problem.x, problem.y) for kind, w in layers.items()}

    recipe = [settings.epochs, settings.rate, settings.batch_size]
    return space.cached("latent", ["errors", network.digest, recipe], compute)


def dimension(space: Workspace, network: TrainedNetwork) -> int:
    tolerance = space.settings(Latent).tolerance
    return space.cached(
        "latent",
        ["dimension", network.digest, tolerance],
        lambda: {"count": latent.intrinsic_dimension(latent.latent_problem(network), tolerance)},
    )["count"]
