"""Lines that Arrow splits, against the same lines as the csv module reads them."""

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from thesis_repro.data.readers.regular_lines import split_lines
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import read_table
from thesis_repro.errors import UserError

PLAIN = ["1", "2.5", "", " x ", "é", "\ufeff7", "\0", '"a,b"', '"a;""b"""', '""', '" "', "NA"]
ODD = [' "a,b"', '"a" ', 'a"b', '"a\nb"', '"', "a,b", "a;b", "\n", "\r"]
ROWS = st.lists(st.lists(st.sampled_from(PLAIN * 6 + ODD), min_size=3, max_size=3), max_size=8)


@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    last=st.sampled_from(["c", "user_id", ""]),
    end=st.sampled_from(["", "\n", "\n\n"]),
)
@example(rows=[["1", "2", ""], ["", "", ""], ["3", "4", ""]], separator=",", last="", end="")
@example(rows=[["1", "2", "3"]], separator=",", last="", end="\n")
@example(rows=[["\ufeff7", "2", "3"]], separator=",", last="c", end="\n")
@example(rows=[["1", ' "a,b"']], separator=",", last="c", end="\n")
@example(rows=[["1", "2", "3"]] * 5 + [["1", '"a\nb"', "3"]] * 2, separator=";", last="c", end="")
def test_the_fast_reading_is_that_of_the_csv_module(rows, separator, last, end, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    body = "\r\n".join(separator.join(row) for row in [["a", "b", last], *rows]) + end

    def outcome(title):
        path.write_bytes(f"{title}\n{body}".encode())
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("thesis_repro.data.readers.delimited.CELLS_AT_ONCE", 2)
                table = read_table(path, TableRequest("a", texts=None, encoding="utf-8")).table
        except UserError as error:
            return str(error)
        (origin,) = table.attrs.values()
        return table.to_dict("list"), origin.lines.tolist()

    # After a quote inside a cell, every line is left to the csv module.
    assert outcome("Disks of 3 inches") == outcome('Disks of 3"')


def test_arrow_trims_the_characters_that_python_does():
    skipped = {*map(ord, '\r\n",'), *range(0xD800, 0xE000)}
    cells = [f"{chr(code)}x" for code in range(0x10000) if code not in skipped]
    (column,) = split_lines("\n".join(cells), ",", 1)
    assert column.to_pylist() == [cell.strip() for cell in cells]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_ids_keep_their_place_and_take_no_python_strings(name, tmp_path):
    table = pd.DataFrame({"a": ["x", "y"], "user_id": ["007", "u2"], "b": ["z", "z"]})
    write = table.to_csv if name == "t.csv" else table.to_parquet
    write(tmp_path / name, index=False)
    read = read_table(tmp_path / name, TableRequest()).table
    assert read.to_dict("split") == table.to_dict("split")
    assert read["user_id"].dtype.storage == "pyarrow"
