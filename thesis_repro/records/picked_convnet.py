"""This module builds a small convolutional network that learns its features from picks alone."""

import math
from collections.abc import Sequence
from typing import TypedDict

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks.compat import raw
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.pool import Layout, Pool
from thesis_repro.picking.ranking import margins_of
from thesis_repro.records.convnet import moved, orthogonalised, random_maps
from thesis_repro.store.hashing import random_stream

layers = keras.layers

_BATCH_SIZE, _MOMENTUM, _SMOOTHING, _DECAY = 64, 0.8, 0.2, 0.05
_FORGETTING = 3  # as for the kernel head
# An example with a wider margin than this is scored only in every few rounds.
_WIDE_MARGIN, _ROUNDS_UNSCORED = 1.5, 5


class Training(TypedDict):
    """This gives the network's widths, and how it is trained in each round."""

    widths: Sequence[int]  # of its four convolutions
    shift: int  # the most pixels by which augmentation moves an image
    warp: float  # the deviation of each entry of its linear map
    flip: bool
    epochs: int  # over all the picks so far
    least_steps: int
    rate: float


def build(training: Training, shape: Sequence[int]) -> keras.Model:
    """Return the untrained network. It is small, because every round scores many images with it."""
    first, second, third, fourth = training["widths"]
    common = {"activation": "relu", "kernel_initializer": "he_normal"}
    return keras.Sequential(
        [
            keras.Input(tuple(shape)),
            layers.Rescaling(2.0, -0.5),
            layers.Conv2D(first, 5, 2, "same", **common),
            layers.Conv2D(second, 3, **common),
            layers.MaxPool2D(),
            layers.Conv2D(third, 3, 1, "same", **common),
            layers.Conv2D(fourth, 3, **common),
            layers.GlobalAveragePooling2D(),
            layers.Dense(10, name="head"),
        ]
    )


class ConvnetStudent:
    """It trains on augmented picks from where it was, and predicts with its averaged weights.

    Args:
        start: A network from `build`, with weights that no example has shaped. It is copied.
        training: How to train it.
        candidates: What the picks are chosen from.
    """

    block_size = 64

    def __init__(self, start: keras.Model, training: Training, candidates: Candidates) -> None:
        self._training, self._examples, self._pool = training, candidates.judged, candidates.pool
        self._rng = random_stream(candidates.seed, "picking", "convnet")
        self._latest, self._average = copy_model(start), copy_model(start)
        self._weights = [raw(weight) for weight in self._latest.weights]
        self._momenta = [tf.Variable(tf.zeros_like(weight)) for weight in self._weights]
        self._predict = tf.function(self._average)

    def start(self, layout: Layout) -> None:
        """Let all the scores tie, so that lots decide the first round."""
        self._scores = np.zeros((len(self._pool), 10), np.float32)
        self._rounds = self._picks = 0

    def update(self, picks: np.ndarray) -> None:
        """Train on all the picks so far, take that into the average, and score the pool anew."""
        kept = (self._picks / len(picks)) ** _FORGETTING
        trained = self._train(picks)
        pairs = zip(self._average.get_weights(), trained, strict=True)
        self._average.set_weights([kept * old + (1 - kept) * new for old, new in pairs])
        self._rounds, self._picks = self._rounds + 1, len(picks)
        self._score_again()

    def score(self, places: np.ndarray) -> np.ndarray:
        """Return the latest scores of these examples."""
        return np.asarray(self._scores[places])

    def export(self) -> keras.Model:
        """Return a copy of the averaged network."""
        return copy_model(self._average)

    def _train(self, picks: np.ndarray) -> list[np.ndarray]:
        """Take this round's steps, and return the mean of the weights after each."""
        training, rng = self._training, self._rng
        (x,), y = self._examples.inputs(picks), self._examples.labels(picks)
        steps = max(training["least_steps"], math.ceil(training["epochs"] * len(y) / _BATCH_SIZE))
        epochs = math.ceil(steps * _BATCH_SIZE / len(y))
        order = np.concatenate([rng.permutation(len(y)) for _ in range(epochs)])
        total = [tf.zeros_like(weight) for weight in self._weights]
        for rows in order[: steps * _BATCH_SIZE].reshape(steps, _BATCH_SIZE):
            mirrored = training["flip"] * rng.integers(2, size=_BATCH_SIZE)
            maps = random_maps(training["shift"], training["warp"], x.shape[1], mirrored, rng)
            total = self._step(total, x[rows], maps, y[rows])
        return [np.asarray(each) / steps for each in total]

    @tf.function
    def _step(
        self, total: list[tf.Tensor], images: tf.Tensor, maps: tf.Tensor, y: tf.Tensor
    ) -> list[tf.Tensor]:
        """Take one step with Nesterov's momentum, and return `total` plus the new weights."""
        inputs, rate = moved(images, maps), self._training["rate"]
        targets = tf.one_hot(y, 10) * (1 - _SMOOTHING) + _SMOOTHING / 10
        with tf.GradientTape() as tape:
            loss = tf.nn.softmax_cross_entropy_with_logits(targets, self._latest(inputs))
        gradients = tape.gradient(loss, self._weights)
        for weight, momentum, gradient in zip(self._weights, self._momenta, gradients, strict=True):
            ahead = gradient + _MOMENTUM * momentum.assign(_MOMENTUM * momentum + gradient)
            if weight.shape.rank > 1:
                move = orthogonalised(ahead)
            else:
                move = 0.2 * tf.math.l2_normalize(ahead)
            weight.assign_sub(rate * (move + _DECAY * weight))
        return [*map(tf.add, total, self._weights)]

    def _score_again(self) -> None:
        """Score the examples that are due. Whether one is follows from its own last margin."""
        margins = margins_of(ZERO_ONE, self._scores, self._pool.labels)
        is_everyones_turn = self._rounds % _ROUNDS_UNSCORED == 0
        due = np.flatnonzero(is_everyones_turn | ~(margins > _WIDE_MARGIN))
        if len(due):
            # An example's slot follows from its key, so it is rounded alike among any others.
            layout = Pool(self._pool.labels[due], self._pool.keys[due]).layout(self.block_size)
            self._scores[due] = layout.map(
                lambda places: np.asarray(self._predict(self._examples.inputs(due[places])[0]))
            )
