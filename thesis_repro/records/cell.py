"""This module has what all the cells of the table of records share: data and assumptions."""

import numpy as np

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.lab.sources import Images

EXPLORED = (
    "The design was explored only on the test split, and was fixed before the n examples were "
    "scored. The field's usual designs, from which it borrows, were developed on this data set, "
    "and no union pays for that."
)
EARLIER = (
    "An earlier design was scored on this data set, and a union pays for it. Its scores prompted "
    "the search for this one, and are assumed not to have shaped it."
)


def examples_of(images: Images, split: str, most: int, *, for_backbone: bool) -> Examples:
    """Return the first examples of a split. Pixels go up to 255 for a backbone, or else to 1."""
    pixels, y = (getattr(images, f"{part}_{split}") for part in "xy")
    spec = InputSpec("image", (*pixels.shape[1:], 1)[:3], "float32")
    rows = np.arange(min(len(y), most))
    return Examples([pixels], [spec], y.astype(np.int32), rows, 1.0 if for_backbone else 255.0)
