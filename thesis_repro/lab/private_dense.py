"""DP-SGD on a dense ReLU network, with TF-Privacy's gradient norms where that is installed."""

import functools

import numpy as np
import tensorflow as tf

from thesis_repro.dp.clipping import dense_norms
from thesis_repro.dp.sgd import PrivateTrainer, Recipe
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import compat, mlp
from thesis_repro.predictors.keras_model import KerasPredictor


def train_privately(
    start: mlp.Weights,
    x: np.ndarray,
    y: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
    label: str = "DP-SGD",
) -> mlp.Weights:
    trainer = dense_trainer(tuple(layer.shape for layer in start))
    return trainer.train(start, [x], y, recipe, rng, label)


@functools.lru_cache(maxsize=4)
def dense_trainer(shapes: tuple[tuple[int, ...], ...]) -> PrivateTrainer:
    model = mlp.build_model([np.zeros(shape, np.float32) for shape in shapes])
    blank = [np.zeros((1, shapes[0][0] - 1), np.float32)]
    network = StochasticModel(KerasPredictor(model), [], blank)
    return PrivateTrainer(network, blank, _privacy_norms if compat.HAS_TF_PRIVACY else dense_norms)


def _privacy_norms(inputs: tf.Tensor, errors: tf.Tensor, has_bias: bool) -> tf.Tensor:
    # Its whole routine would run the network twice, and silently exceeds the clip on many models.
    from tensorflow_privacy.privacy.fast_gradient_clipping.registry_functions import einsum_utils

    return einsum_utils.compute_fast_einsum_squared_gradient_norm(
        "...b,bc->...c", inputs, errors, "c" if has_bias else None
    )
