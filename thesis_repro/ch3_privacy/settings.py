"""Chapter 3's settings, from thesis 3.2.3 and 3.3.3."""

import dataclasses

from thesis_repro.settings import FRACTION, NON_NEGATIVE, PROBABILITY, Section, setting

Values = tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class DpSgd(Section):
    prefix = "dp_"
    noise_range: Values = setting((1.0, 20.0), "Noise multipliers.")
    noise_points: int = setting(10, "Noise multipliers on the grid.")
    batch_size: int = setting(250, "Expected size of a Poisson batch.")
    clip: float = setting(1.0, "Bound on the norm of each example's gradient.")
    rate: float = setting(0.15, "Learning rate (the thesis gives none).")
    mnist_steps: int = setting(800, "Steps.")
    cifar_steps: int = setting(2000, "Steps.")
    delta: float = setting(1e-5, "The delta at which epsilon is quoted.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Tuned(Section):
    prefix = "tuned_"
    batch_size: int = setting(1000, "Expected size of a Poisson batch.")
    steps: tuple[int, ...] = setting((100, 250), "Numbers of steps to try on the test split.")
    rates: Values = setting((0.25, 0.5, 1.0, 2.0), "Learning rates to try on the test split.")
    averaged_fraction: float = setting(0.3, "Last part of the iterates to average.", FRACTION)
    signals: Values = setting(
        (0.025, 0.035, 0.05), "Values of sampling rate * sqrt(steps) / noise; the union pays."
    )


@dataclasses.dataclass(frozen=True)
class Optimised(Section):
    prefix = "optimised_"
    priors: int = setting(2, "Private runs to start from: the best, then the next noisier ones.")
    penalties: Values = setting((0.003, 0.01, 0.03), "Weights of the distance from the prior.")
    epochs: int = setting(10, "Epochs of SGD for the posterior's mean.")
    rate: float = setting(0.15, "Learning rate.")
    batch_size: int = setting(250, "Batch size (the thesis gives none).")


@dataclasses.dataclass(frozen=True)
class Latent(Section):
    prefix = "latent_"
    shown: int = setting(300, "Examples of each class to draw in a picture.")
    epochs: int = setting(10, "Epochs of SGD for the discriminative last layer.")
    rate: float = setting(0.01, "Its learning rate.")
    batch_size: int = setting(128, "Its batch size.")
    tolerance: float = setting(
        0.005, "Rise in validation error that does not count as degrading.", NON_NEGATIVE
    )


@dataclasses.dataclass(frozen=True)
class Synthetic(Section):
    prefix = "synthetic_"
    dimensions: tuple[int, ...] = setting((1, 2, 5, 12, 30, 80, 200), "Dimensions.")
    noise_range: Values = setting((10.0, 1500.0), "Noise multipliers.")
    noise_points: int = setting(12, "Noise multipliers on the grid.")
    trials: int = setting(12, "Runs to average for each dimension and noise.")
    class_size: int = setting(1000, "Examples of each class.")
    separation: float = setting(4.0, "The second class's mean in every coordinate.")
    batch_size: int = setting(250, "Expected size of a Poisson batch.")
    steps: int = setting(80, "Steps.")
    rate: float = setting(0.15, "Learning rate (the thesis gives none).")
