"""DP-SGD on any Keras classifier, in inference mode, with settings that need no tuning."""

import math

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.accounting import Mechanism
from thesis_repro.ch3_privacy.dp_sgd import PrivateTrainer, Recipe, sampling_rate
from thesis_repro.ch3_privacy.model_clipping import model_clipped_sum
from thesis_repro.gibbs.sites import LinearSite
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.networks.mlp import Weights

_EPOCHS, _LEAST_STEPS, _BATCH_SIZE = 12, 300, 1000
_AVERAGED = 0.4


def private_recipe(
    network: StochasticModel,
    n: int,
    epochs: int | None,
    rate: float | None,
    noise_multiplier: float | None,
) -> Recipe:
    """From the architecture and n alone. It expects inputs whose entries are of about size 1."""
    sampled = sampling_rate(min(_BATCH_SIZE, math.ceil(n / 25)), n)
    steps = math.ceil(epochs / sampled if epochs else max(_LEAST_STEPS, _EPOCHS / sampled))
    # The whole run tells about as much of one example as a single Gaussian of this
    # signal-to-noise ratio. Fewer examples need more of it, and can afford more.
    signal = min(0.2, 0.03 * (60_000 / n) ** 0.3)
    noise = noise_multiplier or max(1.0, float(f"{sampled * math.sqrt(steps) / signal:.3g}"))
    signal = sampled * math.sqrt(steps) / noise
    fans = [site.fan_in for site in network.sites if isinstance(site, LinearSite)]
    width = math.sqrt(max(fans, default=16))
    clip = max(0.25 * width, 1.0)
    # The noise that each weight gathers is then about the size of an initial weight.
    rate = rate or 1.5 * signal * n / (steps * clip * width)
    return Recipe(Mechanism(noise, sampled, steps), rate, clip, _AVERAGED)


def train_model_privately(
    network: StochasticModel,
    features: Features,
    y: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Weights:
    """The matrices of the network's sites. Its own, where they start, must not have seen data."""
    variables = [tf.Variable(matrix) for matrix in network.mean]
    specs = [tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype) for tensor in features]
    trainer = PrivateTrainer(variables, model_clipped_sum(network, variables), specs)
    return trainer.train(network.mean, [np.asarray(each) for each in features], y, recipe, rng)
