"""This module runs DP-SGD on a dense ReLU network with TF-Privacy's clipping and noise.

TF-Privacy has no sampler, and its Keras classes divide by the actual batch size. The certificate
needs Poisson batches and the expected size, so the batches and the update are ours.
"""

import functools

import numpy as np
import tensorflow as tf
from tensorflow_privacy.privacy.fast_gradient_clipping import (
    clip_grads,
    gradient_clipping_utils,
    layer_registry,
)

from thesis_repro.dp.sgd import Recipe, poisson_batch
from thesis_repro.networks import kernel_ops, mlp
from thesis_repro.progress import track


class TfPrivacyTrainer:
    """A trainer runs thesis Algorithm 1 on networks of one shape.

    Fast clipping is right only where each layer with weights is dense and is used once. The
    trainer builds its own model, so that this always holds.
    """

    def __init__(self, shapes: tuple[tuple[int, ...], ...]) -> None:
        self._model = mlp.build_model([np.zeros(shape, np.float32) for shape in shapes])
        # The batch dimension is open, because Poisson batches vary in size and may be empty.
        inputs = tf.TensorSpec([None, shapes[0][0] - 1], tf.float32)
        signature = [inputs, tf.TensorSpec([None], tf.int32), tf.TensorSpec([])]
        self._clipped_sums = tf.function(self._clip, input_signature=signature, autograph=False)

    def train(
        self,
        start: mlp.Weights,
        x: np.ndarray,
        y: np.ndarray,
        recipe: Recipe,
        rng: np.random.Generator,
        label: str = "DP-SGD",
    ) -> mlp.Weights:
        """Return the weights that one run outputs. `start` must not depend on the data."""
        mechanism = recipe.mechanism
        self._model.set_weights(mlp.split_biases(start))
        examples = kernel_ops.share(np.asarray(x, np.float32)), tf.constant(y, tf.int32)
        seed = int(rng.integers(1, 2**31 - 1))
        step = tf.function(
            functools.partial(self._step, recipe, seed, *examples), autograph=False
        ).get_concrete_function(tf.TensorSpec([None], tf.int64))
        averaged = max(1, round(recipe.averaged_fraction * mechanism.steps))
        totals = [np.zeros_like(part) for part in mlp.split_biases(start)]
        for remaining in track(range(mechanism.steps, 0, -1), label):
            rows = poisson_batch(len(y), mechanism.sampling_rate, rng)
            step(tf.convert_to_tensor(rows, tf.int64))
            if remaining <= averaged:
                for total, part in zip(totals, self._model.get_weights(), strict=True):
                    total += part
        return mlp.join_biases([total / np.float32(averaged) for total in totals])

    def _clip(self, x: tf.Tensor, y: tf.Tensor, clip: tf.Tensor) -> list[tf.Tensor]:
        """Return the sum of the examples' clipped gradients, for each variable.

        These are the steps of TF-Privacy's `compute_clipped_gradients_and_outputs`, except that it
        runs the network a second time for the losses that it already had.
        """
        losses = []

        def keep_losses(labels: tf.Tensor, logits: tf.Tensor, _weights: None) -> tf.Tensor:
            losses.append(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
            return losses[-1]

        registry = layer_registry.make_default_layer_registry()
        with tf.GradientTape() as tape:
            norms = clip_grads.compute_gradient_norms(
                self._model, registry, x, y, per_example_loss_fn=keep_losses
            )
        scales = clip_grads.compute_clip_weights(clip, norms)
        return list(tape.gradient(losses, self._model.trainable_variables, [scales]))

    def _step(self, recipe: Recipe, seed: int, x: tf.Tensor, y: tf.Tensor, rows: tf.Tensor) -> None:
        """Clip the gradients of these rows, add the noise once, and descend."""
        # TF-Privacy's noise takes no seed. Set while tracing, this one holds for this graph alone,
        # whose noise then goes on from one step to the next.
        tf.random.set_seed(seed)
        expected_size = recipe.mechanism.sampling_rate * y.shape[0]
        noisy_sums = gradient_clipping_utils.add_aggregate_noise(
            self._clipped_sums(tf.gather(x, rows), tf.gather(y, rows), recipe.clip),
            expected_size,
            recipe.clip,
            recipe.mechanism.noise_multiplier,
            loss_reduction="sum",
        )
        for variable, noisy_sum in zip(self._model.trainable_variables, noisy_sums, strict=True):
            tf.raw_ops.ResourceApplyGradientDescent(
                var=variable.handle, alpha=recipe.rate / expected_size, delta=noisy_sum
            )


@functools.lru_cache(maxsize=4)
def tf_privacy_trainer(shapes: tuple[tuple[int, ...], ...]) -> TfPrivacyTrainer:
    """Return the trainer for layers of these shapes, whose clipping is compiled once."""
    return TfPrivacyTrainer(shapes)
