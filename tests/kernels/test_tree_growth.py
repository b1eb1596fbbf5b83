"""The compiled growth of a tree, against a search through every split."""

import itertools

import numpy as np
import pytest

from thesis_repro.kernels.tree_growth import grow_tree, leaves_of

PENALTY, LEAST_ROWS = 2.0, 7


def worth(moments):
    sums = moments.sum(axis=0, dtype=np.float64)
    return np.sum(sums[2:] ** 2) / (sums[1] + PENALTY)


def best_split(bins, columns, moments, leaves):
    """Return the leaf, the column and the bin that gain the most, or None if none gains."""
    best, best_gain = None, 0
    for leaf, column, last_bin in itertools.product(np.unique(leaves), columns, range(6)):
        below = (leaves == leaf) & (bins[column] <= last_bin)
        above = (leaves == leaf) & (bins[column] > last_bin)
        gain = worth(moments[below]) + worth(moments[above]) - worth(moments[leaves == leaf])
        if min(below.sum(), above.sum()) >= LEAST_ROWS and gain > best_gain:
            best, best_gain = [leaf, column, last_bin], gain
    return best


@pytest.mark.parametrize(("outputs", "most_leaves"), [(1, 5), (3, 32)])
def test_each_split_is_the_best_that_is_left(rng, outputs, most_leaves):
    bin_counts = np.array([6, 2, 1, 5, 6])
    bins = rng.integers(bin_counts[:, None], size=(5, 200)).astype(np.uint8)
    rows, columns = np.flatnonzero(rng.random(200) < 0.6), np.array([3, 2, 0, 1])
    moments = np.column_stack(
        [np.ones(len(rows)), rng.random(len(rows)), rng.normal(size=(len(rows), outputs))]
    ).astype(np.float32)

    expected, leaves = [], np.zeros(200, int)
    while len(expected) < most_leaves - 1:
        split = best_split(bins[:, rows], columns, moments, leaves[rows])
        if split is None:
            break
        expected.append(split)
        leaf, column, last_bin = split
        leaves[(leaves == leaf) & (bins[column] > last_bin)] = len(expected)

    splits = grow_tree(bins, bin_counts, columns, rows, moments, most_leaves, LEAST_ROWS, PENALTY)
    assert len(expected) >= 4 and splits.tolist() == expected
    assert np.array_equal(leaves_of(bins, splits), leaves)
