"""What is certified is what is shipped: `predict`, `load` and the command."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from keras import layers
from scipy import special

from thesis_repro import certify, load, train
from thesis_repro.cli.main import main
from thesis_repro.data.user_files import DataReader

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]
PENGUINS = Path(__file__).parents[2] / "examples" / "data" / "penguins.csv"
ROWS = 120
# Each example trains a network, so a longer search is run by hand.
EXAMPLES = int(os.environ.get("THESIS_REPRO_MESSY_TABLES", 1))


def bounds_rows(folder, count):
    """Return the rows outside the prefix, as the saved posterior records them."""
    with np.load(next(folder.glob("posterior-*.npz"))) as stored:
        return np.setdiff1d(np.arange(count), stored["prior_rows"])


def test_the_trained_model_predicts_its_own_table_in_a_new_process(tmp_path):
    table = pd.read_csv(PENGUINS)
    species = table.pop("species")
    result = train(None, table, species, repeats="independent")
    assert table["sex"].isna().any()
    predicted, chances = result.predict(table), result.predict_proba(table)
    assert np.mean(predicted != species) < result.certificate.bound < 0.1
    assert result.classes[chances.argmax(axis=1)].tolist() == predicted.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert result.predict(table[3:4]).tolist() == [predicted[3]]
    result.save(tmp_path)
    flags = [str(tmp_path), f"--data={PENGUINS}", f"--out={tmp_path / 'new.csv'}"]
    command = [sys.executable, "-m", "thesis_repro", "predict", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.split()[:9] == str(result).split()[:9]
    written = pd.read_csv(tmp_path / "new.csv")
    assert written["prediction"].tolist() == predicted.tolist()
    assert written["line"].tolist() == list(range(2, 346))
    np.testing.assert_allclose(written["probability_Gentoo"], chances[:, 2], atol=1e-6)


def messy_column(kind, signal, rng):
    """Return a column that follows `signal`, with gaps and with the flaws that its kind has."""
    steps = np.clip(2 * signal + 3, 0, 5).astype(int)
    times = pd.Timestamp("2021-06-01") + pd.to_timedelta((300 * signal).round(1), "D")
    cells = {
        "number": (1000 * signal).round(3),
        "count": steps,
        "truth": signal > 0,
        "amount": [f"${each:,.2f}" if each > 0 else f"(${-each:,.2f})" for each in 900 * signal],
        "German": [f"{each:_.1f}".replace(".", ",").replace("_", ".") for each in 900 * signal],
        "percent": [f"{each:.1f}%" for each in 30 * signal],
        "time": times,
        "day first": times.strftime("%d/%m/%Y"),
        "category": np.take(["red", " red", "é", "1+1", "a, b", "NULL"], steps),
        "declared": pd.Categorical(np.take(["s", "m", "l"] * 2, steps)),
        "zip": np.take(["02134", "10001", "00501"] * 2, steps),
        "country": np.take(["NA", "DE", "FR"] * 2, steps),
        "text": [f'{"好坏"[step % 2]}极了, case {rng.integers(999)}\nsays "so"' for step in steps],
        "vector": [[round(each, 3), 1.0] for each in signal.tolist()],
        "row_id": [f"r{row}" for row in rng.permutation(len(signal))],
    }[kind]
    return pd.Series(cells).mask(rng.random(len(signal)) < 0.1)


KINDS = ["number", "count", "truth", "amount", "German", "percent", "time", "day first", "category"]
KINDS += ["declared", "zip", "country", "text", "vector", "row_id"]
WRITERS = {
    "commas.csv": lambda table, path: table.to_csv(path),
    "semicolons.csv.gz": lambda table, path: table.to_csv(path, sep=";", index=False),
    "tabs.txt": lambda table, path: table.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "book.xlsx": lambda table, path: table.to_excel(path, index=False),
    "lines.jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "t.feather": pd.DataFrame.to_feather,
    "t.parquet": pd.DataFrame.to_parquet,
}


@settings(
    max_examples=EXAMPLES,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],
)
@given(
    trained_on=st.sampled_from(list(WRITERS)),
    kinds=st.permutations(KINDS),
    seed=st.integers(0, 1000),
)
@example(trained_on="book.xlsx", kinds=KINDS[::-1], seed=1)
def test_the_loaded_model_makes_the_ledgers_errors_in_every_format(
    trained_on, kinds, seed, tmp_path_factory
):
    folder, rng = tmp_path_factory.mktemp("messy"), np.random.default_rng(seed)
    signals = rng.normal(size=(9, ROWS))
    labels = np.take(["low", "mid", "high"], np.digitize(signals.sum(axis=0), [-1.5, 1.5]))
    table = pd.DataFrame(
        {kind: messy_column(kind, s, rng) for kind, s in zip(kinds, signals, strict=False)}
    )
    table = table.assign(noise=rng.normal(size=ROWS).round(4), grade=labels)
    table.loc[::11, "grade"] = table["grade"].str.upper()
    for name, write in WRITERS.items():
        write(table, folder / name)
    flags = [f"--data={folder / trained_on}", "--label=grade"]
    words = ["--repeats=independent", "--assume=independent_rows"]
    assert main(["train", *flags, *words, "--epochs=15", f"--out={folder}"]) == 0
    saved, rows = load(folder), bounds_rows(folder, ROWS)
    predicted = saved.predict(table)
    errors = np.sum(predicted[rows] != labels[rows])
    assert errors == round(saved.certificate.empirical_risk * saved.certificate.n)
    chances, predictor = saved.predict_proba(table), saved.predictor
    for name in WRITERS:
        reader = DataReader(predictor.classifier.specs, recorded=predictor.reading)
        found = saved.predict_proba(reader.read_inputs(str(folder / name)))
        np.testing.assert_array_equal(found, chances, err_msg=name)


@pytest.mark.parametrize("covers", ["model", "draw", "posterior"])
def test_predict_runs_the_predictor_of_the_first_bound(covers, case, zoo, rng, tmp_path):
    (model, start, x, y), test = case, zoo.task(300, rng)
    names = np.array(["a", "b", "c"])
    given = {"holdout": (2 * test[0], names[test[1]])} if covers == "model" else {"init": start}
    result = certify(model, 2 * x, names[y], divide_by=2, draws=2 * (covers == "draw"), **given)
    result.save(tmp_path)
    x, y = test if covers == "model" else (x, y)
    for each in (result, load(tmp_path)):
        assert each.certificate.inputs["covers"] == covers
        predicted = each.predict(2 * x, seed=1)
        if covers == "posterior":
            assert predicted.tolist() == names[result.posterior.predict(2 * x, seed=1)].tolist()
            assert not np.array_equal(each.predict_proba(2 * x), each.predict_proba(2 * x))
        else:
            assert np.mean(predicted != names[y]) == pytest.approx(each.certificate.empirical_risk)


@pytest.mark.parametrize(
    ("labels", "outputs", "activation", "options"),
    [
        ([True, False], 1, "sigmoid", {}),
        ([0, 1], 1, None, {}),
        ([-1.0, 1.0], 2, "softmax", {"classes": [-1, 1]}),
        (["0", "1"], 2, None, {}),
    ],
)
def test_labels_keep_their_type_and_outputs_become_probabilities(
    labels, outputs, activation, options, zoo, rng
):
    x = rng.normal(size=(60, 1))
    model = zoo.chain((1,), layers.Dense(outputs, activation))
    model.set_weights([np.array([[0, 1]])[:, -outputs:], np.zeros(outputs)])
    y = np.sort(labels)[(x[:, 0] > 0).astype(int)]
    result = certify(model, holdout=(x, y), **options)
    predicted = result.predict(x).tolist()
    assert predicted == y.tolist() and type(predicted[0]) is type(labels[0])
    np.testing.assert_allclose(result.predict_proba(x)[:, 1], special.expit(x[:, 0]), atol=1e-6)


def test_several_labels_keep_their_names_and_an_unfilled_gap_gets_no_prediction(zoo, rng):
    x = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    model = zoo.chain((2,), layers.Dense(2, kernel_initializer="identity"))
    tags = certify(model, holdout=(x, (x > 0).add_prefix("is_")), loss="hamming")
    pd.testing.assert_frame_equal(
        tags.predict(x[["b", "a"]]), (x > 0).astype(int).add_prefix("is_")
    )
    np.testing.assert_allclose(tags.predict_proba(x), special.expit(x), atol=1e-6)
    numbers = certify(model, holdout=(x, x.to_numpy()), loss="absolute:1")
    np.testing.assert_allclose(numbers.predict(x), x, atol=1e-6)
    with pytest.raises(ValueError, match="no probabilities"):
        numbers.predict_proba(x)
    classes = certify(model, holdout=(x, pd.get_dummies(x.idxmax(axis=1))))
    with pytest.warns(UserWarning, match="no prediction for 1 row, such as row 1"):
        predicted = classes.predict(pd.DataFrame({"a": [0, np.nan], "b": [1, 1]}))
    assert predicted.tolist() == ["b", None]


class Mine(keras.Model):
    def __init__(self):
        super().__init__()
        self.head = layers.Dense(3, kernel_initializer="identity")

    def call(self, x):
        return self.head(x)


def test_no_other_network_predicts_under_a_certificate(case, tmp_path):
    model, start, x, y = case
    certify(model, holdout=(x, y)).save(tmp_path)
    start.save(next(tmp_path.glob("model-*.keras")))
    with pytest.raises(ValueError, match="not the one that"):
        load(tmp_path)
    (own := Mine())(x)
    result = certify(own, holdout=(x, y))
    result.save(tmp_path)
    with pytest.raises(ValueError, match="Give the certified network as `model`"):
        load(tmp_path)
    assert load(tmp_path, own).predict(x).tolist() == x[:, :3].argmax(axis=1).tolist()
    own.head.bias.assign([9, 0, 0])
    with pytest.raises(ValueError, match="has changed since"):
        result.predict(x)
    with pytest.raises(ValueError, match="about saved predictions"):
        certify(y, holdout=(None, y)).predict(x)


def test_users_text_stays_text_in_the_page_and_the_table(zoo, rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"<b>size": rng.normal(size=60), "id": [f"@{row}" for row in range(60)]})
    table["kind"] = np.where(table["<b>size"] > 0, "=cmd()", "-1")
    table.to_csv("t.csv", index=False)
    model = zoo.chain((1,), layers.Dense(1, kernel_initializer="ones"))
    model.save("model.keras")
    assert (
        main(["certify", "--model=model.keras", "--holdout=t.csv", "--label=kind", "--ignore=id"])
        == 0
    )
    assert "&lt;b&gt;size" in Path("results/summary.html").read_text(encoding="utf-8")
    assert main(["predict", "results", "--data=t.csv"]) == 0
    before = Path("results/predictions.csv").read_text(encoding="utf-8")
    rows = list(csv.DictReader(before.splitlines()))
    assert {row["prediction"] for row in rows} == {"'=cmd()", "-1"} and rows[0]["id"] == "'@0"
    Path("t.csv").write_text("<b>size\n1\nlarge\n")
    assert main(["predict", "results", "--data=t.csv"]) == 2
    assert "'large' on line 3" in capsys.readouterr().err
    assert Path("results/predictions.csv").read_text(encoding="utf-8") == before
    assert main(["predict", "results", "--data=t.csv", "--out=t.csv"]) == 2
    assert "would replace" in capsys.readouterr().err


def test_verify_finds_a_kind_that_the_prefix_did_not_give(rng, tmp_path, capsys):
    table = pd.DataFrame({"size": rng.normal(size=80), "serial": rng.permutation(80)})
    table.assign(y=table["size"] > 0).to_csv(tmp_path / "t.csv", index=False)
    flags = [f"--data={tmp_path / 't.csv'}", "--label=y"]
    assert main(["train", *flags, "--kinds=serial:number", "--epochs=1", f"--out={tmp_path}"]) == 0
    assert main(["verify", str(tmp_path), *flags]) == 0
    content = json.loads((tmp_path / "certificate.json").read_text())
    content["table"]["columns"][1]["decided_by"] = "prefix"
    (tmp_path / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(tmp_path), *flags]) == 1
    assert "gives the column 'serial' another kind" in " ".join(capsys.readouterr().out.split())
