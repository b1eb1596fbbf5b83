"""This module runs DP-SGD on a dense ReLU network, by either engine."""

import functools
from typing import Literal

import numpy as np

from thesis_repro.dp.sgd import PrivateTrainer, Recipe
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import mlp
from thesis_repro.predictors.keras_model import KerasPredictor

EngineName = Literal["tf_privacy", "fast"]


def train_privately(
    start: mlp.Weights,
    x: np.ndarray,
    y: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
    label: str = "DP-SGD",
    engine: EngineName = "fast",
) -> mlp.Weights:
    """Return the weights of one run of thesis Algorithm 1, by the engine `fast` or `tf_privacy`."""
    shapes = tuple(layer.shape for layer in start)
    if engine == "tf_privacy":
        # Only the thesis stack can import it.
        from thesis_repro.lab.tf_privacy_engine import tf_privacy_trainer

        return tf_privacy_trainer(shapes).train(start, x, y, recipe, rng, label)
    return dense_trainer(shapes).train(start, [x], y, recipe, rng, label)


@functools.lru_cache(maxsize=4)
def dense_trainer(shapes: tuple[tuple[int, ...], ...]) -> PrivateTrainer:
    """Return our own trainer for layers of these shapes, which is compiled once."""
    model = mlp.build_model([np.zeros(shape, np.float32) for shape in shapes])
    blank = [np.zeros((1, shapes[0][0] - 1), np.float32)]
    return PrivateTrainer(StochasticModel(KerasPredictor(model), [], blank), blank)
