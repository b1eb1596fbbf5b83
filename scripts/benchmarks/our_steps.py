"""This script serves runs of DP-SGD as `train` makes them: our_steps.py dense|convolutional N."""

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
    from thesis_repro.bounds.privacy import Mechanism
    from thesis_repro.dp import sgd
    from thesis_repro.gibbs.stochastic import StochasticModel
    from thesis_repro.predictors.keras_model import KerasPredictor

    model, rng = build(kind), random_stream(0)
    x, y = rng.random((10_000, *model.input_shape[1:]), np.float32), rng.integers(10, size=10_000)
    network = StochasticModel(KerasPredictor(model), [], [x[:3]])
    trainer = sgd.PrivateTrainer(network, [x])
    recipe = sgd.Recipe(Mechanism(1.0, 250 / len(y), steps), 0.15)
    for _ in sys.stdin:
        trainer.train(network.mean, [x], y, recipe, rng)
        print(flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
