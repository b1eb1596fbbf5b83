"""Looks for inputs that were standardised with the statistics of the bound's own examples."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from thesis_repro.certification.checks.objections import FIXED_SCALING, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.wording import argument


def column_sums(examples: Examples) -> np.ndarray:
    """Return, for each input value, the sums of 1, the value, its square, and its row's mean².

    Those of two sets of one shape add up to those of the two together.
    """
    sums = np.zeros(1)
    for rows in examples.chunks():
        part = examples.flat(rows).astype(np.float64)
        counts = np.full(part.shape[1], len(part))
        means = np.full(part.shape[1], np.square(part.mean(axis=1)).sum())
        energy = np.einsum("ij,ij->j", part, part)
        sums = sums + np.stack([counts, part.sum(axis=0), energy, means])
    return sums


def standardised_inputs(sums: np.ndarray) -> Iterator[Objection]:
    """Object if `column_sums` shows a mean of exactly 0, for each column or for all together."""
    count, total, energy, means = sums.sum(axis=1, keepdims=True)
    # To standardise each example by itself takes nothing from the others.
    is_by_example = means[0] < 1e-8 * energy[0]
    is_all_together = not is_by_example and _is_standardised(count, total, energy)
    if is_all_together or _is_standardised(*sums[:3]):
        yield Objection(
            "The inputs have a mean of exactly 0, as if they were standardised on this data, "
            "which would let its statistics leak into the model. Give the raw values, and start "
            "the model with a Normalization layer, which the bound accounts for. If the scaling "
            f"was fixed beforehand, say {argument('assume', FIXED_SCALING)}.",
            FIXED_SCALING,
        )


def _is_standardised(count: np.ndarray, total: np.ndarray, energy: np.ndarray) -> bool:
    """Tell whether the means are far nearer to 0 than the standard error that a sample leaves."""
    if np.count_nonzero(energy) >= 3 and np.all(abs(total) <= 0.02 * np.sqrt(energy)):
        return True
    # Only some columns may be. The variance is 1 with n or with n - 1 as its divisor.
    exact = (abs(total) <= 0.005 * np.sqrt(energy)) & (abs(energy - count) <= 1.5 + 1e-5 * count)
    luck = 0.004 * min(1, 1 / np.sqrt(count[0]) + 1e-5 * np.sqrt(count[0]))
    return bool(special.bdtrc(exact.sum() - 1, len(exact), luck) < 1e-3)
