"""What a user of JAX or PyTorch does. test_other_backends.py runs this file on each of them."""

import json
import os
import re
import signal
import sys
import threading
import time
import warnings
from pathlib import Path

import cloudpickle
import keras
import numpy as np
import pandas as pd
import psutil
import pytest
from keras import layers

import thesis_repro
from thesis_repro.backends.child import call_on
from thesis_repro.cli.main import main

BACKEND = keras.backend.backend()
NAME = {"jax": "JAX", "torch": "PyTorch"}[BACKEND]
# The child cannot import this file, just as it cannot import a script or a notebook.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

pytestmark = pytest.mark.filterwarnings("ignore")


def task(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 4)).astype("float32")
    return x, (x[:, 0] + x[:, 1] > 0).astype(int)


X, Y = task(400, 0)
TEST = task(200, 1)


def network(*front, is_trained=True):
    """Return a linear model that errs on some rows, or that model before training."""
    model = keras.Sequential([keras.Input((4,)), *front, layers.Dense(2)])
    kernel = np.random.default_rng(2).uniform(-0.1, 0.1, (4, 2))
    if is_trained:
        kernel[:2, 1] += [3, 2]
    model.layers[-1].set_weights([kernel, np.zeros(2)])
    return model


def errors(model, x, y):
    return int(np.sum(model.predict(x, verbose=0).argmax(axis=1) != y))


def ledgers(result):
    return {(each.method, each.inputs["covers"]): each for each in result.certificates}


class Scale(layers.Layer):
    def __init__(self, factor=1.0, **options):
        super().__init__(**options)
        self.factor = factor

    def call(self, x):
        return keras.ops.multiply(x, self.factor)

    def get_config(self):
        return super().get_config() | {"factor": self.factor}


@pytest.fixture(scope="module")
def certified():
    model, init = network(Scale(2.0)), network(Scale(2.0), is_trained=False)
    with pytest.warns(UserWarning, match=f"Your model runs on {NAME}") as warned:
        result = thesis_repro.certify(model, X, Y, init=init, holdout=TEST, draws=2)
    assert warned[0].filename == __file__
    return model, result


def test_on_each_backend_the_ledger_says_what_is_certified(certified):
    model, result = certified
    found = ledgers(result)
    held_out, gibbs = found["holdout", "model"], found["pac_bayes", "posterior"]
    assert held_out.empirical_risk == errors(model, *TEST) / 200 > 0
    assert (held_out.inputs["backend"], held_out.inputs["certified"]) == (BACKEND, "both")
    assert gibbs.inputs["certified"] == found["one_draw", "draw"].inputs["certified"] == "copy"
    assert result.posterior.certificate.bound < 0.45
    said = [[text for text in each.assumptions if NAME in text] for each in (held_out, gibbs)]
    assert [len(texts) for texts in said] == [1, 1]
    assert "is on both" in said[0][0] and "is on that copy" in said[1][0]
    assert "The error is at most" in str(result) and repr(result).startswith("<Certification: ")


def test_on_each_backend_the_result_saves_verifies_and_predicts(certified, tmp_path, monkeypatch):
    model, result = certified
    monkeypatch.chdir(tmp_path)
    result.save("out")
    assert main(["verify", "out"]) == 0
    assert BACKEND == "torch" or "data:image/png" in result._repr_html_()
    copies = json.loads((tmp_path / "out" / "certificate.json").read_text())["copies"]
    assert copies["model"]["rows"] == 600 and copies["model"]["largest_difference"] < 1e-4

    expected = model.predict(TEST[0], verbose=0).argmax(axis=1)
    assert np.array_equal(result.predict(keras.ops.convert_to_tensor(TEST[0])), expected)
    assert np.array_equal(thesis_repro.load("out", model).predict(TEST[0]), expected)
    assert np.mean(result.posterior.predict(TEST[0]) == TEST[1]) > 0.7
    drawn = result.drawn
    assert type(drawn.layers[0]) is Scale and Scale.call.__globals__ is globals()
    assert errors(drawn, X, Y) / 400 == ledgers(result)["one_draw", "draw"].empirical_risk
    with pytest.raises(ValueError, match="needs a bound on each class"):
        result.error_at_mix([0.5, 0.5])
    assert "predict_proba" in dir(result) and not hasattr(result, "fit")


def test_on_each_backend_a_layer_in_its_own_library_is_refused():
    class Native(layers.Layer):
        def call(self, x):
            if BACKEND == "torch":
                return x.tanh()
            return x.at[:, 3].set(0)

        def compute_output_shape(self, shape):
            return shape

    with pytest.raises(ValueError, match="cannot be copied to Keras on TensorFlow.*keras.ops"):
        thesis_repro.certify(network(Native()), X, Y)
    if BACKEND == "torch":
        wrapped = layers.TorchModuleWrapper(sys.modules["torch"].nn.Linear(4, 4))
        with pytest.raises(ValueError, match="holds a module of PyTorch"):
            thesis_repro.certify(keras.Sequential([keras.Input((4,)), wrapped]), X, Y)
    assert thesis_repro.certify(network(Native()), holdout=TEST).certificate.bound < 0.3


def test_on_each_backend_train_returns_a_model_of_that_backend():
    result = thesis_repro.train(network(), X, Y, epochs=2, rate=0.1)
    assert (result.certificate.inputs["certified"], result.certificate.bound < 0.4) == (
        "copy",
        True,
    )
    assert result.details["copies"]["model"]["rows"] == 400
    assert np.array_equal(result.model.predict(X, verbose=0).argmax(axis=1), result.predict(X))


def test_on_each_backend_a_fitted_and_frozen_base_needs_the_users_word():
    base = keras.Sequential([keras.Input((4,)), layers.Dense(4)])
    base.compile("sgd", "mse")
    base.fit(X, X, batch_size=len(X), verbose=0)
    base.trainable = False
    with pytest.raises(ValueError, match="fitted and is now frozen.*untrained_init"):
        thesis_repro.train(network(base), X, Y, epochs=1)


def test_the_guides_code_prints_what_it_says(capsys):
    guide = (Path(__file__).parents[2] / "docs" / "keras-backends.md").read_text(encoding="utf-8")
    code, shown = re.findall(r"```(?:python|text)\n(.*?)```", guide, re.DOTALL)
    exec(code, {})
    printed, expected = (
        np.reshape(text.split(), (2, 3)) for text in (capsys.readouterr().out, shown)
    )
    assert np.array_equal(printed[:, ::2], expected[:, ::2])
    assert np.allclose(printed[:, 1].astype(float), expected[:, 1].astype(float), atol=0.02)


def test_a_lambda_that_needs_its_module_is_refused():
    with pytest.raises(ValueError, match="cannot be copied.*'keras' is not defined.*use def"):
        thesis_repro.certify(network(layers.Lambda(lambda x: keras.ops.tanh(x))), X, Y)


def test_the_command_keeps_a_model_on_its_backend_for_a_test_set_alone(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    network().save("model.keras")
    np.savez("test.npz", x=TEST[0], y=TEST[1])
    files = ["--model=model.keras", "--holdout=test.npz"]
    assert main(["certify", *files, "--out=out"]) == 0
    assert main(["verify", "out", *files]) == 0
    assert "TensorFlow" not in capsys.readouterr().out


def test_a_figure_is_drawn_added_to_and_saved(tmp_path):
    init = network(is_trained=False)
    figure = thesis_repro.risk_complexity(
        network(), X, Y, init=init, holdout=TEST, methods="isotropic"
    )
    figure.add("mine", thesis_repro.Gaussian(0.1, 0.25, mean=figure.weights))
    found = {(each.method, each.inputs["certified"]) for each in figure.certificates}
    assert found == {("holdout", "both"), ("pac_bayes", "copy")}
    assert "own:mine" in figure.points and figure.save(tmp_path).exists()
    assert main(["verify", str(tmp_path / "curves.json")]) == 0


def test_a_model_that_must_train_here_says_what_to_do():
    with pytest.raises(ValueError, match="KERAS_BACKEND=tensorflow"):
        thesis_repro.PacBayesModel(network(), n=400)


def test_a_copy_that_computes_something_else_is_refused():
    forgetful = Scale()
    forgetful.factor, forgetful.get_config = 2.0, Scale().get_config
    with pytest.raises(ValueError, match="copy of `model`.* does not compute what it does on JAX"):
        thesis_repro.certify(network(forgetful), X, Y)
    with pytest.raises(ValueError, match="copy of `init`"):
        thesis_repro.certify(network(Scale()), X, Y, init=network(forgetful, is_trained=False))


def test_a_bound_on_the_model_counts_the_errors_of_both():
    class Tilt(layers.Layer):
        """Where all inputs but the last are 0, each backend names another class."""

        def call(self, x):
            sign = 1 if keras.backend.backend() == "tensorflow" else -1
            return x + np.float32([sign * 1e-3, 0, 0, 0])

    model = network(Tilt())
    kernel, bias = model.get_weights()
    model.set_weights([kernel * [[1], [1], [1], [0]], bias])
    x, y = TEST[0].copy(), TEST[1].copy()
    x[:6, :3], y[:6] = 0, [1, 1, 1, 1, 0, 0]
    result = thesis_repro.certify(model, X, Y, holdout=(x, y))
    assert errors(model, x[:6], y[:6]) == 4
    assert result.certificate.empirical_risk == (errors(model, x[6:], y[6:]) + 6) / 200


def test_a_prior_and_unlabelled_inputs_serve_a_table_with_named_inputs():
    def named(is_trained):
        inputs = {name: keras.Input((1,), name=name) for name in "dcba"}
        joined = layers.Concatenate()([inputs[name] for name in "abcd"])
        return keras.Model(inputs, network(is_trained=is_trained)(joined))

    table, fresh = (pd.DataFrame(x, columns=list("abcd")) for x in (X, TEST[0]))
    labels = np.array(["no", "yes"])[Y]
    more = {"prior": named(False), "prior_rows": [], "unlabelled": fresh}
    result = thesis_repro.certify(named(True), table, labels, **more)
    assert {key: each.inputs["certified"] for key, each in ledgers(result).items()} == {
        ("disagreement", "model"): "both",
        ("holdout", "prior"): "both",
        ("pac_bayes", "posterior"): "copy",
    }
    assert result.details["copies"]["model"]["rows"] == 600
    assert np.mean(result.predict(table) == labels) > 0.85


def test_the_guards_that_need_the_live_model_still_refuse():
    shared = layers.Dense(4)
    with pytest.raises(ValueError, match="share the trainable layer"):
        thesis_repro.certify(network(shared), X, Y, init=network(shared, is_trained=False))

    model = network()
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(X, Y, batch_size=200, validation_data=TEST, verbose=0)
    with pytest.raises(ValueError, match="is a val_loss in its history"):
        thesis_repro.certify(model, X, Y, holdout=TEST)


@pytest.mark.parametrize("training", [(), (X, Y)], ids=["alone", "with_training_data"])
def test_on_each_backend_validating_on_the_test_set_is_seen_in_half_precision(training):
    keras.utils.set_random_seed(0)
    half = [layers.Dense(16, "tanh", dtype="mixed_bfloat16") for _ in range(2)]
    model = keras.Sequential([keras.Input((4,)), *half, layers.Dense(2, kernel_regularizer="l2")])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(X, Y, batch_size=200, validation_data=TEST, verbose=0)
    with pytest.raises(ValueError, match="is a val_loss in its history"):
        thesis_repro.certify(model, *training, holdout=TEST)
    if not training:
        assert thesis_repro.certify(model, holdout=task(200, 3)).certificate.bound < 1


def test_a_dataset_is_read_and_checked_as_on_tensorflow(certified):
    import tensorflow as tf

    rows = tf.data.Dataset.from_tensor_slices((X, Y))
    result = certified[1]
    assert np.array_equal(result.predict(rows.batch(7)), result.predict(X))
    assert np.array_equal(result.predict(rows), result.predict(X))
    with pytest.raises(ValueError, match="other examples each time"):
        thesis_repro.certify(network(), rows.shuffle(400).take(300))
    with pytest.raises(ValueError, match="is infinite"):
        thesis_repro.certify(network(), rows.repeat())


def test_output_warnings_and_errors_come_through(capsys):
    def noisy():
        print("working", file=sys.stderr)
        warnings.warn("careful", RuntimeWarning, stacklevel=1)
        raise KeyError("lost")

    with pytest.warns(RuntimeWarning, match="careful"), pytest.raises(KeyError) as raised:
        call_on("tensorflow", noisy)
    assert capsys.readouterr().err == "working\n"
    assert "in noisy" in str(raised.value.__cause__)
    with pytest.raises(ValueError, match="cannot be copied to the process"):
        thesis_repro.certify(network(), (row for row in X), Y)


def test_a_result_outlives_an_interrupt_but_not_its_process(certified):
    def wait():
        time.sleep(600)

    # A job that a shell starts in the background inherits an order to ignore interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call_on("tensorflow", wait)
    assert len(certified[1].predict(X)) == 400

    child = psutil.Process(call_on("tensorflow", os.getpid))
    with pytest.raises(ValueError, match="has ended, with status 3"):
        call_on("tensorflow", os._exit, 3)
    assert not child.is_running()
    with pytest.raises(ValueError, match="Compute the result again"):
        certified[1].predict(X)
