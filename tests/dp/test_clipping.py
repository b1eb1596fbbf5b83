import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from thesis_repro.dp.clipping import model_clipped_sum
from thesis_repro.networks import compat


def with_dropout(zoo):
    return zoo.chain((4,), layers.Dense(5, "tanh"), layers.Dropout(0.5), layers.Dense(3))


def clipper(zoo, model, x, y):
    network, examples = zoo.stochastic(model, x, y)
    summed = tf.function(model_clipped_sum(network, [*map(tf.Variable, network.mean)]))
    features = network.features_of(examples)

    def clipped(rows, clip):
        batch = [tf.gather(each, tf.constant(rows, tf.int32)) for each in features]
        found = summed(batch, tf.constant(y[rows], tf.int32), tf.constant(clip))
        return np.concatenate([np.ravel(each) for each in found])

    return clipped


@pytest.mark.parametrize("name", ["dropout", "siamese", "custom", "recurrent"])
def test_the_sum_is_that_of_explicit_gradients_of_the_keras_model(name, zoo, rng):
    model = zoo.randomise(with_dropout(zoo) if name == "dropout" else getattr(zoo, name)(), rng)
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
