"""Notes on a table's columns: ids, the label's echoes, and stray labels."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.certification.checks.objections import SAME_SOURCE, Objection
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.columns import Names
from thesis_repro.data.examples import Examples
from thesis_repro.data.spool import take
from thesis_repro.errors import quoted
from thesis_repro.wording import argument, with_value

_SURVEY, _LEAST_ROWS, _MOST_COLUMNS = 5000, 50, 500


def ids_that_predict(examples: Examples) -> Iterator[Objection]:
    """Object to an input that numbers the rows and gives the label away, as in a sorted file."""
    if len(examples) < _LEAST_ROWS:
        return
    some = _surveyed(examples)
    for name in examples.input_columns:
        if name not in examples.table or not names_an_id(name):
            continue
        values = examples.table[name].iloc[some.rows]
        if values.is_unique and _gives_away(values, some.labels()):
            yield Objection(
                f"The column {quoted(name)} numbers the rows, and gives the label away because "
                "they are sorted. New rows will have other numbers, so leave it out with "
                f"{with_value('ignore', name)}. If it predicts new rows just as well, say "
                f"{argument('assume', SAME_SOURCE)}.",
                SAME_SOURCE,
            )


def about_columns(examples: Examples, columns: Sequence[Names]) -> list[str]:
    if len(examples) < _LEAST_ROWS:
        return []
    some = _surveyed(examples)
    named, found = [*_named_columns(some, columns)][:_MOST_COLUMNS], []
    for name, values in named:
        if _is_id(name, values, len(examples)):
            found.append(
                f"The column {quoted(name)} looks like a row's id, which predicts nothing. Leave "
                f"it out with {argument('ignore')}."
            )
        elif len(named) > 1 and _gives_away(values, some.labels()):
            found.append(
                f"The column {quoted(name)} alone gives the label away, and the bound is for rows "
                "that have it. If it is not known when a prediction is made, leave it out with "
                f"{argument('ignore')}."
            )
    return found


def about_lone_labels(examples: Examples, classes: Sequence[Any] | None) -> list[str]:
    if not classes or len(examples) < _LEAST_ROWS:
        return []
    return [
        f"Only row {np.argmax(examples.labels() == label)} has the label {quoted(classes[label])}. "
        "If that is a slip, take it out or mend it."
        for label in np.flatnonzero(np.bincount(examples.labels()) == 1)[:1]
    ]


def _surveyed(examples: Examples) -> Examples:
    """Return some of the examples in a random order, which `_gives_away` relies on."""
    return examples.subset(np.random.default_rng(0).permutation(len(examples))[:_SURVEY])


def _named_columns(some: Examples, columns: Sequence[Names]) -> Iterator[tuple[str, pd.Series]]:
    for array, spec, names in zip(some.arrays, some.specs, columns, strict=False):
        is_column = len(some.specs) > 1 and spec.shape in ((), (1,))
        # A date or a vector is several values under one name, and then names fit no values.
        names = names or [spec.name] * is_column
        if len(names) == math.prod(array.shape[1:]):
            table = take(array, some.rows).reshape(len(some), -1)
            yield from zip(names, map(pd.Series, table.T), strict=False)


def _is_id(name: str, values: pd.Series, rows: int) -> bool:
    if values.nunique() < len(values):
        return False
    if not pd.api.types.is_numeric_dtype(values):
        return not values.str.contains(" ").any()
    is_counting = not (values % 1).any() and values.max() - values.min() < 3 * rows
    return bool(is_counting or names_an_id(name))


def _gives_away(values: pd.Series, y: np.ndarray) -> bool:
    """Whether rows that are neighbours by this column nearly always share their label."""
    ranks = pd.factorize(values, sort=True)[0]
    if y.ndim > 1:
        labels = pd.DataFrame(y).rank()
        return bool(np.ptp(ranks)) and any(abs(labels.corrwith(pd.Series(ranks).rank())) > 0.999)
    # Sorting leaves one change of label for each class, and a shuffled order leaves `usual`.
    changes = np.count_nonzero(np.diff(y[np.argsort(ranks, kind="stable")])) - len(np.unique(y)) + 1
    usual = np.count_nonzero(np.diff(y))
    return bool(usual >= 20 and changes <= 0.02 * usual)
