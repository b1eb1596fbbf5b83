"""Looks for rows that were made by mixing two others, as SMOTE and ADASYN make them.

Such a row lies exactly on the line through two of its nearest neighbours. A measured row does so
only if all the data lies along a line or on a coarse grid, and both of those are told apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thesis_repro.certification.checks.features import features_of, squared_distances
from thesis_repro.certification.checks.objections import INDEPENDENT_ROWS, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.wording import argument

_QUERIES, _NEIGHBOURS, _MOST_CLASSES = 300, 6, 20
_MOST_VALUES, _LEAST_ROWS, _MOST_ROWS = 2_000_000, 2000, 40_000
_LEAST_SHARE, _LEAST_ROUGH_SHARE = 0.04, 0.15
# The largest sine of the angle at a row that counts as straight, by the number of columns that
# change along the line. With more columns luck is rarer, which leaves room for rounding.
_SINES = np.array([0, 0, 1e-4, 5e-3, 0.02])
_ROUGH_SINE = 0.25  # for rows that were rounded to whole numbers
_MANY_DIMENSIONS, _LEAST_DIRECTIONS = 5, 8


class _Lines(NamedTuple):
    """The share of a class's rows that lie on a line, and each of those lines' direction."""

    share: float
    directions: np.ndarray

    def are_many(self, least_share: float, least_dimensions: int) -> bool:
        """Tell whether there are enough lines, and they run in all directions.

        A rule of the data, such as a total or a limit, lines rows up in only a few directions.
        """
        if self.share < least_share:
            return False
        is_parallel = abs(self.directions @ self.directions.T) > 0.999
        distinct = np.sum(~np.tril(is_parallel, -1).any(axis=1))
        strengths = np.linalg.svd(self.directions, compute_uv=False)
        dimensions = np.sum(strengths > 0.3 * strengths[0])
        return bool(distinct >= _LEAST_DIRECTIONS and dimensions >= least_dimensions)


def synthetic_rows(examples: Examples, seen: Examples | None = None) -> Iterator[Objection]:
    """Object if many of the examples lie between two other rows, among them or among `seen`."""
    width = sum(int(np.prod(shape)) for shape in examples.shapes)
    classes = _classes(examples)
    labels = np.unique(classes)
    labels = np.random.default_rng(0).permutation(labels)[:_MOST_CLASSES]
    budget = int(np.clip(_MOST_VALUES // width, _LEAST_ROWS, _MOST_ROWS)) // len(labels)
    sets = [examples, seen] if seen and seen.shapes == examples.shapes else [examples]

    exact, rough = [], []
    for label in labels:
        parts = [_of_class(each, label, budget) for each in sets]
        queries = min(len(parts[0]), max(50, _QUERIES // len(labels)))
        if queries > 2 * _NEIGHBOURS:
            features = [features_of(part) for part in parts]
            values = np.concatenate([each.values[:, each.is_number] for each in features])
            lines = _lines(values, queries)
            exact.append(lines[0])
            rough.append(lines[1])

    rows = "one class's rows" if len(labels) > 1 else "the rows"
    cure = (
        "Give the rows from before that step, and let `train` weigh a rare class with "
        f"{argument('class_weight', 'balanced')}."
    )
    for found in exact:
        # Data that lies along a curve does so in every class, and in few directions.
        is_one_class_only = min(each.share for each in exact) < found.share / 10
        if found.are_many(_LEAST_SHARE, 2 if is_one_class_only else _MANY_DIMENSIONS):
            yield Objection(
                f"About {found.share:.0%} of {rows} lie on a straight line through two other rows, "
                f"so they were made from them, as SMOTE does, and are no new examples. {cure}"
            )
    for found in rough:
        is_one_class_only = min(each.share for each in rough) < found.share / 10
        if is_one_class_only and found.are_many(_LEAST_ROUGH_SHARE, _MANY_DIMENSIONS):
            yield Objection(
                f"About {found.share:.0%} of {rows} lie almost on a straight line through two "
                f"other rows, as if SMOTE had made them and they were then rounded. {cure} If "
                f"they were measured, say {argument('assume', INDEPENDENT_ROWS)}.",
                INDEPENDENT_ROWS,
            )


def _classes(examples: Examples) -> np.ndarray:
    return examples.labels() if examples.y.ndim == 1 else np.zeros(len(examples), int)


def _of_class(examples: Examples, label: int, most: int) -> Examples:
    """Return at most so many examples of one class, in a random order."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(_classes(examples) == label))
    return examples.subset(rows[:most])


def _lines(values: np.ndarray, queries: int) -> tuple[_Lines, _Lines]:
    """Return the lines that the first rows form with two neighbours: exactly, and roughly."""
    centred = values - values.mean(axis=0)
    spreads = centred.std(axis=0)
    points = centred[:, spreads > 0] / spreads[spreads > 0]
    if points.shape[1] < 2:
        return _Lines(0, np.empty((0, 0))), _Lines(0, np.empty((0, 0)))
    rough = points.astype(np.float32)
    distances = squared_distances(rough[:queries], rough)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]

    steps = points[nearest] - points[:queries, None]
    lengths = np.linalg.norm(steps, axis=2) + 1e-30
    directions = steps / lengths[..., None]
    first, second = np.triu_indices(_NEIGHBOURS, 1)
    cosines = (directions @ directions.transpose(0, 2, 1))[:, first, second]
    shorter = np.minimum(lengths[:, first], lengths[:, second])
    longer = np.maximum(lengths[:, first], lengths[:, second])
    # Two neighbours that nearly coincide are in line with anything, so the angle that counts is
    # the one at the middle row of the three. The law of sines gives it.
    across = np.linalg.norm(steps[:, first] - steps[:, second], axis=2) + 1e-30
    sines = np.sqrt(np.maximum(1 - cosines**2, 0)) * np.maximum(1, longer / across)
    changed = np.sum(abs(directions) > 0.01, axis=2)[:, first]
    is_straight = sines < _SINES[np.minimum(changed, len(_SINES) - 1)]
    # On a grid, the two steps are in a simple ratio. Sixty is a multiple of 1 to 6.
    sixtieths = 60 * shorter / longer
    is_straight &= abs(sixtieths - np.round(sixtieths)) > 0.01

    def lines(is_line: np.ndarray) -> _Lines:
        rows = np.flatnonzero(is_line.any(axis=1))
        return _Lines(len(rows) / queries, directions[rows, first[is_line[rows].argmax(axis=1)]])

    return lines(is_straight), lines((sines < _ROUGH_SINE) & (changed >= _MANY_DIMENSIONS))
