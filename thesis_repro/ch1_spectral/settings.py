"""Chapter 1's settings come from thesis 1.2 and 1.3, and from its author's code."""

import dataclasses

from thesis_repro.setting_fields import FRACTION, Rule, Section, one_of, setting

UP_TO_HALF = Rule("above 0 and at most 0.5", lambda value: 0 < value <= 0.5)
UP_TO_ONE = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)


@dataclasses.dataclass(frozen=True)
class Invariance(Section):
    """These settings give the data sets, networks and training of Figures 1.1 to 1.3."""

    prefix = "invariance_"
    size: int = setting(10_000, "Training images, and test images, copies included.")
    fractions: tuple[float, ...] = setting(
        (0.1, 0.2, 0.3, 0.4, 0.5), "Shares of augmented copies, besides none.", UP_TO_HALF
    )
    margin: str = setting(
        "softmax_gap",
        "What R is divided by, as a mean over the training set: the gap between the two largest "
        "probabilities (softmax_gap) or logits (logit_gap), or the true logit's lead (signed).",
        one_of("softmax_gap", "logit_gap", "signed"),
    )
    shift: int = setting(10, "Largest translation, in pixels (the thesis gives none).")
    fill: str = setting(
        "black", "What moves in from outside an image: black, or its edge.", one_of("black", "edge")
    )
    elastic_strength: float = setting(100.0, "Scale of the elastic field (the thesis gives none).")
    elastic_smoothness: float = setting(4.0, "Blur of the elastic field, in pixels.")
    channels: tuple[int, ...] = setting((32, 64), "Filters in each 3 x 3 layer.")
    conv_epochs: int = setting(30, "Epochs for a convolutional network.")
    local_epochs: int = setting(100, "Epochs for a locally connected network.")
    rate: float = setting(0.01, "Learning rate; it is divided by 1 + step * rate / epochs.")
    momentum: float = setting(0.9, "Momentum.", FRACTION)
    batch_size: int = setting(32, "Batch size.")
    parseval: float = setting(0.0, "Size of a Parseval step after each batch.", FRACTION)


@dataclasses.dataclass(frozen=True)
class RandomLabels(Section):
    """These settings give the runs of `extra.random_labels`."""

    prefix = "random_labels_"
    size: int = setting(2000, "Training images: few enough that random labels can be fitted.")
    fractions: tuple[float, ...] = setting(
        (0.5, 1.0), "Shares of random labels, besides none.", UP_TO_ONE
    )
    epochs: int = setting(50, "Epochs of each run.")


@dataclasses.dataclass(frozen=True)
class Scrambling(Section):
    """These settings give the runs of `extra.invariance`, and their test on shifted images."""

    prefix = "scrambling_"
    size: int = setting(5000, "Training images, and test images, copies included.")
    shifts: tuple[int, ...] = setting(
        (1, 2, 4, 7, 10), "Largest translations, in pixels, that the trained networks are tried on."
    )


@dataclasses.dataclass(frozen=True)
class LayerNoise(Section):
    """These settings give the random layers of Figure 1.4."""

    prefix = "noise_"
    channels: tuple[int, ...] = setting((2, 3, 4, 5, 6), "Input and output channels.")
    filter_size: int = setting(9, "Length of the 1-D filters.")
    map_size: int = setting(100, "Length of the 1-D feature maps.")
    trials: int = setting(100, "Random layers to average.")
    factor: float = setting(1.4, "On the prediction: in the author's code, but not in the text.")
