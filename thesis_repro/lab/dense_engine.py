"""This Monte Carlo engine draws a network for each example, and takes a grid in one sweep.

A dense layer meets each example once, so its pre-activations are Gaussian given its input, and
sampling them is the same as sampling its weights. One pass over n examples gives n samples.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from thesis_repro.bounds.ledger import Estimate
from thesis_repro.cores import side_by_side
from thesis_repro.gibbs.posterior import Covariance, Gaussian
from thesis_repro.kernels.normals import fill_normal
from thesis_repro.metrics.loss import is_wrong
from thesis_repro.progress import track

CHUNK = 1000
_WORTH_ROOTS = 20_000  # samples


class _Layer:
    """This is one layer of every member of a grid. Its inputs end in a 1, for the bias."""

    def __init__(self, mean: np.ndarray, covariances: Sequence[Covariance]) -> None:
        first, self.units = covariances[0], mean.shape[1]
        self.variances = [np.asarray(each.variances, np.float32) for each in covariances]
        self.is_isotropic = len(first.variances) == 1
        self.is_wide = first.variances.shape[1] > 1
        bases = [] if first.input_basis is None or self.is_isotropic else [first.input_basis]
        self._rotates = bool(bases)
        # One product gives the means, and then the inputs' coordinates on the covariance's axes.
        self.matrix = np.hstack([mean, *bases], dtype=np.float32)
        self._back = None if first.output_basis is None else first.output_basis.T.astype("f")
        self._roots: list[tuple[np.ndarray, np.ndarray]] = []

    def room_for_squares(self, size: int) -> np.ndarray:
        """Return an array for `activate` to fill: each input's square if read, or their sum."""
        each = not (self.is_isotropic or self._rotates)
        return np.ones((size, len(self.matrix) if each else 1), np.float32)

    def energy(self, inputs: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Return the inputs' squared coordinates on the covariance's axes, or their sum."""
        if self.is_isotropic:
            return np.einsum("ij,ij->i", inputs, inputs)[:, None]
        return np.square(products[:, self.units :] if self._rotates else inputs)

    def weigh(
        self, member: int, energy: np.ndarray, rows: slice | np.ndarray = slice(None)
    ) -> np.ndarray:
        """Return the variances of the pre-activations under one member of the grid."""
        own = self.variances[member][rows]
        return energy * own if self.is_isotropic else energy @ own

    def moments(self, member: int, inputs: np.ndarray, squares: np.ndarray) -> list[np.ndarray]:
        """Return the products and the variances, for inputs that no other member shares."""
        if self._roots:
            left, corner = self._roots[member]
            products, rest = inputs @ left, inputs[:, -len(corner) :] @ corner
            return [products, sum_of_squares(products, self.units) + sum_of_squares(rest, 0)]
        products = inputs @ self.matrix
        return [
            products,
            self.weigh(member, self.energy(inputs, products) if self._rotates else squares),
        ]

    def take_roots(self) -> None:
        """Find a triangular root of each sK-FAC covariance, whose zero corner saves work."""
        if self._rotates and not self.is_wide:
            (mean, basis), half = np.hsplit(self.matrix, [self.units]), len(self.matrix) // 2
            for own in self.variances:
                root = linalg.qr(np.sqrt(own, dtype=float) * basis.T, mode="r")[0].T.astype("f")
                self._roots.append((np.hstack([mean, root[:, :half]]), root[half:, half:].copy()))

    def noise(self, variances: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the variances and the normals on the units' own axes."""
        if self._back is None:
            return variances, normals
        return np.ones((len(normals), 1), np.float32), (np.sqrt(variances) * normals) @ self._back


def estimate_risks(
    posteriors: Sequence[Gaussian],
    x: np.ndarray,
    y: np.ndarray,
    *,
    passes: int,
    rng: np.random.Generator,
    label: str = "Monte Carlo",
    chunk: int = CHUNK,
) -> list[Estimate]:
    """Estimate the Gibbs empirical risk of posteriors that differ only in their variances.

    Every example is used exactly `passes` times. The posteriors share their noise, which a union
    bound allows. A tie or a NaN among the logits is an error.
    """
    layers = _layers(posteriors)
    classes = posteriors[0].mean[-1].shape[1]
    if len(x) != len(y) or not len(y) or passes < 1:
        raise ValueError(f"cannot make {passes} passes over {len(x)} inputs and {len(y)} labels")
    if not np.isin(y, range(classes)).all():
        raise ValueError(f"labels must be whole numbers from 0 to {classes - 1}")
    if passes * len(y) >= _WORTH_ROOTS:
        for layer in layers[1:]:
            layer.take_roots()
    seeds = {
        start: rng.integers(2**63, size=(passes, len(layers), 2))
        for start in range(0, len(y), chunk)
    }

    def count(start: int) -> np.ndarray:
        rows = slice(start, start + chunk)
        with np.errstate(all="ignore"):
            return _count_errors(layers, x[rows], y[rows].astype(np.int32), seeds[start])

    errors = np.sum([*track(side_by_side(count, seeds), label, len(seeds))], axis=0)
    return [Estimate(int(each), passes * len(y)) for each in errors]


def _layers(posteriors: Sequence[Gaussian]) -> list[_Layer]:
    """Return the grid's layers, and refuse posteriors that differ in more than their variances."""
    layers = []
    for index, mean in enumerate(posteriors[0].mean):
        first = posteriors[0].covariances[index]
        for posterior in posteriors:
            covariance = posterior.covariances[index]
            if (
                posterior.mean[index] is not mean
                or covariance.input_basis is not first.input_basis
                or covariance.output_basis is not first.output_basis
                or covariance.variances.shape != first.variances.shape
            ):
                raise ValueError("the posteriors of one sweep must share their mean and bases")
        first.require_orthogonal()
        layers.append(_Layer(mean, [posterior.covariances[index] for posterior in posteriors]))
    return layers


def _count_errors(
    layers: Sequence[_Layer], x: np.ndarray, y: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Return each posterior's number of errors on one chunk, over all the passes."""
    first, size = layers[0], len(y)
    normals = [np.empty((len(seeds), size, layer.units), np.float32) for layer in layers]
    for index, depth in np.ndindex(seeds.shape[:2]):
        fill_normal(seeds[index, depth], normals[depth][index].reshape(-1))
    inputs = [np.ones((size, len(layer.matrix)), np.float32) for layer in layers]
    squares = [layer.room_for_squares(size) for layer in layers]
    inputs[0][:, :-1] = x
    # The grid shares the first layer's products, and the passes its variances too.
    first_products = inputs[0] @ first.matrix
    energy, errors = first.energy(inputs[0], first_products), np.zeros(len(first.variances), int)
    # Inputs that are zero throughout, such as an image's border, add no variance.
    used = np.flatnonzero(energy.any(axis=0)) if first.is_wide else slice(None)
    energy = np.ascontiguousarray(energy[:, used])
    for member in range(len(errors)):
        first_variances = first.weigh(member, energy, used)
        for index in range(len(seeds)):
            products, noise = first_products, first.noise(first_variances, normals[0][index])
            for depth, layer in enumerate(layers[1:], 1):
                activate(products, *noise, inputs[depth], squares[depth])
                products, variances = layer.moments(member, inputs[depth], squares[depth])
                noise = layer.noise(variances, normals[depth][index])
            logits = products[:, : layers[-1].units] + np.sqrt(noise[0]) * noise[1]
            errors[member] += np.count_nonzero(is_wrong(logits, y))
    return errors


def activate(
    means: np.ndarray,
    variances: np.ndarray,
    normals: np.ndarray,
    out: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Write relu(means + sqrt(variances) * normals) to `out`, and its squares to `squares`.

    Further columns of `means` are ignored, and `out` keeps its last column of ones for the bias.
    If `squares` has only one column, it gets each row's sum.
    """
    units = normals.shape[1]
    drawn = np.sqrt(variances) * normals
    drawn += means[:, :units]
    np.maximum(drawn, 0, out=out[:, :units])
    if squares.shape[1] == 1:
        squares[:] = sum_of_squares(out, 0)
    else:
        np.square(out, out=squares)


def sum_of_squares(rows: np.ndarray, first: int) -> np.ndarray:
    """Return a column with each row's sum of squares, from the column `first` on."""
    return np.einsum("ij,ij->i", rows[:, first:], rows[:, first:])[:, None]
