"""Finds rows that are far closer to each other than rows otherwise are: rounded or jittered copies.

Among independent draws, widening a small ball k times gathers at least k times the neighbours.
Copies show as a radius beyond which a widening gathers next to none.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse, spatial, special

# From the numbers of some distinct rows to their values, one row each.
Reader = Callable[[np.ndarray], np.ndarray]

_DIMENSIONS, _QUERIES, _MOST_COPIES, _VALUES_AT_ONCE = 20, 500, 1000, 1_000_000
# In units of the usual distance between two rows. Four steps double a radius.
_RADII = 0.3 * 2.0 ** (-np.arange(84) / 4)
# Steps of widening, the most copies of a row, and the share of pairs inside the inner radius. A
# skewed column makes loose clusters too, so a large cluster needs a wide or an empty gap.
_GAPS = ((4, 16, 0.9), (8, 64, 0.9), (8, 1000, 0.99), (20, 1000, 0.9), (40, 1000, 0.9))
_SURPRISE = 15  # nats


def near_copy_groups(read: Reader, labels: np.ndarray, own: np.ndarray, classes: int) -> np.ndarray:
    """A number for each distinct row, which its near-copies share. Those of `own` rows are sought.

    The rows must be numbered in no particular order.
    """
    count, step = len(labels), max(20, _VALUES_AT_ONCE // read(own[:1]).size)
    some = read(own[: min(step, 2000)])
    spreads = some.std(axis=0, dtype=np.float64)
    centre, axes = some.mean(axis=0), _axes(spreads)
    points = np.empty((count, axes.shape[1]))
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        points[rows] = np.nan_to_num((read(rows) - centre) @ axes, posinf=0, neginf=0)
    tree = spatial.KDTree(points, leafsize=64, balanced_tree=False)
    for radius, pairs in _gaps(tree, classes, own[:_QUERIES]):
        # Rows that agree in their categories are close too, but differ as usual in the rest.
        steps = np.abs(read(pairs[0, :step]) - read(pairs[1, :step])).mean(axis=0)
        is_slight = (steps < 0.3 * spreads)[steps > 0]
        if (
            is_slight.sum() >= 0.25 * len(is_slight)
            and np.mean(np.diff(labels[pairs.T]) == 0) > 0.9
        ):
            _, links = tree.query(points, k=8, distance_upper_bound=radius)
            rows, columns = np.nonzero(links < count)
            edges = sparse.coo_array(
                (np.ones(len(rows)), (rows, links[rows, columns])), [count] * 2
            )
            return np.asarray(sparse.csgraph.connected_components(edges, directed=False)[1])
    return np.arange(count)


def _axes(spreads: np.ndarray) -> np.ndarray:
    """A few random directions, which keep distances."""
    # No column may drown the others, and none that is nearly constant may magnify its jitter.
    ranked = np.sort(spreads[spreads > 0])[::-1] if spreads.any() else np.ones(1)
    scales = np.maximum(spreads, ranked[min(len(ranked) // 2, _DIMENSIONS)])
    normal = np.random.default_rng(0).standard_normal((len(scales), min(len(scales), _DIMENSIONS)))
    return (np.linalg.qr(normal)[0] / scales[:, None]).astype(np.float32)


def _gaps(
    tree: spatial.KDTree, classes: int, queries: np.ndarray
) -> Iterator[tuple[float, np.ndarray]]:
    """Each radius whose pairs chance cannot explain, from the largest, with some of those pairs."""
    # A cluster of about a class's size is taken for that class.
    most = min(_MOST_COPIES, int(tree.n / (1.5 * max(2, classes))))
    points = tree.data[:2000]
    radii = _RADII * np.median(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1))
    distances, found = tree.query(tree.data[queries], most + 2, distance_upper_bound=radii[0])
    longest = np.isfinite(distances).sum(axis=1).max()
    distances, found = distances[:, :longest], found[:, :longest]
    # A pair of two queries counts once, and a query is not its own neighbour.
    counts = (found > queries[:, None]) | ~np.isin(found, queries)
    near = np.array([np.searchsorted(row, radii, "right") for row in distances])
    paired = np.take_along_axis(np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)]), near, axis=1)
    for inner in range(len(radii)):
        if not paired[:, inner].any():
            return  # no pair is this close, or closer
        # Dense regions can hide copies, so the queries in sparse ones are also judged alone.
        for (steps, size, least), sparse_only in itertools.product(_GAPS, (False, True)):
            if steps > inner:
                break
            chosen = near[:, 0 if sparse_only else inner - steps] <= 1 + min(size, most)
            inside, total = paired[chosen, inner].sum(), paired[chosen, inner - steps].sum()
            share, chance = inside / max(1, total), 2 ** (-steps / 4)
            nats = total * special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum()
            if share > least and nats > _SURPRISE:
                rows, columns = np.nonzero(counts & chosen[:, None] & (distances <= radii[inner]))
                radius = min(
                    radii[inner], 3 * np.quantile(distances[rows, columns], 0.9) + radii[-1]
                )
                some = np.random.default_rng(0).permutation(len(rows))[:200]
                yield float(radius), np.stack([queries[rows], found[rows, columns]])[:, some]
                break
