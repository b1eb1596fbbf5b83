"""DP-SGD on a dense ReLU network, with TF-Privacy's fast clipping where that is installed."""

import functools

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.dp.sgd import PrivateTrainer, Recipe
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.classifier import Classifier


def train_privately(
    start: mlp.Weights,
    x: np.ndarray,
    y: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
    label: str = "DP-SGD",
) -> mlp.Weights:
    trainer = dense_trainer(tuple(layer.shape for layer in start))
    if not compat.HAS_TF_PRIVACY:
        return trainer.train(start, [x], y, recipe, rng, label)
    return mlp.join_biases(trainer.train(mlp.split_biases(start), x, y, recipe, rng, label))


@functools.lru_cache(maxsize=4)
def dense_trainer(shapes: tuple[tuple[int, ...], ...]) -> PrivateTrainer:
    """It builds its own model, since TF-Privacy silently exceeds the clip on many others."""
    model = mlp.build_model([np.zeros(shape, np.float32) for shape in shapes])
    if not compat.HAS_TF_PRIVACY:
        blank = [np.zeros((1, shapes[0][0] - 1), np.float32)]
        return PrivateTrainer.of(StochasticModel(Classifier(model), [], blank), blank)
    # It takes seconds to import, and a run from the cache does not need it.
    from tensorflow_privacy.privacy.fast_gradient_clipping import clip_grads, layer_registry

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum")
    model.compile(loss=loss)
    registry = layer_registry.make_default_layer_registry()

    def summed(x: tf.Tensor, y: tf.Tensor, clip: tf.Tensor) -> list[tf.Tensor]:
        return clip_grads.compute_clipped_gradients_and_outputs(
            model, clip, registry, x, y, clipping_loss=loss
        )[0]

    return PrivateTrainer(model.trainable_variables, summed, tf.TensorSpec(model.input_shape))
