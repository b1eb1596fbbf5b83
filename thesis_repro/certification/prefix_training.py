"""Ordinary training on the prefix alone, with dropout, batch statistics and augmentation."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.certification.architecture import awaits_adapting
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.stochastic import require_room
from thesis_repro.networks import compat, graph
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.statistics import input_moments, normalising_steps
from thesis_repro.networks.training import Minimiser

_BATCH_SIZE = 64
_EPOCHS, _LEAST_STEPS = 10, 1500
_RATE, _WEIGHT_DECAY, _SMOOTHING = 0.004, 0.05, 0.1


def train_on_prefix(
    start: keras.Model,
    prefix: Examples,
    epochs: int | None,
    rate: float | None,
    rng: np.random.Generator,
) -> keras.Model:
    """AdamW, with a rate that rises and then falls to zero. Nothing here sees another example."""
    classifier = Classifier(start)
    for index, layer in normalising_steps(classifier):
        if awaits_adapting(layer):
            mean, variance = input_moments(classifier, index, prefix)
            # A column that is constant on the prefix need not be so elsewhere.
            compat.set_statistics(layer, mean, np.where(variance > 1e-12 * mean**2, variance, 1))
    classifier = Classifier(classifier.model)
    steps, probed = classifier.graph, classifier.probe(prefix.inputs(slice(1)))
    split = graph.split_before(steps, [*filter(_changes_in_training, steps.layers)], probed)

    @tf.function(reduce_retracing=True)
    def front(inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        values = graph.run(split.front, dict(zip(steps.inputs, inputs, strict=True)))
        return [values[slot] for slot in split.handed]

    def loss(features: list[tf.Tensor], y: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        values = graph.run(split.back, dict(zip(split.handed, features, strict=True)), _in_training)
        logits = classifier.logits(values[steps.outputs[0]])
        targets = (1 - _SMOOTHING) * tf.one_hot(y, classifier.classes)
        targets += _SMOOTHING / classifier.classes
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))

    require_room(len(prefix) * sum(probed[slot][0].shape.num_elements() for slot in split.handed))
    chunks = [front([*map(tf.constant, prefix.inputs(rows))]) for rows in prefix.chunks(250)]
    features = [tf.concat(parts, axis=0) for parts in zip(*chunks, strict=True)]
    del chunks
    per_epoch = math.ceil(len(prefix) / _BATCH_SIZE)
    epochs = epochs or max(_EPOCHS, math.ceil(_LEAST_STEPS / per_epoch))
    optimizer = keras.optimizers.AdamW(_schedule(rate or _RATE, epochs * per_epoch), _WEIGHT_DECAY)
    minimiser = Minimiser(loss, classifier.model.trainable_variables, optimizer)
    # Equal batches, because a last one of a few examples would upset the batch statistics.
    size = math.ceil(len(prefix) / per_epoch)
    minimiser.run(features, prefix.labels(), epochs=epochs, batch_size=size, rng=rng)
    return classifier.model


def _schedule(rate: float, steps: int) -> Any:
    rise = max(1, steps // 6)
    return keras.optimizers.schedules.CosineDecay(
        rate / 20, max(1, steps - rise), warmup_target=rate, warmup_steps=rise
    )


def _changes_in_training(layer: Any) -> bool:
    if not isinstance(layer, keras.layers.Layer):
        return False
    return bool(layer.trainable_weights) or compat.takes_training(layer)


def _in_training(layer: Any, args: Any, kwargs: Any) -> Any:
    return layer(*args, **(kwargs | {"training": True} if "training" in kwargs else kwargs))
