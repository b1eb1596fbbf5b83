import numpy as np
import pytest

from thesis_repro.data.duplicates import sample_of
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.near_copies import nearest
from thesis_repro.lab.problems import images_of


def examples_of(x, y=None):
    x = x.reshape(len(x), -1)
    spec = InputSpec("x", x.shape[1:], "float32")
    return Examples([x], [spec], np.zeros(len(x), np.int32) if y is None else y, np.arange(len(x)))


HONEST = {
    "a line": lambda rng: rng.normal(size=(5000, 1)),
    "a plane": lambda rng: rng.uniform(size=(5000, 2)),
    "wide": lambda rng: rng.normal(size=(300, 200)),
    "heavy tails": lambda rng: rng.standard_cauchy((3000, 3)),
    "a mixed table": lambda rng: np.c_[
        rng.integers(2, size=(2000, 7)), rng.lognormal(10, 1, 2000), rng.integers(18, 80, 2000)
    ],
    "amounts": lambda rng: np.c_[rng.integers(2, size=(3000, 4)), rng.lognormal(0, 1.5, (3000, 2))],
    "small rates": lambda rng: np.c_[
        rng.integers(2, size=(4000, 8)), rng.normal(0, 0.1, (4000, 2))
    ],
    "postcodes": lambda rng: np.c_[1000 * rng.integers(200, size=2000), rng.normal(size=(2000, 3))],
}


@pytest.mark.parametrize("name", HONEST)
def test_independent_draws_have_no_near_copies(name):
    for seed in range(5):
        x = np.unique(HONEST[name](np.random.default_rng(seed)).astype(np.float32), axis=0)
        assert sample_of(examples_of(x), None, None).n == len(x)


@pytest.mark.parametrize(("width", "jitter"), [(2, 1e-5), (4, 1e-3), (30, 0.03), (300, 0.05)])
@pytest.mark.parametrize("copied", [20, 400])
def test_jittered_copies_are_found_in_any_order_and_at_any_scale(width, jitter, copied, rng):
    x = rng.normal(size=(400, width))
    x = np.r_[x, x[:copied] + rng.normal(0, jitter, (copied, width))]
    x = rng.permutation(x * rng.uniform(100, 300, width) + 50)
    assert 390 <= sample_of(examples_of(x), None, None).n <= 400


def test_tight_clusters_are_copies_unless_they_are_the_classes(rng):
    cluster = rng.integers(10, size=2000)
    x = rng.normal(np.eye(10)[cluster], 1e-3)
    assert sample_of(examples_of(x, cluster), None, None).n == 2000
    assert sample_of(examples_of(x, cluster % 2), None, None).n == 10


def test_a_few_rows_that_were_oversampled_many_times_are_found(rng):
    x = rng.normal(size=(4030, 50))
    x = np.r_[x, rng.normal(x[:30].repeat(130, axis=0), 1e-3)]
    assert sample_of(examples_of(x), None, None).n == 4030


def test_digits_are_distinct_and_their_noisy_twins_are_seen(space, rng):
    pixels = images_of(space, "mnist").x_train[:3000] / 255
    held_out = np.r_[pixels[2000:], pixels[:50] + rng.normal(0, 0.01, pixels[:50].shape)]
    sample = sample_of(examples_of(held_out), examples_of(pixels[:2000]), None)
    assert (sample.n, np.flatnonzero(sample.is_seen).tolist()) == (1050, [*range(1000, 1050)])


@pytest.mark.parametrize("dimensions", [3, 20])
@pytest.mark.parametrize("scale", [1e-6, 1e-2, 1])
def test_the_nearest_points_are_those_that_all_the_distances_give(dimensions, scale, rng):
    # The offset makes the rounding of a product far larger than the smallest radius.
    points = 1000 + rng.normal(size=(1200, dimensions))
    points[600:] = points[:600] + scale * rng.normal(size=(600, dimensions))
    queries, radius = rng.permutation(1200)[:50], scale * np.sqrt(dimensions)
    distances, found = nearest(points, queries, 5, radius)

    every = np.linalg.norm(points[queries, None] - points, axis=2)
    expected = np.sort(np.where(every < radius, every, np.inf), axis=1)[:, :5]
    assert np.isfinite(expected[:, 1]).sum() > 10
    assert np.allclose(distances, expected, rtol=1e-9, atol=0)
    rows, columns = np.nonzero(np.isfinite(distances))
    assert np.allclose(every[rows, found[rows, columns]], distances[rows, columns], 1e-9, 0)
