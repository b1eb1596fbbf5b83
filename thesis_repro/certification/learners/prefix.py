"""Train a prior on a prefix in the usual way, with dropout, batch statistics and augmentation."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import nearest_variance
from thesis_repro.certification.learners.trained_prior import TrainedPriorLearner
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.graph.frozen_part import VALUES_IN_MEMORY, FrozenPart, rows_of
from thesis_repro.networks.graph.pretrained import changes_in_training
from thesis_repro.networks.training import Minimiser
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

_BATCH_SIZE = 64
_EPOCHS, LEAST_STEPS = 10, 1500
_RATE, _WEIGHT_DECAY, _SMOOTHING = 0.004, 0.05, 0.1
_QUIET_LOGITS = 0.1


class PrefixLearner(TrainedPriorLearner):
    """This learner trains on a random part of the data, and proves its bounds on the rest."""

    adapts_in_training = True

    def prior_model(self) -> keras.Model:
        """Adapt the network's preprocessing to the prefix, train it there, and return it."""
        adapted = KerasPredictor(self.adapted_start(), loss=self.loss)
        rng = random_stream(self.seed, "prior", "prefix")
        return train_on_prefix(adapted, self.prefix, self.options.epochs, self.options.rate, rng)

    def prior_variance(self, network: StochasticModel) -> float:
        """Return the variance at which noise hardly changes the scores on the prefix."""
        features = network.features_of(self.prefix.subset(slice(1000)))[0]
        energy = float(tf.reduce_mean(tf.reduce_sum(tf.square(features), axis=1))) + 1
        return nearest_variance(_QUIET_LOGITS**2 / energy)


def train_on_prefix(
    classifier: KerasPredictor,
    prefix: Examples,
    epochs: int | None,
    rate: float | None,
    rng: np.random.Generator,
) -> keras.Model:
    """Train the model by AdamW, with a rate that rises and then falls to zero, and return it.

    Nothing here sees an example outside the prefix.
    """
    steps, probed = classifier.graph, classifier.probe(prefix.inputs(slice(1)))
    cut = FrozenPart(steps, [*filter(changes_in_training, steps.layers)], probed)

    def loss(features: list[tf.Tensor], y: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        logits = classifier.logits(cut.finish(features, _in_training))
        return tf.reduce_mean(classifier.task.surprise(logits, y, _SMOOTHING))

    chunk = classifier.chunk_size(probed) if cut.backbone else 250
    features = cut.keep(prefix, chunk, tf.function(cut.front, reduce_retracing=True))
    per_epoch = math.ceil(len(prefix) / _BATCH_SIZE)
    epochs = epochs or max(_EPOCHS, math.ceil(LEAST_STEPS / per_epoch))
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
    return layer(*args, **kwargs)
