"""This module finds a table's stamps: columns that give each copy of a row a value of its own.

A time or an order's number is such a column. It makes copies look like different rows.
"""

import math
from collections.abc import Sequence

import numpy as np

from thesis_repro.data.cell_hashes import cell_hashes
from thesis_repro.data.column_names import names_a_time, names_an_id
from thesis_repro.data.examples import Examples

_MOST_SINGLE_STAMPS = 24  # the columns that are tried one at a time
_MOST_STAMPS = 12  # the columns that are tried together
_SURVEYED_ROWS = 500
_COMPARED_ROWS = 20_000
_MOST_CELLS = 10_000_000
_LEAST_PAIRS = 10
# How many times more often than by chance rows must be equal without the stamps.
_BEYOND_CHANCE = 100
_BEYOND_CHANCE_IF_NAMED = 5
_MOST_DIFFERENCE_OF_LABELS = 0.3  # between copies, as a share of that between any two rows


def find_stamps(sets: Sequence[Examples], width: int) -> np.ndarray:
    """Return the columns without which far more rows are equal than chance allows.

    Args:
        sets: Sets of examples that have one shape. The first suggests which columns to try.
        width: The number of values in one example, among which the columns are counted.
    """
    first = sets[0]
    some = np.random.default_rng(0).permutation(len(first))[:_SURVEYED_ROWS]
    chances = _chances_of_a_match(cell_hashes(first, some))
    names = np.array(first.input_columns) if len(first.input_columns) == width else None
    ids = _id_columns(names, chances)
    candidates = _candidates(chances, ids, first.time_places)
    if not candidates:
        return ids

    columns = np.unique(np.concatenate(candidates))
    wholes, cells, labels = _row_hashes(sets, width, columns)
    # A column that hardly ever repeats is either a stamp, or shows that there are no copies.
    repeats = np.sum(np.diff(np.sort(cells.T), axis=1) == 0, axis=1)
    unrepeated = set(columns[repeats < _LEAST_PAIRS])
    candidates = [each for each in candidates if unrepeated.issubset(each)]

    def copies_without(stamps: np.ndarray) -> int:
        keys = wholes - cells[:, np.isin(columns, stamps)].sum(axis=1)
        chance = float(np.prod(np.delete(chances, stamps)))
        is_named = names is not None and all(map(_names_a_stamp, names[stamps]))
        beyond = _BEYOND_CHANCE_IF_NAMED if is_named else _BEYOND_CHANCE
        return _count_copies(keys, wholes, labels, beyond * chance)

    stamps = ids
    most_pairs = 0
    for candidate in candidates:
        pairs = copies_without(candidate)
        if pairs > 1.1 * most_pairs:
            stamps, most_pairs = candidate, pairs
    if not most_pairs:
        return stamps
    # A further column may still tell the copies apart, such as the file that each came from.
    for column in np.setdiff1d(columns, stamps):
        candidate = np.union1d(stamps, [column])
        pairs = copies_without(candidate)
        if pairs > 1.1 * most_pairs:
            stamps, most_pairs = candidate, pairs
    return stamps


def _id_columns(names: np.ndarray | None, chances: np.ndarray) -> np.ndarray:
    """Return the columns that are named like an id and never repeat, unless all are like that."""
    if names is None:
        return np.arange(0)
    is_id = np.array([names_an_id(name) for name in names]) & (chances == 0)
    return np.arange(0) if is_id.all() else np.flatnonzero(is_id)


def _candidates(
    chances: np.ndarray, ids: np.ndarray, time_places: Sequence[int]
) -> list[np.ndarray]:
    """Return the sets of columns that are worth trying as stamps. Each includes the `ids`."""
    width = len(chances)
    most_varied = np.argsort(chances, kind="stable")
    alone = most_varied[:_MOST_SINGLE_STAMPS, None]
    together = [most_varied[:count] for count in range(2, min(width, _MOST_STAMPS + 1))]
    # A column that hardly varies, such as a pixel at the border, cannot tell copies apart.
    varied = [each for each in (*alone, *together) if chances[each].max() < 0.6]
    candidates = [np.union1d(each, ids) for each in varied]
    if 0 < len(time_places) < width:
        # A date becomes several numbers, some of which hardly vary. They go out together.
        times = np.union1d(time_places, ids).astype(int)
        with_times = [np.union1d(times, each) for each in candidates]
        candidates += [times, *with_times]
    return candidates


def _row_hashes(
    sets: Sequence[Examples], width: int, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's hash, the hashes of its cells in these columns, and its label."""
    wholes, cells, labels = [], [], []
    share = min(1, _MOST_CELLS / width / sum(map(len, sets)))
    for whole_set in sets:
        examples = whole_set.subset(slice(math.ceil(share * len(whole_set))))
        labels.append(examples.labels())
        for rows in examples.chunks():
            hashes = cell_hashes(examples, rows)
            wholes.append(hashes.sum(axis=1))
            cells.append(hashes[:, columns])
    return np.concatenate(wholes), np.concatenate(cells), np.concatenate(labels)


def _names_a_stamp(name: str) -> bool:
    return names_an_id(name) or names_a_time(name)


def _count_copies(keys: np.ndarray, wholes: np.ndarray, labels: np.ndarray, least: float) -> int:
    """Count the pairs of rows that differ, yet have one key. Return 0 unless they are copies.

    They are copies if they make up the `least` share of all pairs, and their labels agree.
    """
    # Choosing by the key keeps each row together with all its copies.
    share = min(1, _COMPARED_ROWS / len(keys))
    rows = np.flatnonzero(keys <= np.uint64(share * (2**64 - 2**11)))
    rows = rows[np.argsort(keys[rows])]
    first, second = rows[:-1], rows[1:]
    is_pair = (keys[first] == keys[second]) & (wholes[first] != wholes[second])
    if is_pair.sum() < _LEAST_PAIRS:
        return 0
    pairs = _equal_pairs(keys[rows]) - _equal_pairs(wholes[rows])
    if pairs < least * len(rows) * len(keys) / 2:
        return 0

    def difference(one: np.ndarray, other: np.ndarray) -> float:
        if labels.ndim == 1:  # they are classes
            return float(np.mean(one != other))
        return float(np.mean(abs(one - other)))

    # Rows that share many columns, as the people of one town do, still differ in their labels.
    usual = difference(labels[rows], np.random.default_rng(0).permutation(labels[rows]))
    own = difference(labels[first[is_pair]], labels[second[is_pair]])
    return pairs if own <= _MOST_DIFFERENCE_OF_LABELS * usual else 0


def _equal_pairs(keys: np.ndarray) -> int:
    """Count the pairs of rows that have the same key."""
    _, counts = np.unique(keys, return_counts=True)
    return int(np.sum(counts * (counts - 1) // 2))


def _chances_of_a_match(hashes: np.ndarray) -> np.ndarray:
    """Estimate for each column the probability that two different rows have the same value."""
    ordered = np.sort(hashes, axis=0)
    places = np.arange(len(ordered))[:, None]
    is_new = np.ones(ordered.shape, bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    run_starts = np.maximum.accumulate(np.where(is_new, places, 0))
    equal_before = places - run_starts
    return np.asarray(equal_before.sum(axis=0) / max(1, math.comb(len(ordered), 2)))
