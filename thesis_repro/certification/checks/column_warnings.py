"""Look at a table's columns for ids, for echoes of the label, and for stray labels."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from thesis_repro.certification.checks.objections import SAME_SOURCE, Objection
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.columns import Names
from thesis_repro.data.examples import Examples
from thesis_repro.data.spool import take
from thesis_repro.errors import quoted
from thesis_repro.wording import argument, with_value

_LEAST_ROWS = 50
_MOST_ROWS = 5000
_MOST_COLUMNS = 500


def ids_that_predict(examples: Examples) -> Iterator[Objection]:
    """Object to an input that numbers the rows and gives the label away, as in a sorted file."""
    if len(examples) < _LEAST_ROWS:
        return
    some = _shuffled_part(examples)
    for name in examples.input_columns:
        if name not in examples.table or not names_an_id(name):
            continue
        values = examples.table[name].iloc[some.rows]
        if values.is_unique and _gives_away(values, some.labels()):
            yield Objection(
                f"The column {quoted(name)} numbers the rows, and gives the label away because "
                "the rows are sorted by label. New rows will have other numbers, so leave it out "
                f"with {with_value('ignore', name)}.",
                SAME_SOURCE,
                true_if="it predicts new rows just as well",
            )


def about_columns(examples: Examples, columns: Sequence[Names]) -> list[str]:
    """Return a note on each column that looks like an id, or that alone gives the label away.

    `columns` has the names of the columns in each of the model's inputs.
    """
    if len(examples) < _LEAST_ROWS:
        return []
    some = _shuffled_part(examples)
    named = list(_named_columns(some, columns))[:_MOST_COLUMNS]
    notes = []
    for name, values in named:
        if _looks_like_an_id(name, values, len(examples)):
            notes.append(
                f"The column {quoted(name)} looks like a row's id, which predicts nothing. Leave "
                f"it out with {argument('ignore')}."
            )
        elif len(named) > 1 and _gives_away(values, some.labels()):
            notes.append(
                f"The column {quoted(name)} alone gives the label away, so the bound holds only "
                "for rows that have it filled in. If it is not known when a prediction is made, "
                f"leave it out with {argument('ignore')}."
            )
    return notes


def about_lone_labels(examples: Examples, classes: Sequence[object] | None) -> list[str]:
    """Return a note on the first class that only one row has, if there is such a class."""
    if not classes or len(examples) < _LEAST_ROWS:
        return []
    labels = examples.labels()
    lone_labels = np.flatnonzero(np.bincount(labels) == 1)
    if not len(lone_labels):
        return []
    label = lone_labels[0]
    return [
        f"Only row {np.argmax(labels == label)} has the label {quoted(classes[label])}. If that "
        "is a typing mistake, correct it or remove the row."
    ]


def _shuffled_part(examples: Examples) -> Examples:
    """Return some of the examples in a random order, which `_gives_away` relies on."""
    return examples.subset(np.random.default_rng(0).permutation(len(examples))[:_MOST_ROWS])


def _named_columns(some: Examples, columns: Sequence[Names]) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name and the values of each column of the inputs that has a name to itself."""
    for array, spec, names in zip(some.arrays, some.specs, columns, strict=False):
        is_one_column = len(some.specs) > 1 and spec.shape in ((), (1,))
        if not names and is_one_column:
            names = [spec.name]
        # A date or a vector is several values under one name, and then names fit no values.
        if names and len(names) == math.prod(array.shape[1:]):
            table = take(array, some.rows).reshape(len(some), -1)
            for name, values in zip(names, table.T, strict=True):
                yield name, pd.Series(values)


def _looks_like_an_id(name: str, values: pd.Series, rows: int) -> bool:
    """Tell whether a column never repeats, and holds codes or counts off a table's `rows`."""
    if values.nunique() < len(values):
        return False
    if not pd.api.types.is_numeric_dtype(values):
        return not values.str.contains(" ").any()
    is_whole = not (values % 1).any()
    is_counting = is_whole and values.max() - values.min() < 3 * rows
    return bool(is_counting or names_an_id(name))


def _gives_away(values: pd.Series, labels: np.ndarray) -> bool:
    """Tell whether rows that are neighbours by this column nearly always share their label."""
    ranks = pd.factorize(values, sort=True)[0]
    if labels.ndim > 1:
        if ranks.min() == ranks.max():
            return False
        correlations = pd.DataFrame(labels).rank().corrwith(pd.Series(ranks).rank())
        return any(abs(correlations) > 0.999)
    # Sorting by the label itself leaves one change between each two classes.
    changes = np.count_nonzero(np.diff(labels[np.argsort(ranks, kind="stable")]))
    needless_changes = changes - (len(np.unique(labels)) - 1)
    changes_if_shuffled = np.count_nonzero(np.diff(labels))
    return bool(changes_if_shuffled >= 20 and needless_changes <= 0.02 * changes_if_shuffled)
