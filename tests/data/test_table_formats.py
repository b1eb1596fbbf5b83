"""Tables in each format that people have, and the notation of text files."""

import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix
from thesis_repro.data.origin import Notation
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import read_table

TABLE = pd.DataFrame(
    {
        "size": [1.5, None, 3000.25, -2.0],
        "town": ["Zürich", "São Paulo", None, "Zürich"],
        "zip": ["02134", "10001", "02134", "00501"],
        "seen": pd.to_datetime(["2024-01-31 10:30", None, "2023-12-01 00:00", "2024-02-29 23:59"]),
        "ok": [True, False, True, True],
        "kind": ["a", "b", "a", "b"],
    }
)


def spark_folder(table, path):
    path.mkdir()
    table[:2].to_parquet(path / "part-00000.snappy.parquet", index=False)
    table[2:].to_parquet(path / "part-00001.snappy.parquet", index=False)
    (path / "_SUCCESS").write_text("")
    (path / ".part-00000.snappy.parquet.crc").write_text("crc")


def workbook_with_title(table, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Things by kind"]}).to_excel(book, sheet_name="notes", index=False)
        table.to_excel(book, sheet_name="things", index=False, startrow=2, startcol=1)
        book.sheets["things"]["B1"] = "kind"


def as_csv(**options):
    return lambda table, path: table.to_csv(path, index=False, **options)


def as_json_lines(table, path):
    table.to_json(path, orient="records", lines=True, date_format="iso")


WRITERS = {
    "cp1252.csv": as_csv(encoding="cp1252", sep=";", decimal=","),
    "utf16.txt": as_csv(encoding="utf-16", sep="\t"),
    "t.csv.gz": as_csv(),
    "t.csv.bz2": as_csv(),
    "t.csv.xz": as_csv(),
    "t.zip": as_csv(),
    "t.xlsx": lambda table, path: table.to_excel(path),
    "titled.XLSX": lambda table, path: (
        workbook_with_title(table, other := path.with_suffix(".xlsx")),
        other.rename(path),
    ),
    "t.jsonl": as_json_lines,
    "t.jsonl.gz": as_json_lines,
    "t.feather": pd.DataFrame.to_feather,
    "t.parquet": pd.DataFrame.to_parquet,
    "parts": spark_folder,
}


def inputs_of(table, prefix=None):
    """Return what a built network would get, as lists that can be compared."""
    prefix = np.arange(len(table)) if prefix is None else prefix
    layout = layout_from_prefix(table, prefix, TableOptions(), "The data")
    arrays = layout.arrays(table, "The data")
    values = {
        n: a if a.dtype == object else np.nan_to_num(a * 1.0, nan=-7) for n, a in arrays.items()
    }
    return [column.kind for column in layout.columns], {n: a.tolist() for n, a in values.items()}


def from_text(tmp_path, text, **request):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "t.csv", TableRequest(**request))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_what_the_dataframe_gives(name, tmp_path):
    WRITERS[name](TABLE, tmp_path / name)
    file = read_table(tmp_path / name, TableRequest("kind"))
    assert inputs_of(file.table.drop(columns=list(file.index_columns))) == inputs_of(TABLE)
    assert any("Windows-1252" in note for note in file.notes) == (name == "cp1252.csv")


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "txt"))])
def test_a_damaged_file_gets_a_message(name, tmp_path):
    WRITERS[name](TABLE, tmp_path / name)
    path = next(tmp_path.glob("parts/part-*")) if name == "parts" else tmp_path / name
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read_table(tmp_path / name, TableRequest("kind"))


def test_a_bad_line_of_json_is_named(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n\n// the second\n{"a": 2}\n')
    with pytest.raises(ValueError, match="line 3 is not one whole JSON object"):
        read_table(tmp_path / "t.jsonl", TableRequest())


def test_another_code_page_can_be_named(tmp_path):
    assert from_text(tmp_path, "town,y\nLodz,1\n").notes == []
    text = "town,y\nŁódź,1\n".encode("cp1250")
    assert from_text(tmp_path, text, encoding="cp1250").table["town"][0] == "Łódź"
    with pytest.raises(ValueError, match="cannot be decoded.*encoding="):
        from_text(tmp_path, text, encoding="utf-8")
    with pytest.raises(ValueError, match="`encoding` must be"):
        from_text(tmp_path, text, encoding="polish")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_may_come_late_and_a_cell_may_be_long(encoding, tmp_path):
    text = f"y,text\n0,{'a' * 200_000}\n1,{'é' * 150_001}\n".encode(encoding)
    assert from_text(tmp_path, text).table["text"].tolist() == ["a" * 200_000, "é" * 150_001]


def test_a_choice_between_sheets_or_files_is_the_users(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        TABLE.to_excel(book, sheet_name="train")
        TABLE[:1].to_excel(book, sheet_name="test")
    with pytest.raises(ValueError, match="sheets 'train', 'test'.*book.xlsx#train"):
        read_table(tmp_path / "book.xlsx", TableRequest("kind"))
    assert len(read_table(tmp_path / "book.xlsx#test", TableRequest("kind")).table) == 1
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.writestr("test.csv", "kind\na\n")
        archive.writestr("train.csv", "kind\nb\n")
    with pytest.raises(ValueError, match="holds 2 files"):
        read_table(tmp_path / "both.zip", TableRequest("kind"))


def test_parquet_keeps_its_index_apart_and_its_declared_categories(tmp_path):
    table = pd.DataFrame({"zip": pd.Categorical([10001, 94110])}, pd.Index([7, 9], name="person"))
    table.to_parquet(tmp_path / "t.parquet")
    file = read_table(tmp_path / "t.parquet", TableRequest())
    assert (file.index_columns, file.table["person"].tolist()) == (("person",), [7, 9])
    assert inputs_of(file.table[["zip"]])[0] == ["category"]


@pytest.mark.parametrize(
    ("text", "request_", "rents"),
    [
        ("area;rent\n64,5;3.430\n70;950\n", {}, [3430, 950]),
        ("area;rent\n64.5;3.430\n", {}, [3.43]),
        ("area,rent\n64,3.430\n", {}, [3.43]),
        ('area,rent\n64.5,"3,430"\n', {}, [3430]),
        ("area;rent\n64;3.430\n", {"decimal": ","}, [3430]),
        ("area;rent\n64;3.430\n", {"decimal": "."}, [3.43]),
        ("area;rent\n64;3.430\n", {"trained": Notation(",", ";")}, [3430]),
        ("area,rent\n64,3.430\n", {"trained": Notation(",", ";")}, [3.43]),
        ("area;rent\n64;3.430\n", {}, None),
        ("area\trent\n64\t3.430\n", {}, None),
        ("area;rent\n64;3.430\n", {"trained": Notation(".", ",")}, None),
        ('area,rent\n"64,5",3.430\n', {}, None),
        ('area,rent\n64,"3,430"\n', {}, None),
        ("area;lat;rent\n64,5;48.1;3.430\n", {}, None),
    ],
)
def test_a_mark_is_read_as_the_file_shows_or_else_asked_about(text, request_, rents, tmp_path):
    table = from_text(tmp_path, text, **request_).table
    if rents is None:
        with pytest.raises(ValueError, match="on line 2, column 'rent', which is .* decimal"):
            inputs_of(table)
    else:
        assert inputs_of(table)[1]["rent"] == rents


CELLS = [
    "1",
    "2",
    "-3",
    "",
    "NA",
    "2.5",
    "2.50",
    "2,5",
    "1.234",
    "1,234",
    "07",
    "1e3",
    "1.234e3",
    "x",
]
COLUMNS = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).flatmap(
    lambda cells: st.lists(st.sampled_from(cells), min_size=12, max_size=12)
)


@given(
    first=COLUMNS,
    second=COLUMNS,
    separator=st.sampled_from(",;"),
    decimal=st.sampled_from([None, ".", ","]),
)
@example(first=["2.5", "2.50"] * 6, second=["1.234"] * 11 + ["2,5"], separator=";", decimal=None)
@example(first=["2.5", "2.50"] * 6, second=["1"] * 11 + ["07"], separator=",", decimal=None)
def test_keeping_a_column_as_numbers_changes_nothing(
    first, second, separator, decimal, tmp_path_factory
):
    """Otherwise a cell outside the prefix, by how its column is stored, could shape the model."""
    path = tmp_path_factory.getbasetemp() / "stored.csv"
    table = pd.DataFrame({"a": first, "b": second, "c": "word"})
    table.to_csv(path, sep=separator, index=False)

    def outcome(texts):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("thesis_repro.data.readers.delimited.CELLS_AT_ONCE", 9)
            read = read_table(path, TableRequest("a", texts=texts, decimal=decimal)).table
        try:
            return inputs_of(read, np.arange(8))
        except ValueError as error:
            return str(error)

    assert outcome(()) == outcome(None)


def test_the_numbers_of_a_large_file_stay_out_of_memory(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("thesis_repro.data.readers.delimited.CELLS_AT_ONCE", 2000)
    monkeypatch.setattr("thesis_repro.data.kinds.layout.VALUES_IN_MEMORY", 2000)
    monkeypatch.setattr("thesis_repro.data.kinds.layout.VALUES_PER_CHUNK", 20_000)
    numbers = rng.normal(size=(4000, 120)).round(4)
    pd.DataFrame(numbers).add_prefix("x").to_csv(tmp_path / "t.csv", index=False)

    def read():
        table = read_table(tmp_path / "t.csv", TableRequest("x0")).table
        layout = layout_from_prefix(table, np.arange(2000), TableOptions(), "The data")
        return layout.arrays(table, "The data").values()

    read()  # the first reading imports libraries, whose memory is not the table's
    tracemalloc.start()
    (joined,) = read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(joined, numbers)
    assert peak < numbers.nbytes / 2
