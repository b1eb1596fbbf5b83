"""Chapter 1's settings, from thesis 1.2 and 1.3 and from its author's code."""

import dataclasses

from thesis_repro.settings import FRACTION, Rule, Section, setting

UP_TO_HALF = Rule("above 0 and at most 0.5", lambda value: 0 < value <= 0.5)


@dataclasses.dataclass(frozen=True)
class Invariance(Section):
    prefix = "invariance_"
    size: int = setting(10_000, "Training images, and test images, copies included.")
    fractions: tuple[float, ...] = setting(
        (0.1, 0.2, 0.3, 0.4, 0.5), "Shares of augmented copies, besides none.", UP_TO_HALF
    )
    shift: int = setting(3, "Largest translation, in pixels (the thesis gives none).")
    elastic_strength: float = setting(34.0, "Scale of the elastic field (the thesis gives none).")
    elastic_smoothness: float = setting(4.0, "Blur of the elastic field, in pixels.")
    channels: tuple[int, ...] = setting((32, 64), "Filters in each 3 x 3 layer.")
    conv_epochs: int = setting(30, "Epochs for a convolutional network.")
    local_epochs: int = setting(100, "Epochs for a locally connected network.")
    rate: float = setting(0.01, "Learning rate; it is divided by 1 + step * rate / epochs.")
    momentum: float = setting(0.9, "Momentum.", FRACTION)
    batch_size: int = setting(32, "Batch size.")


@dataclasses.dataclass(frozen=True)
class LayerNoise(Section):
    prefix = "noise_"
    channels: tuple[int, ...] = setting((2, 3, 4, 5, 6), "Input and output channels.")
    filter_size: int = setting(9, "Length of the 1-D filters.")
    map_size: int = setting(100, "Length of the 1-D feature maps.")
    trials: int = setting(100, "Random layers to average.")
