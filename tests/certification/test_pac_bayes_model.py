"""`PacBayesModel` as an ordinary Keras model, and as a source of certificates."""

import json
import math
import types
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import thesis_repro
from thesis_repro import PacBayesModel, bounds
from thesis_repro.bounds.choices import PRIOR_VARIANCES
from thesis_repro.certification.pac_bayes_model import certifying
from thesis_repro.cli.main import main
from thesis_repro.errors import UserError
from thesis_repro.gibbs.keras_engine import Plan
from thesis_repro.predictors.keras_model import KerasPredictor

N = 600
LOGS = ["loss", "sampled_risk", "kl", "estimated_bound"]


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(scope="module")
def fitted(zoo, tmp_path_factory):
    """One model that was fitted with callbacks. No test changes it."""
    keras.utils.set_random_seed(0)
    folder, rng = tmp_path_factory.mktemp("fitted"), np.random.default_rng(0)
    (x, y), validation, model = zoo.task(N, rng), zoo.task(200, rng), zoo.dense()
    first = model.get_weights()
    learner = PacBayesModel(model, n=N)
    learner.compile(keras.optimizers.Adam(0.02), metrics=["sparse_categorical_accuracy"])
    watched = {"monitor": "val_estimated_bound", "mode": "min"}
    callbacks = [
        # The rate jumps after four epochs, and ruins the posterior.
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.02 if epoch < 4 else 2.0),
        keras.callbacks.EarlyStopping(**watched, patience=3, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(str(folder / "best.keras"), **watched, save_best_only=True),
    ]
    history = learner.fit(
        x, y, epochs=30, validation_data=validation, callbacks=callbacks, verbose=0
    ).history
    result = learner.certify(x, y, draws=2)
    return types.SimpleNamespace(**locals())


def quickly(learner, x, y, loss=None, epochs=3, **options):
    """Fit in a few eager steps, which take less time than tracing one."""
    learner.compile(keras.optimizers.Adam(0.1), loss=loss, run_eagerly=True)
    return learner.fit(x, y, batch_size=len(y), epochs=epochs, verbose=0, **options).history


def test_fit_logs_the_kl_and_an_estimate_near_the_certificate(fitted):
    own = [*LOGS, "sparse_categorical_accuracy"]
    assert set(fitted.history) >= {*own, *(f"val_{name}" for name in own)}
    found = fitted.learner.evaluate(fitted.x, fitted.y, verbose=0, return_dict=True)
    certificate = fitted.result.posterior.certificate
    assert found["kl"] == pytest.approx(certificate.kl, rel=1e-4)
    assert found["sampled_risk"] == pytest.approx(certificate.empirical_risk, abs=0.03)
    assert found["sampled_risk"] == pytest.approx(1 - found[own[-1]], abs=1e-5)
    assert found["estimated_bound"] == pytest.approx(certificate.bound, abs=0.05)
    assert certificate.bound < 0.35


def test_early_stopping_restores_the_best_posterior(fitted):
    scores = fitted.history["val_estimated_bound"]
    assert len(scores) < 30 and scores[-1] > min(scores) + 0.05
    found = fitted.learner.evaluate(*fitted.validation, verbose=0)
    assert found[LOGS.index("estimated_bound")] == pytest.approx(min(scores), rel=1e-5)


def test_the_wrapped_model_and_the_prior_stay_as_they_were(fitted):
    stored = fitted.result.posterior.stored
    in_prior = [part for matrix in stored.prior_mean for part in (matrix[:-1], matrix[-1])]
    for now in (fitted.model.get_weights(), fitted.learner.prior_model().get_weights(), in_prior):
        for one, other in zip(now, fitted.first, strict=True):
            np.testing.assert_array_equal(one, other)


def test_the_certificate_equals_a_calculation_by_hand(fitted):
    posterior = fitted.result.posterior
    certificate, gaussian = posterior.certificate, posterior.stored.gaussian
    kl = 0.0
    for layer, variance in enumerate(certificate.inputs["prior_variances"]):
        assert variance in PRIOR_VARIANCES
        shift = gaussian.mean[layer].astype(float) - posterior.stored.prior_mean[layer]
        own = gaussian.covariances[layer].variances.astype(float)
        kl += np.sum((own + shift**2) / variance - 1 + np.log(variance / own)) / 2
    assert certificate.kl == pytest.approx(kl, rel=1e-10)
    # Two claims; no frozen layer; one variance or one for each layer; and the grid for each.
    grids = 68 ** len(set(certificate.inputs["prior_variances"]))
    risk = bounds.kl_inverse(certificate.empirical_risk, math.log(2 / 0.01) / (100 * N))
    budget = (kl + math.log(2 * math.sqrt(N) * 2 * 2 * 2 * grids / 0.04)) / N
    assert certificate.bound == pytest.approx(bounds.kl_inverse(risk, budget), rel=1e-9)


def test_predict_is_the_centre_and_training_mode_is_noisy(fitted):
    x = fitted.x[:50]
    centre = fitted.result.model(x)
    np.testing.assert_allclose(fitted.learner.predict(x, verbose=0), centre, atol=1e-4)
    first, second = (fitted.learner(x, training=True) for _ in range(2))
    assert not np.allclose(first, second)


def test_the_result_saves_loads_predicts_and_verifies(fitted, tmp_path, zoo, rng, capsys):
    fitted.result.save(tmp_path / "out")
    np.savez(tmp_path / "data.npz", x=fitted.x, y=fitted.y)
    fitted.learner.prior_model().save(str(tmp_path / "init.keras"))
    flags = [f"--data={tmp_path / 'data.npz'}", f"--init={tmp_path / 'init.keras'}"]
    assert main(["verify", str(tmp_path / "out"), *flags]) == 0
    assert "hashes.prior" in capsys.readouterr().out.partition("Taken on trust")[0]
    x, y = zoo.task(2000, rng)
    errors = np.mean(thesis_repro.load(tmp_path / "out").predict(x) != y)
    assert errors < fitted.result.certificate.bound
    assert "prior_rows" in str(fitted.result)


def test_a_checkpoint_certifies_to_the_same_result_and_trains_on(fitted):
    path = fitted.folder / "best.keras"
    assert not any("npz" in name or "pkl" in name for name in zipfile.ZipFile(path).namelist())
    loaded = keras.models.load_model(str(path))
    assert loaded.certify(fitted.x, fitted.y, draws=2).to_dict() == fitted.result.to_dict()
    steps = int(np.array(loaded.optimizer.iterations))
    data = tf.data.Dataset.from_tensor_slices((fitted.x, fitted.y)).batch(200)
    loaded.fit(data, class_weight={0: 1.0, 1: 2.0, 2: 1.0}, verbose=0)
    assert steps > 0 and int(np.array(loaded.optimizer.iterations)) == steps + 3
    with pytest.warns(UserWarning, match="certified with 2 different weights or seeds"):
        assert loaded.certify(data).certificate.bound < 0.4


def test_weights_alone_go_only_round_their_own_prior(fitted, zoo, tmp_path):
    path = str(tmp_path / "only.weights.h5")
    fitted.learner.save_weights(path)
    same = PacBayesModel(fitted.model, n=N)
    same.load_weights(path)
    np.testing.assert_array_equal(same(fitted.x), fitted.learner(fitted.x))

    other = PacBayesModel(zoo.randomise(zoo.dense(), np.random.default_rng(1)), n=N)
    before = other(fitted.x)
    with pytest.raises(UserError, match="learnt with another prior"):
        other.load_weights(path)
    np.testing.assert_array_equal(other(fitted.x), before)
    other.set_weights(fitted.learner.get_weights())
    with pytest.raises(UserError, match="learnt with another prior"):
        other.certify(fitted.x, fitted.y)
    with pytest.raises(UserError, match=r"\.keras"):
        other.save(tmp_path / "model.h5")


def test_training_the_wrapped_model_later_changes_nothing(zoo, rng):
    (x, y), model = zoo.task(200, rng), zoo.dense()
    learner = PacBayesModel(model, n=10**6)
    with pytest.raises(UserError, match="fit.. first"):
        learner.certify(x, y)
    quickly(learner, x, y)
    with pytest.warns(UserWarning, match="the bound counts 200 examples"):
        before = learner.certify(x, y).certificate
        zoo.randomise(model, rng)
        assert learner.certify(x, y).certificate == before
    assert before.n == 200


def test_a_trained_model_needs_its_rows_named(zoo, rng, verified, tmp_path):
    (x, y), model = zoo.task(N, rng), zoo.dense()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.03), loss)
    model.fit(x[:300], y[:300], epochs=5, verbose=0)
    learner = PacBayesModel(model, n=300)
    quickly(learner, x, y, epochs=1)
    learner.save(tmp_path / "learner.keras")
    for each in (learner, keras.models.load_model(str(tmp_path / "learner.keras"))):
        with pytest.raises(UserError, match="had already been fitted.*prior_rows"):
            each.certify(x, y)
    model.trainable = False
    quickly(outer := PacBayesModel(zoo.chain((4,), model, layers.Dense(3)), N), x, y, epochs=1)
    with pytest.raises(UserError, match="one inside it, had already been fitted"):
        outer.certify(x, y)
    model.trainable = True
    # No word hides what the weights themselves show.
    with pytest.raises(UserError, match="trained.*the model that was wrapped"):
        learner.certify(x, y, assume="untrained_init")

    result = learner.certify(x, y, prior_rows=range(300))
    assert {(each.inputs["covers"], each.n) for each in result.certificates} == {
        ("posterior", 300),
        ("prior", 300),
    }
    verified(result, result.model, x, y, prior=model, prior_rows=np.arange(300))

    model.fit(x[:300], y[:300], validation_data=(x[300:], y[300:]), verbose=0)
    quickly(learner := PacBayesModel(model, n=300), x, y, epochs=1)
    with pytest.raises(UserError, match="was validated on"):
        learner.certify(x, y, prior_rows=range(300))


def test_the_data_is_checked_as_in_certify(fitted):
    x = (fitted.x - fitted.x.mean(axis=0)) / fitted.x.std(axis=0)
    with pytest.raises(UserError, match="fixed_scaling"):
        fitted.learner.certify(x, fitted.y)


def halved(risk, kl, n):
    return risk / 2 + kl / n


@pytest.mark.parametrize("name", ["mcallester", "quadratic", "weighted_kl", halved])
def test_an_objective_is_its_formula_and_descends(name, zoo, rng):
    x, y = zoo.task(200, rng)
    weight = {"kl_weight": 0.3} if name == "weighted_kl" else {}
    learner = PacBayesModel(zoo.dense(3, "softmax"), 200, objective=name, **weight)
    history = quickly(learner, x, np.eye(3)[y], "categorical_crossentropy", epochs=6)
    assert history["loss"][-1] < history["loss"][0] and history["kl"][-1] > 0

    learner.compile(loss=lambda y, outputs: 0 * outputs[:, 0] + 0.25, run_eagerly=True)
    found = learner.evaluate(x, y, batch_size=200, verbose=0, return_dict=True)
    kl = found["kl"]
    complexity = (kl + math.log(2 * math.sqrt(200) * 68**2 / 0.02)) / 400
    expected = {
        "mcallester": 0.25 + math.sqrt(complexity),
        "quadratic": (math.sqrt(0.25 + complexity) + math.sqrt(complexity)) ** 2,
        "weighted_kl": 0.25 + 0.3 * kl / 200,
        halved: 0.125 + kl / 200,
    }
    assert found["loss"] == pytest.approx(expected[name], rel=1e-5)


@pytest.mark.parametrize("loss", [None, "sparse_categorical_crossentropy"])
def test_examples_of_weight_zero_teach_nothing(loss, zoo, rng):
    (x, y), model = zoo.task(200, rng), zoo.dense(3, "softmax")
    learner = PacBayesModel(model, 200)
    quickly(learner, x, y, loss, epochs=1, sample_weight=np.zeros(200))
    np.testing.assert_allclose(learner(x), model(x), atol=1e-6)
    quickly(learner, x, y, loss, epochs=1, sample_weight=np.ones(200))
    assert not np.allclose(learner(x), model(x), atol=1e-3)


@pytest.mark.filterwarnings("ignore:On its training data")
def test_an_objective_of_ones_own_is_saved_by_name_alone(zoo, rng, tmp_path):
    (x, y), path = zoo.task(200, rng), str(tmp_path / "own.keras")
    learner = PacBayesModel(zoo.dense(), 200, objective=halved, prior_variance=[0.3, 0.01])
    quickly(learner, x, y)
    learner.save(path)
    assert json.loads(zipfile.ZipFile(path).read("config.json"))["config"]["objective"] == "halved"

    bare = keras.models.load_model(path)
    certificate = bare.certify(x, y).certificate
    assert certificate == learner.certify(x, y).certificate
    assert certificate.inputs["prior_variances"] == [2**-1.5, 2**-6.5]
    assert [union.choice for union in certificate.unions].count("prior variance") == 2
    with pytest.raises(UserError, match="custom_objects={'halved'"):
        quickly(bare, x, y)
    assert quickly(keras.models.load_model(path, custom_objects={"halved": halved}), x, y)["kl"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["normalised", "sequence", "siamese", "custom"])
def test_other_layers_learn_and_the_logged_kl_is_the_certificates(name, zoo, rng, monkeypatch):
    monkeypatch.setattr(KerasPredictor, "needs_compiling", name == "custom")
    monkeypatch.setattr(certifying, "learnt_plan", lambda network, n: Plan(1, 20))
    model = getattr(zoo, name)()
    x, y = zoo.inputs_for(model, 40, rng), rng.integers(2, size=40)
    learner = PacBayesModel(model, 40)
    # Only a layer that is assigned to takes another way through a compiled step.
    learner.compile(keras.optimizers.Adam(0.03), run_eagerly=name != "custom")
    learner.fit(x, y, batch_size=40, epochs=2, verbose=0)
    assert all(np.any(np.array(weight)) for weight in learner.trainable_weights)
    certificate = learner.certify(x, y, assume="untrained_init").certificate
    learner.compile(run_eagerly=True)
    assert learner.test_on_batch(x, y, return_dict=True)["kl"] == pytest.approx(
        certificate.kl, 1e-3
    )


@pytest.mark.parametrize("name", ["normalised", "residual"])
def test_statistics_and_nested_models_are_saved_with_the_prior(name, zoo, rng, tmp_path):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    PacBayesModel(model, 40).save(tmp_path / "model.keras")
    loaded, x = (
        keras.models.load_model(str(tmp_path / "model.keras")),
        zoo.inputs_for(model, 5, rng),
    )
    np.testing.assert_array_equal(loaded.prior_model()(x, training=False), model(x, training=False))


def test_frozen_layers_take_no_noise_and_numbers_can_be_predicted(zoo, rng):
    model = zoo.chain((4,), layers.Dense(5, trainable=False), layers.Dense(1))
    x = rng.normal(size=(200, 4))
    learner = PacBayesModel(model, 200, bounded_loss="absolute:4")
    history = quickly(learner, x, x[:, 0], epochs=8)
    assert history["sampled_risk"][-1] < history["sampled_risk"][0]
    with pytest.warns(UserWarning, match="frozen"):
        inputs = learner.certify(x, x[:, 0]).certificate.inputs
    assert inputs["frozen"] == [0] and inputs["loss"]["range"] == [0, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "whole number"),
        ({"n": 10.5}, "whole number"),
        ({"objective": "catoni"}, "must be one of inverted_kl"),
        ({"kl_weight": 2}, "applies only to"),
        ({"objective": "weighted_kl", "kl_weight": -1}, "zero or more"),
        ({"prior_variance": [0.1] * 3}, "one for each of the layers"),
        ({"prior_variance": 0}, "must lie between"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message, zoo):
    with pytest.raises(UserError, match=message):
        PacBayesModel(zoo.dense(), **{"n": 100} | arguments)


def test_wrong_data_and_divergence_are_named(zoo, rng):
    x, y = zoo.task(50, rng)
    learner = PacBayesModel(zoo.dense(), 50)
    with pytest.raises(tf.errors.InvalidArgumentError, match="numbers from 0 to 2"):
        quickly(learner, x, y - 1)
    with pytest.raises(UserError, match=r"shape \(4,\), but .* have shape \(3,\)"):
        quickly(learner, x[:, :3], y)
    with pytest.raises(UserError, match="must return a tensor of one number"):
        quickly(PacBayesModel(zoo.dense(), 50, objective=lambda risk, kl, n: 0.5), x, y)
    learner.trainable_weights[0].assign(np.full((5, 6), np.nan, np.float32))
    with pytest.raises(UserError, match="diverged"):
        learner.certify(x, y)
