"""Settings of the deterministic networks (thesis 2.3 and B.5)."""

import dataclasses

from thesis_repro.settings import FRACTION, NON_NEGATIVE, Section, setting


@dataclasses.dataclass(frozen=True)
class MnistTraining(Section):
    prefix = "mnist_"
    hidden: tuple[int, ...] = setting((300, 300), "Widths of the hidden layers.")
    epochs: int = setting(10, "Epochs of SGD.")
    batch_size: int = setting(128, "Batch size (the thesis gives none).")
    rate: float = setting(0.01, "Learning rate.")
    momentum: float = setting(0.9, "Momentum.", FRACTION)
    decay: float = setting(0.001, "The rate is divided by 1 + decay * step.", NON_NEGATIVE)


@dataclasses.dataclass(frozen=True)
class CifarTraining(Section):
    prefix = "cifar_"
    hidden: tuple[int, ...] = setting((200, 200), "Widths of the hidden layers.")
    epochs: int = setting(200, "Epochs of Adam.")
    batch_size: int = setting(128, "Batch size (the thesis gives none).")
    rate: float = setting(0.001, "Learning rate.")
    decay: float = setting(0.00005, "The rate is divided by 1 + decay * step.", NON_NEGATIVE)
