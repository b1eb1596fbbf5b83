"""This module holds a posterior as a researcher states it, and checks it against a network."""

import dataclasses
import math
import reprlib
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.bounds.choices import PRIOR_VARIANCES, nearest_variance
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.errors import UserError, counted
from thesis_repro.gibbs import posterior
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.hashing import digest_arrays


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Gaussian:
    """This is a Gaussian posterior over a figure's network, with its prior's variance.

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

    variances: ArrayLike | Sequence[ArrayLike]
    prior_variance: float | Sequence[float]
    mean: Sequence[np.ndarray] | None = None
    input_bases: Sequence[np.ndarray | None] | None = None
    output_bases: Sequence[np.ndarray | None] | None = None

    def __repr__(self) -> str:
        return f"Gaussian(prior_variance={reprlib.repr(self.prior_variance)}, ...)"


class CheckedPosterior(NamedTuple):
    """This is a user's posterior that fits the network, with a prior variance for each layer."""

    gaussian: posterior.Gaussian
    prior_variances: list[float]

    @property
    def digest(self) -> str:
        """This is the hash of the posterior's arrays."""
        arrays = list(self.gaussian.mean)
        for covariance in self.gaussian.covariances:
            for array in (covariance.variances, covariance.input_basis, covariance.output_basis):
                arrays.append(np.zeros(0) if array is None else array)
        return digest_arrays(arrays)


def checked(given: Gaussian | Posterior, trained: Weights) -> CheckedPosterior:
    """Return a user's posterior once it is known to fit.

    The posterior is in float32, so that the KL is that of the very numbers that are sampled.
    """
    if isinstance(given, Posterior):
        given = _as_stated(given)
    count = len(trained)
    given_means = _arrays_for_each_layer("mean", given.mean, count)
    given_variances = _arrays_for_each_layer("variances", given.variances, count)
    input_bases = _arrays_for_each_layer("input_bases", given.input_bases, count)
    output_bases = _arrays_for_each_layer("output_bases", given.output_bases, count)
    means = []
    covariances = []
    for layer, weights in enumerate(trained):
        rows, units = weights.shape
        mean = given_means[layer]
        if mean is None:
            mean = weights
        variances = np.array(given_variances[layer], np.float32)
        if variances.ndim < 2:
            variances = variances.reshape(-1, 1)  # one number for the layer, or one for each row
        _require_shape("mean", mean, [(rows, units)], layer)
        _require_shape("variances", variances, [(1, 1), (rows, 1), (rows, units)], layer)
        _require_shape("input_bases", input_bases[layer], [(rows, rows)], layer)
        _require_shape("output_bases", output_bases[layer], [(units, units)], layer)
        input_basis = _orthogonal(input_bases[layer], layer)
        output_basis = _orthogonal(output_bases[layer], layer)
        covariances.append(posterior.Covariance(variances, input_basis, output_basis))
        means.append(mean)
    return CheckedPosterior(posterior.Gaussian(means, covariances), _prior_variances(given, count))


def _as_stated(certified: Posterior) -> Gaussian:
    """Return the posterior of a result as a researcher would state it."""
    covariances = certified.stored.gaussian.covariances
    return Gaussian(
        variances=[each.variances for each in covariances],
        prior_variance=certified.certificate.inputs["prior_variances"],
        mean=certified.stored.gaussian.mean,
        input_bases=[each.input_basis for each in covariances],
        output_bases=[each.output_basis for each in covariances],
    )


def _prior_variances(given: Gaussian, layers: int) -> list[float]:
    """Return the prior's variance for each layer, and refuse one that is not on the grid."""
    wanted = cast(list[float], _for_each_layer("prior_variance", given.prior_variance, layers))
    for each in wanted:
        # Moving it to the grid unasked could cost thousands of nats, since every weight pays.
        if not any(math.isclose(each or 0, value, rel_tol=1e-6) for value in PRIOR_VARIANCES):
            raise UserError(
                "`prior_variance` must be 2 ** (k / 2) for a whole number k from -54 to 13, such "
                f"as 2 ** -9. It cannot be {each}."
            )
    return [nearest_variance(each) for each in wanted]


def _require_shape(
    name: str, array: np.ndarray | None, shapes: Sequence[tuple[int, int]], layer: int
) -> None:
    """Refuse an array that is not finite, or has none of these shapes."""
    if array is not None and not (array.shape in shapes and np.isfinite(array).all()):
        raise UserError(
            f"`{name}` must be finite, and of shape {' or '.join(map(str, shapes))} for "
            f"layer {layer}. It has shape {array.shape}."
        )


def _orthogonal(basis: np.ndarray | None, layer: int) -> np.ndarray | None:
    """Return the nearest orthogonal matrix, since the KL assumes one to the last digit."""
    if basis is None:
        return None
    left, sizes, right = np.linalg.svd(basis.astype(np.float64))
    if np.abs(sizes - 1).max() > 1e-3:
        raise UserError(
            f"A basis of layer {layer} is not orthogonal. Its columns must have length 1, "
            "and be at right angles to each other."
        )
    return (left @ right).astype(np.float32)


def _arrays_for_each_layer(name: str, value: object, layers: int) -> list[np.ndarray | None]:
    """Return an array of float32 for each layer, or None where the user gave none."""
    entries = _for_each_layer(name, value, layers)
    return [None if entry is None else np.array(entry, np.float32) for entry in entries]


def _for_each_layer(name: str, value: object, layers: int) -> list[object]:
    """Return one entry for each layer. A single value serves them all."""
    if not isinstance(value, Sequence) and np.ndim(cast(ArrayLike, value)) == 0:
        return [value] * layers
    entries = list(cast(Sequence[object], value))
    if len(entries) != layers:
        has = "1 entry" if len(entries) == 1 else f"{len(entries)} entries"
        raise UserError(
            f"`{name}` has {has}, but the network has {counted(layers, 'layer')} with noise. Give "
            "one entry for each."
        )
    return entries
