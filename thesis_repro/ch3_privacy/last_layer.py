"""Cached studies of a trained network's last layer (thesis 3.3)."""

from functools import partial
from typing import Any

import numpy as np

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

    def error(kind: str) -> dict[str, float]:
        problem = latent.latent_problem(network)
        layer = latent.linear_layer(kind, problem, settings, _stream(space, network))
        return {"error": mlp.error_rate([layer], problem.x, problem.y)}

    return {
        kind: space.cached(
            "latent", ["error", network.digest, _recipe(kind, settings)], partial(error, kind)
        )["error"]
        for kind in ("generative", "discriminative")
    }


def dimension(space: Workspace, network: TrainedNetwork) -> int:
    settings = space.settings(Latent)

    def compute() -> dict[str, int]:
        problem = latent.latent_problem(network)
        return {"count": latent.intrinsic_dimension(problem, settings, _stream(space, network))}

    key = ["dimension", network.digest, _recipe(settings.classifier, settings), settings.tolerance]
    return space.cached("latent", key, compute)["count"]


def _stream(space: Workspace, network: TrainedNetwork) -> np.random.Generator:
    return space.random("discriminative layer", network.problem.name)


def _recipe(kind: str, settings: Latent) -> list[Any]:
    if kind == "generative":
        return [kind, settings.cutoff]
    return [kind, settings.epochs, settings.rate, settings.batch_size]
