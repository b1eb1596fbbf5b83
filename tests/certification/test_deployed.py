"""Bounds on an ordinary network: the user's own, by a surrogate, and one that was drawn."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import stats

from thesis_repro import certify, load_posterior, train
from thesis_repro.bounds import kl_inverse
from thesis_repro.certification.learners import prefix
from thesis_repro.cli.main import main
from thesis_repro.networks.model_files import load_model

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]


def error(zoo, model, x, y):
    return np.mean(zoo.predicted(model, x) != y)


def test_the_bound_is_the_surrogates_plus_their_disagreement(
    zoo, rng, verified, tmp_path, monkeypatch
):
    monkeypatch.setattr(prefix, "LEAST_STEPS", 1500)
    (model, _), (x, y), (u, _) = zoo.solver(rng), zoo.task(3000, rng), zoo.task(2000, rng)
    model.layers[0].bias.assign([2.5, 0, 0])  # so that it is clearly worse than the surrogate
    result = certify(model, x, y, unlabelled=u)
    (found,) = result.certificates
    assert (found.method, found.classifier, found.n) == ("disagreement", "deterministic", 900)
    assert verified(result, model, x, y, unlabelled=u)["format"] == 3
    surrogate = load_model(next(tmp_path.glob("surrogate-*.keras")))
    count = np.sum(zoo.predicted(model, u) != zoo.predicted(surrogate, u))
    terms = (round(900 * found.empirical_risk), 900), (count, 2000)
    assert found.bound == pytest.approx(sum(stats.beta.ppf(0.975, k + 1, m - k) for k, m in terms))
    true = error(zoo, model, *zoo.task(100_000, rng))
    assert found.empirical_risk < true < found.bound < true + 0.15
    assert str(result).startswith("The error is at most") and "from a surrogate" in str(result)


def test_the_surrogate_takes_nothing_that_the_model_learnt(case, zoo, rng):
    model, start, x, y = case
    u = tf.data.Dataset.from_tensor_slices(zoo.task(100, rng)[0])
    first, second = (certify(each, x, y, unlabelled=u).certificates[0] for each in (model, start))
    assert first.hashes["surrogate"] == second.hashes["surrogate"]


class Mine(keras.Model):
    def __init__(self):
        super().__init__()
        self.head = layers.Dense(3, kernel_initializer="identity")

    def call(self, x):
        return self.head(x)


@pytest.mark.parametrize("kind", ["subclass", "frozen"])
def test_a_model_that_cannot_start_afresh_gets_a_plain_surrogate(kind, zoo, rng, verified):
    (x, y), (u, _), model = zoo.task(600, rng), zoo.task(400, rng), Mine()
    if kind == "frozen":
        frozen = layers.Dense(4, kernel_initializer="identity", trainable=False)
        model = zoo.chain((4,), frozen, model.head)
    model(x)
    result = certify(model, x, y, unlabelled=u)
    assert "plain network" in result.warnings[0]
    assert result.certificates[0].bound < 0.3
    verified(result, model, x, y, unlabelled=u)


def test_training_inputs_are_not_fresh(case, zoo):
    model, _, x, y = case
    with pytest.raises(ValueError, match="unlabelled data overlaps"):
        certify(model, x, y, unlabelled=x[:100])
    with pytest.raises(ValueError, match="are the training inputs"):
        certify(model, x, y, unlabelled=x, repeats="independent")
    other = zoo.chain((2, 2), layers.Flatten(), layers.Dense(3))
    assert certify(model, x, y, unlabelled=x.round(3), surrogate=other).certificates[0].bound == 1


@pytest.mark.parametrize("kind", ["certify", "init", "prefix", "private"])
def test_the_drawn_network_is_the_one_that_was_counted(kind, case, zoo, verified, tmp_path):
    model, start, x, y = case
    given = {"init": start} if kind == "certify" else {}
    if given:
        result = certify(model, x, y, draws=5, **given)
    else:
        result = train(model, x, y, prior_kind=kind, epochs=4, draws=5)
    (found,) = (each for each in result.certificates if each.method == "one_draw")
    assert (found.classifier, found.inputs["covers"]) == ("deterministic", "draw")
    assert found.mc_samples is None and 5 in [union.count for union in found.unions]
    nats = (
        found.kl + found.max_information + math.log(2 * found.n**0.5 / found.delta_parts["sample"])
    )
    assert found.bound == pytest.approx(kl_inverse(found.empirical_risk, nats / found.n))
    assert (found.max_information > 0) == (kind == "private")
    verified(result, model, x, y, **given)
    rows = np.setdiff1d(np.arange(300), result.posterior.stored.prior_rows)
    saved = load_model(next(tmp_path.glob("drawn-*.keras")))
    for network in (result.drawn, saved):
        assert error(zoo, network, x[rows], y[rows]) == pytest.approx(found.empirical_risk)
    assert not np.allclose(saved.get_weights()[0], result.model.get_weights()[0], atol=1e-6)
    assert load_posterior(tmp_path).certificate == result.posterior.certificate


def test_a_swapped_drawn_network_fails_to_verify(case, verified, tmp_path):
    model, start, x, y = case
    result = certify(model, x, y, init=start, draws=2)
    result.save(tmp_path)
    model.save(tmp_path / "mine.keras")
    (tmp_path / "mine.keras").replace(next(tmp_path.glob("drawn-*.keras")))
    object.__setattr__(result, "save", lambda _: None)
    with pytest.raises(AssertionError, match="not the one that the seed draws"):
        verified(result, model, x, y, init=start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draws": -1}, "whole number"),
        ({"draws": True}, "whole number"),
        ({"surrogate": 1}, "needs `unlabelled`"),
        (
            {"unlabelled": np.ones((9, 4)), "per_class": True},
            "cannot bound the model's error in each class",
        ),
        ({"unlabelled": np.ones((9, 5))}, "unlabelled data has examples of shape"),
    ],
)
def test_a_mistake_gets_its_cause(arguments, message, case):
    model, _, x, y = case
    with pytest.raises(ValueError, match=message):
        certify(model, x, y, **arguments)


def test_an_unlabelled_table_is_matched_by_its_names(case, zoo, rng, tmp_path, monkeypatch, capsys):
    model, _, x, y = case
    monkeypatch.chdir(tmp_path)
    model.save("model.keras")
    u, style = zoo.task(200, rng)[0], {"delimiter": ",", "comments": ""}
    np.savetxt("data.csv", np.column_stack([x, y]), header="a,b,c,d,kind", **style)
    np.savetxt("new.csv", np.column_stack([u[:, ::-1], u[:, 0]]), header="d,c,b,a,id", **style)
    flags = ["--model=model.keras", "--data=data.csv", "--label=kind", "--unlabelled=new.csv"]
    assert main(["certify", *flags]) == 0
    expected = str(certify(model, x, y, unlabelled=u)).splitlines()[0]
    assert capsys.readouterr().out.startswith(expected)
    assert main(["verify", "results", *flags]) == 0
    assert "inputs.disagreement" in capsys.readouterr().out.split("Taken on trust")[0]
