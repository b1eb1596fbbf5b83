"""This module counts the examples of a bound so that repeated rows cannot lower it.

Equal rows are honest repeats or oversampling. If they are honest, the risk over all the rows is
the right one, and if not, the risk over the distinct rows. The larger of the two, with the number
of distinct rows for n, is safe either way. Where rows come in groups, a group takes a row's place.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.data.likeness import Likeness
from thesis_repro.data.near_copies import near_copy_groups
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

INDEPENDENT = "independent"
IF_COPIES = "If they were oversampled or augmented, give the data from before that step."

# It counts the errors on some rows, for each of one or more predictors.
ErrorCounter = Callable[[Examples], np.ndarray]
Passes = int | np.ndarray  # one number for all the predictors, or one for each


def if_honest() -> str:
    """Return the advice for equal rows that are independent draws all the same."""
    word = argument("repeats", INDEPENDENT)
    return (
        "If the equal rows are honest repeats (separate cases that happen to be equal, as in a "
        f"survey), give {word}."
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """A sample is the examples that a bound is computed on, with their copies marked."""

    examples: Examples
    is_repeat: np.ndarray  # true for all but one row of each set of copies
    is_seen: np.ndarray  # true where the predictor or its prior saw a copy
    repeats: str | None  # the user's word, which makes every row count
    is_seen_too_often: bool  # for honest repeats, which would be as common among the seen rows
    is_echo: np.ndarray  # true for all but one row of each set of copies inside a group
    seen: Examples | None  # the rows that the predictor or its prior learnt from
    distinct_seen: Examples | None  # one of each set of copies among those, unless it is also here

    @property
    def distinct(self) -> Examples:
        """Return one example of each set of copies."""
        return self.examples.subset(~(self.is_repeat | self.is_echo))

    @functools.cached_property
    def n(self) -> int:
        """Count the independent draws, which is the n of the bound."""
        if self.repeats:
            return self.examples.unit_count
        return self.examples.subset(~self.is_repeat).unit_count

    @property
    def has_copies(self) -> bool:
        """Say whether any row counts for less than it would as an independent draw."""
        return not self.repeats and bool(np.any(self.is_repeat | self.is_seen | self.is_echo))

    def of_class(self, label: int) -> "Sample":
        """Return the rows of one class, which given the labels are independent draws from it."""
        return self.subset(self.examples.labels() == label)

    def subset(self, rows: np.ndarray) -> "Sample":
        """Return the rows at these places in the sample, with their copies still marked."""
        return dataclasses.replace(
            self,
            examples=self.examples.subset(rows),
            is_repeat=self.is_repeat[rows],
            is_seen=self.is_seen[rows],
            is_echo=self.is_echo[rows],
        )

    def readings(self, losses: np.ndarray) -> dict[str, np.ndarray]:
        """Return the loss of each independent draw, for each way of reading the sample's copies.

        One of the readings is the true one, so the largest of their bounds is safe. A row that was
        seen has the largest loss, and a group has the mean loss of its rows.

        Args:
            losses: A loss from 0 to 1 for each row of the examples' arrays.
        """
        own = losses[self.examples.rows]
        counted = {"all": np.ones(len(own), bool)}
        if self.has_copies:
            own = np.where(self.is_seen, 1.0, own)
            counted["distinct"] = ~self.is_repeat
            if self.is_echo.any():
                counted["distinct within groups"] = ~(self.is_repeat | self.is_echo)
        if self.examples.groups is None:
            return {name: own[rows] for name, rows in counted.items()}
        units = self.examples.units
        return {name: _group_means(own[rows], units[rows]) for name, rows in counted.items()}

    def errors(self, count: ErrorCounter, passes: Passes = 1) -> np.ndarray:
        """Count the errors in `passes` * n predictions, so that copies cannot lower the count.

        Args:
            count: Gives the errors on some of the rows, over all passes, for each predictor.
            passes: How often each row is predicted.
        """
        if self.examples.groups is not None:
            return self._errors_of_groups(count, passes)
        if not self.has_copies:
            return count(self.examples)
        of_distinct = self._errors_among(~self.is_repeat, count, passes)
        of_all = of_distinct + self._errors_among(self.is_repeat, count, passes)
        scaled = -(-of_all * self.n // len(self.examples))  # rounded up, in whole numbers
        return np.asarray(np.maximum(of_distinct, scaled))

    def _errors_among(self, part: np.ndarray, count: ErrorCounter, passes: Passes) -> np.ndarray:
        """Count the errors on the marked rows. A row that was seen is an error in every pass."""
        errors = passes * np.sum(part & self.is_seen)
        fresh = self.examples.subset(part & ~self.is_seen)
        if len(fresh):
            errors = errors + count(fresh)
        return np.asarray(errors)

    def _errors_of_groups(self, count: ErrorCounter, passes: Passes) -> np.ndarray:
        """Count the errors where a group's loss is the mean over its rows.

        The result is the largest of three totals: over all the groups, scaled to n; over the groups
        that are no copies; and over those groups without the copies inside them.
        """
        units = self.examples.units
        seen, repeat, echo = self.is_seen, self.is_repeat, self.is_echo
        if self.repeats:
            seen = repeat = echo = np.zeros(len(units), bool)
        sizes = np.bincount(units)[units]
        distinct_sizes = np.bincount(units, weights=~echo)[units]
        # Rows that agree in all of these weigh the same, so one call counts their errors.
        traits = np.column_stack([sizes, distinct_sizes, seen, repeat, echo])
        kinds, places = np.unique(traits, axis=0, return_inverse=True)
        of_all = of_originals = without_echoes = np.zeros(())
        for place, (size, distinct_size, is_seen, is_repeat, is_echo) in enumerate(kinds):
            rows = self.examples.subset(places.ravel() == place)
            errors = passes * len(rows) if is_seen else count(rows)
            of_all = of_all + errors / size * self.n / self.examples.unit_count
            if not is_repeat:
                of_originals = of_originals + errors / size
            if not is_repeat and not is_echo:
                without_echoes = without_echoes + errors / distinct_size
        largest = np.maximum(of_all, np.maximum(of_originals, without_echoes))
        return np.asarray(np.minimum(largest, passes * self.n))


def _group_means(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return the mean loss of each group that has a row. The order of the rows plays no part."""
    order = np.argsort(losses)  # a sum of floats depends on its order
    sizes = np.bincount(units)
    totals = np.bincount(units[order], weights=losses[order])
    return np.minimum(totals[sizes > 0] / sizes[sizes > 0], 1.0)


def require_repeats_word(repeats: str | None) -> None:
    """Refuse any word on repeated rows but the one that there is."""
    if repeats not in (None, INDEPENDENT):
        raise UserError(f"{argument('repeats')} can only be {INDEPENDENT!r}, not {repeats!r}.")


def sample_without_inputs(examples: Examples) -> Sample:
    """Return examples whose inputs are unknown, so that each counts as an independent draw."""
    none = np.zeros(len(examples), bool)
    return Sample(examples, none, none, INDEPENDENT, False, none, None, None)


def sample_of(examples: Examples, seen: Examples | None, repeats: str | None) -> Sample:
    """Find the copies among some examples, and return the examples with those marked.

    Args:
        examples: The rows that the bound is computed on.
        seen: The rows that the predictor or its prior learnt from, if any are known.
        repeats: The user's word that equal rows are independent draws, or None.
    """
    require_repeats_word(repeats)
    comparable = seen if seen and seen.shapes == examples.shapes else None
    own, others = _copy_numbers(examples, comparable)
    is_repeat, is_echo = _repeats_and_echoes(examples, own)
    distinct_seen = None
    if comparable is not None:
        rows = np.sort(_first_places(others))
        distinct_seen = comparable.subset(rows[~np.isin(others[rows], own)])
    return Sample(
        examples=examples,
        is_repeat=is_repeat,
        is_seen=np.isin(own, others),
        repeats=repeats,
        is_seen_too_often=_is_seen_too_often(own, others),
        is_echo=is_echo,
        seen=seen,
        distinct_seen=distinct_seen,
    )


def _copy_numbers(examples: Examples, seen: Examples | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a number for each example and one for each seen row. Copies share their number."""
    sets = [examples] if seen is None else [examples, seen]
    likeness = Likeness(sets)
    # Sorted by a hash, so that the order of the rows plays no part.
    _, first, inverse = np.unique(likeness.keys(), return_index=True, return_inverse=True)
    labels = np.concatenate([each.label_codes for each in sets])[first]
    if examples.y.dtype.kind == "f":
        labels[:] = 0  # a copy's target may have been rounded too

    def read(numbers: np.ndarray) -> np.ndarray:
        return likeness.values(first[numbers])

    classes = len(np.unique(labels)) if examples.y.ndim == 1 else 1
    own_numbers = np.unique(inverse[: len(examples)])
    clusters = near_copy_groups(read, labels, own_numbers, classes, np.argsort(first))
    own, others = np.split(clusters[inverse], [len(examples)])
    return own, others


def _repeats_and_echoes(examples: Examples, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample's `is_repeat` and `is_echo`, given the numbers that copies share."""
    # The row that stands for its copies is picked by a hash, so that no label is favoured.
    if examples.groups is None:
        order = np.lexsort([examples.lots])
        return _is_after_first(numbers, order), np.zeros(len(examples), bool)
    units = examples.units
    order = np.lexsort([examples.lots, units, examples.group_lots[units]])
    # A user's group is a copy only if it has no row of its own.
    original_groups = units[~_is_after_first(numbers, order)]
    numbers_within_groups = numbers * (units.max() + 1) + units
    return ~np.isin(units, original_groups), _is_after_first(numbers_within_groups, order)


def _is_after_first(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Say for each row whether another with its key comes before it in this order."""
    is_later = np.ones(len(keys), bool)
    is_later[order[_first_places(keys[order])]] = False
    return is_later


def _first_places(keys: np.ndarray) -> np.ndarray:
    """Return the place at which each distinct key first occurs."""
    return np.unique(keys, return_index=True)[1]


def _is_seen_too_often(own: np.ndarray, seen: np.ndarray) -> bool:
    """Tell whether more of the `own` rows occur among the `seen` ones than honest repeats would.

    Both arrays have a key for each row. A new row repeats a seen one about as often as a seen row
    repeats another. The test allows for twice that rate, or for half the rate of new rows.
    """
    from scipy import special  # it is slow to import

    _, counts = np.unique(seen, return_counts=True)
    repeated = (counts[counts > 1].sum() + 5) / max(1, len(seen))
    likely = min(1.0, 2 * repeated, (1 + repeated) / 2)
    return bool(special.bdtrc(np.isin(own, seen).sum() - 1, len(own), likely) < 1e-6)
