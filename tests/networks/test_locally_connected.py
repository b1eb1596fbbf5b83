import keras
import numpy as np
import pytest
import tensorflow as tf

from thesis_repro import LocallyConnected2D
from thesis_repro.networks.compat import keras_2


@pytest.mark.parametrize(("size", "use_bias"), [(3, True), ((2, 4), False), (1, True)])
def test_outputs_and_gradients_equal_keras_2s(size, use_bias, rng):
    x = tf.constant(rng.normal(size=(5, 7, 6, 2)), tf.float32)
    weights, results = None, []
    for kind in (keras_2().layers.LocallyConnected2D, LocallyConnected2D):
        layer = kind(3, size, activation="relu", use_bias=use_bias)
        layer(x)
        weights = weights or [rng.normal(size=w.shape) for w in layer.get_weights()]
        layer.set_weights(weights)
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = layer(x)
            loss = tf.reduce_sum(tf.sin(outputs))
        results.append([outputs, *tape.gradient(loss, [x, *layer.trainable_variables])])
    for theirs, ours in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_model_with_the_layer_saves_and_loads(tmp_path, rng):
    model = keras.Sequential([keras.Input((5, 4, 2)), LocallyConnected2D(3, (2, 3), "relu")])
    model.save(tmp_path / "model.keras")
    x = rng.normal(size=(2, 5, 4, 2))
    np.testing.assert_array_equal(keras.models.load_model(tmp_path / "model.keras")(x), model(x))


@pytest.mark.parametrize("shape", [(2, 5, 1), (None, 5, 1), (5, 5)])
def test_inputs_that_do_not_fit_are_refused(shape):
    with pytest.raises(ValueError, match="'local'"):
        LocallyConnected2D(1, 3, name="local")(keras.Input(shape))
