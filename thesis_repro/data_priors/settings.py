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
    tasks: tuple[str, ...] = setting(
        TASKS,
        "The tasks of the talk's experiments. Each names a data set and a network.",
        one_of(*TASKS),
    )
    size: int = setting(60_000, "The most training examples that the talk's experiments use.")
    width: float = setting(
        1.0, "The factor that multiplies the width of every hidden layer in the talk's networks."
    )
    mlp_seeds: int = setting(
        3, "How many times an experiment with the dense network (the MLP) is repeated."
    )
    conv_seeds: int = setting(
        1, "How many times an experiment with a convolutional network is repeated."
    )
    batch_size: int = setting(
        256,
        "The batch size for the talk's networks. A prefix, which is the data that a prior learns "
        "from, is a whole number of batches.",
    )
    layers: str = setting(
        "ours",
        "How the talk's networks are built. With ours, they have Glorot's initial weights and a "
        "ReLU after each convolution. With authors, their kernels are uniform within 1 / "
        "sqrt(inputs), and there is no such ReLU.",
        one_of("ours", "authors"),
    )

    def repeats(self, architecture: str) -> int:
        """Return how many times an experiment is repeated with this network."""
        return self.mlp_seeds if architecture == "mlp" else self.conv_seeds


@dataclasses.dataclass(frozen=True)
class Sgd(Section):
    """These settings give the coupled runs of SGD."""

    prefix = "sgd_"
    mnist_rate: float = setting(0.003, "The learning rate of the talk's coupled runs on MNIST.")
    fashion_rate: float = setting(0.01, "The learning rate of the coupled runs on Fashion-MNIST.")
    cifar_rate: float = setting(0.01, "The learning rate of the coupled runs on CIFAR-10.")
    momentum: float = setting(0.95, "SGD's momentum in the coupled runs.", FRACTION)
    epochs: int = setting(
        30,
        "The number of epochs after which a run gives up, if it has not reached its stopping "
        "error.",
    )
    checkpoints: int = setting(
        100,
        "The most epochs in a prior's run. The weights after each are a candidate for the prior.",
    )
    checks: int = setting(4, "How many times in each epoch a run checks for its stopping error.")


@dataclasses.dataclass(frozen=True)
class Prefixes(Section):
    """These settings give the prefixes, and how each bound is measured."""

    prefix = "prefix_"
    fractions: Values = setting(
        (0.0, 0.2, 0.5, 0.7, 0.9),
        "The shares of the data that the talk's priors learn from.",
        FRACTION,
    )
    samples: int = setting(
        10_000,
        "The number of Monte Carlo samples for each risk. A low risk gets up to 8 times as many.",
    )
    published: str = setting(
        "inverted",
        "How the unproved value is computed. With inverted, the kl is inverted exactly. With "
        "relaxed, it is loosened as in the authors' code.",
        one_of("inverted", "relaxed"),
    )


@dataclasses.dataclass(frozen=True)
class Coupled(Section):
    """These settings give the stopping errors of `talk.coupled` and `talk.covariance`."""

    prefix = "coupled_"
    mnist_errors: Values = setting(
        (0.03, 0.05),
        "The training errors at which SGD stops on MNIST, in talk.coupled and talk.covariance.",
        PROBABILITY,
    )
    fashion_errors: Values = setting(
        (0.12, 0.15), "The training errors at which those runs stop on Fashion-MNIST.", PROBABILITY
    )


@dataclasses.dataclass(frozen=True)
class Distance(Section):
    """These settings give the prefixes and stopping errors of `talk.distance`."""

    prefix = "distance_"
    fractions: Values = setting(
        (0.0, 0.2, 0.5, 0.8), "The shares of the data in the prefixes of talk.distance.", FRACTION
    )
    mnist_error: float = setting(
        0.03, "The training error at which talk.distance stops SGD on MNIST.", PROBABILITY
    )
    fashion_error: float = setting(
        0.15, "The training error at which talk.distance stops SGD on Fashion-MNIST.", PROBABILITY
    )
    cifar_error: float = setting(
        0.4, "The training error at which talk.distance stops SGD on CIFAR-10.", PROBABILITY
    )


@dataclasses.dataclass(frozen=True)
class Paths(Section):
    """These settings give the runs that `talk.predict` draws."""

    prefix = "paths_"
    fractions: Values = setting(
        (0.2, 0.5), "The shares of the data in the prefixes of talk.predict.", PROBABILITY
    )
    error: float = setting(0.03, "The training error at which talk.predict stops SGD.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Half(Section):
    """These settings give the posterior's run in `talk.half`."""

    prefix = "half_"
    error: float = setting(0.03, "The training error at which talk.half stops SGD.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class Direct(Section):
    """These settings give `talk.direct`'s prior, and its descent on the bound."""

    prefix = "direct_"
    prior_epochs: int = setting(
        6, "The number of epochs for which talk.direct trains its prior on the prefix."
    )
    prior_rate: float = setting(
        0.03, "The first learning rate for that prior. It then falls to zero."
    )
    steps: int = setting(
        120, "The number of steps that Adam takes on the bound, from a trained prior."
    )
    rate: float = setting(
        0.01, "The first learning rate of those steps, in standard deviations of the prior."
    )
    cold_steps: int = setting(
        800,
        "The number of steps that Adam takes on the bound if there is no prefix, from the initial "
        "weights.",
    )
    cold_rate: float = setting(
        0.05, "The first learning rate of those steps, in standard deviations of the prior."
    )


@dataclasses.dataclass(frozen=True)
class Steepest(Section):
    """These settings give the moves from the prior that `talk.descent` compares."""

    prefix = "steepest_"
    fraction: float = setting(
        0.5, "The share of the data in the prefix of talk.descent.", PROBABILITY
    )
    variance_factors: Values = setting(
        (0.25, 1.0, 4.0),
        "The prior's variances in talk.descent, as multiples of the one that Adam learns.",
    )
    kls: Values = setting(
        (1.0, 3.0, 10.0, 50.0),
        "The sizes of the moves that talk.descent makes, each as a KL divergence in nats.",
    )
    passes: int = setting(
        2, "The number of passes over the examples that estimate each move's risk."
    )


@dataclasses.dataclass(frozen=True)
class Langevin(Section):
    """These settings give the SGLD chains of `talk.gibbs`."""

    prefix = "sgld_"
    size: int = setting(
        10_000,
        "The number of training examples in talk.gibbs. Keep it small enough that the network can "
        "fit random labels.",
    )
    hidden: tuple[int, ...] = setting((128,), "The widths of the hidden layers in talk.gibbs.")
    temperatures: Values = setting(
        (1e3, 3e3, 1e4, 3e4, 1e5, 1e6, 1e7),
        "The inverse temperatures of the SGLD chains. A higher one fits the data more closely.",
    )
    prior_temperature: float = setting(
        3e3, "The inverse temperature at which the private prior's mean is drawn."
    )
    deviation: float = setting(
        0.1, "The standard deviation of the Gaussian that a Gibbs posterior reweights."
    )
    prior_deviation: float = setting(
        0.02, "The standard deviation of the private prior around its mean."
    )
    loss_cap: float = setting(
        4.0,
        "The largest value of the cross-entropy. The loss is divided by it, so that it lies from "
        "0 to 1.",
    )
    rate: float = setting(1.0, "The largest step size of a chain.")
    steps: int = setting(
        3000,
        "The number of steps in a chain. One that starts from the private prior takes a quarter "
        "as many.",
    )
    batch_size: int = setting(250, "The batch size of a chain.")
    prior_draws: int = setting(
        20, "The number of networks from which the thesis's (C.28) estimates the KL divergence."
    )


@dataclasses.dataclass(frozen=True)
class Toy(Section):
    """These settings give the synthetic task of `talk.oracle`."""

    prefix = "toy_"
    size: int = setting(200, "The number of examples in one sample of talk.oracle's task.")
    dimension: int = setting(1000, "The number of an input's coordinates that are pure noise.")
    noise_variance: float = setting(0.05, "The variance of each of those coordinates.")
    posterior_variance: float = setting(
        0.025, "The posterior's variance along each of those coordinates."
    )
    trials: int = setting(200, "The number of samples that talk.oracle averages.")
