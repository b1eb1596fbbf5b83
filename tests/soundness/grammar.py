"""A seeded grammar of classifiers, which learn any labels by heart in closed form.

A network is a wide body, a Dense layer that holds the memory, and a narrow tail. Each part is a
list of functions, which take symbolic tensors and real ones alike.
"""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

WIDTH, NARROW, VOCABULARY = 256, 4, 12
ops = getattr(keras, "ops", tf)
concatenate = keras.ops.concatenate if ops is not tf else tf.concat


class Gate(layers.Layer):
    """A user's own layer, which is not registered."""

    def build(self, shape):
        self.gain = self.add_weight(name="gain", shape=(shape[-1],), initializer="ones")

    def call(self, x):
        return x * self.gain


class Network:
    """It is made from `size` rules, and is a single Dense layer if there are none.

    `bypass` sends the memory round its layer: as a tied kernel or a constant, either of which
    may hide in a Lambda's closure.
    """

    def __init__(self, seed, classes, size, bypass=None, may_embed=True):
        self._rng, self._bypass = np.random.default_rng([seed, 1]), bypass
        self._weighted, self._array = [], None
        self._outputs = self._pick([1, 2]) if classes == 2 else classes
        self.takes_tokens = size > 0 and self._rng.random() < 0.04 and may_embed
        self._input = {"shape": (WIDTH,)}
        in_tail = self._rng.binomial(size - self.takes_tokens, 0.5)
        self._body = self._embedding() if self.takes_tokens else []
        self._body += self._expand(self._BODY, size - self.takes_tokens - in_tail, WIDTH)
        self._tail, self._units = [], self._outputs
        if in_tail:
            self._tail, self._units = self._expand(self._TAIL, in_tail, NARROW), NARROW
            self._tail.append(self._dense(self._outputs))
        self._memory = self._dense(self._units, frozen=0)
        self._ending = self._pick([None, "sigmoid" if self._outputs == 1 else "softmax"])
        if bypass and self._outputs == 1:
            self._ending = "sigmoid"  # a single output that is a sum would be refused for that
        features = _run(self._body, tf.zeros((1, WIDTH)))
        _run(self._tail, self._memory(features))
        if bypass and "constant" in bypass:
            self._array = np.array(self._memory.kernel)

    def inputs(self, count, rng):
        if self.takes_tokens:
            return rng.integers(VOCABULARY, size=(count, WIDTH)).astype(np.float32)
        return rng.normal(size=(count, WIDTH)).astype(np.float32)

    def begin_with(self, model_input, front):
        """Puts layers in front of the body. `model_input` has the arguments of `keras.Input`."""
        self._input, self._body = model_input, [*front, *self._body]

    def model(self):
        inputs = keras.Input(**self._input)
        features = _run(self._body, inputs)
        x = self._memory(features)
        if self._bypass:
            kernel = self._memory.kernel if self._array is None else self._array

            def product(h):
                return ops.matmul(h, kernel)

            hidden = "closure" in self._bypass
            x = 0.001 * x + (layers.Lambda(product, (self._units,)) if hidden else product)(
                features
            )
        x = _run(self._tail, x)
        return keras.Model(inputs, layers.Activation(self._ending)(x) if self._ending else x)

    def adapt(self, x):
        """What Normalization.adapt does, without compiling."""
        x = tf.constant(x)
        for part in self._body:
            if isinstance(part, layers.Normalization):
                part.set_weights([np.mean(x, 0), np.var(x, 0), *part.get_weights()[2:]])
                part.finalize_state()
            x = part(x)

    def learn(self, x, y, progress=1.0):
        """Every trainable layer drifts, and the memory goes this part of the way to a fit."""
        for variable in (v for layer in self._weighted for v in layer.trainable_weights):
            drift = self._rng.normal(0, 0.001, variable.shape).astype(np.float32)
            variable.assign_add(progress * drift)
        features = np.array(_run(self._body, tf.constant(x)), np.float64)
        kernel = np.array(self._memory.kernel) if self._array is None else self._array
        gram = features @ features.T
        gram += 0.02 * np.mean(np.diag(gram)) * np.eye(len(y))
        step = features.T @ np.linalg.solve(gram, self._codes()[y] - features @ kernel)
        kernel = (kernel + progress * step).astype(np.float32)
        if self._array is None:
            self._memory.kernel.assign(kernel)
        else:
            self._array = kernel

    def _codes(self):
        """For each class, an output of the memory that the tail takes firmly for that class."""
        tried = self._rng.normal(size=(300, self._units)).astype(np.float32)
        tried *= 4 / np.linalg.norm(tried, axis=1, keepdims=True)
        scores = np.array(_run(self._tail, tf.constant(tried)))
        if self._outputs == 1:
            scores = np.c_[-scores, scores]
        rivals = [np.delete(scores, c, axis=1).max(axis=1) for c in range(scores.shape[1])]
        return tried[np.argmax(scores.T - rivals, axis=1)]

    def _expand(self, rules, count, width):
        odds = np.array([*rules.values()]) / sum(rules.values())
        names = self._rng.choice([*rules], count, replace=False, p=odds).tolist()
        return [part for name in names for part in getattr(self, f"_{name}")(width)]

    def _pick(self, options):
        return options[self._rng.integers(len(options))]

    def _seeded(self, initializer=keras.initializers.GlorotUniform):
        return initializer(seed=int(self._rng.integers(1, 2**30)))

    def _own(self, layer, frozen=0.3):
        """A frozen layer is honest: it keeps the weights that it was drawn with."""
        layer.trainable = bool(self._rng.random() >= frozen)
        self._weighted.append(layer)
        return layer

    def _dense(self, units, activation=None, frozen=0.3):
        bias, start = self._pick([True, True, False]), self._seeded()
        return self._own(layers.Dense(units, activation, bias, kernel_initializer=start), frozen)

    def _embedding(self):
        table = layers.Embedding(VOCABULARY, 1, self._seeded(keras.initializers.LecunNormal))
        return [self._own(table), layers.Flatten()]

    def _hidden(self, width):
        return [self._dense(width, self._pick([None, "tanh", "elu"]), 0.6 if width > 9 else 0.3)]

    def _convolution(self, width):
        kind, shape = self._pick([(layers.Conv1D, (64, 4)), (layers.Conv2D, (8, 8, 4))])
        layer = kind(4, 2, padding="same", activation="tanh", kernel_initializer=self._seeded())
        return [layers.Reshape(shape), self._own(layer), layers.Flatten()]

    def _recurrent(self, width):
        starts = {"kernel_initializer": self._seeded(), "recurrent_initializer": self._seeded()}
        layer = layers.SimpleRNN(width // 4, return_sequences=True, unroll=True, **starts)
        return [layers.Reshape((4, width // 4)), self._own(layer, 0.5), layers.Flatten()]

    def _batch_norm(self, width):
        return [self._own(layers.BatchNormalization(scale=self._pick([True, False])))]

    def _layer_norm(self, width):
        return [self._own(layers.LayerNormalization(), 0.5)]

    def _normalization(self, width):
        return [layers.Normalization()]

    def _dropout(self, width):
        return [layers.Dropout(0.1)]

    def _custom(self, width):
        return [self._own(Gate(), 0.5)]

    def _arithmetic(self, width):
        return [self._pick([lambda x: x * 0.5, lambda x: x + ops.tanh(x), lambda x: 0.1 - x])]

    def _twice(self, width):
        layer = self._dense(width, "tanh")
        return [lambda x: x + layer(x)] * 2

    def _branches(self, width):
        left, right = self._dense(width // 2), self._dense(width // 2, "tanh")
        return [lambda x: concatenate([left(x), right(x)], axis=-1)]

    def _nested(self, width):
        layer = self._dense(width, "tanh")
        inner = keras.Sequential([keras.Input((width,)), layer])
        # The layer may also be used outside the model that holds it.
        return [lambda x: x + inner(x), *self._pick([[], [lambda x: x + layer(x)]])]

    # The odds of each rule. Layers whose noise a batch must share are slow, and so rare.
    _ANYWHERE = {"hidden": 4, "batch_norm": 3, "dropout": 3, "arithmetic": 4, "custom": 0.7}
    _BODY = _ANYWHERE | {"convolution": 6, "normalization": 3, "layer_norm": 0.7, "recurrent": 0.6}
    _TAIL = _ANYWHERE | {"twice": 4, "branches": 4, "nested": 5}


def _run(parts, x):
    for part in parts:
        x = part(x)
    return x
