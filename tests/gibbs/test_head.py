import numpy as np
import tensorflow as tf

from thesis_repro.bounds import kl_inverse
from thesis_repro.gibbs.head import HeadPrior, fit_head, gibbs_errors
from thesis_repro.gibbs.posterior import isotropic, kl_divergence


def test_the_quadrature_matches_sampled_scores(rng):
    means, variances = rng.normal(size=(6, 4)), rng.uniform(0.5, 2, (6, 4))
    y = rng.integers(4, size=6, dtype=np.int32)
    scores = means + np.sqrt(variances) * rng.normal(size=(100_000, 6, 4))
    found = gibbs_errors(*(tf.constant(a, tf.float32) for a in (means, variances)), tf.constant(y))
    np.testing.assert_allclose(found, np.mean(scores.argmax(axis=2) != y, axis=0), atol=0.01)


def test_no_nearby_posterior_has_a_better_bound(zoo, rng):
    x, y = zoo.task(500, rng)
    x, y, zero = x * np.float32([1, 1, 1, 30]), y.astype(np.int32), np.zeros((4, 3), np.float32)
    posterior, variance = fit_head(x, y, HeadPrior(zero, 1.0))
    (mean,), (covariance,) = posterior.mean, posterior.covariances

    def bound(stretch, widen):
        variances = covariance.variances * np.float32(widen)
        spread = (x @ covariance.input_basis) ** 2 @ variances
        risk = np.mean(gibbs_errors(tf.constant(x @ mean) * stretch, tf.constant(spread), y))
        moved = type(posterior)([mean * stretch], [type(covariance)(variances)])
        kl = kl_divergence(moved, isotropic([zero], variance))
        return kl_inverse(float(risk), (kl + 15) / 500)

    others = [bound(*pair) for pair in ((0.8, 1), (1.25, 1), (1, 0.6), (1, 1.6))]
    assert bound(1, 1) < min(others)
    assert bound(1, 1) < 0.25
