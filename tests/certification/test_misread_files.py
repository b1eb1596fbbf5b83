"""Files and cells that are easy to misread, each through a whole call to its right answer."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from keras import layers
from scipy import sparse, stats

from thesis_repro import certify, load, train
from thesis_repro.cli.main import main

pytestmark = [pytest.mark.usefixtures("brief", "in_folder"), pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved():
    return json.loads(Path("results/certificate.json").read_bytes())


def kinds_in(content):
    return {column["name"]: column["kind"] for column in content["table"]["columns"]}


def risk_of(predictions, labels, **options):
    return certify(predictions, holdout=(None, labels), **options).certificates[0].empirical_risk


def test_a_rent_with_a_point_between_thousands_keeps_its_size(zoo, rng, tmp_path, capsys):
    """The model gives a thousandth of each rent, which is what 3.430 is when it is misread."""
    areas = rng.permutation(np.arange(400, 1600))[:200] / 10
    lines = [f"{area}".replace(".", ",") + f";{area * 0.05:.3f}" for area in areas]
    (tmp_path / "rents.csv").write_text("\n".join(["area;rent", *lines]))
    model = zoo.chain((1,), layers.Dense(1))
    model.set_weights([np.array([[0.05]]), np.zeros(1)])
    model.save("model.keras")
    flags = ["--model=model.keras", "--holdout=rents.csv", "--label=rent", "--loss=absolute:10000"]
    assert main(["certify", *flags]) == 0
    assert 10000 * saved()["certificates"][0]["empirical_risk"] == pytest.approx(
        49.95 * areas.mean()
    )
    lines = [f"{round(area)};{area * 0.05:.3f}" for area in areas]
    (tmp_path / "rents.csv").write_text("\n".join(["area;rent", *lines]))
    assert main(["certify", *flags]) == 2
    assert "on line 2, column 'rent'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("classes", "columns"),
    [
        (["yes", "no"], ["yes", "no"]),
        (["yes", "no"], ["P(Yes)", "P(No)"]),
        ([0, 1, 10, 11, 2], ["0", "1", "10", "11", "2"]),
        ([1, 0], ["proba1", "proba0"]),
    ],
)
def test_named_columns_of_scores_go_by_their_names(classes, columns, rng):
    places = rng.integers(len(classes), size=100)
    right = pd.DataFrame(np.eye(len(classes))[places], columns=columns)
    labels = np.take(classes, places)
    assert risk_of(right, labels) == 0
    assert risk_of(right.set_axis(np.roll(columns, 1), axis=1), labels) == 1


def test_other_named_predictions_go_by_their_names_or_get_a_question(rng):
    truth = pd.DataFrame(rng.integers(2, size=(100, 2)), columns=["a", "b"])
    assert risk_of(truth[["b", "a"]], truth, loss="hamming") == 0
    assert risk_of(truth[["b", "a"]].add_suffix("_pred"), truth, loss="absolute:1") == 0
    numbered = pd.DataFrame(truth.to_numpy())
    assert risk_of(numbered[[1, 0]], truth.to_numpy(), loss="hamming") == 0
    assert risk_of(numbered, numbered[[1, 0]], loss="hamming") == 0
    labels = np.where(truth["a"], "yes", "no")
    assert risk_of((0.9 - 0.8 * truth["a"]).rename("p_no"), labels) == 0
    assert risk_of((0.9 - 0.8 * truth["a"]).rename("score"), labels) == 1
    scores = pd.DataFrame({"left": truth["a"], "right": 1 - truth["a"]})
    with pytest.raises(ValueError, match="'left', 'right', which are not named for the classes"):
        risk_of(scores, labels)
    assert risk_of(scores, labels, classes=["yes", "no"]) == 0
    with pytest.raises(ValueError, match="Give them the same names"):
        risk_of(scores, truth, loss="hamming")


@pytest.mark.parametrize("classes", [[1, 2, 3, 4], [200, 404, 500]])
def test_saved_classes_are_those_that_occur(classes, rng, verified):
    labels = rng.choice(classes, 100)
    result = certify(labels, holdout=(None, labels), per_class=True)
    assert result.details["classes"] == [str(each) for each in classes]
    assert len(result.certificates) == 1 + len(classes)
    verified(result, labels, holdout=(None, labels))


def test_saved_classes_that_format_2_counted_from_0_still_verify(rng):
    np.save("classes.npy", labels := rng.integers(1, 5, 100))
    certify(labels, holdout=(None, labels), classes=range(5)).save("results")
    content = saved() | {"format": 2, "classes": None}
    Path("results/certificate.json").write_text(json.dumps(content))
    assert main(["verify", "results", "--model=classes.npy", "--holdout=classes.npy"]) == 0


def test_labels_alone_and_predictions_may_be_tables(rng, capsys):
    labels = pd.DataFrame({"id": rng.permutation(100), "kind": rng.choice(["a", "b"], 100)})
    labels[["kind"]].to_csv("labels.csv", index=False)
    labels.to_csv("with_ids.csv", index=False)
    scores = pd.DataFrame({"id": labels["id"], "b": 0.9, "a": 0.1})
    scores.to_csv("scores.csv", index=False)
    for holdout in ("labels.csv", "with_ids.csv"):
        flags = ["--model=scores.csv", f"--holdout={holdout}", "--label=kind"]
        assert main(["certify", *flags]) == 0
        assert saved()["certificates"][0]["empirical_risk"] == np.mean(labels["kind"] == "a")
        assert main(["verify", "results", *flags]) == 0
    scores[::-1].to_csv("scores.csv", index=False)
    assert main(["certify", *flags]) == 2
    assert "Put the rows of both files in the same order" in capsys.readouterr().err


def test_sparse_labels_are_read(rng):
    truth = rng.integers(2, size=(100, 3))
    assert risk_of(1 - truth, sparse.csr_matrix(truth), loss="hamming") == 1
    result = train(
        None, rng.normal(size=(100, 2)), sparse.csr_matrix(truth), loss="hamming", epochs=1
    )
    assert result.predict(np.zeros((5, 2))).shape == (5, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_miss_by_just_the_tolerance_is_none(dtype):
    truth = np.arange(500) / 10
    for miss, risk in ((0.1, 0), (-0.1, 0), (0.1002, 1)):
        assert risk_of((truth + miss).astype(dtype), truth, loss="tolerance:0.1") == risk
    # Where floats are coarser than the tolerance, their rounding excuses nothing.
    assert risk_of(np.full(50, 1e7 + 1, dtype), np.full(50, 1e7), loss="tolerance:0.1") == 1


def test_group_ids_have_no_gaps_and_one_spelling(rng, capsys):
    table = pd.DataFrame({"x": rng.normal(size=90), "y": rng.integers(2, size=90)})
    table["who"] = [f"P{row // 3}" + " " * (row % 2) for row in range(90)]
    table.to_parquet("t.parquet")
    np.save("saved.npy", table["y"])
    flags = ["--model=saved.npy", "--label=y", "--group=who"]
    assert main(["certify", "--holdout=t.parquet", *flags]) == 0
    assert saved()["certificates"][0]["n"] == 30
    table.loc[[4, 50], "who"] = "NULL"
    table.to_csv("t.csv", index=False)
    assert main(["certify", "--holdout=t.csv", *flags]) == 2
    assert "no group on line 6, only the gap 'NULL'" in capsys.readouterr().err


def test_the_spellings_of_a_label_are_one_class_and_null_is_a_gap(rng):
    x = rng.normal(size=(120, 2))
    labels = np.where(x[:, 0] > 0, rng.choice(["Yes"] * 4 + ["yes ", "YES"], 120), "No")
    result = train(None, x, labels, epochs=1)
    assert result.classes.tolist() == ["No", "Yes"]
    assert any("'yes ' as 'Yes'" in note for note in result.warnings)
    assert risk_of(["a", "A"] * 20, ["A", "a"] * 20, classes=["a", "A"]) == 1
    labels[7] = "NULL"
    with pytest.raises(ValueError, match="no label in row 7 .*only the gap 'NULL'"):
        train(None, x, labels)


@pytest.mark.parametrize("last", ["3.5,1,Total", "Grand total,99,a"])
def test_a_row_of_totals_is_refused_by_its_line(last, tmp_path, capsys):
    rows = [f"{row}.5,{row % 3},{'ab'[row % 2]}" for row in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["x,z,y", *rows, last]))
    assert main(["train", "--data=t.csv", "--label=y"]) == 2
    message = capsys.readouterr().err
    assert "row of totals" in message and "on line 42" in message


def test_an_index_or_an_id_is_not_learnt_from_a_sorted_file(rng):
    table = pd.DataFrame({"noise": rng.normal(size=300), "serial": np.arange(300) + 1000})
    table = table.assign(y=np.arange(300) // 150).set_axis(
        pd.Index(7 * np.arange(300) ** 2, name="case")
    )
    table.to_parquet("t.parquet")
    assert main(["train", "--data=t.parquet", "--label=y", "--epochs=20"]) == 0
    assert kinds_in(saved()) == {"noise": "number", "serial": "id", "case": "ignored"}
    assert saved()["certificates"][0]["bound"] > 0.5


TELLING = ["dates as text", "datetime64", "amounts", "codes", "vectors", "Chinese"]


def telling_column(kind, is_high, rng):
    """Return cells of this kind that give `is_high` away, and are otherwise all different."""
    size = 1000 * is_high + rng.uniform(0, 800, len(is_high))
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(size.round(3), "D")
    sentences = ("".join(rng.choice(list("我们今天买了这个东西觉得质量"), 9)) for _ in size)
    return {
        "dates as text": times.strftime("%d.%m.%Y %H:%M"),
        "datetime64": times,
        "amounts": [f"${each:,.2f}" if each > 99 else f"(${each:.2f})" for each in size],
        "codes": np.where(is_high, "250.10", "250.1"),
        "vectors": [[each, rng.normal()] for each in size],
        "Chinese": [text + "差好"[high] for text, high in zip(sentences, is_high, strict=True)],
    }[kind]


def one_telling_cell_in_each_row(rows, rng):
    """Return a table, its labels, and for each row the kind of its only cell that is no gap."""
    labels, own = rng.integers(2, size=rows), rng.choice(TELLING, rows)
    columns = {kind: pd.Series(telling_column(kind, labels, rng)) for kind in TELLING}
    table = pd.DataFrame({kind: cells.where(own == kind) for kind, cells in columns.items()})
    return table.assign(noise=rng.normal(size=rows)), labels, own


def test_each_kind_of_cell_that_carries_the_signal_is_learnt(rng):
    table, labels, _ = one_telling_cell_in_each_row(1800, rng)
    # A label that follows the date is what the checks ask about, and here the rows are independent.
    result = train(None, table, labels, assume=["independent_rows"], repeats="independent")
    table, labels, own = one_telling_cell_in_each_row(900, rng)
    errors = pd.Series(result.predict(table) != labels).groupby(own).mean()
    assert errors.index[errors > 0.15].tolist() == []


def test_copies_with_a_timestamp_each_count_once_though_the_date_is_an_input(rng):
    rows = np.repeat(np.arange(100), 8)
    table = pd.DataFrame(rng.normal(size=(100, 3))[rows], columns=["a", "b", "c"])
    table["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.uniform(0, 90, 800), "D")
    result = train(None, table, rng.integers(2, size=100)[rows], epochs=1)
    assert result.certificate.n <= 100


def test_the_saved_model_reads_spaces_as_training_did(rng, tmp_path):
    colours = rng.choice(["red", "blue"], 200)
    rows = [f"{rng.normal():.5f}, {colour}, {colour == 'red'}" for colour in colours]
    (tmp_path / "t.csv").write_text("\n".join(["size, colour, warm", *rows]))
    assert main(["train", "--data=t.csv", "--label=warm"]) == 0
    predicted = load("results").predict(pd.read_csv("t.csv"))
    assert predicted.tolist() == [str(colour == "red") for colour in colours]


def test_honest_repeats_show_what_the_users_word_would_prove(rng):
    table = pd.DataFrame(rng.choice(["u", "v"], (400, 3)), columns=["a", "b", "c"])
    labels = (table == "u").sum(axis=1) > 1
    result = train(None, table, labels, epochs=20)
    rest = np.setdiff1d(range(400), result.posterior.stored.prior_rows)
    errors = np.sum(result.predict(table.iloc[rest]) != labels[rest])
    with_word = stats.beta.ppf(0.975, errors + 1, 200 - errors)
    assert result.certificate.bound == 1 and with_word < 0.05
    first_lines = " ".join(" ".join(str(result).split("\n\n")[:2]).split())
    assert "repeats=independent" in first_lines
    assert f"{np.ceil(1000 * with_word) / 10}%" in first_lines
    assert "Next step: If the equal rows" in str(result)


def test_a_wide_table_is_one_input_of_the_network(rng):
    """The time goes with the number of inputs. `scripts/benchmark wide` measures it."""
    labels = rng.integers(2, size=100)
    table = pd.DataFrame(rng.normal(size=(100, 1000)) + labels[:, None])
    result = train(None, table, labels, epochs=5)
    assert result.details["input_shapes"] == [[1000]] and "and 950 more" in " ".join(
        str(result).split()
    )
    assert np.mean(result.predict(table.iloc[:, ::-1]) == labels) > 0.9
