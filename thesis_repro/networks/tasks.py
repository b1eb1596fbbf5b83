"""What a model's outputs mean: one class, several labels, or numbers.

Only `scores` enters a bound. All else shapes training and posteriors.
"""

import numpy as np
import tensorflow as tf

from thesis_repro.data.labels import CLASSES, LABELS, NUMBERS
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks.graph.decisions import threshold_of
from thesis_repro.networks.graph.model_graph import Graph

_SHARPNESS = 6.0


class PredictionTask:
    """The meaning of a model's outputs, and the smooth losses that suit it."""

    def __init__(self, steps: Graph, outputs: int, loss: Loss) -> None:
        self.width, self._loss = outputs, loss  # the number of scores

    def observe(self, outputs: np.ndarray) -> None:
        """Learn what form the outputs have, from those of a few examples."""

    def scores(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return the scores that the loss judges, with a row for each example."""
        return tf.reshape(tf.cast(outputs, tf.float32), (-1, self.width))

    def logits(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return the outputs in the form that `surprise` takes."""
        return self.scores(outputs)

    def surprise(self, logits: tf.Tensor, y: tf.Tensor, smoothing: float = 0) -> tf.Tensor:
        """Return the training loss of each example."""
        raise NotImplementedError

    def sampled_surprise(self, logits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return a sum over the examples, whose squared gradient estimates the Fisher matrix."""
        raise NotImplementedError

    def smooth_losses(self, logits: tf.Tensor, y: tf.Tensor, power: tf.Tensor) -> tf.Tensor:
        """Return 1 - p^q for each example, where -ln p is its surprise and q is `power`."""
        return _softened(self.surprise(logits, y), power)

    def smooth_risk(self, logits: tf.Tensor, y: tf.Tensor, power: tf.Tensor) -> tf.Tensor:
        """Return the mean of the smooth losses, divided by their `power`.

        It is the training loss at a power of 0, and near a bounded loss at 1.
        """
        return self._mean(self.smooth_losses(logits, y, power), y) / power

    def rough_risk(self, logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return an estimate of the batch's risk, which needs no gradient."""
        return self.smooth_risk(logits, y, tf.constant(1.0))

    def as_columns(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels as numbers that good logits would follow, and those logits' places."""
        return y.astype(np.float32), np.arange(self.width)

    def _mean(self, values: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(values)


class OneClass(PredictionTask):
    """The task in which each example has one class, and the highest score predicts it."""

    def __init__(self, steps: Graph, outputs: int, loss: Loss) -> None:
        super().__init__(steps, max(2, outputs), loss)
        self._threshold = threshold_of(steps) if outputs == 1 else None
        self._gives_probabilities = self._threshold == 0.5

    def observe(self, outputs: np.ndarray) -> None:
        """Note whether the outputs are probabilities: not negative, and with a sum of 1."""
        outputs = outputs[np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)]
        if self._threshold is None and len(outputs):
            sums = np.allclose(outputs.sum(axis=1), 1, atol=0.01)
            self._gives_probabilities = bool(sums and outputs.min() >= 0)

    def scores(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return a score for each class. A single output competes with its threshold."""
        outputs = tf.cast(outputs, tf.float32)
        if self._threshold is None:
            return outputs
        column = tf.reshape(outputs, (-1, 1))
        return tf.concat([tf.zeros_like(column) + self._threshold, column], axis=1)

    def logits(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return a logit for each class, also where the model ends in a softmax or a sigmoid."""
        logits = getattr(outputs, "_keras_logits", None)
        if logits is not None:
            outputs = tf.cast(logits, tf.float32)
            if self._threshold is None:
                return outputs
            # A single logit is that of class 1, against a 0 for class 0.
            return tf.pad(tf.reshape(outputs, (-1, 1)), [(0, 0), (1, 0)])
        scores = self.scores(outputs)
        if not self._gives_probabilities:
            return scores
        if self._threshold is not None:
            scores = tf.stack([1 - scores[:, 1], scores[:, 1]], axis=1)
        return tf.math.log(scores + 1e-20)

    def surprise(self, logits: tf.Tensor, y: tf.Tensor, smoothing: float = 0) -> tf.Tensor:
        """Return each example's cross-entropy, times the weight of its class."""
        if smoothing:
            targets = (1 - smoothing) * tf.one_hot(y, self.width) + smoothing / self.width
            found = tf.nn.softmax_cross_entropy_with_logits(targets, logits)
        else:
            found = tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits)
        return found * self._weights(y) if self._loss.class_weights else found

    def sampled_surprise(self, logits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the summed cross-entropy for labels drawn from the model's own predictions."""
        labels = tf.random.stateless_categorical(logits, 1, seed)[:, 0]
        labels = tf.minimum(labels, self.width - 1)  # logits of NaN give no class
        mean = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        return mean * tf.cast(tf.shape(logits)[0], tf.float32)

    def smooth_losses(self, logits: tf.Tensor, y: tf.Tensor, power: tf.Tensor) -> tf.Tensor:
        """Return the smooth losses of the logits, rescaled so that their size does not matter."""
        sharp = _sharpened(logits - tf.reduce_mean(logits, axis=1, keepdims=True))
        return _softened(tf.nn.sparse_softmax_cross_entropy_with_logits(y, sharp), power)

    def rough_risk(self, logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the batch's error rate, in which a tie is an error."""
        beaten = tf.math.count_nonzero(logits < tf.gather(logits, y[:, None], batch_dims=1), 1)
        return self._mean(tf.cast(beaten < self.width - 1, tf.float32), y)

    def as_columns(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a column of 0 and 1 for each class that occurs, and those classes."""
        return (y[:, None] == np.unique(y)).astype(np.float32), np.unique(y)

    def _weights(self, y: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.constant(self._loss.class_weights, tf.float32), y)

    def _mean(self, values: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        if not self._loss.class_weights:
            return tf.reduce_mean(values)
        return tf.reduce_sum(values * self._weights(y)) / tf.reduce_sum(self._weights(y))


class SeveralLabels(PredictionTask):
    """The task in which any of several labels may apply, each with a sigmoid or a logit."""

    def __init__(self, steps: Graph, outputs: int, loss: Loss) -> None:
        super().__init__(steps, outputs, loss)
        try:
            self._threshold = threshold_of(steps)
        except UserError as error:
            raise UserError(
                f"The loss {loss.name} needs a sigmoid or a logit for each label. End the model "
                f"with Dense({outputs}) or Dense({outputs}, 'sigmoid')."
            ) from error

    def scores(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return a score for each label, which is positive where the label is predicted."""
        return super().scores(outputs) - self._threshold

    def logits(self, outputs: tf.Tensor) -> tf.Tensor:
        """Return a logit for each label, also where the model ends in a sigmoid."""
        logits = getattr(outputs, "_keras_logits", None)
        values = super().scores(outputs if logits is None else logits)
        if logits is None and self._threshold:
            return tf.math.log(values + 1e-20) - tf.math.log(1 - values + 1e-20)
        return values

    def surprise(self, logits: tf.Tensor, y: tf.Tensor, smoothing: float = 0) -> tf.Tensor:
        """Return each example's binary cross-entropy, averaged over the labels."""
        targets = (1 - smoothing) * tf.cast(y, tf.float32) + smoothing / 2
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits), axis=1)

    def sampled_surprise(self, logits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return the summed surprise for labels drawn from the model's own predictions."""
        labels = tf.random.stateless_uniform(tf.shape(logits), seed) < tf.sigmoid(logits)
        return tf.reduce_sum(self.surprise(logits, labels)) * self.width**0.5

    def smooth_losses(self, logits: tf.Tensor, y: tf.Tensor, power: tf.Tensor) -> tf.Tensor:
        """Return the smooth losses of the logits, rescaled so that their size does not matter."""
        sharp = _sharpened(logits)
        each = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(y, tf.float32), sharp)
        return tf.reduce_mean(_softened(each, power), axis=1)


class Numbers(PredictionTask):
    """The task of regression. Misses are measured in units of the loss's tolerance or cap."""

    def surprise(self, logits: tf.Tensor, y: tf.Tensor, smoothing: float = 0) -> tf.Tensor:
        """Return each example's mean absolute miss, rounded off near zero."""
        misses = (logits - tf.cast(y, tf.float32)) / self._loss.parameter
        return tf.reduce_mean(tf.sqrt(tf.square(misses) + 0.01) - 0.1, axis=1)

    def sampled_surprise(self, logits: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return a sum whose gradient is that of a Gaussian likelihood at sampled targets."""
        noise = tf.random.stateless_normal(tf.shape(logits), seed)
        return tf.reduce_sum(noise * logits) * 3 / (self._loss.parameter * self.width**0.5)


TASKS: dict[str, type[PredictionTask]] = {
    CLASSES: OneClass,
    LABELS: SeveralLabels,
    NUMBERS: Numbers,
}


def _sharpened(logits: tf.Tensor) -> tf.Tensor:
    """Return the logits rescaled to a fixed root mean square over the batch."""
    return _SHARPNESS * logits * tf.math.rsqrt(tf.reduce_mean(tf.square(logits)) + 1e-12)


def _softened(surprise: tf.Tensor, power: tf.Tensor) -> tf.Tensor:
    """Return 1 - p^power, where -ln p is the surprise."""
    return -tf.math.expm1(-power * surprise)
