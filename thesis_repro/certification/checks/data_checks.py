"""Say which checks each set of examples must pass. `certify`, `train` and `verify` go by this."""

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
    """These checks cover the training data, and the sets that are given beside it.

    Flawed training data voids only the bounds that are computed on it. A model that learnt from
    synthetic rows, for example, can still be certified on a clean test set.

    Args:
        examples: All the training examples.
        distinct: One of each set of copies among them.
        repeats: The user's word that equal rows are honest repeats, or None.
    """

    def __init__(self, examples: Examples, distinct: Examples, repeats: str | None) -> None:
        self._examples = examples
        self._distinct = distinct
        self._repeats = repeats

    @classmethod
    def of(cls, sample: Sample) -> "TrainingChecks":
        """Return the checks for a sample of the training data, with the rows that its prior saw."""
        examples = sample.examples
        distinct = sample.distinct
        if sample.seen and sample.distinct_seen is not None:
            examples = examples.joined(sample.seen)
            distinct = distinct.joined(sample.distinct_seen)
        return cls(examples, distinct, sample.repeats)

    def about_training_data(self) -> Iterator[Objection]:
        """Yield the objections to every bound that is computed on the training data."""
        yield from self._dependence
        yield from synthetic_rows(self._distinct)
        yield from ids_that_predict(self._examples)
        yield from scaling.standardised_inputs(self._sums)

    def about_prior_rows(self, sample: Sample) -> Iterator[Objection]:
        """Yield the objections to the bounds on the rows that a user's prior did not see."""
        yield from _leaked_rows(
            sample, f"rows outside {argument('prior_rows')}", "the prior's rows"
        )
        if sample.seen:
            names = "the rest of the data", "the prior's rows"
            yield from another_source(sample.examples, sample.seen, names)

    def about_fresh_data(self, sample: Sample, *, labelled: bool) -> Iterator[Objection]:
        """Yield the objections to a test set, or to unlabelled inputs, beside the training data."""
        fresh = sample.examples
        kind = "held-out" if labelled else "unlabelled"
        yield from _leaked_rows(sample, f"{kind} rows", _TRAINING)
        yield from repeated_units.ids_in_both(fresh, self._examples, kind)
        sums = scaling.column_sums(fresh)
        yield from _about_rows(sample, self._distinct, sums)
        yield from self._split_through_units(fresh, kind)
        if fresh.shapes == self._examples.shapes:
            yield from scaling.standardised_inputs(self._sums + sums)
        else:
            yield Objection(
                f"The {kind} inputs have another shape than the training inputs, so they cannot "
                "be checked for rows that occur in both. Pad them to one length.",
                UNTOUCHED_HOLDOUT,
                true_if="you know that no row is in both",
            )
        yield from self._another_source(sample, f"the {kind} data", labelled=labelled)

    def _split_through_units(self, fresh: Examples, kind: str) -> Iterator[Objection]:
        """Object to fresh rows if the training rows, which they may be split from, are related."""
        for objection in self._dependence:
            column = objection.column
            if not column:
                finding = "seem to follow one another in time"
            elif column in fresh.table and repeated_units.is_id(column):
                continue  # `ids_in_both` has compared the ids of the two sets
            else:
                finding = f"with one value of {quoted(column)} seem to belong together"
            yield Objection(
                f"Training rows {finding}, so {kind} rows that were picked from among them are "
                "not really new to the model. Split the data so that related rows stay on one "
                f"side, and name what relates them with {argument('group')}.",
                INDEPENDENT_ROWS,
                true_if=f"the {kind} rows were collected separately, and are independent",
            )

    def _another_source(self, sample: Sample, name: str, *, labelled: bool) -> list[Objection]:
        """Return the objections to a fresh sample that differs from the training data."""
        names = name, _TRAINING
        objections = list(another_source(sample.examples, self._examples, names, labelled=labelled))
        # Without the word that repeats are honest, a difference that they alone make is no doubt:
        # the bound already counts them in the worse of two ways.
        if objections and not sample.repeats and len(sample.distinct) < len(sample.examples):
            return list(another_source(sample.distinct, self._distinct, names, labelled=labelled))
        return objections

    @functools.cached_property
    def _dependence(self) -> list[Objection]:
        return _dependence(self._examples, self._distinct, self._repeats)

    @functools.cached_property
    def _sums(self) -> np.ndarray:
        return scaling.column_sums(self._examples)


def about_test_set_alone(sample: Sample, *, has_inputs: bool) -> Iterator[Objection]:
    """Yield the objections to a test set that was given without the training data."""
    yield from _leaked_rows(sample, "held-out rows", _TRAINING)
    if has_inputs:
        yield from _about_rows(sample, None, scaling.column_sums(sample.examples))
    else:
        yield from repeated_units.repeating_ids(sample.examples, sample.repeats)


def _about_rows(sample: Sample, seen: Examples | None, sums: np.ndarray) -> Iterator[Objection]:
    """Yield the objections to a fresh sample in itself. `sums` are its `column_sums`."""
    yield from _dependence(sample.examples, sample.distinct, sample.repeats)
    yield from synthetic_rows(sample.distinct, seen)
    yield from ids_that_predict(sample.examples)
    yield from scaling.standardised_inputs(sums)


def _dependence(examples: Examples, distinct: Examples, repeats: str | None) -> list[Objection]:
    """Return the objections to independence: on units, and then on any order beyond them."""
    about_units = list(repeated_units.repeating_ids(examples, repeats))
    if not about_units:
        about_units = list(repeated_units.unnamed_units(distinct))
    if about_units and about_units[0].column:
        # A unit's rows often stand together, and the user's word on it must cover that order too.
        distinct = repeated_units.grouped_by(distinct, about_units[0].column)

    # One objection to the order is enough, and one that no word can answer comes first.
    about_order = list(time_order(distinct))
    about_order.sort(key=lambda objection: objection.word is not None)
    return about_units + about_order[:1]


def _leaked_rows(sample: Sample, own_rows: str, seen_rows: str) -> Iterator[Objection]:
    """Refute the word that repeats are honest, if too many of the sample's rows were trained on.

    Without that word, such rows count as errors. The two names are for the message.
    """
    if sample.repeats and sample.is_seen_too_often:
        yield Objection(
            f"{sample.is_seen.sum():,} of the {len(sample.examples):,} {own_rows} also occur in "
            f"{seen_rows}, which is far more than chance would give. Set aside rows that were not "
            "trained on."
        )
