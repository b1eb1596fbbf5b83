"""A posterior as a researcher states it, and its checked form."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds.choices import PRIOR_VARIANCES, nearest_variance
from thesis_repro.errors import UserError
from thesis_repro.gibbs import posterior
from thesis_repro.networks.mlp import Weights


@dataclasses.dataclass(frozen=True, eq=False)
class Gaussian:
    """A Gaussian posterior over a figure's network, with its prior's variance.

    Layer i is `mean[i] + U @ (sqrt(variances[i]) * Z) @ V.T`, for a standard normal Z and the
    layer's two bases U and V. All of these may depend on the data in any way.

    Attributes:
        variances: For each layer, one number, one for each row of its matrix, or one for each
            entry. A single number serves every layer.
        prior_variance: One number, or one for each layer. The prior is centred at the initial
            weights. Each number is `2 ** (k / 2)` for a whole k from -54 to 13, and the
            certificate pays for that whole grid.
        mean: A matrix for each layer. By default, the trained weights.
        input_bases: An orthogonal matrix U for each layer, or None for the identity.
        output_bases: The same for V.
    """

    variances: Any
    prior_variance: float | Sequence[float]
    mean: Sequence[np.ndarray] | None = None
    input_bases: Sequence[np.ndarray | None] | None = None
    output_bases: Sequence[np.ndarray | None] | None = None


def checked(given: Gaussian, trained: Weights) -> tuple[posterior.Gaussian, list[float]]:
    """In float32, so that the KL is that of the very numbers that are sampled."""
    names = "mean", "variances", "input_bases", "output_bases"
    columns = [_for_each_layer(name, getattr(given, name), len(trained)) for name in names]
    means, covariances = [], []
    for number, (layer, *parts) in enumerate(zip(trained, *columns, strict=True)):
        mean, variances, *bases = (None if p is None else np.array(p, np.float32) for p in parts)
        mean, (rows, units) = layer if mean is None else mean, layer.shape
        variances = np.atleast_2d(np.array(variances, np.float32).T).T
        allowed = [layer.shape], [(1, 1), (rows, 1), layer.shape], [(rows,) * 2], [(units,) * 2]
        for name, array, shapes in zip(names, (mean, variances, *bases), allowed, strict=True):
            if array is not None and not (array.shape in shapes and np.isfinite(array).all()):
                raise UserError(
                    f"`{name}` must be finite, and of shape {' or '.join(map(str, shapes))} for "
                    f"layer {number}. It has shape {array.shape}."
                )
        exact = (None if basis is None else _orthogonal(basis, number) for basis in bases)
        covariances.append(posterior.Covariance(variances, *exact))
        means.append(mean)
    wanted = _for_each_layer("prior_variance", given.prior_variance, len(trained))
    for each in wanted:
        # Moving it to the grid unasked could cost thousands of nats, since every weight pays.
        if not any(math.isclose(each or 0, value, rel_tol=1e-6) for value in PRIOR_VARIANCES):
            raise UserError(
                f"`prior_variance` must be 2 ** (k / 2) for a whole k from -54 to 13, not {each}."
            )
    return posterior.Gaussian(means, covariances), [*map(nearest_variance, wanted)]


def _orthogonal(basis: np.ndarray, layer: int) -> np.ndarray:
    """The nearest matrix that is so to rounding. The KL assumes it, and every weight would err."""
    left, sizes, right = np.linalg.svd(basis.astype(np.float64))
    if np.abs(sizes - 1).max() > 1e-3:
        raise UserError(f"A basis of layer {layer} is not orthogonal.")
    return (left @ right).astype(np.float32)


def _for_each_layer(name: str, value: Any, layers: int) -> list[Any]:
    if not isinstance(value, Sequence) and not np.ndim(value):
        return [value] * layers
    if len(value) != layers:
        raise UserError(f"`{name}` has {len(value)} entries, and the network {layers} layers.")
    return [*value]
