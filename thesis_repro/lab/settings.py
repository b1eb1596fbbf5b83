"""This module has the settings of the thesis's networks, and of every certified series."""

import dataclasses

import numpy as np

from thesis_repro.setting_fields import FRACTION, NON_NEGATIVE, Section, setting


@dataclasses.dataclass(frozen=True)
class MonteCarlo(Section):
    """This setting gives the number of samples behind an estimated risk."""

    prefix = "mc_"
    passes: int = setting(
        3,
        "The number of passes over the data that estimate the risk of a reported point. Each pass "
        "gives one Monte Carlo sample for each example.",
    )


@dataclasses.dataclass(frozen=True)
class Screening(Section):
    """These settings give the search of a large grid of posteriors."""

    prefix = "screen_"
    size: int = setting(
        2500, "The number of examples on which a large grid of posteriors is first ranked."
    )
    keep: int = setting(
        16, "The number of that grid's best points that then get a fresh, full estimate."
    )
    widenings: int = setting(
        4,
        "How many times the range of the KL term's weight may grow tenfold, if the best point "
        "lies at its edge.",
        NON_NEGATIVE,
    )


def log_grid(ends: tuple[float, ...], points: int) -> tuple[float, ...]:
    """Return geometric steps, rounded so that every machine gets the same values."""
    low, high = ends
    return tuple(sorted({float(f"{value:.6g}") for value in np.geomspace(low, high, points)}))


@dataclasses.dataclass(frozen=True)
class MnistTraining(Section):
    """These settings give the network for 28 x 28 images, and its training (thesis B.5)."""

    prefix = "mnist_"
    hidden: tuple[int, ...] = setting(
        (300, 300), "The widths of the hidden layers of the thesis's MNIST network."
    )
    epochs: int = setting(10, "The number of epochs for which SGD trains the MNIST network.")
    batch_size: int = setting(128, "The batch size for the MNIST network. The thesis gives none.")
    rate: float = setting(0.01, "The learning rate for the MNIST network.")
    momentum: float = setting(0.9, "SGD's momentum for the MNIST network.", FRACTION)
    decay: float = setting(
        0.001,
        "How fast the learning rate falls on MNIST. It is divided by 1 + decay * step.",
        NON_NEGATIVE,
    )


@dataclasses.dataclass(frozen=True)
class CifarTraining(Section):
    """These settings give the network for CIFAR, and its training (thesis B.5)."""

    prefix = "cifar_"
    hidden: tuple[int, ...] = setting(
        (200, 200), "The widths of the hidden layers of the thesis's CIFAR network."
    )
    epochs: int = setting(200, "The number of epochs for which Adam trains the CIFAR network.")
    batch_size: int = setting(128, "The batch size for the CIFAR network. The thesis gives none.")
    rate: float = setting(0.001, "The learning rate for the CIFAR network.")
    decay: float = setting(
        0.00005,
        "How fast the learning rate falls on CIFAR. It is divided by 1 + decay * step.",
        NON_NEGATIVE,
    )
