"""Look for a column that shows several rows to come from one unit, such as one patient."""

import dataclasses
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from thesis_repro.certification.checks import quick_learner
from thesis_repro.certification.checks.features import FeatureMatrix, features_of, random_part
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
from thesis_repro.wording import with_value

# A column with fewer values than these is taken for a category.
_LEAST_NAMED_UNITS = 5
_LEAST_IDS = 10
_LEAST_UNNAMED_UNITS = 20
# Columns under other names are screened on some pairs of rows, and the likeliest are then tested.
_MOST_COLUMNS_SCREENED = 20
_PAIRS = 200
_MOST_COLUMNS_TESTED = 2
# Two rows of a suspected unit are at most this far apart, as a share of the usual distance.
_ALIKE = 0.75
_IDS_AT_ONCE = 50_000
_INDEPENDENT_ANYWAY = "the rows are independent all the same"


def repeating_ids(examples: Examples, repeats: str | None) -> Iterator[Objection]:
    """Object to a column that is named like an id, and has the same value in several rows.

    `repeats` is the user's word that equal rows are honest. Without it they count once anyway.
    """
    for name in _id_columns(examples):
        if _surely_differ(examples.table[name]):
            continue
        codes = _codes(examples, name)
        is_known = codes >= 0
        # Inside a declared group an id may repeat. Only one that joins several groups matters.
        pairs = pd.DataFrame({"id": codes, "unit": examples.units})[is_known].drop_duplicates()
        if pairs["unit"].duplicated().any() and not names_a_unit(name):
            continue  # it varies inside the groups, as the number of a visit does
        count = pairs["id"].nunique()
        if count == len(pairs) or not _can_be_units(name, count):
            continue
        if not repeats:
            distinct_rows = set(zip(codes[is_known], examples.lots[is_known], strict=True))
            if count == len(distinct_rows):
                continue  # an id repeats only in copies of one row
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
        own = _known_values(held_out, name)
        seen = _known_values(training, name)
        # Two files may each number their rows from 1, which joins nothing.
        if _counts_rows(own) and _counts_rows(seen) and not names_a_unit(name):
            continue
        if not (is_numeric_dtype(own) and is_numeric_dtype(seen)):
            own = _as_names(own)
            seen = _as_names(seen)
        shared = int(own.isin(seen.unique()).sum())
        if not shared or not _can_be_units(name, seen.nunique()):
            continue
        is_grouped = held_out.groups is not None
        if is_grouped and _varies_inside_groups(training, name) and not names_a_unit(name):
            continue
        yield Objection(
            f"{shared:,} {kind} rows have a value of {quoted(name)} that also occurs in the "
            "training data, so the model may already know them. Split the data so that each value "
            f"is on one side, and give {with_value('group', name)}.",
            INDEPENDENT_ROWS,
            true_if=_INDEPENDENT_ANYWAY,
        )


def unnamed_units(examples: Examples) -> Iterator[Objection]:
    """Object to any other column whose values mark rows that give each other's labels away."""
    suspects = dict(_columns_with_many_repeats(examples))
    distances = {name: _distance_within_values(examples, codes) for name, codes in suspects.items()}
    alike = [name for name in suspects if distances[name] < _ALIKE]
    alike.sort(key=lambda name: distances[name])
    for name in alike[:_MOST_COLUMNS_TESTED]:
        codes = suspects[name]
        rows = _rows_of_some_units(codes)
        some = examples.subset(rows)
        keys = pd.factorize(codes[rows])[0]
        points = _without_the_column(features_of(some), keys).standardised()
        comparison = quick_learner.compare(some, points, keys, reach=0)
        if comparison.is_clear():
            evidence = comparison.in_words("the rows with the same value")
            yield _objection(
                f"Rows that share a value of the column {quoted(name)} seem to belong together: "
                f"{evidence}.",
                name,
            )


def grouped_by(examples: Examples, name: str) -> Examples:
    """Return the examples with a column's values for groups. Rows with a gap stand alone."""
    groups = np.arange(len(examples.y))
    codes = _codes(examples, name)
    is_known = codes >= 0
    groups[examples.rows[is_known]] = len(groups) + codes[is_known]
    return dataclasses.replace(examples, groups=groups)


def is_id(name: str) -> bool:
    """Tell whether a column's name says that its values identify something."""
    return (names_an_id(name) or names_a_unit(name)) and not names_an_index(name)


def _objection(evidence: str, name: str) -> Objection:
    return Objection(
        f"{evidence} Give {with_value('group', name)} to count the rows that share a value as one "
        "example.",
        INDEPENDENT_ROWS,
        true_if=_INDEPENDENT_ANYWAY,
        column=name,
    )


def _is_mere_layout(examples: Examples, name: str) -> bool:
    """Tell whether each class keeps all its files in one subfolder, such as `images`."""
    if name != SUBFOLDER:
        return False
    subfolders_by_class = pd.Series(_codes(examples, name)).groupby(examples.label_codes).nunique()
    return bool(subfolders_by_class.max() == 1)


def _counts_rows(values: pd.Series) -> bool:
    """Tell whether the values could be the numbers of the rows, of which some were dropped."""
    return bool(is_numeric_dtype(values) and values.is_unique and values.max() <= 2 * len(values))


def _as_names(values: pd.Series) -> pd.Series:
    """Spell ids in one way, since one file may have them as numbers and another as text."""
    names = values.astype(str).str.strip().str.casefold()
    return names.str.replace(r"^0+|\.0$", "", regex=True)  # 007 and 7.0 are both 7


def _id_columns(examples: Examples) -> list[str]:
    return [name for name in examples.table if is_id(name)]


def _surely_differ(column: pd.Series) -> bool:
    """Tell whether no two values have one hash. This takes far less memory than their codes do."""
    hashes = np.empty(len(column), np.int64)
    for start in range(0, len(column), _IDS_AT_ONCE):
        rows = slice(start, start + _IDS_AT_ONCE)
        hashes[rows] = np.fromiter(map(hash, column.iloc[rows].to_numpy(object)), np.int64)
    hashes.sort()
    return bool(np.all(hashes[1:] != hashes[:-1]))


def _can_be_units(name: str, count: int) -> bool:
    """Tell whether so many values can be units. Two values of `patient_id` are two patients."""
    if name.lower() in (SUBFOLDER, "id") or (names_an_id(name) and names_a_unit(name)):
        return True
    least = _LEAST_NAMED_UNITS if names_a_unit(name) else _LEAST_IDS
    return count >= least


def _codes(examples: Examples, name: str) -> np.ndarray:
    """Return a number from 0 for each of the column's values, and -1 for a gap."""
    column = examples.table[name].iloc[examples.rows]
    codes, values = pd.factorize(column)
    if not is_numeric_dtype(column):
        empty_text = np.flatnonzero(np.asarray(values, object) == "")
        codes[np.isin(codes, empty_text)] = -1
    return np.asarray(codes)


def _known_values(examples: Examples, name: str) -> pd.Series:
    """Return the column's values without its gaps."""
    return examples.table[name].iloc[examples.rows][_codes(examples, name) >= 0]


def _varies_inside_groups(examples: Examples, name: str) -> bool:
    values_by_group = pd.Series(_codes(examples, name)).groupby(examples.units).nunique()
    return bool(values_by_group.max() > 1)


def _columns_with_many_repeats(examples: Examples) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the columns of text or whole numbers that have many values, most of them repeated."""
    if len(examples) < quick_learner.LEAST_ROWS:
        return
    some = random_part(examples, 1000)
    found = 0
    for name, column in examples.table.items():
        if names_a_time(name) or found == _MOST_COLUMNS_SCREENED:
            continue
        values = column.to_numpy()[some.rows]
        is_measurement = values.dtype.kind == "f" and np.any(values > np.floor(values))
        if is_measurement or len(pd.unique(values)) < _LEAST_UNNAMED_UNITS:
            continue
        codes = _codes(examples, name)
        if codes.max() < 0.6 * np.sum(codes >= 0):
            found += 1
            yield name, codes


def _rows_of_some_units(codes: np.ndarray) -> np.ndarray:
    """Return as many rows as the quick learner takes, unit by unit in a random order.

    A random choice of rows would leave few of them with another of their unit.
    """
    place_of_unit = np.random.default_rng(0).permutation(codes.max() + 1)
    rows = np.argsort(place_of_unit[codes], kind="stable")
    rows = rows[codes[rows] >= 0]
    most_per_unit = quick_learner.MOST_ROWS // _LEAST_UNNAMED_UNITS
    place_in_unit = pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy()
    return np.asarray(rows[place_in_unit < most_per_unit][: quick_learner.MOST_ROWS])


def _distance_within_values(examples: Examples, codes: np.ndarray) -> float:
    """Return the distance between two rows that share a value, as a share of the usual one."""
    # Once the rows are shuffled and then sorted by value, neighbours of one value are random pairs.
    rng = np.random.default_rng(0)
    order = rng.permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    starts_a_pair = (np.diff(codes[order]) == 0) & (codes[order[1:]] >= 0)
    starts = rng.permutation(np.flatnonzero(starts_a_pair))[:_PAIRS]
    rows = np.concatenate([order[starts], order[starts + 1]])

    features = _without_the_column(features_of(examples.subset(rows)), codes[rows])
    first, second = np.split(features.standardised(), 2)
    within_pairs = np.square(first - second).sum()
    across_pairs = np.square(first - np.roll(second, 1, axis=0)).sum()
    if not across_pairs:
        return 1.0
    return float(within_pairs / across_pairs)


def _without_the_column(features: FeatureMatrix, codes: np.ndarray) -> FeatureMatrix:
    """Leave out the input that holds the codes, since any category predicts well from itself."""
    _, first_rows, places = np.unique(codes, return_index=True, return_inverse=True)
    by_code = features.values[first_rows]
    follows_from_code = (features.values == by_code[places]).all(axis=0)
    is_kept = np.ones(features.values.shape[1], bool)
    for column in np.flatnonzero(follows_from_code):
        tells_codes_apart = len(np.unique(by_code[:, column])) == len(first_rows)
        if tells_codes_apart:
            is_kept[column] = False
            break
    return features.columns(is_kept)
