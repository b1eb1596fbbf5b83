"""This module has the settings of the thesis's networks, and of every certified series."""

import dataclasses

import numpy as np

from thesis_repro.setting_fields import FRACTION, NON_NEGATIVE, Section, setting


@dataclasses.dataclass(frozen=True)
class MonteCarlo(Section):
    """This setting gives the number of samples behind an estimated risk."""

    prefix = "mc_"
    passes: int = setting(3, "Passes over the data for a reported point; each gives n samples.")


@dataclasses.dataclass(frozen=True)
class Screening(Section):
    """These settings give the search of a large grid of posteriors."""

    prefix = "screen_"
    size: int = setting(2500, "Examples on which a large grid is screened.")
    keep: int = setting(16, "Points of a screened grid that get a fresh, full estimate.")
    widenings: int = setting(
        4, "Most decades by which the range of the KL weight may grow.", NON_NEGATIVE
    )


def log_grid(ends: tuple[float, ...], points: int) -> tuple[float, ...]:
    """Return geometric steps, rounded so that every machine gets the same values."""
    low, high = ends
    return tuple(sorted({float(f"{value:.6g}") for value in np.geomspace(low, high, points)}))


@dataclasses.dataclass(frozen=True)
class MnistTraining(Section):
    """These settings give the network for 28 x 28 images, and its training (thesis B.5)."""

    prefix = "mnist_"
    hidden: tuple[int, ...] = setting((300, 300), "Widths of the hidden layers.")
    epochs: int = setting(10, "Epochs of SGD.")
    batch_size: int = setting(128, "Batch size (the thesis gives none).")
    rate: float = setting(0.01, "Learning rate.")
    momentum: float = setting(0.9, "Momentum.", FRACTION)
    decay: float = setting(0.001, "The rate is divided by 1 + decay * step.", NON_NEGATIVE)


@dataclasses.dataclass(frozen=True)
class CifarTraining(Section):
    """These settings give the network for CIFAR, and its training (thesis B.5)."""

    prefix = "cifar_"
    hidden: tuple[int, ...] = setting((200, 200), "Widths of the hidden layers.")
    epochs: int = setting(200, "Epochs of Adam.")
    batch_size: int = setting(128, "Batch size (the thesis gives none).")
    rate: float = setting(0.001, "Learning rate.")
    decay: float = setting(0.00005, "The rate is divided by 1 + decay * step.", NON_NEGATIVE)
