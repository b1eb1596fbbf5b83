"""A student that puts a Gaussian kernel on each pick, over features that never change."""

import dataclasses
from typing import NamedTuple

import numpy as np

from thesis_repro.errors import UserError
from thesis_repro.networks.compat import Symbolic
from thesis_repro.picking.kernel_fit import KernelFit
from thesis_repro.picking.pool import Layout
from thesis_repro.picking.whitening import Whitening, dense_with

# The student keeps a float32 for each pair of picks, and one for each pick and candidate.
MOST_CENTRES = 20_000
MOST_KERNEL_VALUES = 1_000_000_000
_MOST_WHITENING_EXAMPLES = 1024


class KernelSettings(NamedTuple):
    """These settings shape a kernel head. None of them depends on the features' scale.

    Attributes:
        sharpness: The kernel is exp(sharpness (cosine - 1)), between whitened features.
        penalty: The weight of the squared norm, against the sum of the picks' losses.
        tolerance: The share of the variance within classes from which a direction is damped.
    """

    sharpness: float = 1.5
    penalty: float = 0.2
    tolerance: float = 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class KernelHead:
    """A kernel head scores an example by a weighted sum of its likenesses to the centres.

    Attributes:
        whitening: What is done to the features first.
        centres: The whitened features of the prefix and the picks.
        weights: For each centre, what its kernel adds to each class's score.
        sharpness: As in `KernelSettings`.
    """

    whitening: Whitening
    centres: np.ndarray
    weights: np.ndarray
    sharpness: float

    def __call__(self, features: Symbolic) -> Symbolic:
        """Return the scores for a model's symbolic rows of features, by stock Keras layers."""
        whitened = self.whitening.in_keras(features)
        bias = np.full(len(self.centres), -self.sharpness, np.float32)
        likenesses = dense_with(whitened, self.sharpness * self.centres.T, bias, "exponential")
        return dense_with(likenesses, self.weights)


def most_centres(candidates: int) -> int:
    """Return how many picks and prefix examples a head may have, among this many candidates."""
    return min(MOST_CENTRES, MOST_KERNEL_VALUES // candidates)


class KernelStudent:
    """It refits a kernel head on the picks in every round. It does best with `worst_first`.

    The prefix settles the whitening, or without one the first round, which is picked by lot. Later
    picks are no typical examples, and would whiten worse. The kernel then never changes, so a round
    computes only its own picks' kernel values.

    Args:
        features: A row for each place of the pool. Each must be a function of its example alone,
            to the last bit, as it is if a `Layout` computed it.
        labels: The class of each place.
        classes: The number of classes.
        prefix: The features and the classes of examples that may be used freely, if there are any.
        settings: The kernel and the penalty, if not the default ones.
    """

    block_size = 256

    def __init__(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        classes: int,
        prefix: tuple[np.ndarray, np.ndarray] | None = None,
        settings: KernelSettings | None = None,
    ) -> None:
        self._features, self._labels = np.asarray(features, np.float32), labels
        self._classes, self._prefix = classes, prefix
        self._settings = settings or KernelSettings()

    def start(self, layout: Layout) -> None:
        """Forget all picks, and learn from the prefix if there is one."""
        self._layout = layout
        self._blocks: dict[bytes, _Block] = {}  # by their places; none until it has learnt
        self._picks = 0
        self._fit = KernelFit(self._classes, self._settings.penalty)
        self._centres = self._features[:0]
        if self._prefix is not None and len(self._prefix[1]):
            self._learn(*self._prefix)

    def update(self, picks: np.ndarray) -> None:
        """Add the last round's picks to the head."""
        new = picks[self._picks :]
        self._picks = len(picks)
        self._learn(self._features[new], self._labels[new])

    def score(self, places: np.ndarray) -> np.ndarray:
        """Return the scores of one block. Before any learning they all tie, so lots decide."""
        if not self._blocks:
            return np.zeros((len(places), self._classes), np.float32)
        return np.asarray(self._blocks[places.tobytes()].kernel.T @ self._fit.weights)

    def export(self) -> KernelHead:
        """Return the present head. Updates make new arrays, so they leave it as it is."""
        sharpness = self._settings.sharpness
        if not self._blocks:
            # One centre without weight gives the ties of a predictor that has learnt nothing.
            centre = np.zeros((1, self._features.shape[1]), np.float32)
            whitening = Whitening.of(centre, np.zeros(1), self._settings.tolerance)
            return KernelHead(whitening, centre, np.zeros((1, self._classes)), sharpness)
        return KernelHead(self._whitening, self._centres, self._fit.weights, sharpness)

    def _learn(self, features: np.ndarray, labels: np.ndarray) -> None:
        """Make these examples centres, fit again, and give each block their kernel values."""
        self._require_room(len(self._centres) + len(labels))
        # One broken example must not spoil the scores of all the others.
        features = np.where(np.isfinite(features), features, 0).astype(np.float32)
        if not self._blocks:
            self._whiten_by(features[:_MOST_WHITENING_EXAMPLES], labels[:_MOST_WHITENING_EXAMPLES])
        new = self._whitening.apply(features)
        self._centres = np.concatenate([self._centres, new])
        self._fit.add(self._kernel(new, self._centres), labels)
        for block in self._blocks.values():
            block.extend(self._kernel(new, block.whitened))

    def _whiten_by(self, features: np.ndarray, labels: np.ndarray) -> None:
        """Settle the whitening by these examples, and apply it to every block."""
        self._whitening = Whitening.of(features, labels, self._settings.tolerance)
        for places in self._layout.blocks:
            self._blocks[places.tobytes()] = _Block(self._whitening.apply(self._features[places]))

    def _kernel(self, centres: np.ndarray, whitened: np.ndarray) -> np.ndarray:
        """Return the kernel, with a row for each centre and a column for each whitened example."""
        return np.asarray(np.exp(self._settings.sharpness * (centres @ whitened.T - 1)))

    def _require_room(self, centres: int) -> None:
        if centres > (most := most_centres(len(self._labels))):
            raise UserError(
                f"A kernel head on {len(self._labels):,} examples has room for {most:,} picks and "
                f"prefix examples, and this one needs {centres:,}. Use fewer examples: a random "
                "subset of the data gives a valid certificate."
            )


class _Block:
    """A block of the layout keeps its examples' whitened features, and their kernel values."""

    def __init__(self, whitened: np.ndarray) -> None:
        self.whitened = whitened
        self.kernel = np.zeros((0, len(whitened)), np.float32)

    def extend(self, rows: np.ndarray) -> None:
        """Append the kernel's rows for new centres, in place: copies would take most of a round."""
        before = len(self.kernel)
        self.kernel.resize((before + len(rows), len(self.whitened)), refcheck=False)
        self.kernel[before:] = rows
