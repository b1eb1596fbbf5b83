import numpy as np
import pytest
from scipy import special, stats

from thesis_repro.ch3_privacy import latent, synthetic
from thesis_repro.ch3_privacy.settings import Latent, Synthetic
from thesis_repro.errors import UserError
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.workspace import Workspace


def mixture(rng, means, size=3000):
    y = rng.integers(len(means), size=size)
    x = means[y] + rng.normal(size=(size, means.shape[1]))
    return x.astype(np.float32), y


def test_the_generative_layer_is_bayes_rule_even_with_a_dead_unit(rng):
    x, y = mixture(rng, rng.normal(size=(3, 4)), 300)
    x = x @ rng.normal(size=(4, 4))
    shares = np.bincount(y) / len(y)
    pooled = sum(share * np.cov(x[y == k].T, bias=True) for k, share in enumerate(shares))
    densities = [stats.multivariate_normal(x[y == k].mean(0), pooled).logpdf(x) for k in range(3)]
    expected = special.softmax(np.transpose(densities) + np.log(shares), axis=1)
    padded = np.column_stack([x, np.zeros(len(x))])
    layer = latent.generative_layer(padded, y, 3, 1e-10)
    found = special.softmax(padded @ layer[:-1] + layer[-1], axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_plain_inverse_agrees_until_a_unit_is_dead(rng):
    x, y = mixture(rng, np.array([[-1.0, 0], [1, 0]]))
    whole = Problem("whole", 2, x, y, x, y, "")
    dead = Problem("dead", 2, np.column_stack([x, np.zeros(len(x))]), y, x, y, "")
    for precision in (np.float32, np.float64):
        error = latent.plain_inverse_error(whole, precision)
        assert error == pytest.approx(stats.norm.cdf(-1), abs=0.02)
        assert latent.plain_inverse_error(dead, precision) is None


def test_a_last_layer_whose_loss_rises_is_refused(rng):
    data = mixture(rng, np.zeros((2, 4)), 300)
    with pytest.raises(UserError, match="its loss rose"):
        latent.discriminative_layer(Problem("noise", 2, *data, *data, ""), Latent(rate=1e3), rng)


def test_the_synthetic_task_records_which_runs_end_above_their_start(tmp_path):
    settings = Synthetic((5,), noise_range=(1.0, 1e4), noise_points=2, trials=5)
    result = synthetic.phase_diagram(Workspace(tmp_path, sections=[settings]))
    ((noisy, quiet),), (start,) = result["train_loss"], result["start_loss"]
    assert quiet < 0.05 < start < noisy


@pytest.mark.parametrize("classifier", ["discriminative", "generative"])
def test_the_intrinsic_dimension_of_classes_that_span_three_directions(rng, classifier):
    corners = np.array(np.meshgrid([-9, 9], [-6, 6], [-4, 4])).reshape(3, -1).T
    means = corners @ stats.ortho_group.rvs(12, random_state=rng)[:3]
    problem = Problem("cube", 8, *mixture(rng, means), *mixture(rng, means), "")
    assert latent.intrinsic_dimension(problem, Latent(classifier=classifier), rng) == 3


def test_gaussian_classes_make_gaussian_clouds(rng):
    data = mixture(rng, 8 * np.eye(3, 6))
    first, second = latent.class_clouds(Problem("blobs", 3, *data, *data, ""), shown=10)
    assert abs(first["mean"][0] - second["mean"][0]) == pytest.approx(8 * 2**0.5, rel=0.03)
    assert first["inside_ellipse"] == pytest.approx(0.95, abs=0.02)
    assert np.shape(first["points"]) == (2, 10)


def test_a_dead_network_has_no_picture():
    data = np.zeros((10, 4), np.float32), np.arange(10) % 2
    with pytest.raises(UserError, match="spans no plane"):
        latent.class_clouds(Problem("dead", 2, *data, *data, ""), shown=5)


def test_the_critical_epsilon_interpolates_on_a_log_scale():
    epsilons = [0.001, 0.01, 1.0, 10.0]
    assert synthetic.critical_epsilon(epsilons, [0.55, 0.45, 1.0, 1.0]) == pytest.approx(0.1)
    assert synthetic.critical_epsilon(epsilons, [0.8, 0.9, 1.0, 1.0]) is None
    assert synthetic.critical_epsilon(epsilons, [0.5, 0.5, 0.6, 0.7]) is None
