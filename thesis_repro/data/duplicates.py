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
from thesis_repro.data.likeness import Likeness
from thesis_repro.data.near_copies import near_copy_groups
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

INDEPENDENT = "independent"
IF_COPIES = "If they were oversampled or augmented, give the data from before that step."


def if_honest() -> str:
    """Return the advice for equal rows that are independent draws all the same."""
    word = argument("repeats", INDEPENDENT)
    return f"If equal rows are honest repeats, as in a survey, say {word}."


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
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
        """One example of each set of copies."""
        return self.examples.subset(~(self.is_repeat | self.is_echo))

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
        return dataclasses.replace(
            self,
            examples=self.examples.subset(rows),
            is_repeat=self.is_repeat[rows],
            is_seen=self.is_seen[rows],
            is_echo=self.is_echo[rows],
        )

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
        raise UserError(f"{argument('repeats')} can only be {INDEPENDENT!r}, not {repeats!r}.")
    comparable = seen and seen.shapes == examples.shapes
    sets = [examples, seen] if seen and comparable else [examples]
    likeness = Likeness(sets)
    # Sorted by a hash, so that the order of the rows plays no part.
    _, first, inverse = np.unique(likeness.keys(), return_index=True, return_inverse=True)
    labels = np.concatenate([each.label_codes for each in sets])[first]
    if examples.y.dtype.kind == "f":
        labels[:] = 0  # a copy's target may have been rounded too

    def read(numbers: np.ndarray) -> np.ndarray:
        return likeness.values(first[numbers])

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
    distinct_seen = None
    if seen and comparable:
        rows = np.sort(np.unique(others, return_index=True)[1])
        distinct_seen = seen.subset(rows[~np.isin(others[rows], own)])
    return Sample(
        examples,
        is_repeat,
        np.isin(own, others),
        repeats,
        _is_seen_too_often(own, others),
        is_echo,
        seen,
        distinct_seen,
    )


def _is_seen_too_often(own: np.ndarray, seen: np.ndarray) -> bool:
    """Tell whether more of the `own` rows occur among the `seen` ones than honest repeats would.

    Both arrays have a key for each row. A new row repeats a seen one about as often as a seen row
    repeats another. The test allows for twice that rate, or for half the rate of new rows.
    """
    counts = np.unique(seen, return_counts=True)[1]
    repeated = (counts[counts > 1].sum() + 5) / max(1, len(seen))
    likely = min(1.0, 2 * repeated, (1 + repeated) / 2)
    return bool(special.bdtrc(np.isin(own, seen).sum() - 1, len(own), likely) < 1e-6)
