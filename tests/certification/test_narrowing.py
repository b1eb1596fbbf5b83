"""A prior at the initial weights keeps only a few units of each wide ReLU layer."""

import numpy as np
from keras import layers

from thesis_repro import train
from thesis_repro.certification.learners.narrowing import wide_layers
from thesis_repro.certification.verify.evidence import Evidence, check_evidence


def test_only_hidden_dense_layers_that_feed_a_relu_are_narrowed(zoo, rng):
    parts = [
        [layers.Dense(20, "relu")],
        [layers.Dense(20), layers.ReLU()],
        [layers.Dense(20), layers.Activation("relu")],
        [layers.Dense(20), layers.ReLU(negative_slope=0.1)],
        [layers.Dense(20), layers.Dropout(0.1)],
        [layers.Dense(20, "tanh")],
        [layers.Dense(20, "relu", use_bias=False)],
        [layers.Dense(12, "relu")],
        [layers.Dense(20, "relu")],
    ]
    model = zoo.chain((4,), *(layer for part in parts for layer in part))
    network, _ = zoo.stochastic(model, *zoo.task(20, rng))
    assert wide_layers(network, 12) == [0, 1, 2]


def test_the_other_units_cost_nothing_and_verify_repeats_the_rule(
    zoo, rng, verified, edited, tmp_path
):
    (x, y), model = zoo.task(300, rng), zoo.chain((4,), layers.Dense(40, "relu"), layers.Dense(3))
    result = train(model, x, y, prior_kind="init", epochs=60)
    stored = result.posterior.stored
    has_moved = np.any(stored.gaussian.mean[0] != stored.prior_mean[0], axis=0)
    assert has_moved.tolist() == [True] * 12 + [False] * 28
    assert result.certificate.bound < 0.45

    content = verified(result, model, x, y)
    evidence = Evidence.of(content, tmp_path, model, x, y)
    for units, failure in ((13, "has 12 active units"), (..., "the prior is not")):
        findings = check_evidence(edited(content, {"training.active_units": units}), evidence)
        assert any(failure in (finding.failure or "") for finding in findings)
