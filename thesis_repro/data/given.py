"""This module names the forms in which users give their data, for use in annotations."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# One column's cells, or the labels or the groups of some examples.
ColumnLike: TypeAlias = pd.Series | ArrayLike

# Columns by their names. An entry of a dictionary may also have several values in each row.
TableLike: TypeAlias = pd.DataFrame | Mapping[str, ColumnLike]

# The inputs of some examples: a table, an array, or a list with an array for each of the inputs.
InputsLike: TypeAlias = TableLike | ArrayLike

# The labels of some examples, in one column or in several.
LabelsLike: TypeAlias = pd.DataFrame | ColumnLike

# A class as the user names it.
ClassName: TypeAlias = str | int | float | np.generic
