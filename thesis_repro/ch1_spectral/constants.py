"""This module gives the architecture's constant in Table 1.1 and Theorems 1.3.1 and 1.3.6."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace


class LayerSizes(NamedTuple):
    """These are the sizes of a network's layers, which its constants depend on."""

    convolutions: Sequence[tuple[int, int, int]]  # filter size, output channels, output map size
    dense_widths: Sequence[int]

    def neyshabur_constant(self) -> float:
        """Return l sqrt(r), where r is the most units in any convolutional layer."""
        depth = len(self.convolutions) + len(self.dense_widths) - 1
        return depth * math.sqrt(max(channels * size**2 for _, channels, size in self.convolutions))

    def thesis_constant(self) -> float:
        """Return sum q sqrt(b) + sum sqrt(s), with s the most non-zeros in a row or a column."""
        dense = sum(math.sqrt(max(pair)) for pair in itertools.pairwise(self.dense_widths))
        return dense + sum(size * math.sqrt(channels) for size, channels, _ in self.convolutions)


_VGG_BLOCKS = ((2, 64, 224), (2, 128, 112), (3, 256, 56), (3, 512, 28), (3, 512, 14))
ARCHITECTURES = {
    "LeNet-5": LayerSizes([(5, 6, 28), (5, 16, 10)], [400, 120, 84, 10]),
    "AlexNet": LayerSizes(
        [(11, 96, 55), (5, 256, 27), (3, 384, 13), (3, 384, 13), (3, 256, 13)],
        [9216, 4096, 4096, 1000],
    ),
    "VGG-16": LayerSizes(
        [(3, channels, size) for count, channels, size in _VGG_BLOCKS for _ in range(count)],
        [25088, 4096, 4096, 1000],
    ),
}


def small_network(channels: Sequence[int]) -> LayerSizes:
    """Return the network (1.10) or (1.11). The constant does not tell them apart."""
    size, convolutions = 32, []
    for filters in channels:
        convolutions.append((3, filters, size - 2))
        size = (size - 2) // 2
    return LayerSizes(convolutions, [channels[-1] * size**2, 10])


def architecture_constants(space: Workspace) -> Result:
    """Return Table 1.1: the logarithms of both constants for three well-known networks."""
    return {
        "rows": [
            {
                "network": name,
                "log10_neyshabur": math.log10(layers.neyshabur_constant()),
                "log10_thesis": math.log10(layers.thesis_constant()),
            }
            for name, layers in ARCHITECTURES.items()
        ]
    }
