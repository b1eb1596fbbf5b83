"""What each column is taken for, and the values that a built network then gets."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pytest

from thesis_repro.data.kinds.amounts import amount_in
from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix

NAN = float("nan")


def laid_out(table, prefix=None, **options):
    prefix = np.arange(len(table)) if prefix is None else prefix
    return layout_from_prefix(table, prefix, TableOptions(**options), "The data")


def read(cells, name="c", **options):
    """Return the kind of a column that stands beside one of numbers, and its values."""
    table = pd.DataFrame({name: cells, "other": 0.5})
    layout = laid_out(table, **options)
    # The layout that is saved must be the one that was used.
    saved = TableLayout.from_dict(json.loads(json.dumps(layout.to_dict())))
    assert saved.columns == layout.columns
    return layout.columns[0].kind, saved.arrays(table, "The data", options.get("decimal")).get(name)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (
            ["$1,234.50", "($12.00)", "-$3", "7", "-", "#DIV/0!"],
            "amount",
            [1234.5, -12, -3, 7, NAN, NAN],
        ),
        (["12.5%", "0", "100 %", None], "amount", [0.125, 0, 1, NAN]),
        (["1.234,5 €", "12 €", "−3,25 €"], "amount", [1234.5, 12, -3.25]),
        (["39.1 mm", "40 mm"], "amount", [39.1, 40]),
        (["121.93-", "7"], "number", [-121.93, 7]),
        (["1\u00a0234,5", "1'000", "３"], "number", [1234.5, 1000, 3]),
        (["1,23,456", "1,234,567", "1e3"], "number", [123456, 1234567, 1000]),
        ([" 1.5", "?", "NULL", "TRUE"], "number", [1.5, NAN, NAN, 1]),
        ([decimal.Decimal("1.125"), "2,5", None], "number", [1.125, 2.5, NAN]),
        (pd.array([1, None, 1], "Int64"), "number", [1, NAN, 1]),
        (pd.to_timedelta(["36h", "1D"]), "number", [1.5, 1]),
        ([[1, 2.5], np.array([3, 4]), None], "vector", [[1, 2.5], [3, 4], [NAN, NAN]]),
        (["[1, 2.5]", "[3. 4.]", ""], "vector", [[1, 2.5], [3, 4], [NAN, NAN]]),
    ],
)
def test_amounts_and_lists_become_numbers(cells, kind, values):
    found_kind, found = read(cells)
    assert found_kind == kind
    np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize(
    "text", ["1,23", "12,34,5", "1 2", "$", "(5", "$5%", "1e999", "inf", "1_0"]
)
def test_what_only_resembles_a_number_is_none(text):
    assert amount_in(text, ".") is None


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["02134", "10001", "02134"], "code", ["02134", "10001", "02134"]),
        (pd.Categorical(["02134", "10001", None]), "code", ["02134", "10001", ""]),
        (pd.Categorical([10001, 94110]), "category", ["10001", "94110"]),
        (["250.1", "250.10"] * 4, "code", ["250.1", "250.10"] * 4),
        (["NA", "DE", "FR", None], "code", ["NA", "DE", "FR", ""]),
        (["MALE", "FEMALE", "NA"], "category", ["MALE", "FEMALE", ""]),
        (["0", "1", "2", "3+"], "category", ["0", "1", "2", "3+"]),
        (["1st", "2nd", "3rd"], "category", ["1st", "2nd", "3rd"]),
        ([" é", "e\u0301 ", "-"], "category", ["é", "é", "-"]),
        (["1.2.10", "1.2.11"], "category", ["1.2.10", "1.2.11"]),
        (["it was good", "it was bad"], "text", ["it was good", "it was bad"]),
        (["质量很好，ok", "不好用"], "text", ["质 量 很 好 ， ok", "不 好 用"]),
    ],
)
def test_codes_categories_and_text_become_strings(cells, kind, values):
    found_kind, found = read(cells)
    assert (found_kind, found.tolist()) == (kind, values)


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime(["2024-03-02 18:00", "2024-01-31 00:00", None]),
        pd.to_datetime(["2024-03-02 19:00", "2024-01-31 01:00", None]).tz_localize("Etc/GMT-1"),
        [datetime.datetime(2024, 3, 2, 18), datetime.date(2024, 1, 31), None],
        ["2024-03-02T18:00:00Z", "2024/01/31", "NA"],
        ["2024-03-02 20:00:00.25+02:00", "2024-01-31", ""],
        ["02.03.2024 18:00", "31.01.2024", "-"],
        ["3/2/24 6:00 PM", "1/31/24", None],
        ["Mar 2, 2024 18:00", "31-Jan-24", None],
    ],
)
def test_a_time_gives_the_same_numbers_however_it_is_written(cells):
    kind, found = read(cells)
    days = (datetime.date(2024, 3, 2) - datetime.date(2000, 1, 1)).days
    assert kind == "date"
    # The second of March was a Saturday, and the last of January a Wednesday.
    np.testing.assert_array_equal(found[:2, :4], [[days + 0.75, 2, 5, 18], [days - 31, 31, 2, 0]])
    assert np.isnan(found[2]).all()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("row", np.arange(100) + 5000, "id"),
        ("orderId", np.arange(100) ** 3, "id"),
        ("reference", [f"A-{row}" for row in range(100)], "id"),
        ("store_id", np.arange(100) % 7, "category"),
        ("price", np.arange(100) ** 3, "number"),
        ("body_mass_index", np.arange(100) % 30, "number"),
        ("remarks", [None] * 100, "empty"),
    ],
)
def test_ids_are_no_inputs(name, cells, kind):
    found_kind, found = read(cells, name)
    assert (found_kind, found is None) == (kind, kind in ("id", "empty"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5"], r"'1,234' in row 0 .* 1234 with a decimal point and 1.234 .* decimal="),
        (["1.5", "2,5"] + [str(n) for n in range(30)], "'2,5' in row 1 .* one decimal mark"),
        (["01/02/2024", "03/04/2024"], "'01/02/2024' in row 0 .* day_first or month_first"),
        (["13/01/2024", "01/13/2024"], "'01/13/2024' in row 1 .* with the day first"),
        (["about 3"] + [f"{n}.5" for n in range(30)], "'about 3' in row 0 .* not a finite number"),
        ([f"{n} g" for n in range(30)] + ["2 kg"], "'2 kg' in row 30 .* one unit"),
        ([f"{n}%" for n in range(30)] + ["13"], "'13' in row 30 .* one unit"),
        ([[1, 2]] * 30 + [[1]], r"'\[1\]' in row 30 .* not a list of 2 numbers"),
    ],
)
def test_an_unclear_cell_gets_a_question_with_its_place(cells, message):
    with pytest.raises(ValueError, match=message):
        read(cells)


def test_the_user_can_answer_each_question():
    assert read(["1,234", "5"], decimal=",")[1].tolist() == [1.234, 5]
    assert read(["1,234", "5"], decimal=".")[1].tolist() == [1234, 5]
    for kind, day in (("day_first", 1), ("month_first", 2)):
        assert read(["01/02/2024"], kinds={"c": kind})[1][0, 1] == day
    assert read([1.0, 2.0], kinds={"c": "category"})[1].tolist() == ["1", "2"]
    assert read(["007", "8"], kinds={"c": "number"})[1].tolist() == [7, 8]
    assert read(np.arange(100), kinds={"c": "number"})[0] == "number"
    assert read([0.5, 1.5], kinds={"c": "id"}) == ("id", None)
    assert read(["a b c", "a b d"], kinds={"c": "category"})[1].tolist() == ["a_b_c", "a_b_d"]
    with pytest.raises(ValueError, match="too short or repeats too often"):
        read(["red", "blue"], kinds={"c": "text"})
    with pytest.raises(ValueError, match="no column 'd', which `kinds` names"):
        read([1], kinds={"d": "code"})
    with pytest.raises(ValueError, match="the kind 'zip'. Use one of number"):
        read([1], kinds={"c": "zip"})


def test_no_row_outside_the_prefix_changes_a_kind():
    table = pd.DataFrame(
        {
            "zip": ["10001", "94110"] * 50,
            "price": [f"${row}.50" for row in range(100)],
            "row": np.arange(100),
            "country": ["DE", "FR"] * 50,
            "remarks": [""] * 100,
        }
    )
    other = table.copy()
    other.iloc[50:] = ["02134", "free", 7, "NA", "three whole words"]
    assert laid_out(other, np.arange(50)).columns == laid_out(table, np.arange(50)).columns
    changed = zip(laid_out(other).columns, laid_out(table).columns, strict=True)
    assert all(first != second for first, second in changed)


def test_a_few_new_rows_are_read_as_the_training_rows_were():
    table = pd.DataFrame(
        {"area": ["64,5", "70"], "rent": ["3.430", "950"], "since": ["31/01/2020", "01/02/2020"]}
        | {"zip": ["02134", "10001"]}
    )
    layout = laid_out(table)
    new = pd.DataFrame({" Area": [70], "rent": ["1.200"], "since": ["03/04/2021"], "zip": [2134]})
    found = layout.arrays(new, "x")
    assert (found["rent"][0], found["since"][0, 1], found["zip"][0]) == (1200, 3, "02134")
    with pytest.raises(ValueError, match="lacks the training data's column 'rent'"):
        layout.arrays(new.drop(columns="rent"), "x")


def test_codes_that_pandas_has_turned_into_numbers_are_refused():
    layout = laid_out(pd.DataFrame({"diagnosis": ["250.1", "250.10"] * 4}))
    with pytest.raises(ValueError, match="dtype=str"):
        layout.arrays(pd.DataFrame({"diagnosis": [250.1]}), "x")


def test_a_wide_table_has_few_inputs(rng, monkeypatch):
    monkeypatch.setattr("thesis_repro.data.kinds.layout.VALUES_IN_MEMORY", 1000)
    monkeypatch.setattr("thesis_repro.data.kinds.layout.VALUES_PER_CHUNK", 3000)
    numbers, genes = rng.normal(size=(30, 150)), rng.choice(["AA", "AB"], (30, 150))
    table = pd.DataFrame(numbers).join(pd.DataFrame(genes).add_prefix("gene"))
    (joined,) = laid_out(table).arrays(table, "x").values()
    np.testing.assert_array_equal(joined[:, :150], numbers)
    # Each gene has two columns, of which exactly one is set.
    is_like_first = (joined[:, 150::2] == joined[0, 150::2]) & (
        joined[:, 150::2] != joined[:, 151::2]
    )
    np.testing.assert_array_equal(is_like_first, genes == genes[0])
