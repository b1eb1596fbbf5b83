import numpy as np
import pytest
from scipy import stats

from thesis_repro.gibbs.posterior import Covariance, Gaussian, diagonal, isotropic
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.networks import mlp


def count(posterior, x, y, seed=0, passes=1, **options):
    rng = np.random.default_rng(seed)
    return estimate_risks([posterior], x, y, passes=passes, rng=rng, **options)[0].errors


def error_rate(weights, x, y):
    return np.mean(mlp.activations(weights, x)[-1].argmax(axis=1) != y)


def test_error_rates_agree_with_whole_network_draws(grid, tiny, rng):
    _, x, y = tiny
    estimates = estimate_risks(grid, np.tile(x, (25, 1)), np.tile(y, 25), passes=100, rng=rng)
    for posterior, estimate in zip(grid, estimates, strict=True):
        draws = [error_rate(posterior.sample(rng), x, y) for _ in range(5000)]
        spread = np.sqrt(np.var(draws) / len(draws) + 0.25 / estimate.samples)
        assert estimate.samples == 100_000
        assert abs(estimate.risk - np.mean(draws)) < 4 * spread < 0.02


def test_the_count_is_binomial_so_every_example_has_a_network_of_its_own(tiny, rng):
    weights, x, y = tiny
    posterior = isotropic(weights, 0.4)
    rate = np.mean([error_rate(posterior.sample(rng), x[9:10], y[9:10]) for _ in range(8000)])
    # One example 24 times over, in 2 passes of 3 chunks: any shared noise would widen the spread.
    copies = np.repeat(x[9:10], 12, axis=0), np.repeat(y[9], 12)
    counts = [count(posterior, *copies, seed, passes=2, chunk=4) for seed in range(400)]
    standardised = (np.array(counts) - 24 * rate) / np.sqrt(24 * rate * (1 - rate))
    assert 0.1 < rate < 0.9
    assert 0.001 < stats.chi2.cdf(np.sum(standardised**2), len(counts)) < 0.999


def test_two_layers_of_one_shape_get_different_noise():
    # With identity kernels and large biases the logits are the sum of both layers' bias noise.
    layer = np.array([[1, 0], [0, 1], [50, 50]], np.float32)
    variances = np.array([[1e-20, 1e-20], [1e-20, 1e-20], [1, 1]])
    posterior = diagonal([layer, layer], [variances, variances])
    x, y = np.tile(np.float32([2, 0]), (1000, 1)), np.zeros(1000, int)
    independent = stats.norm.cdf(-2 / np.sqrt(4))  # shared noise would make it sqrt(8): 0.24
    assert count(posterior, x, y, passes=40) / 40_000 == pytest.approx(independent, abs=0.008)


def test_the_same_seed_repeats_and_another_differs(tiny):
    weights, x, y = tiny
    counts = [count(isotropic(weights, 0.3), x, y, seed, passes=200) for seed in (0, 0, 1)]
    assert counts[0] == counts[1] != counts[2]


def test_a_grid_gives_what_its_members_give_alone(grid, tiny):
    _, x, y = tiny
    together = estimate_risks(grid, x, y, passes=20, rng=np.random.default_rng(0))
    assert [e.errors for e in together] == [count(member, x, y, passes=20) for member in grid]


@pytest.mark.parametrize("chunk", [1, 3, 10])
def test_the_chunk_size_does_not_scale_the_risk(tiny, chunk):
    weights, x, y = tiny
    assert count(isotropic(weights, 1e-20), x[:10], y[:10], passes=2, chunk=chunk) == 8


def test_nan_outputs_are_errors(tiny):
    weights, x, y = tiny
    weights[-1][-1, 2] = np.nan
    assert count(isotropic(weights, 0.01), x, y) == len(y)


def test_bad_arguments_are_refused(tiny, rng):
    weights, x, y = tiny
    posterior, shifted = isotropic(weights, 0.1), isotropic([w + 1 for w in weights], 0.1)
    with pytest.raises(ValueError, match="share their mean"):
        estimate_risks([posterior, shifted], x, y, passes=1, rng=rng)
    flattened = [Covariance(np.ones((len(w), 1)), np.zeros((len(w), len(w)))) for w in weights]
    with pytest.raises(ValueError, match="not orthogonal"):
        count(Gaussian(weights, flattened), x, y)
    with pytest.raises(ValueError, match="labels must be"):
        count(posterior, x, y + 1)
    with pytest.raises(ValueError, match="40 inputs and 39 labels"):
        count(posterior, x, y[1:])


def test_the_counts_depend_on_neither_the_cores_nor_the_shortcuts(grid, tiny, monkeypatch):
    _, x, y = tiny
    x[:, 2] = 0

    def counts(x, cores, samples):
        monkeypatch.setattr("joblib.cpu_count", lambda: cores)
        monkeypatch.setattr("thesis_repro.lab.dense_engine._WORTH_ROOTS", samples)
        return estimate_risks(grid, x, y, passes=30, rng=np.random.default_rng(0), chunk=7)

    assert counts(x, 4, 1) == counts(x + np.float32(1e-15), 1, 10**9)
