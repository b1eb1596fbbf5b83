import pickle

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from thesis_repro.data.examples import InputSpec
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.data.labels import class_numbers
from thesis_repro.data.table_roles import TableFlags
from thesis_repro.data.user_files import DataReader, read_rows
from thesis_repro.errors import UserError

SPECS = [InputSpec("input", (2,), "float32")]
X, Y = [[1.5, -2], [0.25, 3000], [7, 0.125]], ["cat", "dog", "cat"]
CLEAN = "a,kind,b\n1.5,cat,-2\n0.25,dog,3e3\n7,cat,0.125\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def arrays_of(x, specs=SPECS, columns=()):
    return InputFormat(columns=columns).arrays(x.inputs, specs, "x", TableOptions())


def read(tmp_path, text):
    """Return the model's inputs and the labels, once those are found to be classes."""
    (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
    x, y, _ = DataReader(SPECS, TableFlags(["kind"])).read(str(tmp_path / "table"))
    inputs = arrays_of(x)[0]
    class_numbers(y, 2, ["cat", "dog"], "y")
    return inputs, y


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        SEMICOLONS,
        SEMICOLONS.replace("3e3", "3.000"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("kind", "Kind"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Pets, by kind\n\n" + CLEAN,
        'Pets, 5" tall\n' + CLEAN,
        '"Pets\nseen in\nMay",,\n' + CLEAN,
        '"Columns:\nw,x,kind,y,z\n"\n' + CLEAN,
        CLEAN.replace("a,kind", '"a\n(kg)",kind'),
        ",a,kind,b\n0,1.5,cat,-2\n1,0.25,dog,3e3\n2,7,cat,0.125\n",
        "sep=;\nkind;;\n" + SEMICOLONS,
        '"a","kind","b"\n"1,5","cat","-2"\n"0,25","dog","3000"\n"7","cat","0,125"',
    ],
)
def test_a_table_saved_another_way_gives_the_same_examples(text, tmp_path):
    x, y = read(tmp_path, text)
    assert (x.tolist(), y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("3e3", "inf"), "'inf' on line 5, column 'b'"),
        (CLEAN.replace("cat", '"big\ncat"').replace("3e3", "x" * 99), r"'x{57}\.\.\.' on line 4"),
        ('a,b,kind\n1,2,"cat\n3,4,dog\n', "quote"),
        ('a,b,kind\n1,2,"cat\n3,4,dog"\n', "quote on line 2"),
        (CLEAN.replace("dog", ""), "no label on line 3"),
        (CLEAN.replace("0.25,dog,3e3", "0,25,dog,3"), "line 3"),
        (CLEAN.replace("1.5,cat,-2", "1,5,cat,-2,5"), "line 2"),
        (SEMICOLONS.replace("3e3", "3.0"), "'3.0' on line 3.*decimal mark"),
        ("a;kind;b\n1,500;cat;2\n", 'decimal=","'),
        ("a,,kind,b\n0,1,cat,2\n", "column 2, which has no name"),
        (CLEAN.replace("kind", "class"), "no header row with a column 'kind'"),
        (CLEAN.replace("b\n", "a\n"), "two columns named 'a'"),
        ("a,kind,b\n\n", "no rows"),
        (pickle.dumps(X), "A pickle is never read"),
    ],
)
def test_a_doubtful_table_gets_its_cause(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_held_out_columns_are_matched_by_name(tmp_path):
    texts = {"a.csv": CLEAN.replace(",", ";").replace(".", ","), "b.csv": "b;a;kind\n1,500;2;1\n"}
    for name, text in (texts | {"c.csv": "a;kind\n1;2\n"}).items():
        (tmp_path / name).write_text(text)
    reader = DataReader(SPECS, TableFlags(["kind"], decimal=","))
    reader.read(str(tmp_path / "a.csv"))
    x, y, _ = reader.read(str(tmp_path / "b.csv"), held_out=True)
    assert (arrays_of(x, columns=[["a", "b"]])[0].tolist(), y.tolist()) == ([[2, 1.5]], [1])
    with pytest.raises(UserError, match="column 'b'"):
        arrays_of(reader.read(str(tmp_path / "c.csv"), held_out=True).x, columns=[["a", "b"]])


@pytest.mark.parametrize("form", ["pandas", "r", "parquet"])
def test_text_booleans_and_gaps_reach_named_inputs_alike_from_every_form(form, tmp_path):
    frame = pd.DataFrame(
        {"id": [7, 8, 9], "code": ["01", None, "a, b\nc"], "size": [1.5, 2, None]}
        | {"ok": [True, False, True], "kind": Y, "ward": ["x", "x", "z"]}
    )
    path = tmp_path / ("t.parquet" if form == "parquet" else "t.csv")
    if form == "parquet":
        frame.set_axis([5, 3, 9]).to_parquet(path)
    else:
        path.write_text(frame.to_csv(na_rep="NA" if form == "r" else "").replace("True", "TRUE"))
    kinds = {"size": "float32", "code": "string", "ok": "int64"}
    specs = [InputSpec(name, (1,), kind) for name, kind in kinds.items()]
    reader = DataReader(specs, TableFlags(["kind"], "ward", ["id"]))
    x, y, groups = reader.read(str(path))
    size, code, ok = arrays_of(x, specs)
    assert list(x.other_columns) == ["the index", "id"]
    np.testing.assert_array_equal(size, [1.5, 2, np.nan])
    assert (code.tolist(), ok.tolist()) == (["01", "", "a, b\nc"], [1, 0, 1])
    assert (y.tolist(), groups.tolist()) == (Y, ["x", "x", "z"])
    assert len(reader.notes) == (form != "parquet")
    with pytest.raises(UserError, match="no column 'di', which `ignore`"):
        DataReader(specs, TableFlags(["kind"], ignore=["di"])).read(str(path))


def test_new_rows_without_a_header_do_not_lose_the_first(tmp_path):
    np.savetxt(tmp_path / "new.csv", X, delimiter=",")
    with pytest.raises(UserError, match="Put a header above them"):
        DataReader(SPECS).read_inputs(str(tmp_path / "new.csv"))


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr("thesis_repro.data.examples.MAX_EXAMPLES", 2)
    with pytest.raises(UserError, match="3 lines, is beyond the limits"):
        read(tmp_path, CLEAN.replace("1.5", "junk"))


def test_labels_have_one_order_in_every_form():
    numbers = np.arange(12)[::-1]
    for form in (numbers.astype(str), numbers.astype("S"), (numbers + 1).astype(str)):
        assert class_numbers(form, 12, None, "y")[0].tolist() == numbers.tolist()
    with pytest.raises(UserError, match="not UTF-8"):
        class_numbers(np.array(["é".encode("latin-1"), b"a"]), 2, None, "y")


def test_no_file_of_a_folder_is_dropped_in_silence(tmp_path):
    root, image = tmp_path / "all" / "train", Image.new("L", (4, 4))
    for name in ("all/train/a/1.png", "all/train/a/2.pgm", "all/test/a/1.png", "far/3.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        image.save(tmp_path / name)
    (root / "b").mkdir()
    (root / "b" / "linked").symlink_to(tmp_path / "far")
    (root / "b" / "4.heic").write_text("")
    reader = DataReader([InputSpec("input", (4, 4, 1), "float32")])
    assert reader.read(str(root)).y.tolist() == ["a", "a", "b"]
    assert "1 file in" in reader.notes[0] and "4.heic" in reader.notes[0]
    with pytest.raises(UserError, match="splits, not classes: test, train"):
        reader.read(str(root.parent))


def test_arrays_are_found_by_their_usual_names_and_never_unpickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("plain.npz", np.asfortranarray(X), Y)
    np.savez_compressed("splits.npz", X_train=X, y_train=Y, x_test=X[:1], y_test=Y[:1])
    np.save("x.npy", X)
    np.save("y.npy", Y)
    for name in ("plain.npz", "splits.npz", "x.npy,y.npy"):
        assert [part.tolist() for part in DataReader(SPECS).read(name)[:2]] == [X, Y]
    assert DataReader(SPECS).read("splits.npz", held_out=True)[0].tolist() == X[:1]
    np.savez("objects.npz", x=X, y=np.array(Y, object))
    np.save("objects.npy", np.array(Y, object))
    np.savez("odd.npz", first=X, second=Y)
    faults = {"objects.npz": "pickled", "x.npy,objects.npy": "pickled", "odd.npz": "first, second"}
    for name, message in (faults | {"x.npy": "two files"}).items():
        with pytest.raises(UserError, match=message):
            DataReader(SPECS).read(name)


def test_a_folder_of_images_is_read_as_keras_reads_it(tmp_path, rng):
    root = tmp_path / "images"
    for name, size in (("10/a.png", 6), ("10/b.PNG", 4), ("2/a.bmp", 4)):
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        Image.fromarray(rng.integers(256, size=(size, size, 3), dtype=np.uint8)).save(root / name)
    theirs = keras.utils.image_dataset_from_directory(root, image_size=(4, 4), shuffle=False)
    images, labels = next(iter(theirs))
    (root / "2" / "._a.png").write_text("left by another system")
    reader = DataReader([InputSpec("input", (4, 4, 3), "float32")])
    x, y, _ = reader.read(str(root))
    np.testing.assert_allclose(x, images, atol=1e-3)
    assert class_numbers(y, 2, reader.classes, "y")[0].tolist() == labels.numpy().tolist()
    (root / "2" / "broken.png").write_text("no image")
    with pytest.raises(UserError, match="broken.png"):
        reader.read(str(root))


def test_classes_can_be_listed_in_the_models_order():
    assert class_numbers([1.0, -1.0], 2, ["-1", "1"], "y")[0].tolist() == [1, 0]
    assert class_numbers(["a", "a"], 3, ["c", "b", "a"], "y")[0].tolist() == [2, 2]
    assert class_numbers([True, False], 2, None, "y")[0].tolist() == [1, 0]
    with pytest.raises(UserError, match="label 'd' in row 1"):
        class_numbers(["a", "d"], 2, ["a", "b"], "y")


def test_prior_rows_come_from_ranges_or_files(tmp_path):
    (tmp_path / "rows.txt").write_text("\ufeff0\r\n1\r\n\r\n5\r\n", encoding="utf-8")
    np.save(tmp_path / "rows.npy", [0, 1, 5])
    for text in ("0:2,5", str(tmp_path / "rows.txt"), str(tmp_path / "rows.npy")):
        assert read_rows(text).tolist() == [0, 1, 5]
    assert read_rows("none").size == 0
    with pytest.raises(UserError, match="absent.txt"):
        read_rows("absent.txt")
