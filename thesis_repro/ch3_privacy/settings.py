"""This module has chapter 3's settings, from thesis 3.2.3 and 3.3.3."""

import dataclasses

from thesis_repro.lab.problems import PROBLEMS
from thesis_repro.setting_fields import (
    FRACTION,
    NON_NEGATIVE,
    PROBABILITY,
    Section,
    one_of,
    setting,
)

Values = tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class DpSgd(Section):
    """These settings give the thesis's runs of DP-SGD, one for each noise multiplier."""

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
class Engine(Section):
    """This setting chooses the library that clips the gradients and adds the noise."""

    prefix = "dp_"
    engine: str = setting(
        "auto",
        "What clips and adds noise: tf_privacy, or fast (ours). auto takes TF-Privacy where it is "
        "installed.",
        one_of("auto", "tf_privacy", "fast"),
    )


@dataclasses.dataclass(frozen=True)
class Tuned(Section):
    """These settings give our runs, whose rate and steps are chosen on the test split."""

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
    """These settings say how the thesis fits a posterior's mean near a private prior."""

    prefix = "optimised_"
    priors: int = setting(1, "Private runs to start from: the best, then its neighbours.")
    penalties: Values = setting(
        (0.01, 0.03, 0.1, 0.3, 1.0), "Weights of the distance from the prior."
    )
    epochs: int = setting(10, "Epochs of SGD for the posterior's mean.")
    rate: float = setting(0.15, "Learning rate, which is cut where the objective rises.")
    batch_size: int = setting(2500, "Batch size (the thesis gives none).")
    chernoff_draws: int = setting(
        1000, "The m of the published bound's Chernoff term; 0 leaves it out.", NON_NEGATIVE
    )
    kl_divisor: str = setting(
        "variance",
        "What the published bound's KL divides by: the variance, or wrongly the deviation.",
        one_of("variance", "deviation"),
    )


@dataclasses.dataclass(frozen=True)
class Refined(Section):
    """These settings give our variant of `Optimised`, which can stay very near its prior."""

    prefix = "refined_"
    datasets: tuple[str, ...] = setting(
        ("mnist10", "mnist5", "mnist2"), "Problems that get this series.", one_of(*PROBLEMS)
    )
    priors: int = setting(2, "Private runs to start from: the best, then its neighbours.")
    penalties: Values = setting((0.1, 0.3, 1.0, 3.0), "Weights of the distance from the prior.")
    epochs: int = setting(4, "Epochs of SGD for the posterior's mean.")
    rate: float = setting(0.015, "Learning rate, which is cut where the objective rises.")
    batch_size: int = setting(500, "Batch size.")
    deviation_range: Values = setting((0.002, 0.05), "Standard deviations of prior and posterior.")
    points: int = setting(15, "Standard deviations on the grid.")


@dataclasses.dataclass(frozen=True)
class Latent(Section):
    """These settings say how the last layer's inputs are drawn and classified."""

    prefix = "latent_"
    shown: int = setting(300, "Examples of each class to draw in a picture.")
    epochs: int = setting(10, "Epochs of SGD for the discriminative last layer.")
    rate: float = setting(0.01, "Its learning rate.")
    batch_size: int = setting(128, "Its batch size.")
    cutoff: float = setting(
        1e-10, "The generative layer ignores variances below this share of the largest.", FRACTION
    )
    classifier: str = setting(
        "discriminative",
        "The linear classifier for the intrinsic dimension: discriminative or generative.",
        one_of("discriminative", "generative"),
    )
    tolerance: float = setting(
        0.005, "Rise in validation error that does not count as degrading.", NON_NEGATIVE
    )


@dataclasses.dataclass(frozen=True)
class Synthetic(Section):
    """These settings give the task of two Gaussian classes, and its private classifier."""

    prefix = "synthetic_"
    dimensions: tuple[int, ...] = setting((1, 2, 5, 12, 30, 80, 200), "Dimensions.")
    noise_range: Values = setting((1.0, 1500.0), "Noise multipliers.")
    noise_points: int = setting(18, "Noise multipliers on the grid.")
    trials: int = setting(400, "Runs to average for each dimension and noise.")
    class_size: int = setting(1000, "Examples of each class.")
    separation: float = setting(4.0, "The second class's mean in every coordinate.")
    batch_size: int = setting(250, "Expected size of a Poisson batch.")
    steps: int = setting(80, "Steps.")
    rate: float = setting(1.5, "Learning rate (the thesis gives none).")
