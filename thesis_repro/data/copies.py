"""The examples that a bound is computed on, counted so that repeated rows cannot lower it.

Equal rows are honest repeats or oversampling. If they are honest, the risk over all the rows is
the right one, and if not, the risk over the distinct rows. The larger of the two, with the number
of distinct rows for n, is safe either way. Where rows come in groups, a group takes a row's place.
"""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from scipy import special

from thesis_repro.data.examples import Examples
from thesis_repro.data.near_copies import near_copy_groups
from thesis_repro.errors import UserError

INDEPENDENT = "independent"


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    examples: Examples
    is_repeat: np.ndarray  # true for all but one row of each set of copies
    is_seen: np.ndarray  # true where the predictor or its prior saw a copy
    repeats: str | None  # the user's word, which makes every row count
    is_seen_too_often: bool  # for honest repeats, which would be as common among the seen rows
    is_echo: np.ndarray  # true for all but one row of each set of copies inside a group

    @functools.cached_property
    def n(self) -> int:
        return (self.examples if self.repeats else self.examples.subset(~self.is_repeat)).unit_count

    @property
    def has_copies(self) -> bool:
        """Whether any row counts for less than it would as an independent draw."""
        return not self.repeats and bool(np.any(self.is_repeat | self.is_seen | self.is_echo))

    def of_class(self, label: int) -> "Sample":
        """Given the labels, these are independent draws from that class."""
        rows = self.examples.labels() == label
        parts = self.examples.subset(rows), self.is_repeat[rows], self.is_seen[rows]
        return Sample(*parts, self.repeats, self.is_seen_too_often, self.is_echo[rows])

    def errors(self, count: Callable[[Examples], np.ndarray], passes: int = 1) -> np.ndarray:
        """Errors in `passes` * n predictions. `count` gives those of some rows, by predictor."""
        if self.examples.groups is not None:
            return self._errors_of_groups(count, passes)
        if not self.has_copies:
            return count(self.examples)
        totals = []
        for part in (~self.is_repeat, self.is_repeat):
            fresh = self.examples.subset(part & ~self.is_seen)
            totals.append(passes * np.sum(part & self.is_seen) + (count(fresh) if fresh else 0))
        scaled = -(-sum(totals) * self.n // len(self.examples))  # rounded up
        return np.asarray(np.maximum(totals[0], scaled))

    def _errors_of_groups(self, count: Callable[[Examples], np.ndarray], passes: int) -> np.ndarray:
        """A group's loss is the mean over its rows, with or without the copies among them."""
        units = self.examples.units
        marks = [each & (not self.repeats) for each in (self.is_seen, self.is_repeat, self.is_echo)]
        sizes = np.bincount(units)[units], np.bincount(units, ~marks[2])[units]
        kinds, places = np.unique(np.column_stack([*sizes, *marks]), axis=0, return_inverse=True)
        honest = first = distinct = np.zeros(())
        for place, (size, distinct_size, is_lost, is_repeat, is_echo) in enumerate(kinds):
            rows = self.examples.subset(places.ravel() == place)
            errors = passes * len(rows) if is_lost else count(rows)
            honest = honest + errors / size * self.n / self.examples.unit_count
            first = first + errors / size * (not is_repeat)
            distinct = distinct + errors / distinct_size * (not (is_repeat or is_echo))
        return np.asarray(
            np.minimum(np.maximum(honest, np.maximum(first, distinct)), passes * self.n)
        )


def sample_of(examples: Examples, seen: Examples | None, repeats: str | None) -> Sample:
    """`seen` has the rows that the predictor or its prior learnt from."""
    if repeats not in (None, INDEPENDENT):
        raise UserError(f"--repeats can only be {INDEPENDENT!r}, not {repeats!r}.")
    comparable = seen and seen.shapes == examples.shapes
    sets = [examples, seen] if seen and comparable else [examples]
    # Sorted by fingerprint, so that the order of the rows plays no part.
    prints = np.concatenate([each.fingerprints for each in sets])
    _, first, inverse = np.unique(prints, return_index=True, return_inverse=True)
    labels = np.concatenate([each.label_codes for each in sets])[first]
    if examples.y.dtype.kind == "f":
        labels[:] = 0  # a copy's target may have been rounded too

    def read(numbers: np.ndarray) -> np.ndarray:
        rows = first[numbers]
        is_own = rows < len(examples)
        found = np.empty((len(rows), examples.flat(slice(1)).size), np.float32)
        found[is_own] = examples.flat(rows[is_own])
        found[~is_own] = sets[-1].flat(rows[~is_own] - len(examples))
        return found

    classes = len(np.unique(labels)) if examples.y.ndim == 1 else 1
    clusters = near_copy_groups(read, labels, np.unique(inverse[: len(examples)]), classes)
    own, others = np.split(clusters[inverse], [len(examples)])
    # The row that stands for its copies is picked by a hash, so that no label is favoured.
    lots = examples.lots
    if examples.groups is not None:
        lots = examples.group_lots[examples.units]
    order = np.lexsort([lots] if examples.groups is None else [examples.lots, examples.units, lots])
    is_repeat = np.ones(len(examples), bool)
    is_repeat[order[np.unique(own[order], return_index=True)[1]]] = False
    is_echo = np.full(len(examples), examples.groups is not None)
    if examples.groups is not None:
        pairs = own * (examples.units.max() + 1) + examples.units
        is_echo[order[np.unique(pairs[order], return_index=True)[1]]] = False
        # A user's group is a copy only if it has no row of its own.
        is_repeat = ~np.isin(examples.units, examples.units[~is_repeat])
    is_seen, counts = np.isin(own, others), np.unique(others, return_counts=True)[1]
    likely = min(1.0, (2 * counts[counts > 1].sum() + 10) / max(1, len(others)))
    too_often = bool(special.bdtrc(is_seen.sum() - 1, len(own), likely) < 1e-6)
    return Sample(examples, is_repeat, is_seen, repeats, too_often, is_echo)
