"""Finds rows that are far closer to each other than rows otherwise are: rounded or jittered copies.

Among independent draws, widening a small ball k times gathers at least k times the neighbours.
Copies show as a radius beyond which a widening gathers next to none.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse, spatial, special

from thesis_repro.data.examples import Examples

_DIMENSIONS, _QUERIES, _MOST_COPIES = 20, 500, 64
# In units of the usual distance between two rows.
_HORIZON, _RADII = 0.3, 0.15 * 2.0 ** (-np.arange(80) / 4)
_WIDENINGS = (2, 4, 30, 1000)
_SURPRISE = 15  # nats


def sketch(sets: Sequence[Examples], places: Sequence[np.ndarray]) -> np.ndarray:
    """A few numbers for each distinct row, which keep its distances. `places` numbers the rows."""
    first = sets[0]
    some = first.flat(np.argsort(places[0])[: min(2000, first.chunks()[0].stop)])
    centre, spreads = some.mean(axis=0), some.std(axis=0, dtype=np.float64)
    # No column may drown the others, and none that is nearly constant may magnify its jitter.
    ranked = np.sort(spreads[spreads > 0])[::-1] if spreads.any() else np.ones(1)
    spreads = np.maximum(spreads, ranked[min(len(ranked) // 2, _DIMENSIONS)])
    width = min(len(centre), _DIMENSIONS)
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((len(centre), width)))[0]
    axes = (axes / spreads[:, None]).astype(np.float32)
    points = np.empty((1 + max(each.max() for each in places), width))
    for examples, place in zip(sets, places, strict=True):
        for rows in examples.chunks():
            points[place[rows]] = (examples.flat(rows) - centre) @ axes
    return np.nan_to_num(points, copy=False, posinf=0, neginf=0)


def near_copy_groups(points: np.ndarray, own: np.ndarray) -> np.ndarray:
    """A number for each point, which its near-copies share. Those of `own` points are sought.

    The points are distinct and in no particular order.
    """
    # Larger clusters are taken for features of the distribution, such as its classes.
    most, groups = min(_MOST_COPIES, len(points) // 20), np.arange(len(points))
    if not most:
        return groups
    tree = spatial.KDTree(points, leafsize=64, balanced_tree=False)
    if not (radius := _copy_radius(tree, own[:_QUERIES], most)):
        return groups
    _, links = tree.query(points, k=8, distance_upper_bound=radius)
    rows, columns = np.nonzero(links < len(points))
    pairs = sparse.coo_array((np.ones(len(rows)), (rows, links[rows, columns])), [len(points)] * 2)
    return np.asarray(sparse.csgraph.connected_components(pairs, directed=False)[1])


def _copy_radius(tree: spatial.KDTree, queries: np.ndarray, most: int) -> float:
    """The largest radius whose pairs chance cannot explain, or 0."""
    points = tree.data[:2000]
    usual = np.median(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1))
    horizon = _HORIZON * usual
    distances, found = tree.query(tree.data[queries], most + 2, distance_upper_bound=horizon)
    # A pair of two queries counts once, and a query is not its own neighbour.
    counts = (found > queries[:, None]) | ~np.isin(found, queries)
    for radius, widening in itertools.product(usual * _RADII, _WIDENINGS):
        if (outer := widening * radius) > horizon:
            continue
        # A query counts if all its neighbours in reach are listed. Dense regions can hide copies,
        # so the queries in sparse ones are also judged alone.
        for reach in (outer, horizon):
            pairs = distances[counts & (distances[:, -1:] > reach) & (distances <= outer)]
            inner, chance = pairs[pairs <= radius], 1 / widening
            share = len(inner) / max(1, len(pairs))
            nats = len(pairs) * special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum()
            if share > 8 / 9 and nats > _SURPRISE:
                return float(min(radius, 3 * np.quantile(inner, 0.9) + 1e-9 * usual))
    return 0.0
