"""A prior from ordinary training on a prefix, with dropout, batch statistics and augmentation."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import nearest_variance
from thesis_repro.certification.learners.initial import InitialPrior
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import convolutions
from thesis_repro.networks.building.adaptation import adapt
from thesis_repro.networks.building.blend.network import trained_blend
from thesis_repro.networks.graph.frozen_part import VALUES_IN_MEMORY, FrozenPart, rows_of
from thesis_repro.networks.graph.pretrained import changes_in_training
from thesis_repro.networks.training import Minimiser
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

_BATCH_SIZE = 64
_EPOCHS, _LEAST_STEPS = 10, 1500
_RATE, _WEIGHT_DECAY, _SMOOTHING = 0.004, 0.05, 0.1
_QUIET_LOGITS = 0.1


class PrefixPrior(InitialPrior):
    is_trained = adapts = True

    def prefix_size(self) -> int:
        return self.options.prefix_size(self.examples.unit_count)

    def model(self) -> keras.Model:
        rng, options = random_stream(self.seed, "prior", "prefix"), self.options
        classifier = KerasPredictor(self.start, loss=self.loss)
        self.spare_tokens = adapt(classifier, self.prefix)
        classifier = KerasPredictor(classifier.model, loss=self.loss)
        return train_on_prefix(classifier, self.prefix, options.epochs, options.rate, rng)

    def variance(self, network: StochasticModel) -> float:
        """At which the noise hardly changes the scores on the prefix."""
        features = network.features_of(self.prefix.subset(slice(1000)))[0]
        energy = float(tf.reduce_mean(tf.reduce_sum(tf.square(features), axis=1))) + 1
        return nearest_variance(_QUIET_LOGITS**2 / energy)


def blend_on_prefix(prior: InitialPrior) -> keras.Model:
    """Train a prior whose architecture is a blank blend. This takes the place of its `model()`."""
    # Copying a model costs more than fitting a small blend, so the checked copy itself is adapted.
    blank = prior.architecture.first
    adapt(blank, prior.prefix)
    rng, options = random_stream(prior.seed, "prior", "blend"), prior.options
    return trained_blend(blank.model, prior.prefix, prior.loss, options.epochs, options.rate, rng)


def train_on_prefix(
    classifier: KerasPredictor,
    prefix: Examples,
    epochs: int | None,
    rate: float | None,
    rng: np.random.Generator,
) -> keras.Model:
    """AdamW, with a rate that rises and then falls to zero. Nothing here sees another example."""
    steps, probed = classifier.graph, classifier.probe(prefix.inputs(slice(1)))
    cut = FrozenPart(steps, [*filter(changes_in_training, steps.layers)], probed)

    def loss(features: list[tf.Tensor], y: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        logits = classifier.logits(cut.finish(features, _in_training))
        return tf.reduce_mean(classifier.task.surprise(logits, y, _SMOOTHING))

    chunk = classifier.chunk_size(probed) if cut.backbone else 250
    features = cut.keep(prefix, chunk, tf.function(cut.front, reduce_retracing=True))
    per_epoch = math.ceil(len(prefix) / _BATCH_SIZE)
    epochs = epochs or max(_EPOCHS, math.ceil(_LEAST_STEPS / per_epoch))
    optimizer = keras.optimizers.AdamW(_schedule(rate or _RATE, epochs * per_epoch), _WEIGHT_DECAY)
    minimiser = Minimiser(loss, classifier.model.trainable_variables, optimizer)
    # Equal batches, because a last one of a few examples would upset the batch statistics.
    size = math.ceil(len(prefix) / per_epoch)
    block, y = size * max(1, VALUES_IN_MEMORY // (size * cut.size)), prefix.labels()
    for _ in track(range(epochs), "training"):
        key, order = rng.integers(2**62), rng.permutation(len(y))
        for rows in np.split(order, range(block, len(y), block)):
            minimiser.follow(rows_of(features, rows), y[rows], np.arange(len(rows)), size, key)
    return classifier.model


def _schedule(rate: float, steps: int) -> Any:
    rise = max(1, steps // 6)
    return keras.optimizers.schedules.CosineDecay(
        rate / 20, max(1, steps - rise), warmup_target=rate, warmup_steps=rise
    )


def _in_training(layer: Any, args: Any, kwargs: Any) -> Any:
    kwargs = kwargs | {"training": layer.trainable} if "training" in kwargs else kwargs
    return convolutions.call(layer, *args, **kwargs)
