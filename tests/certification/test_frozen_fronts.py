"""A large frozen network at the start of a model runs once for each example."""

import sqlite3

import keras
import numpy as np
import pytest
from keras import layers

from thesis_repro import certify, train
from thesis_repro.networks.graph import frozen_part, pretrained
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.store.features import FeatureTable, default_cache_dir

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def photos(rng):
    y = rng.integers(2, size=120)
    return rng.random((120, 8, 8, 3), np.float32) + np.eye(3)[y, None, None].astype("f"), y


@pytest.fixture
def computed(monkeypatch):
    """How many examples each run of the frozen network had."""
    counts, add = [], FeatureTable.add
    monkeypatch.setattr(pretrained, "LEAST_CACHED_WEIGHTS", 50)
    monkeypatch.setattr(FeatureTable, "add", lambda s, r: (counts.append(len(r)), add(s, r)))
    return counts


def transfer_model(seed=0):
    """As Keras's guide builds one, with a batch normalisation at its very start."""
    keras.utils.set_random_seed(seed)
    parts = [layers.BatchNormalization(), layers.Conv2D(6, 3), layers.Dropout(0.5), layers.ReLU()]
    base = keras.Sequential([keras.Input((8, 8, 3)), *parts], name="base")
    base.trainable = False
    head = [layers.GlobalAveragePooling2D(), layers.Dropout(0.2), layers.Dense(2)]
    return keras.Sequential([keras.Input((8, 8, 3)), base, *head])


def test_each_example_meets_it_once_and_the_ledger_names_it(
    photos, computed, verified, monkeypatch
):
    monkeypatch.setattr(frozen_part, "MAX_FEATURE_VALUES", 120 * 6)
    (x, y), model = photos, transfer_model()
    result = train(model, x, y, rate=0.1, draws=2)
    assert sum(computed) == 120
    rest = np.delete(np.arange(120), result.posterior.stored.prior_rows)
    errors = np.mean(np.argmax(result.model(x[rest]), axis=1) != y[rest])
    assert result.certificates[0].empirical_risk == errors < 0.2
    (digest,) = {each.hashes["backbone"] for each in result.certificates}
    assert all("never have seen" in " ".join(each.assumptions) for each in result.certificates)
    verified(result, model, x, y)
    tuned = copy_model(result.model)
    found = certify(tuned, x, y, prior=model, prior_rows=[])
    assert found.posterior.certificate.hashes["backbone"] == digest
    assert sum(computed) == 120


@pytest.mark.parametrize("kind", ["prefix", "init"])
def test_the_limit_on_stored_values_holds_on_disk_too(photos, kind, monkeypatch):
    monkeypatch.setattr(frozen_part, "VALUES_IN_MEMORY", 10)
    monkeypatch.setattr(frozen_part, "MAX_FEATURE_VALUES", 100)
    monkeypatch.setattr(frozen_part, "Spool", lambda: pytest.fail("It began to write."))
    with pytest.raises(ValueError, match="in TMPDIR, and the limit is 100"):
        train(transfer_model(), *photos, prior_kind=kind)


def test_other_weights_or_pixels_get_features_of_their_own(photos, computed):
    (x, y), model = photos, transfer_model()
    for own, inputs in ((model, x), (transfer_model(1), x), (model, x / 2)):
        found = certify(own, holdout=(inputs, y)).certificates[0].empirical_risk
        assert found == np.mean(np.argmax(own(inputs), axis=1) != y)
    assert sum(computed) == 360


def test_an_interrupted_run_resumes_and_a_damaged_table_is_named(photos, computed):
    (x, y), model = photos, transfer_model()
    certify(model, holdout=(x[:50], y[:50]))
    certify(model, holdout=(x[::-1], y[::-1]))
    assert sum(computed) == 120
    (path,) = default_cache_dir().glob("features-*")
    assert sqlite3.connect(path).execute("SELECT COUNT(*) FROM rows").fetchone() == (120,)
    with sqlite3.connect(path) as table:
        table.execute("UPDATE rows SET features = ?", [np.ones(6, "<f4").tobytes()])
    with pytest.raises(ValueError, match="not this model's"):
        certify(model, holdout=(x, y))
    path.write_bytes(b"not a table" * 20)
    with pytest.raises(ValueError, match="Delete that file"):
        certify(model, holdout=(x, y))
