"""This module finds rounded or jittered copies: rows that are far closer than others are.

Among independent draws, widening a small ball k times gathers at least k times the neighbours.
Copies show as a radius beyond which a widening gathers next to none.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thesis_repro.cores import side_by_side

if TYPE_CHECKING:
    from scipy import spatial

# From the numbers of some distinct rows to a new array of their values, one row each.
Reader = Callable[[np.ndarray], np.ndarray]


class _Gap(NamedTuple):
    """A gap is a stretch of radii in which a row gains next to no neighbours."""

    steps: int  # how many of `_RADII` it spans
    most_copies: int  # of one row
    least_share: float  # of the pairs inside the outer radius that lie inside the inner one


_DIMENSIONS = 20
_QUERIES = 500
_MOST_COPIES = 1000
_VALUES_AT_ONCE = 1_000_000
_POINTS_AT_ONCE = 500
# In units of the usual distance between two rows. Four steps double a radius.
_RADII = 0.3 * 2.0 ** (-np.arange(84) / 4)
# A skewed column makes loose clusters too, so a large cluster needs a wide or an empty gap.
_GAPS = (
    _Gap(4, 16, 0.9),
    _Gap(8, 64, 0.9),
    _Gap(8, 1000, 0.99),
    _Gap(20, 1000, 0.9),
    _Gap(40, 1000, 0.9),
)
_SURPRISE = 15  # nats


def near_copy_groups(
    read: Reader, labels: np.ndarray, own: np.ndarray, classes: int, stored_order: np.ndarray
) -> np.ndarray:
    """Return a number for each distinct row, which its near-copies share.

    Args:
        read: Gives the values of the rows, which must be numbered in no particular order.
        labels: A code for each row's label.
        own: The rows whose copies are sought.
        classes: The number of classes, or 1 if the task has none.
        stored_order: The rows in the order in which they are the quickest to read.
    """
    from scipy import sparse  # it is slow to import

    count = len(labels)
    step = max(20, _VALUES_AT_ONCE // read(own[:1]).size)
    some = read(own[: min(step, 2000)])
    spreads = some.std(axis=0, dtype=np.float64)
    centre = some.mean(axis=0)
    axes = _axes(spreads)

    def projected(rows: np.ndarray) -> np.ndarray:
        values = read(rows)
        values -= centre
        return np.nan_to_num(values @ axes, posinf=0, neginf=0)

    chunks = np.array_split(stored_order, math.ceil(4 * count / step))  # to fit the cache
    points = np.empty((count, axes.shape[1]))
    for rows, part in zip(chunks, side_by_side(projected, chunks), strict=True):
        points[rows] = part
    for radius, pairs in _gaps(points, classes, own[:_QUERIES]):
        # Rows that agree in their categories are close too, but differ as usual in the rest.
        differences = np.abs(read(pairs[0, :step]) - read(pairs[1, :step])).mean(axis=0)
        is_slight = (differences < 0.3 * spreads)[differences > 0]
        differ_slightly = is_slight.sum() >= 0.25 * len(is_slight)
        share_labels = np.mean(labels[pairs[0]] == labels[pairs[1]]) > 0.9
        if differ_slightly and share_labels:
            _, links = _tree(points).query(points, k=8, distance_upper_bound=radius)
            rows, columns = np.nonzero(links < count)
            ends = rows, links[rows, columns]
            edges = sparse.coo_array((np.ones(len(rows)), ends), shape=(count, count))
            _, clusters = sparse.csgraph.connected_components(edges, directed=False)
            return np.asarray(clusters)
    return np.arange(count)


def _axes(spreads: np.ndarray) -> np.ndarray:
    """Return a few random directions. Projecting rows onto them roughly keeps their distances."""
    # No column may drown the others, and none that is nearly constant may magnify its jitter.
    ranked = np.sort(spreads[spreads > 0])[::-1] if spreads.any() else np.ones(1)
    scales = np.maximum(spreads, ranked[min(len(ranked) // 2, _DIMENSIONS)])
    normal = np.random.default_rng(0).standard_normal((len(scales), min(len(scales), _DIMENSIONS)))
    return (np.linalg.qr(normal)[0] / scales[:, None]).astype(np.float32)


def _tree(points: np.ndarray) -> "spatial.KDTree":
    from scipy import spatial  # it is slow to import

    return spatial.KDTree(points, leafsize=64, balanced_tree=False)


def nearest(
    points: np.ndarray, queries: np.ndarray, count: int, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and the numbers of each query's `count` nearest points within a radius.

    The queries are numbers of points. Where there are fewer neighbours, the distance is infinite.
    """
    kept = np.arange(len(points))
    if points.shape[1] == _DIMENSIONS:
        # A tree rules out little in so many dimensions, and matrix products do it sooner.
        kept = np.flatnonzero(_may_be_near(points, points[queries], radius))
    distances, found = _tree(points[kept]).query(
        points[queries], count, distance_upper_bound=radius
    )
    return distances, np.append(kept, len(points))[found]


def _may_be_near(points: np.ndarray, centres: np.ndarray, radius: float) -> np.ndarray:
    """Say for each point whether it is within the radius of a centre, or too near that to tell."""
    shrunk = 1 - 1e-9  # far more than rounding can add to a squared distance
    # A row (p, 1) times a column is p.c - |c|^2 / 2, which is (|p|^2 - |p - c|^2) / 2.
    columns = np.vstack([centres.T, -shrunk * np.square(centres).sum(axis=1) / 2])
    found = []
    for start in range(0, len(points), _POINTS_AT_ONCE):
        part = points[start : start + _POINTS_AT_ONCE]
        closest = (np.column_stack([part, np.ones(len(part))]) @ columns).max(axis=1)
        found.append(shrunk * np.square(part).sum(axis=1) - 2 * closest <= radius**2)
    return np.concatenate(found)


def _gaps(
    points: np.ndarray, classes: int, queries: np.ndarray
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each radius whose pairs chance cannot explain, largest first, with some such pairs."""
    # A cluster of about a class's size is taken for that class.
    most = min(_MOST_COPIES, int(len(points) / (1.5 * max(2, classes))))
    some = points[:2000]
    radii = _RADII * np.median(np.linalg.norm(some - np.roll(some, 1, axis=0), axis=1))
    distances, found = nearest(points, queries, most + 2, radii[0])
    longest = np.isfinite(distances).sum(axis=1).max()
    distances, found = distances[:, :longest], found[:, :longest]
    # A pair of two queries counts once, and a query is not its own neighbour.
    is_counted = (found > queries[:, None]) | ~np.isin(found, queries)
    # For each query and each radius: the rows within it, and the pairs that are counted there.
    near = np.array([np.searchsorted(row, radii, "right") for row in distances])
    running_pairs = np.pad(is_counted.cumsum(axis=1), [(0, 0), (1, 0)])
    paired = np.take_along_axis(running_pairs, near, axis=1)
    for inner in range(len(radii)):
        if not paired[:, inner].any():
            return  # no pair is this close, or closer
        # Dense regions can hide copies, so the queries in sparse ones are also judged alone.
        for gap, sparse_only in itertools.product(_GAPS, (False, True)):
            outer = inner - gap.steps
            if outer < 0:
                break
            neighbours = near[:, 0] if sparse_only else near[:, outer]
            chosen = neighbours <= 1 + min(gap.most_copies, most)
            if _is_beyond_chance(gap, paired[chosen, inner].sum(), paired[chosen, outer].sum()):
                is_close = is_counted & chosen[:, None] & (distances <= radii[inner])
                rows, columns = np.nonzero(is_close)
                usual = np.quantile(distances[rows, columns], 0.9)
                radius = min(radii[inner], 3 * usual + radii[-1])
                some = np.random.default_rng(0).permutation(len(rows))[:200]
                yield float(radius), np.stack([queries[rows], found[rows, columns]])[:, some]
                break


def _is_beyond_chance(gap: _Gap, inside: int, total: int) -> bool:
    """Say whether a gap's inner radius holds too many of the `total` pairs in its outer one."""
    from scipy import special  # it is slow to import

    share = inside / max(1, total)
    chance = 2 ** (-gap.steps / 4)
    nats = total * special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum()
    return bool(share > gap.least_share and nats > _SURPRISE)
