"""Chapter 1's settings come from thesis 1.2 and 1.3, and from its author's code."""

import dataclasses

from thesis_repro.setting_fields import FRACTION, Rule, Section, one_of, setting

UP_TO_HALF = Rule("above 0 and at most 0.5", lambda value: 0 < value <= 0.5)
UP_TO_ONE = Rule("above 0 and at most 1", lambda value: 0 < value <= 1)


@dataclasses.dataclass(frozen=True)
class Invariance(Section):
    """These settings give the data sets, networks and training of Figures 1.1 to 1.3."""

    prefix = "invariance_"
    size: int = setting(
        10_000,
        "The number of training images in Figures 1.1 to 1.3, counting the shifted or deformed "
        "copies. There are as many test images.",
    )
    fractions: tuple[float, ...] = setting(
        (0.1, 0.2, 0.3, 0.4, 0.5),
        "The shares of the images that are shifted or deformed copies. A run without copies is "
        "always added.",
        UP_TO_HALF,
    )
    margin: str = setting(
        "softmax_gap",
        "The margin that the spectral complexity is divided by, as a mean over the training set. "
        "It is the gap between the two largest probabilities (softmax_gap) or logits (logit_gap), "
        "or the lead of the true class's logit (signed).",
        one_of("softmax_gap", "logit_gap", "signed"),
    )
    shift: int = setting(
        10, "The most pixels by which a copy is shifted. The thesis gives no number."
    )
    fill: str = setting(
        "black",
        "What fills the gap that a shift leaves. Give black, or edge to repeat the image's edge.",
        one_of("black", "edge"),
    )
    elastic_strength: float = setting(
        100.0, "The scale of the random field that deforms an image. The thesis gives none."
    )
    elastic_smoothness: float = setting(
        4.0, "The number of pixels over which that field is blurred."
    )
    channels: tuple[int, ...] = setting(
        (32, 64), "The number of filters in each 3 x 3 layer of chapter 1's networks."
    )
    conv_epochs: int = setting(30, "The number of epochs for a convolutional network.")
    local_epochs: int = setting(100, "The number of epochs for a locally connected network.")
    rate: float = setting(
        0.01,
        "The first learning rate for chapter 1's networks. It is then divided by 1 + step * rate "
        "/ epochs.",
    )
    momentum: float = setting(0.9, "SGD's momentum for chapter 1's networks.", FRACTION)
    batch_size: int = setting(32, "The batch size for chapter 1's networks.")
    parseval: float = setting(
        0.0,
        "The size of the Parseval step, which moves the weights towards orthogonal ones after "
        "each batch. With 0, there is no such step.",
        FRACTION,
    )


@dataclasses.dataclass(frozen=True)
class RandomLabels(Section):
    """These settings give the runs of `extra.random_labels`."""

    prefix = "random_labels_"
    size: int = setting(
        2000,
        "The number of training images in extra.random_labels. Keep it small enough that the "
        "network can fit random labels.",
    )
    fractions: tuple[float, ...] = setting(
        (0.5, 1.0),
        "The shares of the labels that are drawn at random. A run with the true labels is always "
        "added.",
        UP_TO_ONE,
    )
    epochs: int = setting(50, "The number of epochs in each run of extra.random_labels.")


@dataclasses.dataclass(frozen=True)
class Scrambling(Section):
    """These settings give the runs of `extra.invariance`, and their test on shifted images."""

    prefix = "scrambling_"
    size: int = setting(
        5000,
        "The number of training images in extra.invariance, counting the shifted copies. There "
        "are as many test images.",
    )
    shifts: tuple[int, ...] = setting(
        (1, 2, 4, 7, 10), "The largest shifts, in pixels, on which the trained networks are tested."
    )


@dataclasses.dataclass(frozen=True)
class LayerNoise(Section):
    """These settings give the random layers of Figure 1.4."""

    prefix = "noise_"
    channels: tuple[int, ...] = setting(
        (2, 3, 4, 5, 6),
        "The numbers of channels of Figure 1.4's random layers. A layer has as many inputs as "
        "outputs.",
    )
    filter_size: int = setting(9, "The length of those layers' one-dimensional filters.")
    map_size: int = setting(100, "The length of those layers' one-dimensional feature maps.")
    trials: int = setting(
        100, "The number of random layers that each point of Figure 1.4 averages."
    )
    factor: float = setting(
        1.4,
        "The factor that multiplies the predicted norm. It is in the author's code, but not in "
        "the thesis.",
    )
