"""Views rows without the details in which a copy may differ from its original.

Those are a text's case, spacing and punctuation; whether an image is mirrored; and stamps, which
are columns that give each copy a value of its own, such as a time or an order's number.
"""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.column_names import names_a_time, names_an_id
from thesis_repro.data.examples import Examples, Rows

_NO_LETTER = re.compile(r"[\W_]+")
_SHORT_CODE = 3  # characters; in a code such as A+ the punctuation matters
_LEAST_IMAGE_SIDE = 4
_MOST_STAMPED_COLUMNS, _MOST_SINGLE_STAMPS, _MOST_STAMPS = 1000, 24, 12
_SURVEYED_ROWS, _COMPARED_ROWS, _MOST_CELLS = 500, 20_000, 10_000_000
_LEAST_PAIRS, _BEYOND_CHANCE, _BEYOND_CHANCE_IF_NAMED = 10, 100, 5
_MOST_DIFFERENCE_OF_LABELS = 0.3  # between copies, as a share of that between any two rows


class Likeness:
    """Compares the rows of some sets of one shape, which are numbered one after the other."""

    def __init__(self, sets: Sequence[Examples]) -> None:
        self._sets = sets
        first = sets[0]
        self._width = sum(math.prod(shape) for shape in first.shapes)
        self._has_text = any(spec.is_text for spec in first.specs)
        is_table = all(len(shape) <= 1 for shape in first.shapes)
        self.stamps = np.arange(0)  # the places of those columns among all the inputs' values
        if is_table and 1 < self._width <= _MOST_STAMPED_COLUMNS:
            self.stamps = self._find_stamps()

    def keys(self) -> np.ndarray:
        """Return a hash of each row, which is the same for rows that are equal in this view."""
        if not (self._has_text or self.stamps.size):
            return np.concatenate([each.fingerprints for each in self._sets])
        is_kept = ~np.isin(np.arange(self._width), self.stamps)
        chunks = (_cell_hashes(each, rows) for each in self._sets for rows in each.chunks())
        return np.concatenate([hashes[:, is_kept].sum(axis=1) for hashes in chunks])

    def values(self, rows: np.ndarray) -> np.ndarray:
        """Return finite numbers for these rows, which are close only where the rows are alike."""
        found = np.empty((len(rows), self._width), np.float32)
        start = 0
        for examples in self._sets:
            is_own = (start <= rows) & (rows < start + len(examples))
            if is_own.any():
                parts = [_as_numbers(part) for part in examples.inputs(rows[is_own] - start)]
                found[is_own] = np.hstack(parts) if len(parts) > 1 else parts[0]
            start += len(examples)
        found[:, self.stamps] = 0
        found[np.isnan(found)] = 0
        return found

    def _find_stamps(self) -> np.ndarray:
        """Return the columns without which far more rows are equal than chance allows."""
        first = self._sets[0]
        some = np.random.default_rng(0).permutation(len(first))[:_SURVEYED_ROWS]
        chances = _chances_of_a_match(_cell_hashes(first, some))
        ids = self._id_columns(chances)
        most_varied = np.argsort(chances, kind="stable")
        candidates = [most_varied[:count] for count in range(2, min(self._width, _MOST_STAMPS + 1))]
        candidates = [*most_varied[:_MOST_SINGLE_STAMPS, None], *candidates]
        # A column that hardly varies, such as a pixel at the border, cannot tell copies apart.
        candidates = [np.union1d(each, ids) for each in candidates if chances[each].max() < 0.6]
        if 0 < len(first.time_places) < self._width:
            # A date becomes several numbers, some of which hardly vary. They go out together.
            times = np.union1d(first.time_places, ids).astype(int)
            candidates += [times, *(np.union1d(times, each) for each in candidates)]
        if not candidates:
            return ids

        columns = np.unique(np.concatenate(candidates))
        wholes, cells, labels = self._row_hashes(columns)
        # A column that hardly ever repeats is either a stamp, or shows that there are no copies.
        repeats = np.sum(np.diff(np.sort(cells.T), axis=1) == 0, axis=1)
        unrepeated = set(columns[repeats < _LEAST_PAIRS])
        candidates = [each for each in candidates if unrepeated.issubset(each)]
        names = np.array(first.input_columns) if len(first.input_columns) == self._width else None

        def copies_without(stamps: np.ndarray) -> int:
            keys = wholes - cells[:, np.isin(columns, stamps)].sum(axis=1)
            chance = float(np.prod(np.delete(chances, stamps)))
            is_named = names is not None and all(map(_names_a_stamp, names[stamps]))
            beyond = _BEYOND_CHANCE_IF_NAMED if is_named else _BEYOND_CHANCE
            return _count_copies(keys, wholes, labels, beyond * chance)

        stamps, most_pairs = ids, 0
        for candidate in candidates:
            if (pairs := copies_without(candidate)) > 1.1 * most_pairs:
                stamps, most_pairs = candidate, pairs
        # A further column may still tell the copies apart, such as the file that each came from.
        for column in np.setdiff1d(columns, stamps) if most_pairs else ():
            if (pairs := copies_without(np.union1d(stamps, [column]))) > 1.1 * most_pairs:
                stamps, most_pairs = np.union1d(stamps, [column]), pairs
        return stamps

    def _id_columns(self, chances: np.ndarray) -> np.ndarray:
        """Return the inputs that are named like an id and never repeat, unless that is all."""
        first = self._sets[0]
        if len(first.input_columns) != self._width:
            return np.arange(0)
        is_id = np.array([names_an_id(name) for name in first.input_columns]) & (chances == 0)
        return np.arange(0) if is_id.all() else np.flatnonzero(is_id)

    def _row_hashes(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's hash, the hashes of its cells in these columns, and its label."""
        wholes, cells, labels = [], [], []
        share = min(1, _MOST_CELLS / self._width / sum(map(len, self._sets)))
        for whole_set in self._sets:
            examples = whole_set.subset(slice(math.ceil(share * len(whole_set))))
            labels.append(examples.labels())
            for rows in examples.chunks():
                hashes = _cell_hashes(examples, rows)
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
        is_class = labels.ndim == 1
        return float(np.mean(one != other if is_class else abs(one - other)))

    # Rows that share many columns, as the people of one town do, still differ in their labels.
    usual = difference(labels[rows], np.random.default_rng(0).permutation(labels[rows]))
    own = difference(labels[first[is_pair]], labels[second[is_pair]])
    return pairs if own <= _MOST_DIFFERENCE_OF_LABELS * usual else 0


def _equal_pairs(keys: np.ndarray) -> int:
    counts = np.unique(keys, return_counts=True)[1]
    return int(np.sum(counts * (counts - 1) // 2))


def _chances_of_a_match(hashes: np.ndarray) -> np.ndarray:
    """Estimate for each column the probability that two different rows have the same value."""
    ordered = np.sort(hashes, axis=0)
    places = np.arange(len(ordered))[:, None]
    is_new = np.ones(ordered.shape, bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    equal_before = places - np.maximum.accumulate(places * is_new)
    return np.asarray(equal_before.sum(axis=0) / max(1, math.comb(len(ordered), 2)))


def _cell_hashes(examples: Examples, rows: Rows) -> np.ndarray:
    """Return a hash of each value that depends on its column too, so that a row's may be summed."""
    parts = []
    for part in examples.inputs(rows):
        part = part.reshape(len(part), -1)
        if part.dtype == object:
            parts.append(_text_hashes(part))
        else:
            # Adding zero turns -0.0 into 0.0, and every gap becomes the same NaN.
            numbers = part.astype(np.float64) + 0.0
            numbers[np.isnan(numbers)] = np.nan
            parts.append(numbers.view(np.uint64))
    cells = np.hstack(parts)
    cells += np.random.default_rng(0).integers(2**64, size=cells.shape[1], dtype=np.uint64)
    return np.asarray(pd.util.hash_array(cells.ravel()).reshape(cells.shape))


def _text_hashes(texts: np.ndarray) -> np.ndarray:
    places, distinct = pd.factorize(texts.ravel())
    plain = np.array([_plain_text(text) for text in distinct], object)
    return np.asarray(pd.util.hash_array(plain, categorize=False)[places].reshape(texts.shape))


def _plain_text(text: str) -> bytes:
    """Return a text without its case, its spacing and its punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold().strip()
    letters = _NO_LETTER.sub("", folded)
    return (letters if len(letters) > _SHORT_CODE else folded).encode(errors="replace")


def _as_numbers(part: np.ndarray) -> np.ndarray:
    """Return one input as a row of numbers for each example."""
    if part.dtype == object:
        part = _text_hashes(part) / 2.0**63
    elif part.ndim in (3, 4) and min(part.shape[1:3]) >= _LEAST_IMAGE_SIDE:
        part = _folded(_folded(part, axis=1), axis=2)
    return part.reshape(len(part), -1)


def _folded(images: np.ndarray, axis: int) -> np.ndarray:
    """Sort each pixel and its mirror image, so that mirroring along this axis changes nothing."""
    folded = np.empty_like(images)
    source, target = np.moveaxis(images, axis, 0), np.moveaxis(folded, axis, 0)
    half = len(source) // 2
    mirrored = source[::-1]
    np.minimum(source[:half], mirrored[:half], out=target[:half])
    np.maximum(source[half:], mirrored[half:], out=target[half:])
    return folded
