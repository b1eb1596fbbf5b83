"""A researcher's own posterior on one of the figures."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import thesis_repro
from thesis_repro import Gaussian, load_figure
from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.cli.main import main
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.networks import mlp
from thesis_repro.reporting import risk_complexity

SMALL = {"quick": True, "train_size": 600, "test_size": 200, "mnist_hidden": (6, 5)}
PRIOR = 2.0**-7
CLOSED_FORMS = ["isotropic", "diagonal", "skfac", "kronecker"]
# It leaves alone the few vectors on which the engine tries a basis.
PROBES = np.random.default_rng(0).standard_normal((7, 4), np.float32)
PROJECTOR = PROBES @ np.linalg.pinv(PROBES)


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    return SMALL | {"cache_dir": tmp_path_factory.mktemp("cache"), "dp_mnist_steps": 2}


@pytest.fixture
def figure(flags):
    return load_figure(**flags)


def test_its_kl_and_risk_are_those_of_whole_networks(figure, rng):
    (x, y), mean = figure.data, [0.9 * layer for layer in figure.weights]
    variances = [rng.uniform(0.2, 1, layer.shape) * PRIOR for layer in mean]
    left, right = (
        [stats.ortho_group.rvs(m.shape[k], random_state=0) for m in mean] for k in (0, 1)
    )
    priors = [PRIOR, PRIOR, 2 * PRIOR]
    (found,) = figure.add("mine", Gaussian(variances, priors, mean, left, right))
    kl = sum(
        np.sum((s + (m - m0) ** 2) / p - 1 + np.log(p / s)) / 2
        for s, m, m0, p in zip(variances, mean, figure.initial_weights, priors, strict=True)
    )
    assert found.kl == pytest.approx(kl, rel=1e-5)
    risks = []
    for _ in range(150):
        inputs = x
        for m, s, u, v in zip(mean, variances, left, right, strict=True):
            layer = m + u @ (np.sqrt(s) * rng.standard_normal(m.shape)) @ v.T
            inputs = np.maximum(logits := inputs @ layer[:-1] + layer[-1], 0)
        risks.append(np.mean(logits.argmax(axis=1) != y))
    room = 4 * math.hypot(stats.sem(risks), 0.5 / math.sqrt(found.mc_samples))
    assert found.empirical_risk == pytest.approx(np.mean(risks), abs=room)
    assert found.delta_parts["sample"] == pytest.approx(0.04 / 2 / 68**3)


def test_it_hands_out_the_figures_network_and_nothing_that_moves_the_prior(figure):
    x, y = figure.data
    assert [layer.shape for layer in figure.weights] == [(785, 6), (7, 5), (6, 10)]
    assert np.mean(np.argmax(figure.model(x), axis=1) != y) < 0.85
    before = figure.add("a", Gaussian(PRIOR, PRIOR))
    for first, last in zip(figure.initial_weights, figure.weights, strict=True):
        first[:] = last
    y[:] = 0
    assert figure.add("a", Gaussian(PRIOR, PRIOR)) == before
    assert before[0].kl > 0


def test_a_saved_series_verifies_only_with_its_unions(figure, tmp_path):
    name = r"_my $\frac$ idea"
    found = figure.add(name, [Gaussian(each, each) for each in (PRIOR, 2 * PRIOR)])
    assert [each.delta_parts["monte_carlo"] for each in found] == pytest.approx([0.005] * 2)
    assert {"skfac", "dp_sgd", f"own:{name}"} <= {*figure.points}
    path = figure.save(tmp_path).with_suffix(".json")
    assert main(["verify", str(path)]) == 0
    assert f"own:{name}" in path.with_suffix(".csv").read_text()
    content = json.loads(path.read_text())
    legend = risk_complexity.draw(content).axes[0].get_legend().get_texts()
    assert legend[-1].get_text().startswith(r" _my \$\frac\$ idea")
    del content["series"][-1]["points"][0]["certificate"]["unions"][1]
    path.write_text(json.dumps(content))
    assert main(["verify", str(path)]) == 1


@pytest.mark.parametrize(
    ("posterior", "message"),
    [
        (Gaussian(0.01, 0.01), "2 \\*\\* \\(k / 2\\)"),
        (Gaussian(0.0, PRIOR), "positive"),
        (Gaussian([0.01, 0.01], PRIOR), "2 entries"),
        (Gaussian([np.ones(6), 1, 1], PRIOR), "`variances`.* layer 0"),
        (Gaussian(0.01, PRIOR, [np.full((785, 6), np.nan), None, None]), "`mean` must be finite"),
        (Gaussian(0.01, PRIOR, None, [None, np.ones((7, 7)), None]), "orthogonal"),
        (Gaussian(0.01, PRIOR, None, [None, PROJECTOR, None]), "orthogonal"),
        ([], "at least one"),
    ],
)
def test_a_posterior_that_does_not_fit_is_refused(figure, posterior, message):
    with pytest.raises(ValueError, match=message):
        figure.add("mine", posterior)


@pytest.mark.parametrize(
    ("id", "more", "message"),
    [
        ("fig1.4", {}, "not a Risk-Complexity"),
        ("fig2.2", {}, "one of the problems"),
        ("fig1", {"a": 1}, "'a'"),
        ("fig1", {"model": object()}, "no use for 'model'.*thesis_repro.risk_complexity"),
        ("fig1", {"epochs": 3, "draws": 2}, "no use for 'epochs', 'draws'"),
        ("fig1", {"out": "folder"}, "no use for 'out'"),
        ("fig1", {"workers": 2}, "no use for 'workers'"),
    ],
)
def test_a_figure_that_cannot_be_opened_is_refused(id, more, message):
    with pytest.raises(ValueError, match=message):
        load_figure(id, **more)


def test_risk_complexity_on_the_figures_network_agrees_with_chapter_2(flags, tmp_path):
    """Chapter 2 has its own curvature and its own engine, which Figure 2.5 is drawn with."""
    figure = load_figure(**flags | {"mnist_epochs": 20})
    (x, y), weights, start = figure.data, figure.weights, figure.initial_weights
    init = mlp.build_model(start)
    own = thesis_repro.risk_complexity(figure.model, x, y, init=init, methods=CLOSED_FORMS)

    rng = np.random.default_rng(0)
    inputs = curvature.decompose(curvature.input_moments(weights, x))
    fisher, outputs = curvature.gradient_moments(
        weights, x, curvature.sample_labels(weights, x, rng)
    )
    families = {
        "diagonal": closed_forms.diagonal_family(weights, fisher),
        "skfac": closed_forms.skfac_family(weights, inputs),
        "kronecker": closed_forms.kronecker_family(weights, inputs, curvature.decompose(outputs)),
    }
    for method in CLOSED_FORMS:
        # The two Fishers come from different draws of 600 labels. The others involve no draw.
        has_draws = method in ("diagonal", "kronecker")
        for point in own.points[method][::2]:
            variance = point["prior_variance"]
            posterior = isotropic(weights, variance)
            if method in families:
                posterior = families[method].posterior(point["kl_weight"], [variance] * 3)
            kl = kl_divergence(posterior, isotropic(start, variance))
            (estimate,) = estimate_risks([posterior], x, y, passes=34, rng=rng)
            assert point["kl"] == pytest.approx(kl, rel=0.1 if has_draws else 0.002)
            assert point["empirical_risk"] == pytest.approx(
                estimate.risk, abs=0.025 if has_draws else 0.015
            )

    path = load_figure(**flags).overlay(own).save(tmp_path)
    assert main(["verify", str(path.with_suffix(".json"))]) == 0
    assert "of any one curve hold together" in path.with_suffix(".tex").read_text()
