"""Compare a test set, or unlabelled inputs, with the training data that they should resemble."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from thesis_repro.certification.checks.features import features_of, random_part
from thesis_repro.certification.checks.objections import SAME_SOURCE, Objection
from thesis_repro.data.column_names import names_an_id
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted

_MOST_ROWS = 1000
# A difference is clear if luck gives it less often than this, and it is large enough to matter.
_LUCK = 1e-6
_LEAST_SHIFT = 0.2  # between two cumulative distributions
_LEAST_CHANGE_OF_MIX = 0.1  # in the total variation of the classes' shares
_LEAST_RATIO_OF_SHARES = 2.0  # for a single class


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
    own = own.one_row_each()
    other = other.one_row_each()
    difference = None
    if labelled and own.y.ndim == 1:
        difference = _difference_in_classes(own, other)
    elif labelled:
        difference = _difference_in_targets(own, other)
    if difference is None and own.shapes == other.shapes:
        difference = _difference_in_inputs(own, other)
    if difference:
        own_name, other_name = names
        yield Objection(
            f"Compared with {other_name}, {own_name} {difference}, so a bound from it may not hold "
            "for new examples. Split the rows at random, and prepare both parts in the same way.",
            SAME_SOURCE,
            true_if=f"{own_name} is what the model will meet in use",
        )


def _difference_in_targets(own: Examples, other: Examples) -> str | None:
    """Describe a clear difference between the numbers to predict, or return None."""
    own_targets = random_part(own, _MOST_ROWS).labels()
    other_targets = random_part(other, _MOST_ROWS).labels()
    if _shifted_column(own_targets, other_targets) is None:
        return None
    return "has clearly other targets"


def _difference_in_classes(own: Examples, other: Examples) -> str | None:
    """Describe a clear difference between the shares of the classes, or return None."""
    from scipy import special  # it is slow to load

    classes = 1 + max(own.labels().max(), other.labels().max())
    counts = np.array([np.bincount(each.labels(), minlength=classes) for each in (own, other)])
    counts = counts[:, counts.any(axis=0)]
    totals = counts.sum(axis=0)
    # Under one source, each example of a class is in `own` with the same probability.
    in_own = len(own) / (len(own) + len(other))
    luck_of_so_few = special.bdtr(counts[0], totals, in_own)
    luck_of_so_many = special.bdtr(counts[1], totals, 1 - in_own)
    is_beyond_luck = np.minimum(luck_of_so_few, luck_of_so_many) < _LUCK / (2 * len(totals))

    shares = counts / counts.sum(axis=1, keepdims=True)
    changes = abs(shares[0] - shares[1])
    is_large = shares.max(axis=0) > _LEAST_RATIO_OF_SHARES * shares.min(axis=0)
    is_large |= changes.sum() / 2 > _LEAST_CHANGE_OF_MIX
    is_clear = is_beyond_luck & is_large
    if not is_clear.any():
        return None
    worst = np.argmax(np.where(is_clear, changes, 0))
    return (
        f"has another mix of classes (one class has {shares[0, worst]:.1%} of its rows, against "
        f"{shares[1, worst]:.1%})"
    )


def _difference_in_inputs(own: Examples, other: Examples) -> str | None:
    """Describe a clear difference between the inputs, or return None."""
    own = random_part(own, _MOST_ROWS)
    other = random_part(other, _MOST_ROWS)
    ids = [name for name in own.input_columns if names_an_id(name)]
    shared = own.table.keys() & other.table.keys()
    names = [name for name in own.input_columns if name in shared and name not in ids]
    if names:
        both = np.column_stack([_as_numbers(own, other, name) for name in names])
        shifted = _shifted_column(both[: len(own)], both[len(own) :])
        if shifted is not None:
            return f"has clearly other values of {quoted(names[shifted])}"
        if len(names) + len(ids) == len(own.input_columns):
            return None

    own_values = features_of(own).values
    other_values = features_of(other).values
    if _shifted_column(_with_moments(own_values), _with_moments(other_values)) is None:
        return None
    sizes = [math.sqrt(np.mean(np.square(values))) for values in (own_values, other_values)]
    if max(sizes) > 2 * min(sizes):
        return f"has inputs of another scale (about {sizes[0]:.2g}, against {sizes[1]:.2g})"
    return "has clearly other inputs"


def _with_moments(values: np.ndarray) -> np.ndarray:
    """Add each row's mean and spread, in which a change of scale shows more than in one pixel."""
    return np.column_stack([values.mean(axis=1), values.std(axis=1), values])


def _as_numbers(own: Examples, other: Examples, name: str) -> np.ndarray:
    """Return a column of one set and then of the other, as numbers in the order of its values."""
    both = pd.concat([each.table[name].iloc[each.rows] for each in (own, other)])
    if pd.api.types.is_numeric_dtype(both):
        return np.asarray(both.to_numpy(float, na_value=-np.inf))
    texts = both.astype(str).fillna("")
    is_free_text = texts.nunique() > len(texts) / 2 and texts.str.contains("[a-z] ").any()
    if is_free_text:
        return np.asarray(texts.str.len(), float)
    return np.asarray(pd.factorize(texts, sort=True)[0], float)


def _shifted_column(first: np.ndarray, second: np.ndarray) -> int | None:
    """Return the column whose distributions differ most, if clearly, by Kolmogorov and Smirnov."""
    columns = _coarsely_rounded(np.concatenate([first, second])).T
    order = np.argsort(columns, axis=1)
    # Going up through the values, one set's rows raise the gap between the two cumulative
    # distributions and the other's lower it. It counts only after the last of some equal values.
    steps = np.where(order < len(first), 1 / len(first), -1 / len(second))
    gaps = abs(steps.cumsum(axis=1)[:, :-1])
    ordered = np.take_along_axis(columns, order, axis=1)
    ends_a_value = ordered[:, 1:] != ordered[:, :-1]
    shifts = np.max(np.where(ends_a_value, gaps, 0), axis=1)

    effective_size = len(first) * len(second) / (len(first) + len(second))
    by_luck = math.sqrt(math.log(2 * len(shifts) / _LUCK) / (2 * effective_size))
    if shifts.max() > max(by_luck, _LEAST_SHIFT):
        return int(shifts.argmax())
    return None


def _coarsely_rounded(values: np.ndarray) -> np.ndarray:
    """Round away the last 8 bits of a float32, in which two file formats may differ."""
    bits = values.astype(np.float32).view(np.int32)
    return ((bits + 128) & ~np.int32(255)).view(np.float32)
