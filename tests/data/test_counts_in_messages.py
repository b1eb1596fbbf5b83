"""A message that counts one thing has the singular."""

import numpy as np
import pandas as pd
import pytest

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.folders import list_files
from thesis_repro.data.groups import GroupNumbers, require_whole_groups
from thesis_repro.data.kinds.vectors import read_vectors
from thesis_repro.data.labels import NUMBERS, label_rows
from thesis_repro.data.model_inputs import checked_examples
from thesis_repro.data.origin import Origin

SPECS = [InputSpec("x", (2,), "float32")]


def share_a_group():
    x, y, groups = np.zeros((2, 2)), np.zeros(2, int), np.zeros(2, int)
    both = Examples([x], SPECS, y, np.arange(2), groups=groups)
    require_whole_groups(both.subset(slice(1)), both.subset(slice(1, 2)), "the split")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: GroupNumbers()(["a", "b"], 1, "The data"), "has 1 row, but"),
        (lambda: GroupNumbers()(["a", "b"], 1200, "The data"), "has 1,200 rows, but"),
        (lambda: checked_examples([np.zeros((1, 2))], np.zeros(2), SPECS, "x"), "1 input and 2 la"),
        (lambda: label_rows(np.zeros((3, 2)), NUMBERS, 1, "y"), r"for 1 output\."),
        (lambda: read_vectors(pd.Series(["[1, 2]"]), Origin("x"), 1), r"of 1 number\."),
        (share_a_group, "1 group is on both sides"),
    ],
)
def test_an_error_agrees_with_its_count(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_note_on_one_file_that_was_left_out_has_the_singular(tmp_path):
    (tmp_path / "notes.md").touch()
    (note,) = list_files(tmp_path, {".txt"}).notes
    assert note.startswith(f"1 file in {tmp_path} was left out")
