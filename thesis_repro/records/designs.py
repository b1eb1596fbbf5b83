"""Each cell's design. It was explored without the cell's n examples, and is declared here.

A cell has one architecture, one seed and one set of options. The only choice that sees its n
examples is the prior's variance, which pays for its whole grid.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras

from thesis_repro.certification.settings import TrainingOptions
from thesis_repro.networks.scattering import Scattering2D

PRIOR_KINDS = {"data_free": "init", "private": "private", "prefix": "prefix"}


class Scattered(NamedTuple):
    """A linear head on the fixed front end."""

    cells: int
    angles: int
    per_cell: bool
    noise_multiplier: float  # for the private prior


class Convolutional(NamedTuple):
    stages: Sequence[Sequence[int]]  # the filters of 3 x 3 convolutions, with pooling between
    shift: int  # the most pixels by which augmentation moves an image
    flip: bool
    prefix_fraction: float
    epochs: int


SCATTERED = {
    "mnist": Scattered(4, 8, True, 25.0),
    "fashion": Scattered(7, 6, False, 25.0),
    "cifar": Scattered(4, 8, False, 20.0),
}
CONVOLUTIONAL = {
    "mnist": Convolutional(((24,), (48,), (64, 96)), 2, False, 0.6, 16),
    "fashion": Convolutional(((32,), (48,), (96, 96)), 1, True, 0.75, 18),
    "cifar": Convolutional(((32,), (64,), (112, 112), (192,)), 2, True, 0.8, 22),
}


def design_of(corpus: str, method: str) -> Scattered | Convolutional:
    return (CONVOLUTIONAL if method == "prefix" else SCATTERED)[corpus]


def options_of(corpus: str, method: str, scale: float) -> TrainingOptions:
    design = design_of(corpus, method)
    if isinstance(design, Convolutional):
        return TrainingOptions("prefix", design.prefix_fraction, math.ceil(scale * design.epochs))
    noise = design.noise_multiplier if method == "private" else None
    return TrainingOptions(PRIOR_KINDS[method], noise_multiplier=noise)


def build(corpus: str, method: str, shape: Sequence[Any], scale: float) -> keras.Model:
    """The head is named, because a ledger lists it and Keras's own names count up in a process."""
    design = design_of(corpus, method)
    if isinstance(design, Convolutional):
        layers = [*_convolutions(design, shape[0], scale), keras.layers.Dense(10, name="head")]
    else:
        cells, angles = (
            math.ceil(math.sqrt(scale) * size) for size in (design.cells, design.angles)
        )
        # The front end centres its features, and a head that starts at zero is the best prior.
        head = keras.layers.Dense(10, use_bias=False, kernel_initializer="zeros", name="head")
        layers = [Scattering2D(cells, angles, design.per_cell), keras.layers.Flatten(), head]
    return keras.Sequential([keras.Input(tuple(shape)), *layers])


def _convolutions(design: Convolutional, side: int, scale: float) -> list[Any]:
    layers = keras.layers
    found = [layers.RandomFlip("horizontal")] if design.flip else []
    # Half a pixel more, so that rounding to whole pixels makes every shift equally likely.
    reach = (design.shift + 0.5) / side
    found += [layers.RandomTranslation(reach, reach, "reflect", "nearest")]
    found += [layers.Rescaling(4.0, -2.0)]
    for number, stage in enumerate(design.stages, 1):
        for position, filters in enumerate(stage, 1):
            found.append(layers.Conv2D(math.ceil(scale * filters), 3, 1, "same", use_bias=False))
            # Pooling first gives the normalisation and the ReLU a quarter of the work.
            if number < len(design.stages) and position == len(stage):
                found.append(layers.MaxPool2D())
            found += [layers.BatchNormalization(momentum=0.9), layers.ReLU()]
    return [*found, layers.GlobalAveragePooling2D()]
