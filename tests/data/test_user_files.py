import pickle

import keras
import numpy as np
import pytest
from PIL import Image

from thesis_repro.data.examples import InputSpec
from thesis_repro.data.labels import class_numbers
from thesis_repro.data.user_files import DataReader, read_rows
from thesis_repro.errors import UserError

SPECS = [InputSpec("input", (2,), "float32")]
X, Y = [[1.5, -2], [0.25, 3000], [7, 0.125]], ["cat", "dog", "cat"]
CLEAN = "a,kind,b\n1.5,cat,-2\n0.25,dog,3e3\n7,cat,0.125\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, text, **options):
    (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
    return DataReader(SPECS, **{"label": "kind"} | options).read(str(tmp_path / "table"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        SEMICOLONS,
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
        "sep=;\nkind;;\n" + SEMICOLONS,
        '"a","kind","b"\n"1,5","cat","-2"\n"0,25","dog","3000"\n"7","cat","0,125"',
    ],
)
def test_a_table_saved_another_way_gives_the_same_examples(text, tmp_path):
    x, y = read(tmp_path, text)
    assert (x.to_numpy().tolist(), y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.25", ""), "an empty cell on line 3, column 'a'"),
        ("Title\n\n" + CLEAN.replace("3e3", "NaN"), "'NaN' on line 5, column 'b'"),
        (CLEAN.replace("cat", '"big\ncat"').replace("3e3", "?"), "'.' on line 4"),
        ('a,b,kind\n1,2,"cat\n3,4,dog\n', "quote"),
        (CLEAN.replace("dog", ""), "no label on line 3"),
        (CLEAN.replace("0.25,dog,3e3", "0,25,dog,3"), "line 3"),
        (CLEAN.replace("1.5,cat,-2", "1,5,cat,-2,5"), "line 2"),
        (SEMICOLONS.replace("3e3", "3.000"), "'3.000' on line 3.*decimal mark"),
        ("a;kind;b\n1,500;cat;2\n", "--decimal=,"),
        (",a,kind,b\n0,1,cat,2\n", "column 1, which has no name"),
        (CLEAN.replace("kind", "class"), "no header row with a column 'kind'"),
        (CLEAN.replace("b\n", "a\n"), "two columns named 'a'"),
        ("a,kind,b\n\n", "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (pickle.dumps(X), "a pickle"),
    ],
)
def test_a_doubtful_table_gets_its_cause(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_held_out_columns_are_matched_by_name(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    (tmp_path / "b.csv").write_text("b;a;kind\n1,500;2;1\n")
    reader = DataReader(SPECS, "kind")
    reader.read(str(tmp_path / "a.csv"))
    reader.decimal = ","
    x, y = reader.read(str(tmp_path / "b.csv"), held_out=True)
    assert (x.to_numpy().tolist(), y.tolist()) == ([[2, 1.5]], [1])


def test_a_table_keeps_its_names_in_the_order_asked_for(tmp_path):
    assert list(read(tmp_path, CLEAN)[0].columns) == ["a", "b"]
    x, _ = read(tmp_path, CLEAN, columns=["b", "a"])
    assert x.iloc[0].to_dict() == {"b": -2, "a": 1.5}
    assert list(x.columns) == ["b", "a"]
    assert np.shares_memory(np.asarray(x), np.asarray(x))
    assert np.asarray(x).flags.c_contiguous
    with pytest.raises(UserError, match="column 'b'"):
        read(tmp_path, CLEAN, columns=["a"])
    x, _ = DataReader(SPECS * 2, "kind").read(str(tmp_path / "table"))
    assert x["b"].tolist() == [-2, 3000, 0.125]


def test_arrays_are_found_by_their_usual_names_and_never_unpickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("plain.npz", X, Y)
    np.savez_compressed("splits.npz", X_train=X, y_train=Y, x_test=X[:1], y_test=Y[:1])
    np.save("x.npy", X)
    np.save("y.npy", Y)
    for name in ("plain.npz", "splits.npz", "x.npy,y.npy"):
        assert [part.tolist() for part in DataReader(SPECS).read(name)] == [X, Y]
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
    x, y = reader.read(str(root))
    np.testing.assert_allclose(x, images, atol=1e-3)
    assert class_numbers(y, 2, None, "y")[0].tolist() == labels.numpy().tolist()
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
