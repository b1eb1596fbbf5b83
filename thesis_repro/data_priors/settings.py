"""The talk gives few settings, so most come from the code behind it (arXiv:2006.10929)."""

import dataclasses

from thesis_repro.setting_fields import FRACTION, PROBABILITY, Section, one_of, setting

BOUND_TASKS = ("mnist_mlp", "mnist_lenet", "fashion_lenet")
TASKS = (*BOUND_TASKS, "cifar_convnet")
Values = tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class Talk(Section):
    """These settings give the talk's data sets, networks and repeats."""

    prefix = "talk_"
    tasks: tuple[str, ...] = setting(TASKS, "Data sets with their networks.", one_of(*TASKS))
    size: int = setting(60_000, "Use this many training examples, or all that there are.")
    width: float = setting(1.0, "Multiplies the width of every hidden layer.")
    mlp_seeds: int = setting(3, "Repeats for the MLP.")
    conv_seeds: int = setting(1, "Repeats for a convolutional network.")
    batch_size: int = setting(256, "Batch size. A prefix is a whole number of batches.")
    layers: str = setting(
        "ours",
        "ours: Glorot's initial weights, and a ReLU after each convolution. authors: kernels "
        "uniform within 1 / sqrt(inputs), and no such ReLU.",
        one_of("ours", "authors"),
    )

    def repeats(self, architecture: str) -> int:
        """Return how many times an experiment is repeated with this network."""
        return self.mlp_seeds if architecture == "mlp" else self.conv_seeds


@dataclasses.dataclass(frozen=True)
class Sgd(Section):
    """These settings give the coupled runs of SGD."""

    prefix = "sgd_"
    mnist_rate: float = setting(0.003, "Learning rate.")
    fashion_rate: float = setting(0.01, "Learning rate.")
    cifar_rate: float = setting(0.01, "Learning rate.")
    momentum: float = setting(0.95, "Momentum.", FRACTION)
    epochs: int = setting(30, "A run that has not reached its stopping error ends here.")
    checkpoints: int = setting(100, "Most epochs of a prior's run. Each is a candidate prior.")
    checks: int = setting(4, "Times in an epoch that the stopping error is checked.")


@dataclasses.dataclass(frozen=True)
class Prefixes(Section):
    """These settings give the prefixes, and how each bound is measured."""

    prefix = "prefix_"
    fractions: Values = setting((0.0, 0.2, 0.5, 0.7, 0.9), "The prior's shares.", FRACTION)
    samples: int = setting(10_000, "Monte Carlo samples; a low risk gets up to 8 times more.")
    published: str = setting(
        "inverted",
        "The published value: the kl inverted, or relaxed as in the authors' code.",
        one_of("inverted", "relaxed"),
    )


@dataclasses.dataclass(frozen=True)
class Coupled(Section):
    """These settings give the stopping errors of `talk.coupled` and `talk.covariance`."""

    prefix = "coupled_"
    mnist_errors: Values = setting((0.03, 0.05), "Training errors at which SGD stops.", PROBABILITY)
    fashion_errors: Values = setting(
        (0.12, 0.15), "Training errors at which SGD stops.", PROBABILITY
    )


@dataclasses.dataclass(frozen=True)
class Distance(Section):
    """These settings give the prefixes and stopping errors of `talk.distance`."""

    prefix = "distance_"
    fractions: Values = setting((0.0, 0.2, 0.5, 0.8), "The prefix's shares.", FRACTION)
    mnist_error: float = setting(0.03, "Training error at which SGD stops.", PROBABILITY)
    fashion_error: float = setting(0.15, "Training error at which SGD stops.", PROBABILITY)
    cifar_error: float = setting(0.4, "Training error at which SGD stops.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Paths(Section):
    """These settings give the runs that `talk.predict` draws."""

    prefix = "paths_"
    fractions: Values = setting((0.2, 0.5), "The prefix's shares.", PROBABILITY)
    error: float = setting(0.03, "Training error at which SGD stops.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Half(Section):
    """These settings give the posterior's run in `talk.half`."""

    prefix = "half_"
    error: float = setting(0.03, "Training error at which SGD stops.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Direct(Section):
    """These settings give `talk.direct`'s prior, and its descent on the bound."""

    prefix = "direct_"
    prior_epochs: int = setting(6, "Epochs of SGD on the prefix, with a rate that falls to zero.")
    prior_rate: float = setting(0.03, "Its first learning rate.")
    steps: int = setting(120, "Steps of Adam on the bound, from a trained prior.")
    rate: float = setting(0.01, "Their first rate, in standard deviations of the prior.")
    cold_steps: int = setting(800, "Steps of Adam on the bound, from the initial weights.")
    cold_rate: float = setting(0.05, "Their first rate, in standard deviations of the prior.")


@dataclasses.dataclass(frozen=True)
class Steepest(Section):
    """These settings give the moves from the prior that `talk.descent` compares."""

    prefix = "steepest_"
    fraction: float = setting(0.5, "The prefix's share.", PROBABILITY)
    variance_factors: Values = setting(
        (0.25, 1.0, 4.0), "Prior variances, as multiples of the one that Adam learns."
    )
    kls: Values = setting((1.0, 3.0, 10.0, 50.0), "The KL of each move, in nats.")
    passes: int = setting(2, "Passes over the examples for each risk.")


@dataclasses.dataclass(frozen=True)
class Langevin(Section):
    """These settings give the SGLD chains of `talk.gibbs`."""

    prefix = "sgld_"
    size: int = setting(10_000, "Training examples: few enough that random labels can be fitted.")
    hidden: tuple[int, ...] = setting((128,), "Widths of the hidden layers.")
    temperatures: Values = setting((1e3, 3e3, 1e4, 3e4, 1e5, 1e6, 1e7), "Inverse temperatures.")
    prior_temperature: float = setting(3e3, "Inverse temperature of the private prior's mean.")
    deviation: float = setting(0.1, "Of the Gaussian that a Gibbs posterior reweights.")
    prior_deviation: float = setting(0.02, "Of the private prior round its mean.")
    loss_cap: float = setting(4.0, "The cross-entropy is bounded by this, and divided by it.")
    rate: float = setting(1.0, "Largest step size.")
    steps: int = setting(3000, "Steps of a chain; one from the private prior takes a quarter.")
    batch_size: int = setting(250, "Batch size.")
    prior_draws: int = setting(20, "Networks behind the KL estimate (C.28).")


@dataclasses.dataclass(frozen=True)
class Toy(Section):
    """These settings give the synthetic task of `talk.oracle`."""

    prefix = "toy_"
    size: int = setting(200, "Examples in a sample.")
    dimension: int = setting(1000, "Coordinates of an input that are pure noise.")
    noise_variance: float = setting(0.05, "Of each of those coordinates.")
    posterior_variance: float = setting(0.025, "Of the posterior, along each of them.")
    trials: int = setting(200, "Samples to average over.")
