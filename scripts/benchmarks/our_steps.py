"""Serves runs of DP-SGD as `train` makes them: our_steps.py dense|convolutional STEPS.

It runs in the working tree and in version 0.1.0, whose trainer lived elsewhere.
"""

import importlib
import importlib.util
import sys
from typing import Any

import numpy as np

from thesis_repro.startup import import_tensorflow
from thesis_repro.store.hashing import random_stream


def build(kind: str) -> Any:
    import keras
    from keras import layers

    if kind == "dense":
        hidden = [layers.Dense(300, "relu"), layers.Dense(300, "relu")]
        return keras.Sequential([keras.Input((784,)), *hidden, layers.Dense(10)])
    hidden = [
        *(layers.Conv2D(16, 8, 2, "same", activation="relu"), layers.MaxPool2D(2, 1)),
        *(layers.Conv2D(32, 4, 2, activation="relu"), layers.MaxPool2D(2, 1)),
        *(layers.Flatten(), layers.Dense(32, "relu")),
    ]
    return keras.Sequential([keras.Input((28, 28, 1)), *hidden, layers.Dense(10)])


def main(kind: str, steps: int) -> None:
    import_tensorflow()
    import tensorflow as tf

    from thesis_repro.bounds.privacy import Mechanism
    from thesis_repro.gibbs import stochastic

    model, rng = build(kind), random_stream(0)
    x, y = rng.random((10_000, *model.input_shape[1:]), np.float32), rng.integers(10, size=10_000)
    network = stochastic.StochasticModel(stochastic.KerasPredictor(model), [], [x[:3]])
    # An editable install would supply the new module to the old package too, so look for the old.
    if not importlib.util.find_spec("thesis_repro.ch3_privacy.model_clipping"):
        sgd = importlib.import_module("thesis_repro.dp.sgd")
        trainer = sgd.PrivateTrainer(network, [x])
    else:
        sgd = importlib.import_module("thesis_repro.ch3_privacy.dp_sgd")
        clipping = importlib.import_module("thesis_repro.ch3_privacy.model_clipping")
        variables, inputs = [*map(tf.Variable, network.mean)], [tf.TensorSpec(model.input_shape)]
        summed = clipping.model_clipped_sum(network, variables)
        trainer = sgd.PrivateTrainer(variables, summed, inputs)
    recipe = sgd.Recipe(Mechanism(1.0, 250 / len(y), steps), 0.15)
    for _ in sys.stdin:
        trainer.train(network.mean, [x], y, recipe, rng)
        print(flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
