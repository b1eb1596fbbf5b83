"""keras-hub's pretrained networks. But for the marked ones, they are tiny and made here."""

import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers
from PIL import Image

from thesis_repro import Backbone, certify, load, load_mnist, load_posterior, train
from thesis_repro.cli.main import main
from thesis_repro.networks import backbone
from thesis_repro.networks.presets import loading

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film", "very", "a"]


@pytest.fixture(scope="module")
def hub():
    return pytest.importorskip("keras_hub", reason="set THESIS_REPRO_STACK=backbones")


def tiny_resnet(hub, seed=0):
    keras.utils.set_random_seed(seed)
    return hub.models.ResNetBackbone([64], [3], [64], [1], [1], "basic_block")


@pytest.fixture(scope="module")
def presets(hub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("presets")
    for seed, name in enumerate(("images", "others")):
        tiny_resnet(hub, seed).save_to_preset(str(folder / name))
        hub.layers.ResNetImageConverter(scale=1 / 50, offset=-1).save_to_preset(str(folder / name))
    hub.models.DistilBertBackbone(len(WORDS), 1, 1, 16, 8).save_to_preset(str(folder / "text"))
    hub.models.DistilBertTokenizer(WORDS, lowercase=True).save_to_preset(str(folder / "text"))
    return folder


@pytest.fixture
def photos(rng):
    y = rng.integers(2, size=60)
    return (rng.integers(100, size=(60, 12, 12, 3)) + 150 * np.eye(3)[y, None, None]).astype(
        "u1"
    ), y


def test_it_is_the_presets_network_on_the_presets_scale(hub, presets, photos):
    x = photos[0][:3].astype(np.float32)
    pooled = np.mean(tiny_resnet(hub)(x / 50 - 1), axis=(1, 2))
    expected = (pooled - pooled.mean(1, keepdims=True)) / pooled.std(1, keepdims=True)
    assert np.array(Backbone(presets / "images", 12)(x)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["prefix", "init"])
def test_a_folder_of_photos_is_the_whole_job(presets, photos, kind, tmp_path, capsys):
    for number, (pixels, label) in enumerate(zip(*photos, strict=True)):
        (folder := tmp_path / "photos" / ["red", "green"][label]).mkdir(exist_ok=True, parents=True)
        Image.fromarray(pixels).resize((12 + number % 3, 20)).save(folder / f"{number}.png")
    data = f"--data={tmp_path / 'photos'}", f"--cache_dir={tmp_path / 'kept'}"
    flags = f"--backbone={presets / 'images'}", "--backbone_size=16", f"--prior_kind={kind}"
    assert main(["train", *data, *flags, f"--out={tmp_path / 'out'}", "--draws=2"]) == 0
    content = json.loads((tmp_path / "out" / "certificate.json").read_text())
    digest = Backbone(presets / "images", 16).sha256
    assert digest[:16] in capsys.readouterr().out and content["format"] == 3
    for ledger in content["certificates"]:
        assert ledger["hashes"]["backbone"] == digest and ledger["empirical_risk"] < 0.2
        assert any(digest[:16] in text and "never" in text for text in ledger["assumptions"])
    assert len([*(tmp_path / "kept").glob("features-*")]) == 1
    assert main(["verify", str(tmp_path / "out"), *data]) == 0


@pytest.mark.parametrize(("epochs", "student"), [(None, "kernel"), (2, "descent")])
def test_picking_gives_a_kernel_head_unless_descent_is_asked_for(
    presets, photos, epochs, student, verified, tmp_path
):
    backbone = {"backbone": presets / "images", "backbone_size": 16}
    result = train(None, *photos, prior_kind="picked", epochs=epochs, **backbone)
    assert result.details["training"]["student"] == student
    assert result.certificate.bound < 0.5
    verified(result, result.model, *photos, replay=True)
    assert np.array_equal(load(tmp_path).predict(photos[0]), result.predict(photos[0]))


def test_text_beside_other_columns(presets, rng, verified, tmp_path):
    y = rng.integers(2, size=80)
    texts = [" ".join([*rng.choice(WORDS[7:], 4), *[WORDS[5 + label]] * 6]) for label in y]
    frame = pd.DataFrame({"review": texts, "stars": rng.normal(size=80)})
    result = train(None, frame, y, backbone=presets / "text", backbone_size=16)
    assert result.certificates[0].empirical_risk < 0.1
    verified(result, result.model, frame, y)
    assert np.mean(load_posterior(tmp_path).predict(frame) != y) < 0.2


def test_its_hash_covers_its_settings_and_a_hold_out_ledger_names_it(presets, tmp_path):
    shutil.copytree(presets / "text", tmp_path / "cased")
    path = tmp_path / "cased" / "tokenizer.json"
    path.write_text(path.read_text().replace('"lowercase": true', '"lowercase": false'))
    plain, cased = Backbone(presets / "text", 16), Backbone(tmp_path / "cased", 16)
    assert plain.sha256 != cased.sha256
    model = keras.Sequential([keras.Input((1,), dtype="string"), plain, layers.Dense(2)])
    (found,) = certify(model, holdout=(np.array(WORDS[5:]), np.arange(5) % 2)).certificates
    assert found.hashes["backbone"] == plain.sha256
    assert any(plain.sha256[:16] in text for text in found.assumptions)


def headed(source):
    keras.utils.set_random_seed(3)
    return keras.Sequential([keras.Input((12, 12, 3)), Backbone(source, 12), layers.Dense(2)])


def test_certify_needs_the_priors_backbone_and_loading_the_same_weights(presets, photos, tmp_path):
    shutil.copytree(presets / "images", tmp_path / "mine")
    (x, y), model, init = photos, headed(tmp_path / "mine"), headed(tmp_path / "mine")
    model.set_weights([weight + 0.1 for weight in model.get_weights()])
    result = certify(model, x, y, init=init)
    assert any("SHA-256" in text for text in result.warnings)
    with pytest.raises(ValueError, match="--init does not have it|`init` does not have it"):
        certify(model, x, y, init=headed(presets / "others"))
    result.save(tmp_path / "out")
    shutil.copytree(presets / "others", tmp_path / "mine", dirs_exist_ok=True)
    loading.load.cache_clear()
    with pytest.raises(ValueError, match="no longer has the weights"):
        load_posterior(tmp_path / "out")


def test_a_frozen_keras_hub_network_works_as_it_comes(hub, photos, verified):
    base, (x, y) = tiny_resnet(hub), photos
    base.trainable = False
    pooled = layers.GlobalAveragePooling2D()(base(image := keras.Input((12, 12, 3))))
    model = keras.Model(image, layers.Dense(2)(pooled))
    result = train(model, x, y, divide_by=50, rate=0.1)
    assert result.certificates[0].empirical_risk < 0.2
    verified(result, model, x, y)


def test_what_a_backbone_cannot_take_is_refused(presets, photos, tmp_path):
    (x, y), images = photos, presets / "images"
    shutil.copytree(images, tmp_path / "code")
    config = json.loads((images / "config.json").read_text()) | {"module": "os"}
    (tmp_path / "code" / "config.json").write_text(json.dumps(config))
    for inputs, source, message in (
        (x / 255, images, "from 0 to 255"),
        (x.reshape(60, -1), images, "takes images"),
        (x, presets / "text", "takes free text"),
        (x, tmp_path, "keras-hub cannot load"),
        (x, tmp_path / "code", "would run code"),
    ):
        with pytest.raises(ValueError, match=message):
            train(None, inputs, y, backbone=source)


def test_without_the_extra_it_says_what_to_install(monkeypatch, photos):
    monkeypatch.setattr(backbone, "is_installed", lambda: False)
    with pytest.raises(ValueError, match=r"thesis-repro\[backbones\]"):
        train(None, *photos, backbone="absent")


@pytest.mark.download
@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "facebook/dinov2-small"])
def test_a_real_backbone_reads_digits(hub, name, verified):
    x, y = (part[:600] for part in load_mnist()[1])
    result = train(None, x, y, backbone=f"hf://{name}", backbone_size=56)
    assert result.certificates[0].bound < 0.35
    verified(result, result.model, x, y)
