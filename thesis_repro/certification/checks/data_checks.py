"""Which checks each set of examples must pass. `certify`, `train` and `verify` all go by this."""

import functools
from collections.abc import Iterator

import numpy as np

from thesis_repro.certification.checks import repeated_units, scaling
from thesis_repro.certification.checks.column_warnings import ids_that_predict
from thesis_repro.certification.checks.objections import (
    INDEPENDENT_ROWS,
    UNTOUCHED_HOLDOUT,
    Objection,
)
from thesis_repro.certification.checks.same_source import another_source
from thesis_repro.certification.checks.synthetic_rows import synthetic_rows
from thesis_repro.certification.checks.time_order import time_order
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.errors import quoted
from thesis_repro.wording import argument

_TRAINING = "the training data"


class TrainingChecks:
    """Checks the training data, and the sets that are given beside it.

    Flawed training data voids only the bounds that are computed on it. A model that learnt from
    synthetic rows, for example, can still be certified on a clean test set.
    """

    def __init__(self, examples: Examples, distinct: Examples, repeats: str | None) -> None:
        """`distinct` has one of each set of copies among the examples."""
        self._examples, self._distinct, self._repeats = examples, distinct, repeats

    @classmethod
    def of(cls, sample: Sample) -> "TrainingChecks":
        """Return the checks for a sample of the training data, with the rows that its prior saw."""
        examples, distinct = sample.examples, sample.distinct
        if sample.seen and sample.distinct_seen is not None:
            examples, distinct = examples.joined(sample.seen), distinct.joined(sample.distinct_seen)
        return cls(examples, distinct, sample.repeats)

    def about_training_data(self) -> Iterator[Objection]:
        """Yield the objections to every bound that is computed on the training data."""
        yield from self._dependence
        yield from synthetic_rows(self._distinct)
        yield from ids_that_predict(self._examples)
        yield from scaling.standardised_inputs(self._sums)

    def about_prior_rows(self, sample: Sample) -> Iterator[Objection]:
        """Yield the objections to the bounds on the rows that a user's prior did not see."""
        yield from _leak(sample, f"rows outside {argument('prior_rows')}", "the prior's rows")
        if sample.seen:
            names = "the rest of the data", "the prior's rows"
            yield from another_source(sample.examples, sample.seen, names)

    def about_fresh_data(self, sample: Sample, *, labelled: bool) -> Iterator[Objection]:
        """Yield the objections to a test set, or to unlabelled inputs, beside the training data."""
        fresh, kind = sample.examples, "held-out" if labelled else "unlabelled"
        yield from _leak(sample, f"{kind} rows", _TRAINING)
        yield from repeated_units.ids_in_both(fresh, self._examples, kind)
        sums = scaling.column_sums(fresh)
        yield from _about_rows(sample, self._distinct, sums)
        for objection in self._dependence:
            column = objection.column or ""
            if column in fresh.table and repeated_units.is_id(column):
                continue  # the ids of the two sets were just compared
            if column:
                finding = f"with one value of {quoted(column)} seem to belong together"
            else:
                finding = "seem to follow one another in time"
            yield Objection(
                f"Training rows {finding}, so {kind} rows that were picked from among them are no "
                f"new examples. Split by whole units or periods, and give {argument('group')}. If "
                f"the {kind} rows were collected separately, and are independent, say "
                f"{argument('assume', INDEPENDENT_ROWS)}.",
                INDEPENDENT_ROWS,
            )
        if fresh.shapes == self._examples.shapes:
            yield from scaling.standardised_inputs(self._sums + sums)
        else:
            yield Objection(
                f"The {kind} inputs have another shape than the training inputs, so rows that "
                "occur in both cannot be found. Pad them to one length. If you know that no row "
                f"is in both, say {argument('assume', UNTOUCHED_HOLDOUT)}.",
                UNTOUCHED_HOLDOUT,
            )
        names = f"the {kind} data", _TRAINING
        # Without the word that repeats are honest, a difference that they alone make is no doubt:
        # the bound already counts them in the worse of two ways.
        differences = list(another_source(fresh, self._examples, names, labelled=labelled))
        if differences and not sample.repeats and len(sample.distinct) < len(fresh):
            yield from another_source(sample.distinct, self._distinct, names, labelled=labelled)
        else:
            yield from differences

    @functools.cached_property
    def _dependence(self) -> list[Objection]:
        return _dependence(self._examples, self._distinct, self._repeats)

    @functools.cached_property
    def _sums(self) -> np.ndarray:
        return scaling.column_sums(self._examples)


def about_test_set_alone(sample: Sample, *, has_inputs: bool) -> Iterator[Objection]:
    """Yield the objections to a test set that was given without the training data."""
    yield from _leak(sample, "held-out rows", _TRAINING)
    if has_inputs:
        yield from _about_rows(sample, None, scaling.column_sums(sample.examples))
    else:
        yield from repeated_units.repeating_ids(sample.examples, sample.repeats)


def _about_rows(sample: Sample, seen: Examples | None, sums: np.ndarray) -> Iterator[Objection]:
    yield from _dependence(sample.examples, sample.distinct, sample.repeats)
    yield from synthetic_rows(sample.distinct, seen)
    yield from ids_that_predict(sample.examples)
    yield from scaling.standardised_inputs(sums)


def _dependence(examples: Examples, distinct: Examples, repeats: str | None) -> list[Objection]:
    """Return the objections to independence: on units, and then on any order beyond them."""
    units = list(repeated_units.repeating_ids(examples, repeats))
    units = units or list(repeated_units.unnamed_units(distinct))
    if units and units[0].column:
        # A unit's rows often stand together, and the user's word on it must cover that order too.
        distinct = repeated_units.grouped_by(distinct, units[0].column)
    orders = list(time_order(distinct))
    refutations = [objection for objection in orders if objection.word is None]
    return units + (refutations or orders)[:1]


def _leak(sample: Sample, rows: str, seen: str) -> Iterator[Objection]:
    """Refute the word that repeats are honest. Without that word, such rows count as errors."""
    if sample.repeats and sample.is_seen_too_often:
        yield Objection(
            f"{sample.is_seen.sum():,} of the {len(sample.examples):,} {rows} also occur in "
            f"{seen}, which is far more than honest repeats would give. Set aside rows that were "
            "not trained on."
        )
