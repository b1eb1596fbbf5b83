"""Tables and text as people have them, and the vocabularies that models learn from them."""

import itertools
import json
import math

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers
from PIL import Image

from thesis_repro import certify, load_posterior, train
from thesis_repro.bounds.choices import size_unions
from thesis_repro.cli.main import main
from thesis_repro.data.arguments import prefix_rows

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]


def table(n, seed=0):
    """The label follows the colour, but for large things."""
    rng = np.random.default_rng(seed)
    colour, size = rng.choice(["red", "é", "blue"], n), rng.normal(50, 10, n)
    y = np.where(size > 60, "big", np.where(colour == "red", "warm", "cold"))
    frame = pd.DataFrame({"colour": colour, "size": size, "legs": rng.integers(1, 5, n)})
    frame.loc[::17, "size"], frame.loc[::23, "colour"] = np.nan, None
    return frame, y


def raw(frame):
    """What a saved model takes."""
    texts = {name: "" for name in frame if not pd.api.types.is_numeric_dtype(frame[name])}
    return {name: tf.constant(part.tolist()) for name, part in frame.fillna(texts).items()}


def tutorial_model(frame, **options):
    """Adapted on the frame, as Keras's tutorials do it."""
    kinds = {"colour": "string", "size": "float32", "legs": "int64"}
    inputs = {name: keras.Input((1,), name=name, dtype=kind) for name, kind in kinds.items()}
    encoders = {
        "colour": layers.StringLookup(output_mode="one_hot", name="colours", **options),
        "size": layers.Discretization(num_bins=8, output_mode="one_hot"),
        "legs": layers.IntegerLookup(output_mode="one_hot"),
    }
    for name, encoder in encoders.items():
        encoder.adapt(np.array(frame[name].dropna().tolist())[:, None])
    parts = [encoders[name](x) for name, x in inputs.items()]
    parts.append(layers.Hashing(4, output_mode="one_hot")(inputs["colour"]))
    return keras.Model(inputs, layers.Dense(3)(layers.Concatenate()(parts)))


def test_nothing_outside_the_prefix_shapes_the_trained_model(verified, tmp_path):
    frame, y = table(300)
    rest = np.setdiff1d(range(300), prefix_rows(np.arange(300), 150, 0))
    frame.loc[rest[:60], "colour"] = "secret"
    model = tutorial_model(frame)
    result = train(model, frame, y, rate=0.1)
    learnt = result.model.layers[-1].get_layer("colours").get_vocabulary()
    assert "secret" not in learnt and "é" in learnt
    assert result.certificates[0].bound < 0.5
    content = verified(result, model, frame, y)
    assert len(load_posterior(tmp_path).predict(frame[:5])) == 5
    other = frame.copy()
    other.loc[rest, ["colour", "size", "legs"]] = "blue", 1.0, 9
    again = train(model, other, y, rate=0.1).details["hashes"]
    assert [again[k] == content["hashes"][k] for k in ("model", "vocabularies", "data")] == [
        1,
        1,
        0,
    ]
    with pytest.raises(ValueError, match='only prior_kind="prefix" can learn'):
        train(model, frame.dropna(), y[frame.dropna().index], prior_kind="init")


def test_a_vocabulary_that_memorised_the_labels_is_never_free(zoo, rng):
    x, y = np.array([f"id{i}" for i in range(200)]), rng.integers(2, size=200)

    def built(words, scale, **options):
        lookup = layers.StringLookup(vocabulary=[*words], output_mode="one_hot")
        lookup.trainable = options.get("trainable", True)  # Keras 3 ignores the argument
        model = zoo.chain((1,), lookup, layers.Dense(1), dtype="string")
        model.set_weights([scale * np.r_[-1, np.ones(len(words))][:, None], np.zeros(1)])
        return model

    for options, reason in (({}, "may come from the data"), ({"trainable": False}, "was adapted")):
        model, start = (built(x[y == 1], scale, **options) for scale in (5, 0))
        for given in ({"init": start}, {}):
            with pytest.raises(ValueError, match=reason):
                certify(model, x, y, **given)
        with pytest.raises(ValueError, match="other examples shaped"):
            certify(model, x, y, prior=built(x[y == 1], 4, **options), prior_rows=range(100))
    mixed = [*x[y == 1], "other"]
    with pytest.raises(ValueError, match="other examples shaped"):
        certify(built(mixed, 5), x, y, prior=built(mixed, 4), prior_rows=range(100))
    own = x[:100][y[:100] == 1]
    other = certify(
        built(x[y == 1][-len(own) :], 5), x, y, prior=built(own, 4), prior_rows=range(100)
    )
    assert "differ in a vocabulary" in other.warnings[-1] and not other.posteriors


def test_certify_takes_the_vocabularies_from_the_prior(verified):
    frame, y = table(300)
    prior = tutorial_model(frame[:100])
    model = tutorial_model(frame[:100])
    given = {"prior": prior, "prior_rows": range(100), "holdout": table(100, 1)}
    result = certify(model, frame, y, repeats="independent", **given)
    assert {each.method for each in result.certificates} == {"holdout", "pac_bayes"}
    verified(result, model, frame, y, **given)


def test_a_feature_space_learns_from_the_prefix(verified):
    frame, y = table(200)
    rows = tf.data.Dataset.from_tensor_slices(raw(frame.fillna({"size": 50})))
    kinds = "string_categorical", "float_normalized", "integer_categorical"
    space = keras.utils.FeatureSpace(
        dict(zip(frame, kinds, strict=True)), crosses=[("colour", "legs")]
    )
    space.adapt(rows.batch(200))
    model = keras.Model(space.get_inputs(), layers.Dense(3)(space.get_encoded_features()))
    data = tf.data.Dataset.zip((rows, tf.data.Dataset.from_tensor_slices(y))).batch(32)
    result = train(model, data, epochs=2)
    seen = frame["size"].fillna(50)[prefix_rows(np.arange(200), 100, 0)]
    assert np.ravel(result.model.get_layer("size_preprocessor").mean) == pytest.approx(seen.mean())
    verified(result, model, data)


def reviews(n, rng):
    y, words = rng.integers(2, size=n), [f"word{i}" for i in range(50)]
    tails = (" ".join(rng.choice(words, 6)) for _ in y)
    return [f"{['Bad', 'Good'][label]}, {tail}" for label, tail in zip(y, tails, strict=True)], y


def test_a_text_model_may_come_unadapted(zoo, rng, verified):
    words = layers.TextVectorization(80, output_mode="tf_idf", pad_to_max_tokens=True)
    model, (x, y) = zoo.chain((), words, layers.Dense(2), dtype="string"), reviews(200, rng)
    result = train(model, x, y, rate=0.1)
    assert result.certificates[0].bound < 0.15
    # Two kinds of certificate, 4 since a size is not the prefix's, and 2 since it is the cap.
    exact = next(each for each in result.certificates if each.method == "holdout")
    assert exact.delta_parts["sample"] == pytest.approx(0.05 / 16)
    verified(result, model, x, y)


def test_the_command_builds_a_model_that_takes_raw_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (frame, y), (test, truth) = table(600), table(500, 1)
    frame, test = (each.rename(columns={"size": "size (cm/s)"}) for each in (frame, test))
    frame.assign(outcome=y, row_id=range(600), echo=y).to_csv("t.csv")
    flags = ["--data=t.csv", "--label=outcome", "--ignore=row_id,echo"]
    assert main(["train", *flags]) == 0
    assert "left out as an index" in capsys.readouterr().out
    assert main(["verify", "results", *flags]) == 0
    content = json.loads((tmp_path / "results" / "certificate.json").read_text())
    saved = keras.models.load_model(next(tmp_path.glob("results/model-*.keras")))
    named = np.take(content["classes"], saved.predict(raw(test), verbose=0).argmax(axis=1))
    assert np.mean(named != truth) < content["certificates"][0]["bound"] < 0.15


@pytest.mark.parametrize("kind", ["txt", "png"])
def test_the_command_builds_a_model_for_a_folder(kind, tmp_path, rng):
    texts, y = reviews(120, rng)
    for row, label in enumerate(y):
        (path := tmp_path / "data" / "ab"[label] / f"{row}.{kind}").parent.mkdir(0o755, True, True)
        if kind == "txt":
            path.write_text(texts[row])
        else:
            Image.fromarray(rng.integers(100 + 150 * label, size=(8, 9), dtype="u1")).save(path)
    flags = [f"--data={tmp_path / 'data'}", f"--out={tmp_path}", "--epochs=60", "--require=0.2"]
    assert main(["train", *flags]) == 0


def test_ids_echoes_and_gaps_get_notes_and_a_gap_counts_as_an_error(zoo, rng):
    x, y = zoo.task(200, rng)
    frame = pd.DataFrame(
        {"a": x[:, 0], "b": x[:, 1], "row": rng.permutation(200), "after": 2.0 * y}
    )
    model = zoo.chain((4,), layers.Dense(3))
    model.set_weights([np.outer([0, 0, 0, 1], [0, 1, 2]), np.array([0, -1, -4])])
    frame.loc[:9, "a"] = np.nan
    result = certify(model, holdout=(frame, y))
    assert result.certificates[0].empirical_risk == 0.05
    gaps, row, after = result.warnings
    assert "10 rows have gaps" in gaps and "'row' looks like a row's id" in row
    assert (
        "'after' alone gives the label away" in after and "--" not in str(result).split("\n\n")[3]
    )


def test_a_gap_is_an_error_even_where_a_compiled_relu_hides_it(zoo, rng, verified):
    def built(bias):
        scale = layers.Normalization(mean=0, variance=1)
        model = zoo.chain((2,), scale, layers.Dense(4, "relu"), layers.Dense(1))
        model.layers[-1].set_weights([np.zeros((4, 1)), np.array([bias])])
        return model

    frame, y = pd.DataFrame(rng.normal(size=(200, 2))), np.ones(200, int)
    frame.iloc[::2, 0] = np.nan
    model, given = built(5), {"holdout": (-frame, y)}
    result = certify(model, frame, y, repeats="independent", **given)
    assert len(result.certificates) > 1
    assert all(each.empirical_risk >= 0.5 for each in result.certificates)
    verified(result, model, frame, y, **given)


def test_text_that_is_padded_to_its_batch_is_refused(zoo, rng):
    words = layers.TextVectorization(vocabulary=["good", "bad"])
    parts = layers.Embedding(4, 2), layers.GlobalAveragePooling1D()
    with pytest.raises(ValueError, match="Set its output_sequence_length"):
        certify(zoo.chain((1,), words, *parts, dtype="string"), holdout=reviews(20, rng))


@pytest.mark.parametrize(("count", "reach"), [(1, 500), (2, 40), (3, 10)])
def test_the_sizes_of_vocabularies_share_at_most_the_whole_of_delta(count, reach):
    patterns = itertools.product([None, *range(-reach, reach + 1)], repeat=count)
    total = sum(1 / math.prod(union.count for union in size_unions(each)) for each in patterns)
    assert 0.7 < total <= 1


def test_a_label_that_only_one_row_has_gets_a_note(rng):
    result = train(None, rng.normal(size=(80, 2)), [*rng.choice(["a", "b"], 79), "bb"], epochs=1)
    assert "Only row 79 has the label 'bb'" in " ".join(result.warnings)
