"""Data on which a bound that trusted the rows to be independent would be false.

Unless a test says otherwise, each independent unit has a random label, so the true error is 50%.
"""

import json
import string

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers
from PIL import Image

import thesis_repro
from thesis_repro import certify, train
from thesis_repro.cli.main import main

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore::UserWarning")]


def lowest(result):
    return min(certificate.bound for certificate in result.certificates)


def linear(zoo, width):
    return zoo.chain((width,), layers.Dense(2))


def frame_of(x):
    return pd.DataFrame(x).add_prefix("x")


def visits(rng, patients=150, each=10):
    """Return a table with a patient's visits next to each other, and its labels."""
    x = rng.normal(size=(patients, 12)).repeat(each, axis=0)
    table = frame_of(x + rng.normal(0, 0.4, x.shape))
    table["patient_id"] = np.arange(patients).repeat(each)
    return table, rng.integers(2, size=patients).repeat(each)


@pytest.mark.parametrize("stamp", ["timestamp", "order_id"])
def test_copies_with_a_stamp_of_their_own_count_once(stamp, rng):
    rows = rng.permutation(800) // 8
    table = frame_of(rng.normal(size=(100, 6))[rows]).assign(**{stamp: rng.permutation(800) * 7.0})
    result = train(None, table, rng.integers(2, size=100)[rows], epochs=2)
    assert result.certificates[0].n <= 100 and lowest(result) > 0.5


def test_texts_in_another_case_spacing_or_punctuation_count_once(rng):
    words = ["".join(word) for word in rng.choice([*string.ascii_lowercase], (400, 5))]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(80)]
    variants = (str, str.upper, str.title, "{}!".format, " {} ".format, "{}...".format)
    table = pd.DataFrame({"text": [change(text) for text in texts for change in variants]})
    result = train(None, table, rng.integers(2, size=80).repeat(6), epochs=2)
    assert result.certificates[0].n <= 80 and lowest(result) > 0.5


def test_a_repeating_id_needs_groups_or_the_users_word(zoo, rng, verified):
    table, y = visits(rng)
    model = linear(zoo, 12)
    for given in ({"model": None}, {"model": model, "ignore": ["patient_id"]}):
        with pytest.raises(ValueError, match="150 values in 1,500 rows.*groups='patient_id'"):
            train(x=table, y=y, **given)
    with pytest.raises(ValueError, match="patient_id"):
        train(model, table.set_index("patient_id"), y)
    with pytest.raises(ValueError, match="patient_id"):
        certify(y, holdout=(table, y))

    grouped = train(model, table, y, groups="patient_id")
    assert grouped.certificates[0].n == 75 and lowest(grouped) > 0.5

    # The cure works however the column was kept from the model.
    for given, ignore in ((table, ["patient_id"]), (table.set_index("patient_id"), [])):
        cured = certify(model, holdout=(given, y), ignore=ignore, groups="patient_id")
        assert cured.certificates[0].n == 150

    vouched = train(model, table, y, ignore=["patient_id"], assume="independent_rows")
    for ledger in verified(vouched, model, table.set_index("patient_id"), y)["certificates"]:
        assert ledger["inputs"]["assume"] == ["independent_rows"]
        assert any("You stated that the rows" in text for text in ledger["assumptions"])


def test_the_commands_see_an_ignored_id_and_verify_needs_the_word_too(zoo, rng, tmp_path, capsys):
    table, y = visits(rng, patients=40)
    table.assign(y=y).to_csv(tmp_path / "visits.csv", index=False)
    linear(zoo, 12).save(tmp_path / "model.keras")
    out = tmp_path / "out"
    files = [f"--model={tmp_path / 'model.keras'}", f"--holdout={tmp_path / 'visits.csv'}"]
    files += ["--label=y", "--ignore=patient_id"]
    assert main(["certify", *files, f"--out={out}", "--require=0.9"]) == 2
    printed = capsys.readouterr()
    assert "--group=patient_id" in printed.err and "at most" not in printed.out
    assert not (out / "certificate.json").exists()

    assert main(["certify", *files, f"--out={out}", "--assume=independent_rows"]) == 0
    assert main(["verify", str(out), *files]) == 0
    content = json.loads((out / "certificate.json").read_text())
    del content["certificates"][0]["inputs"]["assume"]
    (out / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(out), *files]) == 1
    assert "FAILED  certificate 1: The column 'patient_id'" in capsys.readouterr().out


def test_patients_on_both_sides_of_a_split_void_the_test_set(zoo, rng):
    table, y = visits(rng, each=2)
    table = table.set_index("patient_id")
    with pytest.raises(ValueError, match="150 held-out rows have a value of 'patient_id'"):
        certify(linear(zoo, 12), table[::2], y[::2], holdout=(table[1::2], y[1::2]))


def test_a_time_series_is_refused_whatever_the_user_says(zoo, series):
    x, y = series
    model = linear(zoo, x.shape[1])
    for assume in ((), "independent_rows"):
        with pytest.raises(ValueError, match="next to each other are not independent.*period"):
            train(model, x, y, assume=assume)
    assert lowest(train(model, x, y, groups=np.arange(len(y)) // 80)) > 0.5
    with pytest.raises(ValueError, match="not independent"):
        certify(model, holdout=(x, y))


def test_test_rows_from_inside_a_series_need_the_users_word(zoo, series, rng):
    x, y = series
    picked = rng.permutation(len(y))[:50]
    rest = np.delete(np.arange(len(y)), picked)
    with pytest.raises(ValueError, match="picked from among them"):
        certify(linear(zoo, x.shape[1]), x[rest], y[rest], holdout=(x[picked], y[picked]))


def test_synthetic_rows_void_only_the_bounds_that_count_them(zoo, rng, smote):
    x, y = rng.normal(size=(1500, 8)), (rng.random(1500) < 0.05).astype(int)
    model, clean, mixed = linear(zoo, 8), (x[1000:], y[1000:]), smote(x[:1000], y[:1000])
    with pytest.raises(ValueError, match="SMOTE.*class_weight"):
        train(model, *mixed, per_class=True, assume="independent_rows")
    with pytest.raises(ValueError, match="SMOTE"):
        certify(model, holdout=mixed)
    result = certify(model, *mixed, holdout=clean, assume="same_source")
    assert [each.method for each in result.certificates] == ["holdout"]
    assert "There is no bound from the training data" in str(result)


def test_subfolders_can_be_groups_and_mirror_images_are_copies(zoo, rng, tmp_path, capsys):
    for subject in range(40):
        photo = rng.integers(256, size=(10, 10), dtype=np.uint8)
        nested, flat = (tmp_path / name / "ab"[subject % 2] for name in ("nested", "flat"))
        (nested / f"s{subject}").mkdir(parents=True)
        flat.mkdir(parents=True, exist_ok=True)
        for shift in range(3):
            crop = photo[shift : shift + 8, :8]
            Image.fromarray(crop).save(nested / f"s{subject}" / f"{shift}.png")
        for name, view in (("own", photo[:8, :8]), ("mirrored", photo[:8, 7::-1])):
            Image.fromarray(view).save(flat / f"{subject} {name}.png")
    zoo.chain((8, 8, 1), layers.Flatten(), layers.Dense(2)).save(tmp_path / "model.keras")

    def n_of(folder, *more):
        flags = [f"--model={tmp_path / 'model.keras'}", f"--holdout={tmp_path / folder}", *more]
        if main(["certify", *flags, f"--out={tmp_path / 'out'}"]):
            return None
        content = json.loads((tmp_path / "out" / "certificate.json").read_text())
        return content["certificates"][0]["n"]

    assert n_of("nested") is None and "--group=subfolder" in capsys.readouterr().err
    assert n_of("nested", "--group=subfolder") == 40
    assert n_of("flat") == 40


def test_a_test_set_from_the_top_of_a_sorted_file_needs_the_users_word(case):
    model, _, x, y = case
    order = np.argsort(y, kind="stable")
    data, holdout = (x[order[60:]], y[order[60:]]), (x[order[:60]], y[order[:60]])
    with pytest.raises(ValueError, match='another mix of classes.*assume="same_source"'):
        certify(model, *data, holdout=holdout)
    assert certify(model, *data, holdout=holdout, assume=["same_source"]).certificates


def test_unlabelled_images_that_were_scaled_twice_need_the_users_word(zoo):
    (x, y), (fresh, _) = thesis_repro.load_mnist()
    model = zoo.chain((28, 28), layers.Flatten(), layers.Dense(10))
    with pytest.raises(ValueError, match="the unlabelled data has inputs of another scale"):
        certify(model, x[:500] / 255, y[:500], unlabelled=fresh[:300] / 255 / 255)


def test_training_rows_are_no_test_set_even_if_repeats_are_called_honest(case):
    model, _, x, y = case
    for rows in (x[:100], x[:100].round(4)):
        with pytest.raises(ValueError, match="100 of the 100 held-out rows also occur"):
            certify(model, x, y, holdout=(rows, y[:100]), repeats="independent")
    # Most of these training rows repeat, so only the lack of any new row gives the leak away.
    some = np.r_[np.arange(150), np.arange(150, 300).repeat(2)]
    with pytest.raises(ValueError, match="far more than chance would give"):
        certify(model, x[some], y[some], holdout=(x, y), repeats="independent")


@pytest.mark.parametrize("more", [[], ["--repeats=independent"]])
def test_an_archive_whose_test_set_is_its_training_set_is_refused(more, case, tmp_path, capsys):
    model, _, x, y = case
    model.save(tmp_path / "model.keras")
    flags = [f"--model={tmp_path / 'model.keras'}", f"--holdout={tmp_path / 'data.npz'}", *more]
    np.savez(tmp_path / "data.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    assert main(["certify", *flags, f"--out={tmp_path}"]) == 2
    assert "also occur" in capsys.readouterr().err
    np.savez(tmp_path / "data.npz", x_train=x[:99], y_train=y[:99], x_test=x[99:], y_test=y[99:])
    assert main(["certify", *flags, f"--out={tmp_path}"]) == 0


def test_a_data_set_that_changes_between_readings_is_refused(case):
    model, _, x, y = case
    data = tf.data.Dataset.from_tensor_slices((x, y))
    with pytest.raises(ValueError, match="other examples each time"):
        certify(model, holdout=data.shuffle(300).take(200))
    fixed = data.shuffle(300, reshuffle_each_iteration=False).take(200)
    assert certify(model, holdout=fixed.shuffle(200).batch(32)).certificates[0].n == 200


@pytest.mark.parametrize(
    ("loss", "last"),
    [
        ("sparse_categorical_crossentropy", (2, "softmax")),
        ("categorical_crossentropy", (2, "softmax")),
        ("binary_crossentropy", (1, "sigmoid")),
    ],
)
def test_a_test_set_that_steered_training_is_no_test_set(loss, last, zoo, rng):
    x, y = rng.normal(size=(300, 20)).astype(np.float32), rng.integers(2, size=300)
    targets = np.eye(2)[y] if loss.startswith("categorical") else y
    hidden = layers.Dense(30, "relu", kernel_regularizer="l2")
    model = zoo.chain((20,), hidden, layers.Dense(*last))
    model.compile(keras.optimizers.Adam(0.05), loss)
    holdout, other = (x[100:200], y[100:200]), (x[200:], y[200:])
    given = {"x": x[:100], "y": targets[:100], "verbose": 0}
    given["validation_data"] = x[100:200], targets[100:200]

    model.fit(**given, epochs=2)
    with pytest.raises(ValueError, match='val_loss.*assume="untouched_holdout"'):
        certify(model, holdout=holdout)
    assert certify(model, holdout=holdout, assume="untouched_holdout").certificates

    stop = keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)
    model.fit(**given, epochs=100, callbacks=[stop])
    for training in ((), (x[:100], y[:100])):
        with pytest.raises(ValueError, match="chose which epoch"):
            certify(model, *training, holdout=holdout, assume="untouched_holdout")
    assert certify(model, holdout=other).certificates


def test_standardised_inputs_get_no_bound_without_the_users_word(case):
    model, _, x, y = case
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    for call in (certify, train):
        with pytest.raises(ValueError, match='mean of exactly 0.*assume="fixed_scaling"'):
            call(model, standard, y)
    with pytest.raises(ValueError, match="mean of exactly 0"):
        certify(model, standard[:200], y[:200], holdout=(standard[200:], y[200:]))
    assert certify(model, holdout=(standard, y), assume="fixed_scaling").certificates
    # A scaler that saw only the training rows is part of the model, so the test set stands.
    scaled = (x - x[:200].mean(axis=0)) / x[:200].std(axis=0)
    result = certify(model, scaled[:200], y[:200], holdout=(scaled[200:], y[200:]))
    assert [each.method for each in result.certificates] == ["holdout"]


def test_a_row_number_that_predicts_a_sorted_file_needs_the_users_word(zoo, rng):
    table = frame_of(rng.normal(size=(200, 3))).assign(id=np.arange(200))
    with pytest.raises(ValueError, match="'id' numbers the rows.*ignore='id'"):
        train(linear(zoo, 4), table, np.arange(200) // 100)


def test_an_unknown_word_is_refused(case):
    model, _, x, y = case
    with pytest.raises(ValueError, match="takes any of independent_rows.*not 'independent'"):
        certify(model, holdout=(x, y), assume="independent")
