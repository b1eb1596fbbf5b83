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
    noise_range: Values = setting(
        (1.0, 20.0),
        "The lowest and the highest noise multiplier of the thesis's private training (DP-SGD).",
    )
    noise_points: int = setting(
        10, "The number of noise multipliers in that range. Each gets one run."
    )
    batch_size: int = setting(
        250, "The expected size of DP-SGD's batches, which each example joins at random."
    )
    clip: float = setting(1.0, "The norm that DP-SGD clips each example's gradient to.")
    rate: float = setting(0.15, "DP-SGD's learning rate. The thesis gives none.")
    mnist_steps: int = setting(800, "The number of steps that DP-SGD takes on MNIST.")
    cifar_steps: int = setting(2000, "The number of steps that DP-SGD takes on CIFAR.")
    delta: float = setting(
        1e-5,
        "The probability that the privacy guarantee fails, at which each epsilon is quoted. It is "
        "separate from --delta.",
        PROBABILITY,
    )


@dataclasses.dataclass(frozen=True)
class Engine(Section):
    """This setting chooses the library that clips the gradients and adds the noise."""

    prefix = "dp_"
    engine: str = setting(
        "auto",
        "The code that clips the gradients and adds the noise. Give tf_privacy, or fast for our "
        "own. With auto, TF-Privacy is used if it is installed.",
        one_of("auto", "tf_privacy", "fast"),
    )


@dataclasses.dataclass(frozen=True)
class Tuned(Section):
    """These settings give our runs, whose rate and steps are chosen on the test split."""

    prefix = "tuned_"
    batch_size: int = setting(1000, "The expected size of a batch in our tuned runs of DP-SGD.")
    steps: tuple[int, ...] = setting(
        (100, 250),
        "The numbers of steps that the tuned runs choose from, by a rehearsal on the test split.",
    )
    rates: Values = setting(
        (0.25, 0.5, 1.0, 2.0), "The learning rates that the same rehearsal chooses from."
    )
    averaged_fraction: float = setting(
        0.3, "The last share of a tuned run's steps, over which its weights are averaged.", FRACTION
    )
    signals: Values = setting(
        (0.025, 0.035, 0.05),
        "The noise levels of the tuned runs, each given as sampling rate * sqrt(steps) / noise "
        "multiplier. The certificate pays for the choice among them.",
    )


@dataclasses.dataclass(frozen=True)
class Optimised(Section):
    """These settings say how the thesis fits a posterior's mean near a private prior."""

    prefix = "optimised_"
    priors: int = setting(
        1,
        "The number of private runs that serve as a prior for the thesis's optimised posterior. "
        "The best run comes first, and then its neighbours.",
    )
    penalties: Values = setting(
        (0.01, 0.03, 0.1, 0.3, 1.0),
        "The weights to try for the penalty on the optimised posterior's distance from its prior.",
    )
    epochs: int = setting(
        10, "The number of epochs for which SGD fits the optimised posterior's mean."
    )
    rate: float = setting(
        0.15, "The learning rate of that fit. It is cut whenever the objective rises."
    )
    batch_size: int = setting(2500, "The batch size of that fit. The thesis gives none.")
    chernoff_draws: int = setting(
        1000,
        "The number of random networks that the unproved bound's Chernoff term assumes. With 0, "
        "that term is left out.",
        NON_NEGATIVE,
    )
    kl_divisor: str = setting(
        "variance",
        "What the unproved bound's KL term is divided by. The right choice is variance, and "
        "deviation shows the effect of a mistake.",
        one_of("variance", "deviation"),
    )


@dataclasses.dataclass(frozen=True)
class Refined(Section):
    """These settings give our variant of `Optimised`, which can stay very near its prior."""

    prefix = "refined_"
    datasets: tuple[str, ...] = setting(
        ("mnist10", "mnist5", "mnist2"),
        "The problems that get our refined posterior, which stays nearer to its private prior.",
        one_of(*PROBLEMS),
    )
    priors: int = setting(
        2,
        "The number of private runs that serve as a prior for the refined posterior. The best run "
        "comes first, and then its neighbours.",
    )
    penalties: Values = setting(
        (0.1, 0.3, 1.0, 3.0),
        "The weights to try for the penalty on the refined posterior's distance from its prior.",
    )
    epochs: int = setting(
        4, "The number of epochs for which SGD fits the refined posterior's mean."
    )
    rate: float = setting(
        0.015, "The learning rate of that fit. It is cut whenever the objective rises."
    )
    batch_size: int = setting(500, "The batch size of that fit.")
    deviation_range: Values = setting(
        (0.002, 0.05),
        "The lowest and the highest standard deviation of the refined posterior and its prior.",
    )
    points: int = setting(15, "The number of standard deviations in that range.")


@dataclasses.dataclass(frozen=True)
class Latent(Section):
    """These settings say how the last layer's inputs are drawn and classified."""

    prefix = "latent_"
    shown: int = setting(
        300, "The number of examples of each class in a picture of the last layer's inputs."
    )
    epochs: int = setting(
        10, "The number of epochs for which SGD trains the discriminative last layer."
    )
    rate: float = setting(0.01, "The learning rate for the discriminative last layer.")
    batch_size: int = setting(128, "The batch size for the discriminative last layer.")
    cutoff: float = setting(
        1e-10,
        "The generative last layer ignores variances below this share of the largest.",
        FRACTION,
    )
    classifier: str = setting(
        "discriminative",
        "The last layer that measures the intrinsic dimension. Give discriminative or generative.",
        one_of("discriminative", "generative"),
    )
    tolerance: float = setting(
        0.005,
        "How far the validation error may rise when dimensions are removed, in the search for the "
        "intrinsic dimension.",
        NON_NEGATIVE,
    )


@dataclasses.dataclass(frozen=True)
class Synthetic(Section):
    """These settings give the task of two Gaussian classes, and its private classifier."""

    prefix = "synthetic_"
    dimensions: tuple[int, ...] = setting(
        (1, 2, 5, 12, 30, 80, 200),
        "The dimensions of Figure 3.3's task, which has two Gaussian classes.",
    )
    noise_range: Values = setting(
        (1.0, 1500.0), "The lowest and the highest noise multiplier on that task."
    )
    noise_points: int = setting(18, "The number of noise multipliers in that range.")
    trials: int = setting(
        400, "The number of runs to average for each dimension and noise multiplier."
    )
    class_size: int = setting(1000, "The number of examples in each of the two classes.")
    separation: float = setting(
        4.0, "How far apart the two classes' means are in every coordinate."
    )
    batch_size: int = setting(250, "The expected size of DP-SGD's batches on that task.")
    steps: int = setting(80, "The number of steps that DP-SGD takes on that task.")
    rate: float = setting(1.5, "DP-SGD's learning rate on that task. The thesis gives none.")
