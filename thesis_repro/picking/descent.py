"""A student that trains any Keras model on the picks, by gradient descent from where it was."""

import math

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.networks.compat import Args, Kwargs, Layer, Nested
from thesis_repro.networks.graph.frozen_part import FrozenPart, rows_of
from thesis_repro.networks.graph.model_graph import call_plainly
from thesis_repro.networks.graph.pretrained import changes_in_training
from thesis_repro.networks.training import Minimiser, batches, require_finite
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.pool import Layout
from thesis_repro.picking.scoring import block_size_for
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_BATCH_SIZE, _STEPS_PER_CALL = 32, 10
_EPOCHS, _LEAST_STEPS, _LEAST_PREFIX_STEPS = 6, 40, 300
_RATE, _WEIGHT_DECAY = 0.004, 0.1
# The average keeps the share (picks before / picks now) to this power.
_FORGETTING = 3


class DescentStudent:
    """In each round it takes some steps of AdamW on the picks, at a rate that falls to zero.

    It predicts with an average of the weights over the last rounds. A round overreacts to its own
    picks, and the next would otherwise spend its picks on undoing that.

    A prefix trains the first predictor, and then supplies up to half of each round's rows.

    Args:
        network: The model to train in place. It must not have seen the candidates.
        candidates: What the picks are chosen from.
        prefix: Examples that may be used freely. There may be none.
        epochs: The passes over the picks in each round, or None for the default.
        rate: The learning rate at the start of each round, or None for the default.
    """

    def __init__(
        self,
        network: KerasPredictor,
        candidates: Candidates,
        prefix: Examples,
        epochs: int | None = None,
        rate: float | None = None,
    ) -> None:
        self._network, self._candidates, self._prefix = network, candidates, prefix
        self._epochs, self._rate = epochs, rate or _RATE
        self._rng = random_stream(candidates.seed, "picking", "descent")
        self.block_size = block_size_for(network, prefix)
        # The probe is made up, because it also settles what the outputs are taken for.
        probed = network.probe(network.blank_inputs(prefix.shapes))
        changing = [*filter(changes_in_training, network.graph.layers)]
        self._cut = FrozenPart(network.graph, changing, probed, by_position=True)
        batch = [tf.TensorSpec((None, *spec.shape), spec.dtype) for spec in prefix.specs]
        self._front = tf.function(self._cut.front, input_signature=[batch])
        self._back = tf.function(self._scores)
        self._optimizer = keras.optimizers.AdamW(self._rate, _WEIGHT_DECAY)
        self._minimiser = Minimiser(self._loss, network.model.trainable_variables, self._optimizer)
        # The rows to learn from, as the frozen front hands them on: the prefix, and then the picks.
        self._features: list[np.ndarray] = []
        self._labels = prefix.labels(slice(0))
        self._prefix_rows = self._picks = 0
        learnt = (weight for layer in changing for weight in layer.weights)
        self._weights = [each for each in learnt if np.array(each).dtype.kind == "f"]
        self._latest: list[np.ndarray] = []

    def start(self, layout: Layout) -> None:
        """Run the frozen front on every candidate once, and train on the prefix if there is one."""
        judged = self._candidates.judged
        self._positions = layout.positions
        self._is_lost = self._network.unfilled(judged)
        in_blocks = judged.subset(layout.blocks.ravel())
        self._kept = self._cut.keep(in_blocks, self.block_size, self._front)
        self._add(self._prefix)
        self._prefix_rows = len(self._labels)
        if self._prefix_rows:
            length = self._length(self._prefix_rows, _LEAST_PREFIX_STEPS)
            self._descend(batches(self._prefix_rows, length, self._rng))

    def update(self, picks: np.ndarray) -> None:
        """Train on all the picks so far, from where the last round ended, and average again."""
        self._add(self._candidates.rows_of(picks[self._picks :]))
        kept = (self._picks / len(picks)) ** _FORGETTING
        self._picks = len(picks)
        average = self._read_weights()
        self._set_weights(self._latest or average)
        self._train_on_picks()
        self._latest = self._read_weights()
        pairs = zip(average, self._latest, strict=True)
        self._set_weights([new + kept * (old - new) for old, new in pairs])

    def score(self, places: np.ndarray) -> np.ndarray:
        """Return the scores of one block. Before any training they all tie, so lots decide."""
        if not len(self._labels):
            scores = np.zeros((len(places), self._network.classes), np.float32)
        else:
            scores = np.asarray(self._back(rows_of(self._kept, self._positions[places])))
        return np.where(self._is_lost[places, None], np.nan, scores)

    def export(self) -> keras.Model:
        """Return a copy of the model as it is now."""
        require_finite(self._network.model.get_weights(), argument("rate"))
        return self._network.copy_of_model()

    def _read_weights(self) -> list[np.ndarray]:
        return [np.array(weight) for weight in self._weights]

    def _set_weights(self, arrays: list[np.ndarray]) -> None:
        for weight, array in zip(self._weights, arrays, strict=True):
            weight.assign(np.asarray(array, np.array(weight).dtype))

    def _train_on_picks(self) -> None:
        count = len(self._labels) - self._prefix_rows
        if not count:
            return
        length = self._length(count, _LEAST_STEPS)
        order = self._prefix_rows + batches(count, length, self._rng)
        if self._prefix_rows:
            beside = math.ceil(length * min(1, self._prefix_rows / count))
            # A few picks would otherwise be repeated so often that they drown the prefix.
            order = order[: (self._epochs or _EPOCHS) * count]
            order = np.concatenate([order, batches(self._prefix_rows, beside, self._rng)])
            order = self._rng.permutation(order)
        self._descend(order)

    def _add(self, examples: Examples) -> None:
        """Add these rows to those that it learns from, unless a gap in them is left unfilled."""
        examples = examples.subset(~self._network.unfilled(examples))
        if not examples:
            return
        new = [*map(np.asarray, self._cut.gather(examples, self.block_size, self._front))]
        if self._features:
            new = [np.concatenate(pair) for pair in zip(self._features, new, strict=True)]
        self._features = new
        self._labels = np.concatenate([self._labels, examples.labels()])

    def _length(self, count: int, least_steps: int) -> int:
        """Return how many rows a round goes through, if there are `count` to learn from."""
        if self._epochs:
            return self._epochs * count
        return max(_EPOCHS * count, least_steps * _BATCH_SIZE)

    def _descend(self, order: np.ndarray) -> None:
        # Every call has the same shapes, so that the steps compile once.
        size = _BATCH_SIZE * _STEPS_PER_CALL
        calls = math.ceil(len(order) / size)
        for call, rows in enumerate(np.resize(order, (calls, size))):
            self._optimizer.learning_rate.assign(self._rate * (1 - call / calls))
            features = [tf.constant(each[rows]) for each in self._features]
            self._minimiser.follow(features, self._labels[rows], np.arange(size), _BATCH_SIZE)

    def _loss(self, features: list[tf.Tensor], y: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        if not tf.executing_eagerly():
            # Keras 2's dropout mixes in the process's global seed, which a replay does not know.
            tf.compat.v1.get_default_graph().seed = 0
        logits = self._network.logits(self._cut.finish(features, _in_training))
        return tf.reduce_mean(self._network.task.surprise(logits, y))

    def _scores(self, features: list[tf.Tensor]) -> tf.Tensor:
        return self._network.scores(self._cut.finish(features, call_plainly))


def _in_training(layer: Layer, args: Args, kwargs: Kwargs) -> Nested:
    kwargs = kwargs | {"training": layer.trainable} if "training" in kwargs else kwargs
    return layer(*args, **kwargs)
