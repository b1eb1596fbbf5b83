"""Chapter 2's settings take their ranges from thesis 2.3, 2.5.2 and B.5."""

import dataclasses

from thesis_repro.lab.problems import PROBLEMS
from thesis_repro.setting_fields import Section, one_of, setting

Range = tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class Isotropic(Section):
    """These settings give the grid of isotropic posteriors."""

    prefix = "isotropic_"
    deviation_range: Range = setting((0.031, 0.3), "Standard deviations of prior and posterior.")
    points: int = setting(20, "Standard deviations on the grid.")


@dataclasses.dataclass(frozen=True)
class Variational(Section):
    """These settings give the grid of VI posteriors, and how each is fitted."""

    prefix = "vi_"
    beta_range: Range = setting((0.2, 5.0), "Beta of (2.3): the KL's weight is 1 / (beta n).")
    beta_points: int = setting(3, "Values of beta on the grid.")
    mnist_deviation_range: Range = setting((0.03, 0.1), "The prior's standard deviations.")
    cifar_deviation_range: Range = setting((0.1, 0.3), "The prior's standard deviations.")
    mnist_deviation_points: int = setting(4, "Standard deviations on the grid.")
    cifar_deviation_points: int = setting(3, "Standard deviations on the grid.")
    epochs: int = setting(5, "Epochs of Adam for each posterior.")
    rate: float = setting(0.1, "Adam's learning rate.")
    batch_size: int = setting(5000, "Batch size (the thesis gives none).")
    parameter: str = setting(
        "log_variance",
        "What Adam moves: log_variance or log_deviation (the thesis does not say).",
        one_of("log_variance", "log_deviation"),
    )
    estimator: str = setting(
        "flipout", "flipout, or local for local reparameterisation.", one_of("flipout", "local")
    )


@dataclasses.dataclass(frozen=True)
class ClosedForm(Section):
    """These settings give the grid of diagonal posteriors (2.6)."""

    prefix = "closed_form_"
    mnist_kl_weight_range: Range = setting((0.001, 0.07), "Beta of (2.6), before widening.")
    cifar_kl_weight_range: Range = setting((0.001, 0.1), "Beta of (2.6), before widening.")
    mnist_variance_range: Range = setting((0.00005, 0.01), "The prior's variances.")
    cifar_variance_range: Range = setting((0.001, 0.1), "The prior's variances.")
    points: int = setting(20, "Values on each axis of the grid.")


@dataclasses.dataclass(frozen=True)
class Oracle(Section):
    """These settings give the grid of the oracle prior, (2.7) and (2.8)."""

    prefix = "oracle_"
    mnist_kl_weight_range: Range = setting((0.000007, 0.001), "Beta of (2.7), before widening.")
    cifar_kl_weight_range: Range = setting((0.0001, 0.001), "Beta of (2.7), before widening.")
    points: int = setting(20, "Values of beta on the grid.")
    floors: Range = setting((1e-10,), "Floors on the curvature, since (2.7) divides by it.")


@dataclasses.dataclass(frozen=True)
class FlooredOracle(Section):
    """These settings give the floors of our variant of the oracle."""

    prefix = "floored_"
    floors: Range = setting(
        (1e-8, 1e-6, 1e-5, 1e-4), "Floors that our variant of the oracle tries."
    )


@dataclasses.dataclass(frozen=True)
class DeadUnits(Section):
    """These settings give the test of the oracle's noise in `extra.dead_units`."""

    prefix = "dead_"
    datasets: tuple[str, ...] = setting(
        ("mnist2", "cifar2"), "Problems for extra.dead_units.", one_of(*PROBLEMS)
    )
    cifar_epochs: int = setting(30, "Epochs of Adam on CIFAR, in place of the thesis's 200.")
    kl_weights: Range = setting((1e-8, 1e-6, 1e-4), "Values of beta in (2.7).")
    size: int = setting(5000, "Examples on which each risk is estimated.")


@dataclasses.dataclass(frozen=True)
class Skfac(Section):
    """These settings give the grid of sK-FAC posteriors."""

    prefix = "skfac_"
    kl_weight_range: Range = setting((0.001, 0.02), "Beta of (2.6), before widening.")
    variance_range: Range = setting((0.001, 0.1), "The prior's variances.")
    points: int = setting(20, "Values on each axis of the grid.")


@dataclasses.dataclass(frozen=True)
class DrawnNetworks(Section):
    """These settings give the single networks that Figure 1 certifies."""

    prefix = "draw_"
    count: int = setting(16, "Networks to draw from Figure 1's best sK-FAC posterior.")


@dataclasses.dataclass(frozen=True)
class Kronecker(Section):
    """These settings give the grid of full Kronecker posteriors."""

    prefix = "kronecker_"
    kl_weight_range: Range = setting((0.000001, 0.001), "Beta of (2.6), before widening.")
    variance_range: Range = setting((0.001, 0.1), "The prior's variances, as for sK-FAC.")
    points: int = setting(20, "Values on each axis of the grid.")


@dataclasses.dataclass(frozen=True)
class LearntPosterior(Section):
    """These settings give the descent on the bound in `extra.learnt`."""

    prefix = "learnt_"
    datasets: tuple[str, ...] = setting(
        ("mnist10", "mnist2"), "Problems for extra.learnt.", one_of(*PROBLEMS)
    )
    steps: int = setting(2000, "Steps of Adam on the bound, from the initial weights.")
    rate: float = setting(0.05, "Their first rate, in standard deviations of the prior.")
    batch_size: int = setting(250, "Batch size.")


@dataclasses.dataclass(frozen=True)
class LossProfile(Section):
    """These settings give Figure 2.3's directions and offsets."""

    prefix = "profile_"
    directions: int = setting(4, "Random unit directions in weight space.")
    reach: float = setting(200.0, "The loss is measured out to this distance on both sides.")
    steps: int = setting(16, "Measurements on each side.")
