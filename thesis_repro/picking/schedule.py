"""A schedule says how many examples each round picks, and after which rounds picking may stop."""

import dataclasses
import math

import numpy as np


@dataclasses.dataclass(frozen=True)
class Schedule:
    """A schedule is fixed before any example is seen. It may depend on how many there will be.

    Attributes:
        sizes: The number of examples that each round picks.
        stops: The numbers of rounds after which picking may stop, in rising order. The bound
            divides delta by how many there are, whether or not picking gets that far.
    """

    sizes: tuple[int, ...]
    stops: tuple[int, ...]

    def __post_init__(self) -> None:
        if any(size < 1 for size in self.sizes):
            raise ValueError("Every round must pick at least one example.")
        if not self.stops or list(self.stops) != sorted(set(self.stops)):
            raise ValueError("A schedule needs one stop or more, in rising order.")
        if self.stops[0] < 0 or self.stops[-1] > len(self.sizes):
            raise ValueError(f"A stop must be from 0 to the {len(self.sizes)} rounds.")

    @classmethod
    def growing(
        cls, *, first: int, least: int, growth: float, earliest: int, most: int, stop_count: int
    ) -> "Schedule":
        """Return a schedule whose rounds grow with the number of picks so far.

        Args:
            first: The size of the first round.
            least: The smallest size of a later round.
            growth: A later round picks this share of the picks so far, if that is more.
            earliest: The number of picks at the first stop, or 0 for a stop before any round.
            most: The number of picks at the last stop.
            stop_count: The most stops. They are spread evenly over the logarithm of the picks.
        """
        sizes = [min(first, most)]
        while (total := sum(sizes)) < most:
            sizes.append(min(max(least, math.ceil(growth * total)), most - total))
        stops = set() if earliest else {0}
        wanted = np.geomspace(most, min(earliest or first, most), stop_count - len(stops))
        stops |= {int(place) + 1 for place in np.searchsorted(np.cumsum(sizes), np.rint(wanted))}
        return cls(tuple(sizes), tuple(sorted(stops)))

    def picks_after(self, rounds: int) -> int:
        """Return how many examples have been picked after this many rounds."""
        return sum(self.sizes[:rounds])

    def stopping_at(self, rounds: int) -> "Schedule":
        """Return the schedule with this stop alone, which a replay follows."""
        return Schedule(self.sizes[:rounds], (rounds,))
