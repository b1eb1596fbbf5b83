"""The architecture's constant in the spectral bound: Table 1.1, and Theorems 1.3.1 and 1.3.6."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from thesis_repro.lab.workspace import Workspace


class Architecture(NamedTuple):
    convolutions: Sequence[tuple[int, int, int]]  # filter size, output channels, output map size
    dense_widths: Sequence[int]

    def neyshabur_constant(self) -> float:
        """l sqrt(r), where r is the most units in any convolutional layer."""
        depth = len(self.convolutions) + len(self.dense_widths) - 1
        return depth * math.sqrt(max(channels * size**2 for _, channels, size in self.convolutions))

    def thesis_constant(self) -> float:
        """sum q sqrt(b) + sum sqrt(s), where s is the most non-zeros in a row or a column."""
        dense = sum(math.sqrt(max(pair)) for pair in itertools.pairwise(self.dense_widths))
        return dense + sum(size * math.sqrt(channels) for size, channels, _ in self.convolutions)


_VGG_BLOCKS = ((2, 64, 224), (2, 128, 112), (3, 256, 56), (3, 512, 28), (3, 512, 14))
ARCHITECTURES = {
    "LeNet-5": Architecture([(5, 6, 28), (5, 16, 10)], [400, 120, 84, 10]),
    "AlexNet": Architecture(
        [(11, 96, 55), (5, 256, 27), (3, 384, 13), (3, 384, 13), (3, 256, 13)],
        [9216, 4096, 4096, 1000],
    ),
    "VGG-16": Architecture(
        [(3, channels, size) for count, channels, size in _VGG_BLOCKS for _ in range(count)],
        [25088, 4096, 4096, 1000],
    ),
}


def small_network(channels: Sequence[int]) -> Architecture:
    """(1.10) or (1.11): the constant does not tell them apart."""
    size, convolutions = 32, []
    for filters in channels:
        convolutions.append((3, filters, size - 2))
        size = (size - 2) // 2
    return Architecture(convolutions, [channels[-1] * size**2, 10])


def architecture_constants(space: Workspace) -> dict[str, Any]:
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
