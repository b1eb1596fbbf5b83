"""A table's layout and the built network agree on which columns are free text."""

import numpy as np
import pandas as pd
import pytest

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix
from thesis_repro.networks.building.default_network import has_text_or_images

PHRASES = [f"the parcel weighs {word}" for word in ("little", "more", "much", "nothing")]


@pytest.mark.parametrize(
    ("cells", "is_text"),
    [
        (PHRASES, True),
        ([*PHRASES, *PHRASES[:3], None], True),
        (PHRASES * 2, False),
        # A gap is no further value, which would tip these over the line.
        ([*PHRASES * 2, None], False),
        ([phrase.removeprefix("the parcel ") for phrase in PHRASES], False),
    ],
)
def test_the_network_takes_for_text_what_the_layout_calls_text(cells, is_text):
    table, rows = pd.DataFrame({"note": cells}), np.arange(len(cells))
    layout = layout_from_prefix(table, rows, TableOptions(), "The data")
    arrays = [layout.arrays(table, "The data")["note"]]
    examples = Examples(arrays, [InputSpec("note", (), "string")], np.zeros(len(rows), int), rows)
    assert (layout.columns[0].kind == "text") == is_text
    assert has_text_or_images(examples) == is_text
