"""Keras on each backend. A process can have only one, so each but TensorFlow gets its own."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from thesis_repro import evaluate

SCRIPT = """
import sys
sys.modules["tensorflow"] = None  # as if it were not installed
import keras, numpy, pandas, thesis_repro
rng = numpy.random.default_rng(0)
table = pandas.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
y = (table["a"] + rng.normal(size=300) > 0).to_numpy()
inputs = {name: keras.Input((1,), name=name) for name in ("b", "a")}
layers = keras.layers.Dropout(0.5), keras.layers.Dense(1)
joined = keras.layers.Concatenate()([inputs["a"], inputs["b"]])
named = keras.Model(inputs, layers[1](layers[0](joined)))
plain = keras.Sequential([keras.Input((2,)), *layers], name="plain")
layers[1].set_weights([numpy.float32([[2], [0.5]]), numpy.zeros(1)])
p = 1 / (1 + numpy.exp(-2 * table["a"] - 0.5 * table["b"]))
for model in (named, plain):
    x = table.assign(segment=list("uv") * 150)
    result = thesis_repro.evaluate(model, x, y, metrics="brier", by="segment")
    assert abs(result.metrics.observed[0] - numpy.mean((p - y) ** 2)) < 1e-6
assert "plain (Keras on " in " ".join(str(result).split())
try:
    thesis_repro.certify(plain, table, y)
except ValueError as error:
    assert "needs TensorFlow, which is not installed" in str(error)
else:
    raise AssertionError("a bound without TensorFlow")
"""


def is_installed(name):
    return importlib.util.find_spec(name) is not None


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_keras_3_runs_on_another_backend(backend):
    if not is_installed(backend):
        pytest.skip(f"only the stack frameworks has {backend}")
    environment = os.environ | {"KERAS_BACKEND": backend, "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("form", ["keras", "tf_keras", "file", "subclass"])
def test_a_model_on_tensorflow_is_not_given_the_column_of_slices(form, churn, agrees, tmp_path):
    pytest.importorskip("tensorflow")
    keras = pytest.importorskip("tf_keras" if form == "tf_keras" else "keras")
    layer = keras.layers.Dense(2, activation="softmax")
    model = keras.Sequential([keras.Input((3,)), layer])
    layer.set_weights([np.float32([[0, 0.1], [0, -0.1], [0, 0]]), np.float32([0, -3])])
    p = np.asarray(model(churn.x))[:, 1]
    if form == "file":
        model.save(model := tmp_path / "model.keras")
    elif form == "subclass":

        class Subclass(keras.Model):
            def __init__(self):
                super().__init__()
                self.layer = layer

            def call(self, x):
                return self.layer(x)

        (model := Subclass())(churn.x)
    table = pd.DataFrame(churn.x, columns=list("abc")).assign(segment=np.arange(400) % 2)
    agrees(model, table, churn.y, p, by="segment")
    with pytest.raises(ValueError, match="overlaps the training data"):
        evaluate(model, table, churn.y, by="segment", trained_on=table[:20])


def test_a_function_can_be_judged_on_a_dataset(churn, observed):
    tf = pytest.importorskip("tensorflow")
    dataset = tf.data.Dataset.from_tensor_slices((churn.x, churn.y)).shuffle(400).batch(64)
    found = observed(lambda x: x[:, 0] > 50, dataset)
    assert found["error"] == pytest.approx(np.mean((churn.x[:, 0] > 50) != churn.y))
