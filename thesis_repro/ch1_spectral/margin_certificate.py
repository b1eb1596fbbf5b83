"""This module proves a margin bound for the bias-free twin of chapter 1's network."""

import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.bounds import margin
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification.margin_certificate import best_margin_certificate
from thesis_repro.lab.series import GIVEN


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
    return best_margin_certificate(
        Ledger(len(margins), delta, (), hashes, [GIVEN]),
        margins,
        kernels=kernels,
        operator_norms=operator_norms,
        noise_norms=noise_norms(kernels, image_shape[0]),
        input_norm=math.sqrt(math.prod(image_shape)),
    )
