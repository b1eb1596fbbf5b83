"""Small classifiers of every kind that `certify` takes, in the Keras that both stacks share."""

import keras
import numpy as np
from keras import layers

from thesis_repro.data.model_inputs import checked_examples, input_arrays
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.predictors.keras_model import KerasPredictor, input_specs


class Gate(layers.Layer):
    """A user's own layer, which is not registered."""

    def build(self, shape):
        self.gain = self.add_weight(name="gain", shape=(shape[-1],), initializer="ones")

    def call(self, x):
        return x * self.gain


def chain(shape, *parts, dtype=None):
    return keras.Sequential([keras.Input(shape, dtype=dtype), *parts])


def dense(outputs=3, activation=None):
    return chain((4,), layers.Dense(6, "relu"), layers.Dense(outputs, activation))


def normalised():
    adapted = layers.Normalization()
    adapted.adapt(np.random.default_rng(0).normal(1, 2, (50, 4)).astype(np.float32))
    return chain(
        (4,),
        adapted,
        layers.Normalization(mean=[0.5, 0, 1, 0], variance=[1, 2, 3, 4]),
        layers.Dense(5, use_bias=False),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.Dropout(0.5),
        layers.BatchNormalization(center=False, scale=False),
        layers.Dense(3, "softmax"),
    )


def residual():
    inputs = keras.Input((6, 5, 2))
    inner = chain((3, 3, 3), layers.Conv2D(3, 2, padding="same", dilation_rate=2, use_bias=False))
    x = layers.Conv2D(3, (2, 3), 2, "same", activation="relu")(layers.RandomFlip()(inputs))
    x = layers.BatchNormalization()(x + inner(x, training=False))
    return keras.Model(inputs, layers.Dense(3)(layers.GlobalAveragePooling2D()(x)))


def sequence():
    causal = layers.Conv1D(3, 2, padding="causal", dilation_rate=2, activation="tanh")
    return chain((5, 2), causal, layers.Dense(2), layers.Flatten(), layers.Dense(1, "sigmoid"))


def siamese():
    inputs = {name: keras.Input((3,)) for name in ("left", "right")}
    shared = layers.Dense(4, "tanh")
    gap = layers.Lambda(lambda pair: pair[0] - pair[1])([shared(x) for x in inputs.values()])
    return keras.Model(inputs, layers.Dense(2)(gap))


def recurrent():
    parts = (
        layers.Embedding(6, 3, mask_zero=True),
        layers.Dense(3),
        layers.SimpleRNN(4),
        layers.Dense(3),
    )
    return chain((4,), *parts, dtype="int32")


def custom():
    return chain((4,), layers.Dense(5), layers.LayerNormalization(), Gate(), layers.Dense(3))


def randomise(model, rng):
    """Any weights will do, so long as the biases and the statistics are not their defaults."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            randomise(layer, rng)
        elif not isinstance(layer, layers.Normalization) and layer.weights:
            weights = [rng.normal(0, 0.8, w.shape) for w in layer.get_weights()]
            if isinstance(layer, layers.BatchNormalization):
                weights[-1] = 0.3 + abs(weights[-1])
            layer.set_weights(weights)
    return model


def inputs_for(model, count, rng):
    def one(tensor):
        shape = (count, *tensor.shape[1:])
        whole = "int" in str(tensor.dtype)
        return rng.integers(6, size=shape, dtype=np.int32) if whole else rng.normal(size=shape)

    pairs = zip(input_specs(model), model.inputs, strict=True)
    arrays = {spec.name: one(tensor) for spec, tensor in pairs}
    arrays = {k: v if v.dtype == np.int32 else v.astype(np.float32) for k, v in arrays.items()}
    return arrays if len(arrays) > 1 else next(iter(arrays.values()))


def predicted(model, x):
    outputs = np.asarray(model(x, training=False))
    return (outputs[:, 0] > 0.5).astype(int) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def stochastic(model, x, y, frozen=()):
    classifier = KerasPredictor(model)
    arrays = input_arrays(x, classifier.specs, "x")
    examples = checked_examples(arrays, y.astype(np.int32), classifier.specs, "x")
    return StochasticModel(classifier, frozen, examples.inputs(slice(None))), examples


def task(count, rng, classes=3):
    """Gaussian blobs that overlap a little."""
    y = rng.integers(classes, size=count)
    return (rng.normal(size=(count, 4)) + 3 * np.eye(4)[y]).astype(np.float32), y


def solver(rng, classes=3):
    """A linear model for the blobs as if trained, and its initial weights."""
    start = chain((4,), layers.Dense(classes))
    start.set_weights([rng.normal(0, 0.1, (4, classes)), np.zeros(classes)])
    model = chain((4,), layers.Dense(classes))
    model.set_weights([start.get_weights()[0] + np.eye(4, classes), np.full(classes, 0.01)])
    return model, start
