"""The numbers that `fit` and `evaluate` report for a `PacBayesModel`. None is a certificate."""

import keras
import tensorflow as tf

from thesis_repro.certification.pac_bayes_model.objectives import Objective


class Logs:
    """These are the metrics, in a plain object so that Keras does not count them as weights.

    Attributes:
        recent_risk: A running mean of the sampled risk over the last batches of training.
    """

    def __init__(self) -> None:
        self._loss = keras.metrics.Mean(name="loss")
        self._risk = keras.metrics.Mean(name="sampled_risk")
        self._kl = _Latest("kl")
        self._bound = _Latest("estimated_bound")
        self.recent_risk = tf.Variable(0.5, trainable=False)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        """Keras reads and resets these metrics, in this order."""
        return [self._loss, self._risk, self._kl, self._bound]

    def examples_so_far(self) -> tf.Tensor:
        """Return how many examples have been recorded since the metrics were reset."""
        return tf.cast(self._risk.count, tf.int64)

    def record(
        self,
        objective: Objective,
        value: tf.Tensor,
        risk: tf.Tensor,
        kl: tf.Tensor,
        size: tf.Tensor,
    ) -> None:
        """Add a batch of `size` examples, with the objective's value and the sampled risk on it."""
        self._loss.update_state(value, sample_weight=size)
        self._risk.update_state(risk, sample_weight=size)
        self._kl.update_state(kl)
        self._bound.update_state(objective.estimated_bound(self._risk.result(), kl))


class _Latest(keras.metrics.Metric):
    """This metric is the last value that it was given, where most are a mean over the epoch."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self._latest = self.add_weight(name="latest", shape=(), initializer="zeros")

    def update_state(self, value: tf.Tensor) -> None:
        self._latest.assign(value)

    def result(self) -> tf.Tensor:
        return tf.convert_to_tensor(self._latest)
