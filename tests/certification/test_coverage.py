"""How often certificates fail on a task whose true risk is known. `--samples` sets the size.

The inputs are N(+-centre, I), so a linear classifier's risk is a sum of two normal tails.
"""

import collections

import numpy as np
import pytest
from keras import layers
from scipy import special, stats

from thesis_repro import certify
from thesis_repro.certification import certify as certify_module
from thesis_repro.ch2_variational import search

DIMENSION, N, DELTA, LEVEL = 40, 100, 0.2, 0.001
SIGNALS = {"true labels": 0.35, "random labels": 0.0}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def draw(count, signal, rng):
    y = rng.integers(2, size=count)
    return rng.normal(size=(count, DIMENSION)) + signal * (2 * y[:, None] - 1), y


def true_risk(weights, signal):
    """The mean over a stack of linear classifiers, each with its bias last."""
    kernel, bias = weights[..., :-1], weights[..., -1]
    shift, norm = signal * kernel.sum(axis=-1), np.linalg.norm(kernel, axis=-1)
    return np.mean(special.ndtr(-(shift + bias) / norm) + special.ndtr((bias - shift) / norm)) / 2


def gibbs_risk(posterior, signal, rng):
    """Estimated from 20,000 draws, and raised by the most that three standard errors can be."""
    (mean,), (covariance,) = posterior.stored.gaussian.mean, posterior.stored.gaussian.covariances
    noise = rng.normal(size=(20_000, DIMENSION + 1)) * np.sqrt(covariance.variances[:, 0])
    if covariance.input_basis is not None:
        noise = noise @ covariance.input_basis.T
    return true_risk(mean[:, 0] + noise, signal) + (3 * 0.5 / np.sqrt(20_000) if signal else 0)


def least_squares(x, y, start):
    rows = np.c_[x, np.ones(len(x))]
    residual = 2 * y - 1 - rows @ start
    return start + np.linalg.solve(rows.T @ rows + np.eye(DIMENSION + 1), rows.T @ residual)


def failures(zoo, signal, samples, calls):
    """For each kind of certificate: in how many samples one failed, and its share of delta."""
    models = {name: zoo.chain((DIMENSION,), layers.Dense(1)) for name in ("model", "init", "prior")}
    failed, shares = collections.Counter(), {}
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        x, y = draw(N, signal, rng)
        weights = {"init": np.append(rng.normal(0, 0.02, DIMENSION), 0)}
        weights["prior"] = least_squares(x[: N // 2], y[: N // 2], weights["init"])
        weights["model"] = least_squares(x, y, weights["prior"])
        for name, model in models.items():
            model.set_weights([weights[name][:-1, None], weights[name][-1:]])
        everything = {
            "init": models["init"],
            "prior": models["prior"],
            "prior_rows": range(N // 2),
            "holdout": draw(N, signal, rng),
        }
        for given, kinds in [({}, 1), (everything, 4)][:calls]:
            result = certify(models["model"], x, y, delta=DELTA, seed=seed, **given)
            wrong = collections.defaultdict(bool)
            for each in result.certificates[: -len(result.posteriors)]:
                covers = each.inputs["covers"]
                wrong[f"hold-out, {covers}"] = each.bound < true_risk(weights[covers], signal)
            for posterior in result.posteriors:
                each = posterior.certificate
                kind = f"PAC-Bayes, {each.inputs['prior']}"
                wrong[kind] |= each.bound < gibbs_risk(posterior, signal, rng)
            failed.update({kind: int(value) for kind, value in wrong.items()})
            shares |= dict.fromkeys(wrong, DELTA / kinds)
    return {kind: (failed[kind], share) for kind, share in shares.items()}


def too_frequent(found, samples):
    def chance(count, share):
        return stats.binomtest(count, samples, share, alternative="greater").pvalue

    return [kind for kind, (count, share) in found.items() if chance(count, share) < LEVEL]


@pytest.mark.parametrize("labels", SIGNALS)
def test_no_kind_of_certificate_fails_more_often_than_its_delta(labels, zoo, request):
    samples = request.config.getoption("--samples")
    found = failures(zoo, SIGNALS[labels], samples, calls=2)
    print(f"\n{labels}, failures in {samples} samples and the rate allowed: {found}")
    assert len(found) == 5
    assert too_frequent(found, samples) == []


def test_the_same_test_catches_a_bound_that_forgets_the_kl(zoo, monkeypatch):
    for module in (certify_module, search):
        monkeypatch.setattr(module, "kl_divergence", lambda *_: 0.0)
    found = failures(zoo, SIGNALS["random labels"], 5, calls=1)
    assert too_frequent(found, 5) == ["PAC-Bayes, zero"]
