"""Look for rows that were made by mixing two others, as SMOTE and ADASYN make them.

Such a row lies exactly on the line through two of its nearest neighbours. A measured row does so
only if all the data lies along a line or on a coarse grid, and both of those are told apart.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thesis_repro.certification.checks.features import class_labels, features_of, squared_distances
from thesis_repro.certification.checks.objections import INDEPENDENT_ROWS, Objection
from thesis_repro.data.examples import Examples
from thesis_repro.wording import argument

# So many rows are tested, each against so many neighbours.
_QUERIES = 300
_LEAST_QUERIES_PER_CLASS = 50
_NEIGHBOURS = 6
# The neighbours are sought among as many rows as have so many values, within these limits.
_MOST_VALUES = 2_000_000
_LEAST_ROWS = 2000
_MOST_ROWS = 40_000
_MOST_CLASSES = 20
# The largest sine of the angle at a row that counts as straight, by the number of columns that
# change along the line. With more columns luck is rarer, which leaves room for rounding.
_SINES = np.array([0, 0, 1e-4, 5e-3, 0.02])
_ROUGH_SINE = 0.25  # for rows that were rounded to whole numbers
# An objection needs this share of a class's rows on lines, in this variety of directions.
_LEAST_SHARE = 0.04
_LEAST_ROUGH_SHARE = 0.15
_LEAST_DIRECTIONS = 8
_MANY_DIMENSIONS = 5


class _Lines(NamedTuple):
    """These lines were found in one class.

    Attributes:
        share: The share of the tested rows that lie on a line through two neighbours.
        directions: A unit vector along each of those lines.
    """

    share: float
    directions: np.ndarray

    def are_many(self, least_share: float, least_dimensions: int) -> bool:
        """Tell whether there are enough lines, and they run in all directions.

        A rule of the data, such as a total or a limit, lines rows up in only a few directions.
        """
        if self.share < least_share:
            return False
        is_parallel = abs(self.directions @ self.directions.T) > 0.999
        repeats_an_earlier_one = np.tril(is_parallel, -1).any(axis=1)
        distinct = np.sum(~repeats_an_earlier_one)
        strengths = np.linalg.svd(self.directions, compute_uv=False)
        dimensions = np.sum(strengths > 0.3 * strengths[0])
        return bool(distinct >= _LEAST_DIRECTIONS and dimensions >= least_dimensions)

    def stand_out_from(self, all_classes: Sequence["_Lines"]) -> bool:
        """Tell whether some class has far fewer lines, as one that was not oversampled would."""
        return min(lines.share for lines in all_classes) < self.share / 10


def synthetic_rows(examples: Examples, seen: Examples | None = None) -> Iterator[Objection]:
    """Object if many of the examples lie between two other rows, among them or among `seen`."""
    labels = np.unique(class_labels(examples))
    labels = np.random.default_rng(0).permutation(labels)[:_MOST_CLASSES]
    exact, rough = _lines_by_class(examples, seen, labels)

    rows = "one class's rows" if len(labels) > 1 else "the rows"
    cure = (
        "Give the rows from before that step, and let `train` weigh a rare class with "
        f"{argument('class_weight', 'balanced')}."
    )
    for lines in exact:
        # Data that lies along a curve does so in every class, and in few directions.
        least_dimensions = 2 if lines.stand_out_from(exact) else _MANY_DIMENSIONS
        if lines.are_many(_LEAST_SHARE, least_dimensions):
            yield Objection(
                f"About {lines.share:.0%} of {rows} lie on a straight line through two other "
                "rows. So they were made from those rows, as SMOTE oversampling does, and are "
                f"not new examples. {cure}"
            )
    for lines in rough:
        if lines.stand_out_from(rough) and lines.are_many(_LEAST_ROUGH_SHARE, _MANY_DIMENSIONS):
            yield Objection(
                f"About {lines.share:.0%} of {rows} lie almost on a straight line through two "
                f"other rows, as if SMOTE had made them and they were then rounded. {cure}",
                INDEPENDENT_ROWS,
                true_if="the rows are real measurements",
            )


def _lines_by_class(
    examples: Examples, seen: Examples | None, labels: np.ndarray
) -> tuple[list[_Lines], list[_Lines]]:
    """Return the exact lines and the rough ones, for each of these classes that has enough rows."""
    width = sum(math.prod(shape) for shape in examples.shapes)
    rows_per_class = int(np.clip(_MOST_VALUES // width, _LEAST_ROWS, _MOST_ROWS)) // len(labels)
    queries_per_class = max(_LEAST_QUERIES_PER_CLASS, _QUERIES // len(labels))
    sets = [examples]
    if seen and seen.shapes == examples.shapes:
        sets.append(seen)

    all_exact = []
    all_rough = []
    for label in labels:
        parts = [_of_class(each, label, rows_per_class) for each in sets]
        queries = min(len(parts[0]), queries_per_class)
        if queries <= 2 * _NEIGHBOURS:
            continue
        features = [features_of(part) for part in parts]
        numbers = np.concatenate([each.values[:, each.is_number] for each in features])
        exact, rough = _lines_among(numbers, queries)
        all_exact.append(exact)
        all_rough.append(rough)
    return all_exact, all_rough


def _of_class(examples: Examples, label: int, most: int) -> Examples:
    """Return at most so many examples of one class, in a random order."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(class_labels(examples) == label))
    return examples.subset(rows[:most])


def _lines_among(values: np.ndarray, queries: int) -> tuple[_Lines, _Lines]:
    """Return the lines that the first rows form with two neighbours: exactly, and roughly."""
    centred = values - values.mean(axis=0)
    spreads = centred.std(axis=0)
    points = centred[:, spreads > 0] / spreads[spreads > 0]
    if points.shape[1] < 2:
        no_lines = _Lines(0, np.empty((0, 0)))
        return no_lines, no_lines
    steps = _steps_to_neighbours(points, queries)
    lengths = np.linalg.norm(steps, axis=2) + 1e-30
    directions = steps / lengths[..., None]

    # From here on, an array has a row for each query and a column for each pair of its neighbours.
    first, second = np.triu_indices(_NEIGHBOURS, 1)
    cosines = (directions @ directions.transpose(0, 2, 1))[:, first, second]
    shorter = np.minimum(lengths[:, first], lengths[:, second])
    longer = np.maximum(lengths[:, first], lengths[:, second])
    # Two neighbours that nearly coincide are in line with anything, so the angle that counts is
    # the one at the middle row of the three. The law of sines gives it.
    across = np.linalg.norm(steps[:, first] - steps[:, second], axis=2) + 1e-30
    sines = np.sqrt(np.maximum(1 - cosines**2, 0)) * np.maximum(1, longer / across)
    changed_columns = np.sum(abs(directions) > 0.01, axis=2)[:, first]
    is_straight = sines < _SINES[np.minimum(changed_columns, len(_SINES) - 1)]
    # On a grid, the two steps are in a simple ratio. Sixty is a multiple of 1 to 6.
    sixtieths = 60 * shorter / longer
    is_off_grid = abs(sixtieths - np.round(sixtieths)) > 0.01
    is_nearly_straight = (sines < _ROUGH_SINE) & (changed_columns >= _MANY_DIMENSIONS)

    def lines_where(is_line: np.ndarray) -> _Lines:
        """Return one line for each query that has any."""
        rows = np.flatnonzero(is_line.any(axis=1))
        pairs = is_line[rows].argmax(axis=1)
        return _Lines(len(rows) / queries, directions[rows, first[pairs]])

    return lines_where(is_straight & is_off_grid), lines_where(is_nearly_straight)


def _steps_to_neighbours(points: np.ndarray, queries: int) -> np.ndarray:
    """Return the vectors from each of the first points to its nearest neighbours."""
    single_precision = points.astype(np.float32)
    distances = squared_distances(single_precision[:queries], single_precision)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    return np.asarray(points[nearest] - points[:queries, None])
