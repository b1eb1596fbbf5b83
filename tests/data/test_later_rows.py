"""A later table is read as the training data was, or the user is asked."""

import json

import numpy as np
import pandas as pd
import pytest

from thesis_repro.data.kinds.layout import TableLayout
from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix
from thesis_repro.data.labels import class_numbers
from thesis_repro.data.origin import origin_of
from thesis_repro.data.readers.request import TableRequest
from thesis_repro.data.readers.table_files import read_table
from thesis_repro.predictors.prediction_columns import order_for_classes


def trained_on(columns, **options):
    """Return the layout as a saved result would give it back."""
    table = pd.DataFrame(columns)
    layout = layout_from_prefix(table, np.arange(len(table)), TableOptions(**options), "The data")
    return TableLayout.from_dict(json.loads(json.dumps(layout.to_dict())))


def read(layout, **columns):
    return layout.arrays(pd.DataFrame(columns), "The data")["c"].tolist()


def test_a_table_with_both_decimal_marks_gets_a_question():
    columns = {"area": ["64,50", "70,25"], "note": ["1.2", "2.1"], "c": ["3.430", "1.250"]}
    with pytest.raises(ValueError, match="3.43 with a decimal point and 3430"):
        read(trained_on(columns), **columns)
    # A later row that happens to show only one of the marks settles nothing.
    with pytest.raises(ValueError, match="say which"):
        read(trained_on(columns), area=["64,50"], note=["1"], c=["3.430"])


def test_a_stated_decimal_mark_is_remembered():
    layout = trained_on({"c": ["3.430", "1.250"]}, decimal=",")
    assert read(layout, c=["3.430"], rooms=["2.57"]) == [3430]


def test_other_columns_never_change_how_a_row_is_read():
    layout = trained_on({"c": ["1,234", "12.5"], "d": ["1", "2"]})
    assert read(layout, c=["1,234"], d=["1"], rooms=["3,4"]) == [1234]
    with pytest.raises(ValueError, match="say which"):
        read(layout, c=["1,234"], d=["3,4"])


def test_a_code_that_was_trained_as_a_number_is_found_with_its_zeros():
    layout = trained_on({"c": [2134, 90210]}, kinds={"c": "code"})
    assert read(layout, c=["02134"]) == read(layout, c=[2134])


def test_a_category_is_the_same_whatever_type_a_batch_gives_it():
    layout = trained_on({"c": ["1.0", "2.0", "TRUE", "other"] * 3})
    assert read(layout, c=["2.0"]) == read(layout, c=[2.0])
    assert read(layout, c=["TRUE"]) == read(layout, c=[True])


@pytest.mark.parametrize(("trained", "later"), [(["12.5%", "3%"], "12.5"), (["1.5", "2"], "5k")])
def test_a_single_row_in_another_unit_is_refused(trained, later):
    with pytest.raises(ValueError, match="unit"):
        read(trained_on({"c": trained}), c=[later])


def test_a_year_of_two_digits_is_placed_alike_in_every_form():
    layout = trained_on({"c": ["15-Mar-70", "16-Mar-68"]})
    assert read(layout, c=["15-Mar-70", "16-Mar-68"]) == read(
        layout, c=["1970-03-15", "2068-03-16"]
    )


def test_the_training_datas_code_page_is_remembered(tmp_path):
    path = tmp_path / "towns.csv"
    path.write_bytes("town,size\nŁódź,1\nKraków,2\n".encode("cp1250"))
    first = read_table(path, TableRequest("town", "", None, None, "cp1250", None)).table
    later = read_table(
        path, TableRequest("town", "", None, None, None, origin_of(first, "").notation)
    )
    assert later.table["town"].tolist() == ["Łódź", "Kraków"]


@pytest.mark.parametrize("odd", [["unknown"] * 20, [f"{k},25" for k in range(80)]])
def test_numbers_among_other_cells_get_a_question_and_are_not_dropped(odd):
    cells = [f"{k}.5" for k in range(100)] + odd
    with pytest.raises(ValueError, match="not a finite number"):
        read(trained_on({"c": cells, "other": 0.5}), c=cells, other=0.5)


def test_one_padded_price_or_a_name_like_highbid_leaves_numbers():
    prices = [f"{k}.25" for k in range(1, 100)] + ["05.50"]
    layout = trained_on({"price": prices, "highbid": np.arange(100) ** 3})
    assert [column.kind for column in layout.columns] == ["number", "number"]


def test_predictions_that_are_partly_named_do_not_go_by_position():
    with pytest.raises(ValueError, match="Name each column"):
        order_for_classes(["yes", "other"], ["no", "yes"], ["no", "yes"])
    assert order_for_classes(["a", "b"], ["no", "yes"], ["no", "yes"])[0] == [0, 1]


def test_spellings_do_not_choose_the_order_of_a_models_classes():
    with pytest.raises(ValueError, match="unclear which class.*`classes`"):
        class_numbers(["no", "yes", "Yes"], 2, None, "The data")
    assert class_numbers(["no", "yes", "Yes"], 2, ["no", "yes"], "x")[0].tolist() == [0, 1, 1]
    assert class_numbers(["No", "yes", "Yes"], 2, None, "x")[0].tolist() == [0, 1, 1]
