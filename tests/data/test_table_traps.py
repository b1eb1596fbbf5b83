"""Tables that could be read without an error, and wrongly."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from thesis_repro.data.datasets import read_dataset
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.labels import class_numbers
from thesis_repro.data.table_roles import TableFlags
from thesis_repro.data.user_files import DataReader


def test_a_row_that_holds_the_labels_name_is_not_the_header(tmp_path):
    pd.DataFrame({"a": [0.5, 1.5, 2.5], "churn": ["stay", "churn", "stay"]}).to_csv(tmp_path / "t")
    x, y, _ = DataReader([], TableFlags(["churn"])).read(str(tmp_path / "t"))
    assert ([*x.inputs], [*y]) == (["a"], ["stay", "churn", "stay"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('0,"open\n1,b\n', "a quote on line 2"),
        ('0,"open\n1,"b" c\n', "a quote on line 2"),
        ("0,a\nNA,b\n", "no label on line 3, only the gap 'NA'"),
    ],
)
def test_rows_are_not_lost_or_relabelled(rows, message, tmp_path):
    reader, path = (
        DataReader([InputSpec("text", (1,), "string")], TableFlags(["y"])),
        tmp_path / "t.csv",
    )
    path.write_text('y,text\nNA,"one,\ntwo"\nEU,b\n')
    assert class_numbers(reader.read(str(path)).y, 2, None, "y")[1] == ["EU", "NA"]
    path.write_text(f"y,text\n{rows}")
    with pytest.raises(ValueError, match=message):
        class_numbers(reader.read(str(path)).y, 2, None, "y")


def test_a_data_set_that_may_be_batched_or_not_is_refused():
    data = tf.data.Dataset.from_tensor_slices((np.ones((4, 4)), np.eye(4)))
    with pytest.raises(ValueError, match="whether it is batched"):
        read_dataset(data, [], "The data")
