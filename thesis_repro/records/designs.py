"""This module declares each cell's design, which was explored without the cell's n examples.

A cell has one architecture, one seed and one set of options. The only choices that see its n
examples are the prior's variance and the draw, and both pay for all their candidates.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras

from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.lab.problems import corpus_of
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.scattering import Scattering2D
from thesis_repro.records import convnet, picked_designs
from thesis_repro.records.convnet import Convolutional
from thesis_repro.records.settings import Records

layers = keras.layers

DRAWS = 128
# How many designs have been scored in each row's cells, this one and those of all releases
# included. Raise it with any change below or in `picked_designs`: the k-th pays k (k + 1).
SCORED = {
    "data_free": 2,
    "private": 2,
    "prefix": 2,
    "pretrained": 1,
    "pretrained_prefix": 1,
    "picked": 1,
    "pretrained_picked": 1,
    "learnt_picked": 1,
}
_PATCH = 14  # the backbone takes whole patches


class Scattered(NamedTuple):
    """This design is a linear head on the fixed front end."""

    front: dict[str, Any]
    noise_multiplier: float  # for the private prior


class Pretrained(NamedTuple):
    """This design is a head on a frozen, pretrained backbone."""

    source: str
    size: int
    front: dict[str, Any]  # a scattering front end beside the backbone, if any
    front_weight: float
    # With a prefix:
    hidden: int
    prefix_fraction: float
    epochs: int


Design = Scattered | Convolutional | Pretrained

_STROKES = {"cells": 4, "angles": 8, "per_cell": True, "order": 1, "deskew": True}
_CLOTHES = {"cells": 7, "angles": 6, "per_cell": True, "gamma": 0.5, "mirror": True}
_SCATTERED = {
    "mnist": Scattered(_STROKES, 25.0),
    "fashion": Scattered(_CLOTHES, 25.0),
    "cifar": Scattered({"cells": 4, "angles": 8, "mirror": True}, 20.0),
}
_CONVOLUTIONAL = {
    "mnist": Convolutional((32, 96, 96), "same", 2, 0.1, False, 0.6, 16),
    "fashion": Convolutional((48, 128, 128), "same", 1, 0.0, True, 0.8, 12),
    "cifar": Convolutional((64, 192, 192), "valid", 2, 0.0, True, 0.84, 10),
}
_PRETRAINED = {
    "fashion": Pretrained("hf://facebook/dinov2-small", 84, _CLOTHES, 1.2, 256, 0.75, 15),
    "cifar": Pretrained("hf://facebook/dinov2-small", 140, {}, 0.0, 512, 0.6, 15),
}


def design_of(corpus: str, method: str) -> Design | picked_designs.PickedDesign | None:
    """Return a cell's design, or None if the table has no such cell."""
    if method in picked_designs.DESIGNS:
        return picked_designs.DESIGNS[method].get(corpus)
    if method.startswith("pretrained"):
        return _PRETRAINED.get(corpus)
    return _CONVOLUTIONAL[corpus] if method == "prefix" else _SCATTERED[corpus]


def cells_of(settings: Records) -> list[tuple[str, str]]:
    """Return the data set and the method of each cell that the settings choose, row by row."""
    pairs = itertools.product(dict.fromkeys(settings.methods), dict.fromkeys(settings.datasets))
    return [(dataset, method) for method, dataset in pairs if design_of(corpus_of(dataset), method)]


def shrunk(design: Design, scale: float) -> Design:
    """Return the design with its widths, sizes and epochs made smaller by this factor."""

    def less(size: int, power: float = 1.0) -> int:
        return math.ceil(scale**power * size)

    if isinstance(design, Convolutional):
        return design._replace(widths=[*map(less, design.widths)], epochs=less(design.epochs))
    sizes = {k: less(design.front[k], 0.5) for k in ("cells", "angles") if design.front}
    if isinstance(design, Scattered):
        return design._replace(front=design.front | sizes)
    size = _PATCH * less(design.size // _PATCH)
    return design._replace(front=design.front | sizes, size=size, hidden=less(design.hidden))


def options_of(design: Design, method: str) -> TrainingOptions:
    """Return the options with which `train` makes the cell's prior."""
    if isinstance(design, Scattered) and method == "private":
        return TrainingOptions("private", noise_multiplier=design.noise_multiplier)
    if isinstance(design, Scattered) or method == "pretrained":
        return TrainingOptions("init")
    return TrainingOptions("prefix", design.prefix_fraction, design.epochs)


def build(design: Design, method: str, shape: Sequence[Any]) -> keras.Model:
    """Return the design's untrained model for images of this shape.

    The head is named, because a ledger lists it and Keras's own names count up in a process.
    """
    if isinstance(design, Convolutional):
        return convnet.build(design, shape)
    image = keras.Input(tuple(shape))
    x = layers.Flatten()(Scattering2D(**design.front)(image)) if design.front else None
    if isinstance(design, Pretrained):
        # The first recipe gives the same features here, and the hash that the records name.
        found = Backbone(design.source, design.size, recipe=1)(image)
        beside = [] if x is None else [layers.Rescaling(design.front_weight)(x)]
        x = layers.Concatenate()([found, *beside]) if beside else found
        if method == "pretrained_prefix":
            x = layers.Dropout(0.3)(layers.Dense(design.hidden, "gelu")(layers.Dropout(0.1)(x)))
    # The front ends centre their features, and a head that starts at zero is the best prior.
    head = layers.Dense(10, use_bias=False, kernel_initializer="zeros", name="head")
    return keras.Model(image, head(x))
