"""This module proves the margin bound for a ReLU network without biases (docs/chapter1.md)."""

import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.margin import output_shift
from thesis_repro.bounds.unions import Union

_BIAS_FREE = "The network has ReLUs and no biases, and no input can have a norm above input_norm."
# Both grids are fixed here, and charged in full.
DEVIATIONS = tuple(2 ** (-step / 2) for step in range(81))
MARGINS = tuple(2 ** (step / 2) for step in range(-6, 15))


def best_margin_certificate(
    ledger: Ledger,
    margins: np.ndarray,
    *,
    kernels: Sequence[np.ndarray],
    operator_norms: Sequence[float],
    noise_norms: Sequence[float],
    input_norm: float,
) -> Certificate | None:
    """Return the best bound at a margin that half the examples clear, or None if there is none.

    Args:
        ledger: The ledger of the training examples, which must be independent draws.
        margins: Each example's true logit, less the best of its others.
        kernels: Each layer's free parameters.
        operator_norms: An upper bound on each layer's operator norm.
        noise_norms: Norms that unit noise on all the layers stays within, with probability 1/2.
        input_norm: A limit on the norm of any input, which was known without the examples.
    """
    # A bias-free ReLU network is unchanged if every layer is rescaled to the same norm, g.
    balanced = math.prod(operator_norms) ** (1 / len(kernels))
    layers = zip(kernels, operator_norms, strict=True)
    squared_size = balanced**2 * sum(np.sum(w.astype(float) ** 2) / norm**2 for w, norm in layers)
    shifts = {
        deviation: output_shift(
            deviation, balanced_norm=balanced, noise_norms=noise_norms, input_norm=input_norm
        )
        for deviation in DEVIATIONS
    }
    grid = Union("deviation and margin", len(DEVIATIONS) * len(MARGINS), ("sample",))
    certificates = []
    # A vacuous bound falls without end as the margin grows, so the top of the grid would win.
    for level in (level for level in MARGINS if level < np.median(margins)):
        if deviation := max((d for d, shift in shifts.items() if shift <= level / 4), default=0):
            own = ledger.adding(
                grid,
                assumptions=[_BIAS_FREE],
                margin=level,
                deviation=deviation,
                balanced_norm=balanced,
                squared_size=float(squared_size),
                noise_norms=list(noise_norms),
                input_norm=input_norm,
            )
            loss, kl = np.mean(~(margins > level)), squared_size / (2 * deviation**2)
            certificates.append(own.margin(float(loss), float(kl)))
    return min(certificates, key=lambda certificate: certificate.bound, default=None)
