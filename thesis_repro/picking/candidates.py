"""The independent draws of a sample, as picking sees them: single rows, or whole groups."""

import dataclasses
import functools

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.picking.pool import Pool
from thesis_repro.store.hashing import random_stream


@dataclasses.dataclass(frozen=True, eq=False)
class Candidates:
    """Each candidate is one independent draw, with the one row on which it is ranked and judged.

    The theorem needs a loss of 0 or 1, which a group's mean loss is not. So each group comes with
    one of its rows, drawn at random. Those pairs are independent, and the expected loss on the
    drawn row is the group's mean loss. A group that is picked teaches with all its rows.

    Attributes:
        examples: All the rows.
        judged: The row of each candidate, by its place in the pool.
        seed: The seed of the keys that break ties.
    """

    examples: Examples
    judged: Examples
    seed: int

    @classmethod
    def of(cls, examples: Examples, seed: int) -> "Candidates":
        """Return the rows or the groups of these examples. Their order plays no part."""
        if examples.groups is None:
            return cls(examples, examples, seed)
        units = examples.units
        order = np.lexsort([examples.lots, units, examples.group_lots[units]])
        starts = np.flatnonzero(np.diff(units[order], prepend=-1))
        sizes = np.diff(starts, append=len(order))
        drawn = starts + random_stream(seed, "judged rows").integers(sizes)
        return cls(examples, examples.subset(order[drawn]), seed)

    @functools.cached_property
    def pool(self) -> Pool:
        """This has each candidate's label, and a key from all that the candidate holds."""
        contents = self.judged.fingerprints.view(np.uint64).reshape(-1, 2)
        if self.examples.groups is not None:
            contents = np.column_stack([contents, self.examples.group_lots[self.judged.units]])
        return Pool.of(contents, self.judged.labels(), self.seed)

    def rows_of(self, places: np.ndarray) -> Examples:
        """Return every row of these candidates, in their order, and within a group by a hash."""
        chosen = self.judged.subset(places)
        if self.examples.groups is None:
            return chosen
        units = self.examples.units
        turns = np.full(units.max() + 1, len(places))
        turns[chosen.units] = np.arange(len(places))
        order = np.lexsort([self.examples.lots, turns[units]])
        return self.examples.subset(order[: np.sum(turns[units] < len(places))])

    def subset(self, places: np.ndarray) -> "Candidates":
        """Return only these candidates, each still judged on the same row."""
        return Candidates(self.rows_of(places), self.judged.subset(places), self.seed)
