"""Chapter 2's settings take their ranges from thesis 2.3, 2.5.2 and B.5."""

import dataclasses

from thesis_repro.lab.problems import PROBLEMS
from thesis_repro.setting_fields import Section, one_of, setting

Range = tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class Isotropic(Section):
    """These settings give the grid of isotropic posteriors."""

    prefix = "isotropic_"
    deviation_range: Range = setting(
        (0.031, 0.3),
        "The lowest and the highest standard deviation of the isotropic posteriors. Each has a "
        "prior with the same one.",
    )
    points: int = setting(20, "The number of standard deviations in that range.")


@dataclasses.dataclass(frozen=True)
class Variational(Section):
    """These settings give the grid of VI posteriors, and how each is fitted."""

    prefix = "vi_"
    beta_range: Range = setting(
        (0.2, 5.0),
        "The lowest and the highest beta for variational inference (VI). The KL term of the "
        "thesis's (2.3) has the weight 1 / (beta n).",
    )
    beta_points: int = setting(3, "The number of values of beta in that range.")
    mnist_deviation_range: Range = setting(
        (0.03, 0.1), "The lowest and the highest standard deviation of VI's prior on MNIST."
    )
    cifar_deviation_range: Range = setting(
        (0.1, 0.3), "The lowest and the highest standard deviation of VI's prior on CIFAR."
    )
    mnist_deviation_points: int = setting(
        4, "The number of standard deviations that VI tries on MNIST."
    )
    cifar_deviation_points: int = setting(
        3, "The number of standard deviations that VI tries on CIFAR."
    )
    epochs: int = setting(5, "The number of epochs for which Adam fits each VI posterior.")
    rate: float = setting(0.1, "Adam's learning rate for VI.")
    batch_size: int = setting(5000, "The batch size for VI. The thesis gives none.")
    parameter: str = setting(
        "log_variance",
        "What Adam moves in VI. Give log_variance or log_deviation. The thesis does not say which "
        "it used.",
        one_of("log_variance", "log_deviation"),
    )
    estimator: str = setting(
        "flipout",
        "How VI draws its noise. Give flipout, or local for local reparameterisation.",
        one_of("flipout", "local"),
    )


@dataclasses.dataclass(frozen=True)
class ClosedForm(Section):
    """These settings give the grid of diagonal posteriors (2.6)."""

    prefix = "closed_form_"
    mnist_kl_weight_range: Range = setting(
        (0.001, 0.07),
        "The lowest and the highest weight of the KL term for the diagonal posteriors on MNIST. "
        "It is beta in the thesis's (2.6). The search may widen this range.",
    )
    cifar_kl_weight_range: Range = setting(
        (0.001, 0.1), "The same range for the diagonal posteriors on CIFAR."
    )
    mnist_variance_range: Range = setting(
        (0.00005, 0.01),
        "The lowest and the highest variance of the diagonal posteriors' prior on MNIST.",
    )
    cifar_variance_range: Range = setting(
        (0.001, 0.1),
        "The lowest and the highest variance of the diagonal posteriors' prior on CIFAR.",
    )
    points: int = setting(
        20, "The number of KL weights, and of prior variances, that the diagonal posteriors try."
    )


@dataclasses.dataclass(frozen=True)
class Oracle(Section):
    """These settings give the grid of the oracle prior, (2.7) and (2.8)."""

    prefix = "oracle_"
    mnist_kl_weight_range: Range = setting(
        (0.000007, 0.001),
        "The lowest and the highest weight of the KL term for the oracle prior on MNIST. It is "
        "beta in the thesis's (2.7). The search may widen this range.",
    )
    cifar_kl_weight_range: Range = setting(
        (0.0001, 0.001), "The same range for the oracle prior on CIFAR."
    )
    points: int = setting(20, "The number of KL weights that the oracle tries.")
    floors: Range = setting(
        (1e-10,),
        "The floors that the oracle raises the curvature to, because the thesis's (2.7) divides "
        "by it.",
    )


@dataclasses.dataclass(frozen=True)
class FlooredOracle(Section):
    """These settings give the floors of our variant of the oracle."""

    prefix = "floored_"
    floors: Range = setting(
        (1e-8, 1e-6, 1e-5, 1e-4),
        "The higher floors on the curvature that our variant of the oracle tries.",
    )


@dataclasses.dataclass(frozen=True)
class DeadUnits(Section):
    """These settings give the test of the oracle's noise in `extra.dead_units`."""

    prefix = "dead_"
    datasets: tuple[str, ...] = setting(
        ("mnist2", "cifar2"), "The problems that extra.dead_units runs on.", one_of(*PROBLEMS)
    )
    cifar_epochs: int = setting(
        30,
        "The number of epochs for the CIFAR network of extra.dead_units. The thesis's network "
        "trains for 200.",
    )
    kl_weights: Range = setting(
        (1e-8, 1e-6, 1e-4),
        "The weights of the KL term that extra.dead_units tries. Each is a beta in the thesis's "
        "(2.7).",
    )
    size: int = setting(
        5000, "The number of examples on which extra.dead_units estimates each risk."
    )


@dataclasses.dataclass(frozen=True)
class Skfac(Section):
    """These settings give the grid of sK-FAC posteriors."""

    prefix = "skfac_"
    kl_weight_range: Range = setting(
        (0.001, 0.02),
        "The lowest and the highest weight of the KL term for the sK-FAC posteriors. It is beta "
        "in the thesis's (2.6). The search may widen this range.",
    )
    variance_range: Range = setting(
        (0.001, 0.1), "The lowest and the highest variance of the sK-FAC posteriors' prior."
    )
    points: int = setting(
        20, "The number of KL weights, and of prior variances, that sK-FAC tries."
    )


@dataclasses.dataclass(frozen=True)
class DrawnNetworks(Section):
    """These settings give the single networks that Figure 1 certifies."""

    prefix = "draw_"
    count: int = setting(
        16,
        "The number of networks to draw from Figure 1's best sK-FAC posterior. The best of them "
        "gets a certificate.",
    )


@dataclasses.dataclass(frozen=True)
class Kronecker(Section):
    """These settings give the grid of full Kronecker posteriors."""

    prefix = "kronecker_"
    kl_weight_range: Range = setting(
        (0.000001, 0.001),
        "The lowest and the highest weight of the KL term for the full Kronecker posteriors. The "
        "search may widen this range.",
    )
    variance_range: Range = setting(
        (0.001, 0.1), "The lowest and the highest variance of the Kronecker posteriors' prior."
    )
    points: int = setting(
        20, "The number of KL weights, and of prior variances, that the Kronecker posteriors try."
    )


@dataclasses.dataclass(frozen=True)
class LearntPosterior(Section):
    """These settings give the descent on the bound in `extra.learnt`."""

    prefix = "learnt_"
    datasets: tuple[str, ...] = setting(
        ("mnist10", "mnist2"), "The problems that extra.learnt runs on.", one_of(*PROBLEMS)
    )
    steps: int = setting(
        2000, "The number of steps that Adam takes on the bound, from the initial weights."
    )
    rate: float = setting(
        0.05, "The first learning rate of those steps, in standard deviations of the prior."
    )
    batch_size: int = setting(250, "The batch size of those steps.")


@dataclasses.dataclass(frozen=True)
class LossProfile(Section):
    """These settings give Figure 2.3's directions and offsets."""

    prefix = "profile_"
    directions: int = setting(
        4, "The number of random directions along which Figure 2.3 moves the weights."
    )
    reach: float = setting(200.0, "How far the weights move along each direction, on both sides.")
    steps: int = setting(16, "The number of places on each side at which the loss is measured.")
