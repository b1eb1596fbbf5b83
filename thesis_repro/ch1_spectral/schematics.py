"""This module computes the numbers behind Figures A.1 to A.4."""

import itertools

import numpy as np
from scipy import stats

from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace


def band_pattern(channels: int, filter_size: int, map_size: int) -> np.ndarray:
    """Return where the matrix of a 1-D layer that wraps round its map is not zero."""
    offsets = np.subtract.outer(np.arange(map_size), np.arange(map_size)) + filter_size // 2
    return np.tile(offsets % map_size < filter_size, (channels, channels))


def sparsity(space: Workspace) -> Result:
    """Return Figure A.1: the non-zeros of a small layer's matrix."""
    return {"pattern": band_pattern(2, 3, 8).astype(int).tolist()}


def overlaps(space: Workspace) -> Result:
    """Return Figure A.2: the top left corners of the 3 x 3 filters that cover one pixel."""
    return {"size": 3, "pixel": [2, 2], "corners": list(itertools.product(range(3), repeat=2))}


def frequency_blocks(space: Workspace) -> Result:
    """Return Figure A.3: a layer in the frequency domain, whose entries name their frequency."""
    by_channel = np.tile(np.diag([1, 2, 3, 4]), (2, 2))
    order = np.argsort(np.diag(by_channel), kind="stable")
    return {"by_channel": by_channel.tolist(), "by_frequency": by_channel[order][:, order].tolist()}


def kl_integrands(space: Workspace) -> Result:
    """Return Figure A.4: two Gaussians whose means are 4 apart, at three deviations."""
    x, curves = np.linspace(-10, 14, 161), []
    for deviation in (1.0, 2.0, 3.0):
        p, q = stats.norm(0, deviation), stats.norm(4, deviation)
        values = {"p": p.pdf(x), "q": q.pdf(x), "integrand": p.pdf(x) * (p.logpdf(x) - q.logpdf(x))}
        rounded = {name: curve.round(5).tolist() for name, curve in values.items()}
        curves.append({"deviation": deviation, "kl": 4**2 / (2 * deviation**2), **rounded})
    return {"x": x.round(2).tolist(), "curves": curves}
