import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from thesis_repro.dp.clipping import model_clipped_sum
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks import compat
from thesis_repro.networks.graph.purity import PROBE_SIZE


def with_dropout(zoo):
    return zoo.chain((4,), layers.Dense(5, "tanh"), layers.Dropout(0.5), layers.Dense(3))


def clipper(zoo, model, x, y):
    network, examples = zoo.stochastic(model, x, y)
    features = network.features_of(examples)
    specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in features]
    summed = tf.function(
        model_clipped_sum(network, [*map(tf.Variable, network.mean)]),
        input_signature=[specs, tf.TensorSpec([None], tf.int32), tf.TensorSpec([])],
    )

    def clipped(rows, clip):
        batch = [tf.gather(each, tf.constant(rows, tf.int32)) for each in features]
        found = summed(batch, tf.constant(y[rows], tf.int32), tf.constant(clip))
        return np.concatenate([np.ravel(each) for each in found])

    return clipped


def with_convolutions(zoo):
    shared, first = layers.Conv2D(2, 3, padding="same"), layers.Input((7, 6, 2))
    maps = shared(layers.MaxPool2D()(shared(first)))
    maps = layers.Conv2D(3, 2, 2, "same", activation="relu", use_bias=False)(maps)
    rows = layers.Conv1D(3, 2, padding="causal", dilation_rate=2)(layers.Reshape((4, 3))(maps))
    return keras.Model(first, layers.Dense(3)(layers.Flatten()(layers.Dense(2, "tanh")(rows))))


class Tokens(layers.Layer):
    def call(self, x):
        return tf.reshape(x, (tf.shape(x)[0], -1, x.shape[-1]))  # a graph cannot know the length


def with_tokens(zoo):
    ends = layers.Conv1D(2, 2), layers.GlobalAveragePooling1D()
    return zoo.chain((3, 2, 4), layers.Dense(4), Tokens(), layers.Dense(4, "tanh"), *ends)


OWN = {"tokens": with_tokens, "dropout": with_dropout, "convolutions": with_convolutions}


@pytest.mark.parametrize("name", [*OWN, "siamese", "custom", "recurrent"])
def test_the_sum_is_that_of_explicit_gradients_of_the_keras_model(name, zoo, rng):
    model = zoo.randomise(OWN[name](zoo) if name in OWN else getattr(zoo, name)(), rng)
    x, y = zoo.inputs_for(model, 6, rng), rng.integers(2, size=6)
    variables, gradients = [compat.raw(each) for each in model.trainable_variables], []
    for row in range(6):
        with tf.GradientTape() as tape:
            logits = model(tf.nest.map_structure(lambda a, row=row: a[[row]], x), training=False)
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(y[[row]], logits)
        parts = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        gradients.append(np.concatenate([np.ravel(part) for part in parts]))
    norms = np.linalg.norm(gradients, axis=1, keepdims=True)
    clip = float(np.median(norms))
    expected = np.sum(gradients * np.minimum(1, clip / norms), axis=0)
    np.testing.assert_allclose(clipper(zoo, model, x, y)([*range(6)], clip), expected, atol=2e-4)


@pytest.mark.parametrize("name", ["dense", "normalised"])
def test_an_empty_batch_gives_zero_and_an_overflowing_example_stays_within_the_clip(name, zoo, rng):
    x, y = zoo.task(14, rng)
    x[13] = 3e38
    clipped = clipper(zoo, zoo.randomise(getattr(zoo, name)(), rng), x, y)
    assert not clipped([], 1.0).any()
    assert np.linalg.norm(clipped([0, 1, 13], 1.0) - clipped([0, 1], 1.0)) <= 1 + 1e-5


@pytest.mark.parametrize("name", ["normalised", "residual", "sequence"])
def test_a_whole_batch_gives_what_one_example_at_a_time_does(name, zoo, rng, monkeypatch):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    x, y = zoo.inputs_for(model, 6, rng), rng.integers(2, size=6)
    x[5] = 3e38
    at_once = clipper(zoo, model, x, y)
    found = at_once([*range(5)], 0.3)
    assert not at_once([], 0.3).any()
    assert np.linalg.norm(at_once([*range(6)], 0.3) - found) <= 0.3 + 1e-5
    monkeypatch.setattr(StochasticModel, "per_example", False)
    np.testing.assert_allclose(found, clipper(zoo, model, x, y)([*range(5)], 0.3), atol=1e-5)


class Swap(layers.Layer):
    def call(self, x):
        return tf.transpose(x, (1, 0, 2))


def test_a_time_major_layer_is_never_clipped_by_time_step(zoo, rng):
    def network(length):
        ends = layers.GlobalAveragePooling1D(), layers.Dense(2)
        model = zoo.chain((length, 3), Swap(), layers.Dense(4), Swap(), *ends)
        return zoo.stochastic(model, zoo.inputs_for(model, 6, rng), np.arange(6) % 2)[0]

    assert not network(PROBE_SIZE + 1).per_example
    # Its first axis then has the probe's size, as a batch would.
    with pytest.raises(UserError, match="mixes the examples"):
        network(PROBE_SIZE)
