"""A backbone computes what its publisher does, and a saved one goes on computing what it did."""

import fnmatch
import json
import shutil
import types
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from thesis_repro import Backbone
from thesis_repro.networks.graph.pretrained import needs_antialiasing
from thesis_repro.networks.model_files import load_model
from thesis_repro.networks.presets import hashes, loading, sources

hub = pytest.importorskip("keras_hub", reason="set THESIS_REPRO_STACK=backbones")
pytestmark = pytest.mark.filterwarnings("ignore")

MODELS = Path(__file__).with_name("hub_models")
SAVED = MODELS / "saved_by_0.2.0"
PUBLISHED = json.loads((MODELS / "published.json").read_text())
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def inputs_of(name):
    if "bert" in name:
        return tf.constant(PUBLISHED["texts"])[:, None]
    return np.load(MODELS / "images.npy").astype(np.float32)


def standardised(features):
    centred = features - np.mean(features, 1, keepdims=True)
    return centred / centred.std(1, keepdims=True)


def edit(path, changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def forget_backbones():
    """Leave nothing loaded, as in a new process."""
    loading.load.cache_clear()
    sources.locate.cache_clear()


def saved_model(backbone, path):
    text = keras.Input((1,), dtype="string")
    keras.Sequential([text if backbone.is_text else keras.Input((16, 16, 3)), backbone]).save(path)
    return path


def reopened(path):
    forget_backbones()
    return load_model(path)


class FakeHuggingFace:
    """One model's commits, oldest first, served as the hub's client serves them."""

    def __init__(self, folder):
        self._folder = folder
        self.commits = []

    def commit(self, name, file="config.json", **changes):
        """Publish one of the tiny models with changes to a file, and return the commit's hash."""
        number = len([*self._folder.glob("commits/*")])
        folder = shutil.copytree(MODELS / name, self._folder / "commits" / f"{number:040x}")
        edit(folder / file, changes)
        self.commits.append(folder.name)
        return folder.name

    def snapshot_download(self, repo_id, *, revision, allow_patterns, tqdm_class):
        if (commit := revision or self.commits[-1]) not in self.commits:
            raise OSError(f"no revision {revision}")
        (snapshot := self._folder / "snapshots" / commit).mkdir(parents=True, exist_ok=True)
        for file in (self._folder / "commits" / commit).iterdir():
            if any(fnmatch.fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, snapshot)
        return str(snapshot)

    def list_repo_commits(self, repo_id):
        return [types.SimpleNamespace(commit_id=commit) for commit in reversed(self.commits)]


@pytest.fixture
def remote(tmp_path, monkeypatch):
    fake = FakeHuggingFace(tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.snapshot_download", fake.snapshot_download)
    monkeypatch.setattr("huggingface_hub.list_repo_commits", fake.list_repo_commits)
    forget_backbones()
    return fake


@pytest.mark.parametrize(
    "case", PUBLISHED["cases"], ids=lambda case: " ".join([case["model"], *case["changes"]])
)
def test_features_are_those_that_transformers_computes(case, tmp_path):
    folder = shutil.copytree(MODELS / case["model"], tmp_path / "model")
    file = "tokenizer_config.json" if "bert" in case["model"] else "preprocessor_config.json"
    edit(folder / file, case["changes"])
    found = Backbone(folder, 16)(inputs_of(case["model"]))
    np.testing.assert_allclose(found, standardised(case["features"]), atol=1e-4)


@pytest.mark.parametrize("has_accents", [False, True])
def test_an_uncased_keras_hub_vocabulary_keeps_accents_only_if_it_has_some(has_accents, tmp_path):
    words = [*SPECIAL_TOKENS, "cafe", "café" if has_accents else "tea"]
    hub.models.DistilBertBackbone(len(words), 1, 1, 8, 8).save_to_preset(str(tmp_path))
    hub.models.DistilBertTokenizer(words, lowercase=True).save_to_preset(str(tmp_path))
    accented, plain, unknown = Backbone(tmp_path, 8)(tf.constant(["Café", "cafe", "coffee"]))
    assert not np.allclose(accented, unknown, atol=1e-4)
    assert np.allclose(accented, plain, atol=1e-4) != has_accents


def test_a_keras_hub_folder_with_no_converter_or_class_token(tmp_path):
    """It gets ImageNet's scaling, and the mean of its tokens."""
    network = hub.models.ViTBackbone((16, 16, 3), 4, 1, 2, 8, 8, use_class_token=False)
    network.save_to_preset(str(tmp_path))
    x = inputs_of("vit")
    tokens = network((x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    expected = standardised(np.mean(tokens, axis=1))
    np.testing.assert_allclose(Backbone(tmp_path, 16)(x), expected, atol=2e-4)


def test_a_saved_model_names_its_revision_and_keeps_to_it(remote, tmp_path):
    first = remote.commit("vit")
    backbone = Backbone("hf://example/vit", 16)
    assert first in backbone.title
    path, before = saved_model(backbone, tmp_path / "model.keras"), backbone(inputs_of("vit"))
    remote.commit("vit", "preprocessor_config.json", do_normalize=True)
    np.testing.assert_array_equal(reopened(path)(inputs_of("vit")), before)
    assert needs_antialiasing(reopened(path))
    assert Backbone(f"hf://example/vit@{first}", 16).sha256 == backbone.sha256
    assert Backbone("hf://example/vit", 16).sha256 != backbone.sha256


def test_a_later_revision_stands_in_for_a_lost_one_only_with_the_same_features(remote, tmp_path):
    lost = remote.commit("vit")
    backbone = Backbone("hf://example/vit", 16)
    path = saved_model(backbone, tmp_path / "model.keras")
    remote.commits.remove(lost)
    harmless = remote.commit("vit", transformers_version="9.9", hidden_dropout_prob=0.2)
    assert reopened(path).layers[0].revision == harmless
    with pytest.raises(ValueError, match="no revision"):
        Backbone(f"hf://example/vit@{lost}", 16)
    remote.commit("vit", num_attention_heads=4)
    with pytest.raises(ValueError, match="no longer has the weights"):
        reopened(path)


def test_a_folders_new_key_matters_only_if_it_changes_the_features(tmp_path):
    folder = shutil.copytree(MODELS / "distilbert", tmp_path / "distilbert")
    backbone = Backbone(folder, 16)
    path, before = (
        saved_model(backbone, tmp_path / "model.keras"),
        backbone(inputs_of("distilbert")),
    )
    edit(folder / "config.json", {"a_new_key": 1})
    edit(folder / "tokenizer_config.json", {"model_max_length": 512, "strip_accents": None})
    np.testing.assert_array_equal(reopened(path)(inputs_of("distilbert")), before)
    edit(folder / "tokenizer_config.json", {"strip_accents": False})
    with pytest.raises(ValueError, match="no longer has the weights"):
        reopened(path)


def test_an_argument_that_keras_hub_adds_later_is_hashed_only_when_it_is_used():
    class Network:
        def __init__(self, strides=(1, 1), added=("a", "default"), odd=(set(), keras.layers.ReLU)):
            self.get_config = lambda: {"name": "network", "strides": strides, "added": [*added]}

    assert hashes.deciding_settings(Network((2, 1))) == {"class": "Network", "strides": [2, 1]}
    assert "added" in hashes.deciding_settings(Network(added=["another"]))


def test_a_keras_hub_name_is_pinned_to_its_version(monkeypatch):
    known = hub.src.utils.preset_utils.BUILTIN_PRESETS
    monkeypatch.setitem(known, "tiny", {"kaggle_handle": "kaggle://example/net/keras/tiny/3"})
    assert sources.locate("tiny", None) == ("kaggle://example/net/keras/tiny/3", "3")
    assert sources.locate("tiny", "2") == ("kaggle://example/net/keras/tiny/2", "2")


def test_a_preset_cannot_name_a_vocabulary_outside_its_folder(tmp_path):
    folder, outside = tmp_path / "preset", tmp_path / "words.txt"
    outside.write_text("\n".join(SPECIAL_TOKENS))
    hub.models.DistilBertBackbone(5, 1, 1, 8, 8).save_to_preset(str(folder))
    hub.models.DistilBertTokenizer(SPECIAL_TOKENS).save_to_preset(str(folder))
    path = saved_model(Backbone(folder, 8), tmp_path / "model.keras")
    reopened(path)
    settings = json.loads((folder / "tokenizer.json").read_text())["config"]
    edit(folder / "tokenizer.json", {"config": settings | {"vocabulary": str(outside)}})
    with pytest.raises(ValueError, match="keras-hub cannot load.*Tokenizer"):
        reopened(path)


@pytest.mark.parametrize("name", ["distilbert", "swin", "vit"])
def test_a_model_of_release_0_2_0_computes_the_features_that_it_had(name, remote, tmp_path):
    remote.commit(name)
    x, released = inputs_of(name), np.load(SAVED / f"{name}.npy")
    model = reopened(SAVED / f"{name}.keras")
    np.testing.assert_allclose(model(x), released, atol=1e-4)
    assert not needs_antialiasing(model)
    # Each of the three met a fault of that release, so today's recipe would not do.
    assert not np.allclose(Backbone(f"hf://example/{name}", 16)(x), released, atol=0.05)
    model.save(tmp_path / "again.keras")
    np.testing.assert_allclose(reopened(tmp_path / "again.keras")(x), released, atol=1e-4)


def test_a_model_of_release_0_2_0_finds_its_revision_in_the_history(remote):
    remote.commit("vit", an_old_key=1)
    own = remote.commit("vit")
    remote.commit("vit", a_new_key=1)
    assert reopened(SAVED / "vit.keras").layers[0].revision == own
    remote.commits.remove(own)
    with pytest.raises(ValueError, match="no longer has the weights"):
        reopened(SAVED / "vit.keras")


@pytest.mark.parametrize(
    ("name", "sha256"), [("bert", "1c27cc2b2b741217"), ("swin", "d2a58854f297db94")]
)
def test_the_second_recipes_hashes_stay_as_saved_models_have_them(name, sha256):
    """If this fails, models that users have saved no longer open. Add a recipe instead."""
    assert Backbone(MODELS / name, 16, recipe=2).sha256.startswith(sha256)


def test_a_recipe_of_a_later_release_is_refused():
    with pytest.raises(ValueError, match="upgrade thesis-repro"):
        Backbone(MODELS / "vit", 16, recipe=99)
