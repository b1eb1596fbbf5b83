import json
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

from thesis_repro.errors import UserError
from thesis_repro.networks.compat import KERAS_MAJOR, keras_2
from thesis_repro.networks.model_files import load_model

SAVED = Path(__file__).with_name("saved")
FILES = ["2.h5", "2.keras", "3.h5", "3.keras"]


def outputs(model):
    return np.asarray(model(np.ones((1, 2)))).tolist()


@pytest.mark.parametrize("name", FILES)
def test_a_file_from_either_keras_loads_or_the_message_gives_the_command(name, tmp_path):
    path = shutil.copy(SAVED / f"plain{name}", tmp_path / "renamed.bin")
    try:
        assert outputs(load_model(path)) == [[9, 12]]
    except UserError as error:
        assert int(name[0]) != KERAS_MAJOR
        other = "current" if KERAS_MAJOR == 2 else "thesis"
        assert f"THESIS_REPRO_STACK={other} scripts/run" in str(error)


@pytest.mark.parametrize("name", FILES)
def test_a_lambda_is_refused_before_keras_sees_the_file(name, monkeypatch):
    monkeypatch.delattr(keras.models, "load_model")
    with pytest.raises(UserError, match="'lambda' is or holds a Lambda.*allow_code=True"):
        load_model(SAVED / f"lambda{name}")


@pytest.mark.parametrize("suffix", ["h5", "keras"])
def test_the_flag_allows_a_lambda(suffix, tmp_path, zoo):
    path = tmp_path / f"model.{suffix}"
    zoo.chain((2,), keras.layers.Lambda(lambda x: 3 * x, output_shape=(2,))).save(str(path))
    assert outputs(load_model(path, allow_code=True)) == [[3, 3]]


@pytest.mark.parametrize(
    "layer",
    [
        {"module": "builtins", "class_name": "function", "config": "print"},
        {"module": "keras.utils", "class_name": "Progbar", "config": {}},
        {"class_name": "TFOpLambda", "config": {"name": "op", "function": "print"}},
    ],
)
def test_a_config_that_names_other_code_is_refused(layer, tmp_path):
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": keras.__version__}))
        archive.writestr("config.json", json.dumps({"config": {"layers": [layer]}}))
    with pytest.raises(UserError, match="would run code"):
        load_model(tmp_path / "model.keras")


@pytest.mark.parametrize("name", ["normalised", "residual", "recurrent"])
def test_ordinary_models_are_not_taken_for_code(name, tmp_path, zoo, rng):
    model = getattr(zoo, name)()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.save(str(tmp_path / "model.keras"))
    x = zoo.inputs_for(model, 3, rng)
    both = [each(x, training=False) for each in (load_model(tmp_path / "model.keras"), model)]
    np.testing.assert_allclose(*both, atol=1e-6)


def test_a_saved_model_folder_needs_the_flag_and_the_thesis_stack(tmp_path):
    old = keras_2()
    old.Sequential([old.Input((2,)), old.layers.Rescaling(2.0)]).save(tmp_path / "folder")
    with pytest.raises(UserError, match="allow_code=True" if KERAS_MAJOR == 2 else "STACK=thesis"):
        load_model(tmp_path / "folder")
    if KERAS_MAJOR == 2:
        assert outputs(load_model(tmp_path / "folder", allow_code=True)) == [[2, 2]]


def test_weights_alone_serve_as_init_and_a_custom_layer_is_named(tmp_path, zoo):
    first, second = zoo.custom(), zoo.custom()
    first.save_weights(str(tmp_path / "init.weights.h5"))
    loaded = load_model(tmp_path / "init.weights.h5", like=second)
    assert all(map(np.array_equal, loaded.get_weights(), first.get_weights()))
    with pytest.raises(UserError, match="no architecture"):
        load_model(tmp_path / "init.weights.h5")
    for name in ("model.keras", "model.h5"):
        first.save(str(tmp_path / name))
        for allow_code in (False, True):
            with pytest.raises(UserError, match="(?s)Gate.*thesis_repro.certify"):
                load_model(tmp_path / name, allow_code=allow_code)


def unzipped(path, folder):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
    return folder


def test_an_unzipped_model_loads_under_the_same_guard(tmp_path):
    plain = unzipped(SAVED / f"plain{KERAS_MAJOR}.keras", tmp_path / "plain.keras")
    assert outputs(load_model(plain)) == [[9, 12]]
    if KERAS_MAJOR == 3:
        load_model(plain).save(tmp_path / "own", zipped=False)
        assert outputs(load_model(tmp_path / "own")) == [[9, 12]]
    with pytest.raises(UserError, match="is or holds a Lambda"):
        load_model(unzipped(SAVED / "lambda3.keras", tmp_path / "lambda"))
    (plain / "model.weights.h5").rename(plain / "model.weights.npz")
    with pytest.raises(UserError, match="unpickle"):
        load_model(plain)


def small(library, depth=2, **options):
    dense = [library.layers.Dense(2, **options) for _ in range(depth)]
    return library.Sequential([library.Input((2,)), library.layers.Normalization(), *dense])


@pytest.mark.parametrize("name", ["init", "init.index"])
def test_a_checkpoint_serves_as_init_on_the_thesis_stack(name, tmp_path, rng):
    first = small(keras_2())
    first.layers[0].adapt(rng.normal(3, 2, (8, 2)))
    first.compile("adam", "mse")
    first.train_on_batch(np.ones((1, 2)), np.ones((1, 2)))
    first.save_weights(str(tmp_path / "init"))
    with pytest.raises(UserError, match="no architecture"):
        load_model(tmp_path / name)
    if KERAS_MAJOR == 2:
        assert outputs(load_model(tmp_path / name, like=small(keras))) == outputs(first)
    else:
        with pytest.raises(UserError, match="STACK=thesis"):
            load_model(tmp_path / name, like=small(keras))


@pytest.mark.parametrize("lack", [{"depth": 1}, {"use_bias": False}])
def test_a_checkpoint_must_fill_every_weight(lack, tmp_path):
    small(keras_2(), **lack).save_weights(str(tmp_path / "init"))
    with pytest.raises(UserError, match="every weight" if KERAS_MAJOR == 2 else "STACK=thesis"):
        load_model(tmp_path / "init", like=small(keras))


def test_what_is_no_model_is_named(tmp_path):
    with pytest.raises(UserError, match="absent.keras, which does not exist"):
        load_model(tmp_path / "absent.keras")
    (tmp_path / "cut.keras").write_bytes((SAVED / "plain2.keras").read_bytes()[:500])
    for path in (tmp_path, tmp_path / "cut.keras"):
        with pytest.raises(UserError, match="model.save"):
            load_model(path)


def test_an_input_called_module_is_no_import(tmp_path):
    inputs = {name: keras.Input((1,), name=name) for name in ("module", "size")}
    model = keras.Model(inputs, keras.layers.Add()([*inputs.values()]))
    model.save(str(tmp_path / "model.keras"))
    assert len(load_model(tmp_path / "model.keras").inputs) == 2
