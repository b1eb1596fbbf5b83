"""The quicker ways to train, against Keras's own layers."""

import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from thesis_repro.ch1_spectral.convnet import build_convnet, logits_of
from thesis_repro.networks import compat, convolutions
from thesis_repro.networks.locally_connected import LocallyConnected2D


def assert_same_with_gradients(quick, model, rng, operation):
    x = tf.constant(rng.normal(size=(3, *model.input_shape[1:])), tf.float32)
    sources = [x, *map(compat.raw, model.trainable_variables)]

    def results(function):
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs = function(x)
            loss = tf.nn.l2_loss(outputs)
        return [outputs, *map(tf.convert_to_tensor, tape.gradient(loss, sources))]

    traced = tf.function(lambda: results(quick)).get_concrete_function()
    assert any(operation in each.type for each in traced.graph.get_operations())
    for found, expected in zip(traced(), results(model), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


def test_skipping_zero_errors(zoo, rng):
    parts = layers.Conv2D(7, (5, 4)), layers.MaxPool2D(), layers.ReLU()
    model = zoo.randomise(zoo.chain((9, 11, 21), *parts), rng)
    assert_same_with_gradients(
        lambda x: convolutions.pooled_outputs(model, x), model, rng, "PyFunc"
    )


@pytest.mark.parametrize("kind", [layers.Conv2D, LocallyConnected2D])
@pytest.mark.parametrize("channels", [(2,), (3, 2), (2, 2, 3)])
def test_chapter_1s_shortcuts(kind, channels, zoo, rng):
    model = zoo.randomise(build_convnet(kind, channels, rng), rng)
    assert_same_with_gradients(lambda x: logits_of(model, x), model, rng, "MaxPool")
