"""This module proves a margin bound for the bias-free twin of chapter 1's network."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds import margin
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.lab.series import GIVEN

_BIAS_FREE = "The network has ReLUs and no biases, and no input can have a norm above input_norm."
# Both grids are fixed here, and charged in full.
DEVIATIONS = tuple(2 ** (-step / 2) for step in range(81))
MARGINS = tuple(2 ** (step / 2) for step in range(-6, 15))


def noise_norms(kernels: Sequence[np.ndarray], map_size: int) -> list[float]:
    """Return each layer's K_i, for valid convolutions with 2 x 2 pooling and then a dense layer.

    All of them hold together with probability 1/2.
    """
    delta = 1 / (2 * len(kernels))
    found = []
    for size, width, inputs, outputs in (kernel.shape for kernel in kernels[:-1]):
        if width != size:
            raise ValueError(f"the filters must be square, not {size} x {width}")
        found.append(
            margin.convolution_noise(inputs, outputs, size=size, map_size=map_size, delta=delta)
        )
        map_size = (map_size - size + 1) // 2
    inputs, outputs = kernels[-1].shape
    if inputs != map_size**2 * kernels[-2].shape[-1]:
        raise ValueError("the kernels do not fit square images, valid padding and 2 x 2 pooling")
    return [*found, margin.dense_noise(inputs, outputs, delta=delta)]


def certify_margins(
    kernels: Sequence[np.ndarray],
    operator_norms: Sequence[float],
    margins: np.ndarray,
    *,
    image_shape: tuple[int, int, int],
    delta: float,
    hashes: dict[str, str],
) -> Certificate | None:
    """Return the best bound at a margin that half the examples clear, or None if there is none.

    Pixels must lie in [0, 1]. `operator_norms` may be upper bounds. `margins` are those of i.i.d.
    training examples.
    """
    # A bias-free ReLU network is unchanged if every layer is rescaled to the same norm, g.
    balanced = math.prod(operator_norms) ** (1 / len(kernels))
    layers = zip(kernels, operator_norms, strict=True)
    squared_size = balanced**2 * sum(np.sum(w.astype(float) ** 2) / norm**2 for w, norm in layers)
    noise, input_norm = noise_norms(kernels, image_shape[0]), math.sqrt(math.prod(image_shape))
    shifts = {
        deviation: margin.output_shift(
            deviation, balanced_norm=balanced, noise_norms=noise, input_norm=input_norm
        )
        for deviation in DEVIATIONS
    }
    grid = Union("deviation and margin", len(DEVIATIONS) * len(MARGINS), ("sample",))
    ledger, certificates = Ledger(len(margins), delta, [grid], hashes, [GIVEN, _BIAS_FREE]), []
    # A vacuous bound falls without end as the margin grows, so the top of the grid would win.
    for level in (level for level in MARGINS if level < np.median(margins)):
        if deviation := max((d for d, shift in shifts.items() if shift <= level / 4), default=0):
            inputs: dict[str, Any] = {
                "margin": level,
                "deviation": deviation,
                "balanced_norm": balanced,
                "squared_size": float(squared_size),
                "noise_norms": noise,
                "input_norm": input_norm,
            }
            loss, kl = np.mean(~(margins > level)), squared_size / (2 * deviation**2)
            certificates.append(ledger.adding(**inputs).margin(float(loss), float(kl)))
    return min(certificates, key=lambda certificate: certificate.bound, default=None)
