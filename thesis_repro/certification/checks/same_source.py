"""Compares a test set, or unlabelled inputs, with the training data that they should resemble."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from thesis_repro.certification.checks.features import features_of, random_part
from thesis_repro.certification.checks.objections import SAME_SOURCE, Objection
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted
from thesis_repro.wording import argument

_MOST_ROWS = 1000
# A difference is clear if luck gives it less often than this, and it is large enough to matter.
_LUCK = 1e-6
_LEAST_SHIFT, _LEAST_CHANGE_OF_MIX, _LEAST_RATIO_OF_SHARES = 0.2, 0.1, 2.0


def another_source(
    own: Examples, other: Examples, names: tuple[str, str], *, labelled: bool = True
) -> Iterator[Objection]:
    """Object if the examples behind a bound clearly differ from others of the same source.

    Args:
        own: The examples that a bound is computed on.
        other: The examples that the model or its prior learnt from.
        names: What to call the two sets, as in ("the held-out data", "the training data").
        labelled: Whether `own` has labels to compare.
    """
    if not (own and other):
        return
    own, other = own.one_row_each(), other.one_row_each()
    difference = _in_labels(own, other) if labelled else None
    if difference is None and own.shapes == other.shapes:
        difference = _in_inputs(random_part(own, _MOST_ROWS), random_part(other, _MOST_ROWS))
    if difference:
        yield Objection(
            f"Compared with {names[1]}, {names[0]} {difference}, so a bound from it may not hold "
            "for new examples. Split the rows at random, and prepare both parts in the same way. "
            f"If {names[0]} is what the model will meet in use, say "
            f"{argument('assume', SAME_SOURCE)}.",
            SAME_SOURCE,
        )


def _in_labels(own: Examples, other: Examples) -> str | None:
    """Describe a clear difference between the labels, or return None."""
    if own.y.ndim > 1:
        some = (random_part(each, _MOST_ROWS).labels() for each in (own, other))
        return None if _shifted_column(*some) is None else "has clearly other targets"
    classes = 1 + max(own.labels().max(), other.labels().max())
    counts = np.array([np.bincount(each.labels(), minlength=classes) for each in (own, other)])
    counts = counts[:, counts.any(axis=0)]
    shares = counts / counts.sum(axis=1, keepdims=True)
    # Under one source, each example of a class is in `own` with the same probability.
    in_own, totals = len(own) / (len(own) + len(other)), counts.sum(axis=0)
    too_few = special.bdtr(counts[0], totals, in_own)
    too_many = special.bdtr(counts[1], totals, 1 - in_own)
    is_beyond_luck = np.minimum(too_few, too_many) < _LUCK / (2 * len(totals))
    changes = abs(shares[0] - shares[1])
    is_large = shares.max(axis=0) > _LEAST_RATIO_OF_SHARES * shares.min(axis=0)
    is_large |= changes.sum() / 2 > _LEAST_CHANGE_OF_MIX
    if not np.any(is_beyond_luck & is_large):
        return None
    worst = np.argmax(changes * (is_beyond_luck & is_large))
    return (
        f"has another mix of classes (one class has {shares[0, worst]:.1%} of its rows, against "
        f"{shares[1, worst]:.1%})"
    )


def _in_inputs(own: Examples, other: Examples) -> str | None:
    """Describe a clear difference between the inputs, or return None."""
    ids = [name for name in own.input_columns if names_an_id(name)]
    shared = own.table.keys() & other.table.keys()
    names = [name for name in own.input_columns if name in shared and name not in ids]
    if names:
        pairs = [_as_numbers(own, other, name) for name in names]
        found = _shifted_column(*(np.column_stack(side) for side in zip(*pairs, strict=True)))
        if found is not None:
            return f"has clearly other values of {quoted(names[found])}"
        if len(names) + len(ids) == len(own.input_columns):
            return None
    first, second = (features_of(each).values for each in (own, other))
    # A change of scale may hardly show in one pixel, and is plain in a row's mean and spread.
    first, second = (np.c_[x.mean(axis=1), x.std(axis=1), x] for x in (first, second))
    if _shifted_column(first, second) is None:
        return None
    sizes = [math.sqrt(np.mean(np.square(x[:, 2:]))) for x in (first, second)]
    if max(sizes) > 2 * min(sizes):
        return f"has inputs of another scale (about {sizes[0]:.2g}, against {sizes[1]:.2g})"
    return "has clearly other inputs"


def _as_numbers(own: Examples, other: Examples, name: str) -> list[np.ndarray]:
    """Return a column of both sets as numbers that are ordered as its values are."""
    both = pd.concat([each.table[name].iloc[each.rows] for each in (own, other)])
    if pd.api.types.is_numeric_dtype(both):
        return np.split(both.to_numpy(float, na_value=-np.inf), [len(own)])
    texts = both.astype(str).fillna("")
    is_free_text = texts.nunique() > len(texts) / 2 and texts.str.contains("[a-z] ").any()
    numbers = texts.str.len().to_numpy() if is_free_text else pd.factorize(texts, sort=True)[0]
    return np.split(numbers.astype(float), [len(own)])


def _shifted_column(first: np.ndarray, second: np.ndarray) -> int | None:
    """Return the column whose distributions differ most, if clearly, by Kolmogorov and Smirnov."""
    # Rounding must not part values that two file formats store a little differently.
    both = np.concatenate([first, second]).astype(np.float32).T
    both = both.view(np.int32) + 128 & ~np.int32(255)
    both = both.view(np.float32)
    order = np.argsort(both, axis=1)
    steps = np.where(order < len(first), 1 / len(first), -1 / len(second))
    ordered = np.take_along_axis(both, order, axis=1)
    ends_a_value = ordered[:, 1:] != ordered[:, :-1]
    shifts = np.max(abs(steps.cumsum(axis=1)[:, :-1]) * ends_a_value, axis=1)
    size = len(first) * len(second) / (len(first) + len(second))
    by_luck = math.sqrt(math.log(2 * len(shifts) / _LUCK) / (2 * size))
    return int(shifts.argmax()) if shifts.max() > max(by_luck, _LEAST_SHIFT) else None
