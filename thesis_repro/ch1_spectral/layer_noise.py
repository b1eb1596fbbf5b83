"""This module measures and predicts the operator norm of a random 1-D layer (thesis 1.3.3)."""

import math

import numpy as np
from scipy import sparse

from thesis_repro.ch1_spectral.schematics import band_pattern, sparsity
from thesis_repro.ch1_spectral.settings import LayerNoise
from thesis_repro.errors import UserError
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.norms import circular_norm, sparse_norm
from thesis_repro.progress import track


def noise_norms(space: Workspace) -> Result:
    """Return Figure 1.4: a layer's pattern of non-zeros, and a row for each number of channels."""
    settings = space.settings(LayerNoise)
    if not settings.filter_size < settings.map_size:
        raise UserError(
            "A filter must be shorter than its feature map, so --noise_filter_size must be less "
            "than --noise_map_size."
        )

    def compute() -> Result:
        counts = track(sorted(set(settings.channels)), "layer noise")
        return {"rows": [_row(count, settings, space.random("noise", count)) for count in counts]}

    rows = space.cached("layer_noise", settings.as_flags(), compute)["rows"]
    return {"rows": rows, **sparsity(space)}


def _row(channels: int, settings: LayerNoise, rng: np.random.Generator) -> Result:
    """Return the predicted norm, and the measured norms of both kinds of layer."""
    matrix = sparse.csr_array(band_pattern(channels, settings.filter_size, settings.map_size) * 1.0)
    norms: dict[str, list[float]] = {"convolutional": [], "locally_connected": []}
    for _ in range(settings.trials):
        kernel = rng.standard_normal((settings.filter_size, channels, channels))
        norms["convolutional"].append(circular_norm(kernel, [settings.map_size]))
        matrix.data = rng.standard_normal(matrix.nnz)
        norms["locally_connected"].append(sparse_norm(matrix, rng))
    leading = 2 * math.sqrt(settings.filter_size * channels)
    return {
        "channels": channels,
        "leading_term": leading,
        "predicted": settings.factor * leading,
        **{kind: {"mean": np.mean(v), "deviation": np.std(v)} for kind, v in norms.items()},
    }
