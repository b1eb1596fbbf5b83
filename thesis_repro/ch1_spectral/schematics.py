"""The numbers behind Figures A.1 to A.4."""

import itertools
from typing import Any

import numpy as np
from scipy import stats

from thesis_repro.lab.workspace import Workspace


def band_pattern(channels: int, filter_size: int, map_size: int) -> np.ndarray:
    """Where the matrix of a 1-D layer that wraps round its map is not zero."""
    offsets = np.subtract.outer(np.arange(map_size), np.arange(map_size)) + filter_size // 2
    return np.tile(offsets % map_size < filter_size, (channels, channels))


def sparsity(space: Workspace) -> dict[str, Any]:
    return {"pattern": band_pattern(2, 3, 8).astype(int).tolist()}


def overlaps(space: Workspace) -> dict[str, Any]:
    """The top left corners of all the 3 x 3 filters that cover the pixel (2, 2)."""
    return {"size": 3, "pixel": [2, 2], "corners": list(itertools.product(range(3), repeat=2))}


def frequency_blocks(space: Workspace) -> dict[str, Any]:
    """A layer with 2 x 2 channels in the frequency domain. Entries name their frequency."""
    by_channel = np.tile(np.diag([1, 2, 3, 4]), (2, 2))
    order = np.argsort(np.diag(by_channel), kind="stable")
    return {"by_channel": by_channel.tolist(), "by_frequency": by_channel[order][:, order].tolist()}


def kl_integrands(space: Workspace) -> dict[str, Any]:
    """Two Gaussians whose means are 4 apart, at three deviations."""
    x, curves = np.linspace(-10, 14, 161), []
    for deviation in (1.0, 2.0, 3.0):
        p, q = stats.norm(0, deviation), stats.norm(4, deviation)
        values = {"p": p.pdf(x), "q": q.pdf(x), "integrand": p.pdf(x) * (p.logpdf(x) - q.logpdf(x))}
        rounded = {name: curve.round(5).tolist() for name, curve in values.items()}
        curves.append({"deviation": deviation, "kl": 4**2 / (2 * deviation**2), **rounded})
    return {"x": x.round(2).tolist(), "curves": curves}
