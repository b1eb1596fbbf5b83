"""Finds rows that are far closer to each other than rows otherwise are: rounded or jittered copies.

Among independent draws, widening a small ball k times gathers at least k times the neighbours.
Copies show as a radius beyond which a widening gathers next to none, and within which rows have
the same label.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse, spatial, special

from thesis_repro.data.examples import Examples

_DIMENSIONS, _QUERIES, _MOST_COPIES = 20, 500, 1000
# In units of the usual distance between two rows. Four steps double a radius.
_RADII = 0.3 * 2.0 ** (-np.arange(84) / 4)
# Steps of widening, the most copies of a row, and the share of pairs inside the inner radius. A
# skewed column makes loose clusters too, so a large cluster needs a wide or an empty gap.
_GAPS = ((4, 16, 0.9), (8, 64, 0.9), (8, 1000, 0.99), (20, 1000, 0.9), (40, 1000, 0.9))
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


def near_copy_groups(points: np.ndarray, labels: np.ndarray, own: np.ndarray) -> np.ndarray:
    """A number for each point, which its near-copies share. Those of `own` points are sought.

    The points are distinct and in no particular order.
    """
    # A cluster of about a class's size is taken for that class.
    most = min(_MOST_COPIES, int(len(points) / (1.5 * max(2, len(np.unique(labels))))))
    tree = spatial.KDTree(points, leafsize=64, balanced_tree=False)
    if not most or not (radius := _copy_radius(tree, labels, own[:_QUERIES], most)):
        return np.arange(len(points))
    _, links = tree.query(points, k=8, distance_upper_bound=radius)
    rows, columns = np.nonzero(links < len(points))
    pairs = sparse.coo_array((np.ones(len(rows)), (rows, links[rows, columns])), [len(points)] * 2)
    return np.asarray(sparse.csgraph.connected_components(pairs, directed=False)[1])


def _copy_radius(tree: spatial.KDTree, labels: np.ndarray, queries: np.ndarray, most: int) -> float:
    """The largest radius whose pairs chance cannot explain, or 0."""
    points = tree.data[:2000]
    radii = _RADII * np.median(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1))
    distances, found = tree.query(tree.data[queries], most + 2, distance_upper_bound=radii[0])
    # A pair of two queries counts once, and a query is not its own neighbour.
    counts = (found > queries[:, None]) | ~np.isin(found, queries)
    agrees = counts & (labels.take(found, mode="clip") == labels[queries, None])
    # By query and radius: all its neighbours, those that count, and those of its own label.
    near, pairs, alike = (
        np.array([np.searchsorted(row[keep[i]], radii, "right") for i, row in enumerate(distances)])
        for keep in (np.isfinite(distances), counts, agrees)
    )
    for inner, (steps, size, least) in itertools.product(range(len(radii)), _GAPS):
        # Dense regions can hide copies, so the queries in sparse ones are also judged alone.
        for reach in (inner - steps, 0) if inner >= steps else ():
            chosen = near[:, reach] <= 1 + min(size, most)
            inside, total = pairs[chosen, inner].sum(), pairs[chosen, inner - steps].sum()
            share, chance = inside / max(1, total), 2 ** (-steps / 4)
            nats = total * special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum()
            if share > least and nats > _SURPRISE and alike[chosen, inner].sum() > 0.9 * inside:
                bulk = radii[pairs[chosen].sum(axis=0) >= 0.9 * inside].min()
                return float(min(radii[inner], 3 * bulk))
    return 0.0
