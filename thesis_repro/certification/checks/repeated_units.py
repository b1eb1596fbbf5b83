"""Looks for a column that shows several rows to come from one unit, such as one patient."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import pandas as pd

from thesis_repro.certification.checks import quick_learner
from thesis_repro.certification.checks.features import Features, features_of, random_part
from thesis_repro.certification.checks.objections import INDEPENDENT_ROWS, Objection
from thesis_repro.data.column_names import (
    SUBFOLDER,
    names_a_time,
    names_a_unit,
    names_an_id,
    names_an_index,
)
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted
from thesis_repro.wording import argument, with_value

# A column with fewer values than these is taken for a category.
_LEAST_NAMED_UNITS, _LEAST_IDS, _LEAST_UNNAMED_UNITS = 5, 10, 20
_MOST_COLUMNS_SCREENED, _MOST_COLUMNS_TESTED, _PAIRS = 20, 2, 200
# Two rows of a suspected unit are at most this far apart, as a share of the usual distance.
_ALIKE = 0.75


def repeating_ids(examples: Examples, repeats: str | None) -> Iterator[Objection]:
    """Object to a column that is named like an id, and has the same value in several rows.

    `repeats` is the user's word that equal rows are honest. Without it they count once anyway.
    """
    for name in _id_columns(examples):
        codes = _codes(examples, name)
        is_known = codes >= 0
        # Inside a declared group an id may repeat. Only one that joins several groups matters.
        pairs = pd.DataFrame({"id": codes, "unit": examples.units})[is_known].drop_duplicates()
        if pairs["unit"].duplicated().any() and not names_a_unit(name):
            continue  # it varies inside the groups, as the number of a visit does
        count = pairs["id"].nunique()
        if count == len(pairs) or not _is_enough(name, count):
            continue
        if not repeats and count == len(
            {*zip(codes[is_known], examples.lots[is_known], strict=True)}
        ):
            continue
        if _is_mere_layout(examples, name):
            continue
        rows = "rows" if examples.groups is None else "groups"
        if name == SUBFOLDER:
            evidence = f"{len(pairs):,} files lie in only {count:,} subfolders"
        else:
            evidence = (
                f"The column {quoted(name)} has only {count:,} values in {len(pairs):,} {rows}"
            )
        yield _objection(
            f"{evidence}, so the {rows} may not be independent, and a bound that counts each of "
            "them could be false.",
            name,
        )


def ids_in_both(held_out: Examples, training: Examples, kind: str) -> Iterator[Objection]:
    """Object to rows that come from the same units as training rows. `kind` says what they are."""
    for name in _id_columns(held_out):
        if name not in training.table or _is_mere_layout(training, name):
            continue
        own, seen = (_known_values(each, name) for each in (held_out, training))
        # Two files may each number their rows from 1, which joins nothing.
        if _counts_rows(own) and _counts_rows(seen) and not names_a_unit(name):
            continue
        if not all(map(pd.api.types.is_numeric_dtype, (own, seen))):
            own, seen = _as_names(own), _as_names(seen)
        shared = int(own.isin(seen.unique()).sum())
        if not shared or not _is_enough(name, seen.nunique()):
            continue
        is_grouped = held_out.groups is not None
        if is_grouped and _varies_inside_groups(training, name) and not names_a_unit(name):
            continue
        yield Objection(
            f"{shared:,} {kind} rows have a value of {quoted(name)} that also occurs in the "
            "training data, so the model may already know them. Split the data so that each value "
            f"is on one side, and give {with_value('group', name)}. If the rows are independent "
            f"all the same, say {argument('assume', INDEPENDENT_ROWS)}.",
            INDEPENDENT_ROWS,
        )


def unnamed_units(examples: Examples) -> Iterator[Objection]:
    """Object to any other column whose values mark rows that give each other's labels away."""
    suspects = []
    for name, codes in _columns_with_many_repeats(examples):
        distance = _distance_within_values(examples, codes)
        if distance < _ALIKE:
            suspects.append((distance, name, codes))
    suspects.sort(key=lambda suspect: suspect[0])
    for _, name, codes in suspects[:_MOST_COLUMNS_TESTED]:
        # Whole units are drawn, since a random part of the rows would part them.
        ranks = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
        rows = np.argsort(ranks, kind="stable")
        rows = rows[codes[rows] >= 0]
        most_per_unit = quick_learner.MOST_ROWS // _LEAST_UNNAMED_UNITS
        is_kept = pd.Series(rows).groupby(codes[rows]).cumcount() < most_per_unit
        rows = rows[is_kept.to_numpy()][: quick_learner.MOST_ROWS]
        some, keys = examples.subset(rows), pd.factorize(codes[rows])[0]
        points = _without_the_column(features_of(some), keys).standardised()
        found = quick_learner.compare(some, points, keys, reach=0)
        if found.is_clear():
            evidence = found.in_words("the rows with the same value")
            yield _objection(
                f"Rows that share a value of the column {quoted(name)} seem to belong together: "
                f"{evidence}.",
                name,
            )


def _objection(evidence: str, name: str) -> Objection:
    return Objection(
        f"{evidence} Give {with_value('group', name)} to count each value once. If the rows are "
        f"independent all the same, say {argument('assume', INDEPENDENT_ROWS)}.",
        INDEPENDENT_ROWS,
        name,
    )


def grouped_by(examples: Examples, name: str) -> Examples:
    """Return the examples with a column's values for groups. Rows with a gap stand alone."""
    groups = np.arange(len(examples.y))
    codes = _codes(examples, name)
    groups[examples.rows[codes >= 0]] = len(groups) + codes[codes >= 0]
    return dataclasses.replace(examples, groups=groups)


def _is_mere_layout(examples: Examples, name: str) -> bool:
    """Tell whether each class keeps all its files in one subfolder, such as `images`."""
    if name != SUBFOLDER:
        return False
    return bool(
        pd.Series(_codes(examples, name)).groupby(examples.label_codes).nunique().max() == 1
    )


def _counts_rows(values: pd.Series) -> bool:
    is_numeric = pd.api.types.is_numeric_dtype(values)
    return bool(is_numeric and values.is_unique and values.max() <= 2 * len(values))


def _as_names(values: pd.Series) -> pd.Series:
    """Spell ids in one way, since one file may have them as numbers and another as text."""
    return values.astype(str).str.strip().str.casefold().str.replace(r"^0+|\.0$", "", regex=True)


def is_id(name: str) -> bool:
    """Tell whether a column's name says that its values identify something."""
    return (names_an_id(name) or names_a_unit(name)) and not names_an_index(name)


def _id_columns(examples: Examples) -> list[str]:
    return [name for name in examples.table if is_id(name)]


def _is_enough(name: str, count: int) -> bool:
    """Tell whether so many values can be units. Two values of `patient_id` are two patients."""
    if name.lower() in (SUBFOLDER, "id") or (names_an_id(name) and names_a_unit(name)):
        return True
    return count >= (_LEAST_NAMED_UNITS if names_a_unit(name) else _LEAST_IDS)


def _codes(examples: Examples, name: str) -> np.ndarray:
    """Number the column's values from 0, with -1 for a gap."""
    column = examples.table[name].iloc[examples.rows]
    codes, values = pd.factorize(column)
    if not pd.api.types.is_numeric_dtype(column):
        codes[np.isin(codes, np.flatnonzero(np.asarray(values, object) == ""))] = -1
    return np.asarray(codes)


def _known_values(examples: Examples, name: str) -> pd.Series:
    return examples.table[name].iloc[examples.rows][_codes(examples, name) >= 0]


def _varies_inside_groups(examples: Examples, name: str) -> bool:
    return bool(pd.Series(_codes(examples, name)).groupby(examples.units).nunique().max() > 1)


def _columns_with_many_repeats(examples: Examples) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the columns of text or whole numbers that have many values, most of them repeated."""
    if len(examples) < quick_learner.LEAST_ROWS:
        return
    some, count = random_part(examples, 1000), 0
    for name, column in examples.table.items():
        if names_a_time(name) or count == _MOST_COLUMNS_SCREENED:
            continue
        values = column.to_numpy()[some.rows]
        is_measurement = values.dtype.kind == "f" and np.any(values > np.floor(values))
        if is_measurement or len(pd.unique(values)) < _LEAST_UNNAMED_UNITS:
            continue
        codes = _codes(examples, name)
        if codes.max() < 0.6 * np.sum(codes >= 0):
            count += 1
            yield name, codes


def _distance_within_values(examples: Examples, codes: np.ndarray) -> float:
    """Return the distance between two rows that share a value, as a share of the usual one."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    is_pair = (np.diff(codes[order]) == 0) & (codes[order[1:]] >= 0)
    starts = rng.permutation(np.flatnonzero(is_pair))[:_PAIRS]
    rows = np.concatenate([order[starts], order[starts + 1]])
    features = _without_the_column(features_of(examples.subset(rows)), codes[rows])
    first, second = np.split(features.standardised(), 2)
    usual = np.square(first - np.roll(second, 1, axis=0)).sum()
    return float(np.square(first - second).sum() / usual) if usual else 1.0


def _without_the_column(features: Features, codes: np.ndarray) -> Features:
    """Leave out the input that holds the codes, since any category predicts well from itself."""
    _, first, places = np.unique(codes, return_index=True, return_inverse=True)
    by_code = features.values[first]
    is_kept = np.ones(features.values.shape[1], bool)
    for column in np.flatnonzero((features.values == by_code[places]).all(axis=0)):
        if len(np.unique(by_code[:, column])) == len(first):
            is_kept[column] = False
            break
    return features.columns(is_kept)
