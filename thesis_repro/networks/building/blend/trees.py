"""The tree member of a blend: gradient boosting, for as many rounds as validation rewards."""

import math
from typing import NamedTuple

import numpy as np

from thesis_repro.kernels.tree_growth import grow_tree, leaves_of, sums_by_leaf
from thesis_repro.networks.building.blend.problem import BlendProblem
from thesis_repro.progress import track

_MOST_ROUNDS = 400
_PATIENCE = 15  # rounds without a better validation loss
_RATE = 0.15
_PENALTY = 3.0  # added to each leaf's curvature, which shrinks the values of small leaves
_LEAST_ROWS_IN_LEAF = 3
_ROW_SHARE = 0.7  # of the rows, for each tree
_MOST_ROWS = 80_000  # for each tree; more take longer, and hardly change it
_COLUMN_SHARE = 0.5  # of the columns, for each tree
_LEAST_COLUMNS = 4
# The layer that holds the splits has a weight for each column and split, so this bounds its size.
_MOST_COLUMNS = 200
_MOST_SEARCHED_OUTPUTS = 4
_LARGE_TABLE = 10_000  # rows, from which trees have more leaves and columns have more bins


class Tree(NamedTuple):
    """Split number s divides the leaf `parents[s]`. Rows above its threshold go to leaf s + 1."""

    parents: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray  # float32
    values: np.ndarray  # leaves by outputs


class Forest(NamedTuple):
    """Trees whose scores are a bias, plus the values of the leaves that an example falls into."""

    trees: list[Tree]
    bias: np.ndarray


def fit_forest(
    problem: BlendProblem, table: np.ndarray, rng: np.random.Generator
) -> tuple[Forest, np.ndarray]:
    """Return the forest, and the validation scores.

    The trees split the columns of `table`, which are the problem's first features before scaling.
    """
    binned = _BinnedTable(table)
    boosters = [_Booster(problem, binned, fold.training, rng) for fold in problem.folds]
    best_loss, best_rounds = math.inf, 0
    for rounds in track(range(1, _MOST_ROUNDS + 1), "growing trees"):
        for booster in boosters:
            booster.add_tree()
        pairs = zip(boosters, problem.folds, strict=True)
        scores = np.concatenate([booster.scores[fold.validation] for booster, fold in pairs])
        loss = problem.validation_loss(scores)
        if rounds == 1 or loss < best_loss:
            best_loss, best_rounds, best_scores = loss, rounds, scores
        if rounds >= best_rounds + _PATIENCE:
            break
    if len(boosters) == 1:
        # Only a large table has a single fold, and its few validation rows would add little.
        return Forest(boosters[0].trees[:best_rounds], problem.baseline), best_scores
    # One forest on all the rows makes a network several times smaller than the folds' forests.
    final = _Booster(problem, binned, np.arange(len(table)), rng)
    for _ in range(best_rounds):
        final.add_tree()
    return Forest(final.trees, problem.baseline), best_scores


class _BinnedColumn(NamedTuple):
    bins: np.ndarray  # of each row: how many thresholds lie below its value
    thresholds: np.ndarray


class _BinnedTable:
    """Bins each column when it is first asked for, since most of a wide table never is."""

    def __init__(self, table: np.ndarray) -> None:
        self.width = table.shape[1]
        self._table = table
        self._most_bins = 256 if len(table) >= _LARGE_TABLE else 64
        self._known: dict[int, _BinnedColumn] = {}

    def column(self, number: int) -> _BinnedColumn:
        if number not in self._known:
            values = np.ascontiguousarray(self._table[:, number])  # it is read twice
            self._known[number] = _binned(values, self._most_bins)
        return self._known[number]


def _binned(values: np.ndarray, most_bins: int) -> _BinnedColumn:
    """Cut the values into bins of about equal size, halfway between neighbouring values."""
    distinct, counts = np.unique(values, return_counts=True)
    last_in_bin = np.arange(len(distinct))
    if len(distinct) > most_bins:
        ranks = np.arange(1, most_bins) * len(values) / most_bins
        last_in_bin = np.unique(np.searchsorted(np.cumsum(counts), ranks))
    last_in_bin = last_in_bin[last_in_bin < len(distinct) - 1]
    below, above = distinct[last_in_bin], distinct[last_in_bin + 1]
    # Between two adjacent floats, the middle may round up to the upper one.
    middles = below / 2 + above / 2
    thresholds = np.where(middles < above, middles, below)
    bins = np.searchsorted(thresholds, values).astype(np.uint8)
    return _BinnedColumn(bins, thresholds)


class _Booster:
    """Grows a forest on some rows, one tree at a time, and keeps its scores for every row."""

    def __init__(
        self, problem: BlendProblem, table: _BinnedTable, rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.trees: list[Tree] = []
        self.scores = np.tile(problem.baseline, (len(problem.targets), 1))
        self._problem, self._rows, self._rng = problem, rows, rng
        self._most_leaves = 32 if len(problem.targets) >= _LARGE_TABLE else 16
        self._column_numbers = _promising_columns(problem, rows, table.width)
        self._columns = [table.column(number) for number in self._column_numbers]
        self._bins = np.array([column.bins for column in self._columns])
        self._bin_counts = np.array([len(column.thresholds) + 1 for column in self._columns])

    def add_tree(self) -> None:
        """Take one Newton step, by a tree that sees a random part of the rows and columns."""
        problem = self._problem
        share = min(_ROW_SHARE, _MOST_ROWS / len(self._rows))
        rows = self._rows.compress(self._rng.random(len(self._rows)) < share)
        weights = problem.weights[rows, None]
        slopes = problem.objective.slopes(self.scores.take(rows, 0), problem.targets.take(rows, 0))
        curvatures = weights * problem.objective.curvatures(slopes)
        slopes = weights * slopes

        splits = self._find_splits(rows, slopes, curvatures)
        leaves = leaves_of(self._bins, splits)
        slope_sums = sums_by_leaf(leaves[rows], slopes, len(splits) + 1)
        curvature_sums = sums_by_leaf(leaves[rows], curvatures, len(splits) + 1)
        values = (-_RATE * slope_sums / (curvature_sums + _PENALTY)).astype(np.float32)
        self.scores += values.take(leaves, 0)

        thresholds = [self._columns[column].thresholds[last_bin] for _, column, last_bin in splits]
        columns = self._column_numbers[splits[:, 1]]
        self.trees.append(Tree(splits[:, 0], columns, np.array(thresholds, np.float32), values))

    def _find_splits(
        self, rows: np.ndarray, slopes: np.ndarray, curvatures: np.ndarray
    ) -> np.ndarray:
        outputs = self._problem.outputs
        if outputs > _MOST_SEARCHED_OUTPUTS:
            # A few random mixtures of many outputs find nearly the same splits, in far less time.
            slopes = slopes @ self._rng.standard_normal((outputs, _MOST_SEARCHED_OUTPUTS), "f4")
        moments = np.ones((len(rows), 2 + slopes.shape[1]), np.float32)
        moments[:, 1] = np.einsum("ij->i", curvatures) / outputs
        moments[:, 2:] = slopes
        count = max(math.ceil(_COLUMN_SHARE * len(self._columns)), _LEAST_COLUMNS)
        columns = self._rng.permutation(len(self._columns))[:count]
        splits: np.ndarray = grow_tree(
            self._bins,
            self._bin_counts,
            columns,
            rows,
            moments,
            self._most_leaves,
            _LEAST_ROWS_IN_LEAF,
            _PENALTY,
        )
        return splits


def _promising_columns(problem: BlendProblem, rows: np.ndarray, width: int) -> np.ndarray:
    """Return all the columns, or of a wide table those most correlated with the targets.

    Only the targets of these rows count. Otherwise the trees would look too good in validation.
    """
    if width <= _MOST_COLUMNS:
        return np.arange(width)
    features = problem.features[:, :width]
    centred_targets = np.zeros_like(problem.targets)
    centred_targets[rows] = problem.targets[rows] - problem.targets[rows].mean(axis=0)
    covariances = features.T @ centred_targets
    variances = np.einsum("ij,ij->j", features, features) / len(features) - features.mean(0) ** 2
    strengths = np.sum(covariances**2, axis=1) / np.maximum(variances, 1e-6)
    return np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS]
