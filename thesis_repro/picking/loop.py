"""Pick examples in rounds, and learn from the picks alone.

This is Pick-to-Learn (Paccagnan, Campi and Garatti 2023), with a fixed number of picks in each
round. The compression set of a stop is its picks, and the other examples that its model gets wrong.
The bound needs one property, which Campi and Garatti (2023) call preference: on any part of the
pool that contains the compression set, every round picks the same examples again.

That holds if an example's rank depends only on that example, the seed and the earlier picks. The
first b of a set are then also the first b of any subset that contains them. Copies have equal ranks
and are picked one by one, so the same goes for a pool with repeats.
"""

import dataclasses
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from thesis_repro.metrics.loss import Loss
from thesis_repro.picking.pool import Layout, Pool
from thesis_repro.picking.ranking import Ranking, margins_of
from thesis_repro.picking.schedule import Schedule
from thesis_repro.progress import track

Model_co = TypeVar("Model_co", covariant=True)


class Student(Protocol[Model_co]):
    """A student learns from the picks, and scores the pool for the next round.

    It knows the pool's examples by their places. What it learns must be a function of the picks'
    contents in their order, its seed and any prefix. It must not depend on the places' numbers, on
    the size of the pool, or on any example that is not picked.
    """

    @property
    def block_size(self) -> int:
        """This is how many examples it scores at once."""

    def start(self, layout: Layout) -> None:
        """Become the first predictor. Features of single examples may be computed by `layout`."""

    def update(self, picks: np.ndarray) -> None:
        """Learn from all the picks so far. Those of the last round come last."""

    def score(self, places: np.ndarray) -> np.ndarray:
        """Return a row of scores for each example of one of the layout's blocks."""

    def export(self) -> Model_co:
        """Return the present predictor as a model that later updates leave as it is.

        Exporting must not change what later updates do.
        """


class Stop(NamedTuple):
    """This is how picking stood at one of the schedule's stops, by the student's own scores."""

    rounds: int
    picks: int
    errors: int  # among the examples that were not picked

    @property
    def size(self) -> int:
        """Return the size of the compression set, with which the bound grows."""
        return self.picks + self.errors


@dataclasses.dataclass(frozen=True, eq=False)
class Picked(Generic[Model_co]):
    """This is the outcome of picking, at the stop with the smallest compression set.

    Attributes:
        model: The student's export at that stop. A bound must count this model's own errors, since
            rounding may set them apart from those of the student's scores.
        picks: The places of the picks, in the order in which they were picked.
        rounds: The number of rounds up to that stop.
        stops: Every stop that was reached.
    """

    model: Model_co
    picks: np.ndarray
    rounds: int
    stops: list[Stop]


def pick(
    student: Student[Model_co],
    pool: Pool,
    loss: Loss,
    ranking: Ranking,
    schedule: Schedule,
    patience: int | None = None,
) -> Picked[Model_co]:
    """Follow the schedule, and return the stop with the fewest picks and errors.

    The bound pays for every stop of the schedule, so any of them may be chosen and any skipped.
    Picking ends once no later stop can be the best, or after `patience` stops in a row were not.
    """
    layout = pool.layout(student.block_size)
    student.start(layout)
    picks = np.zeros(0, np.intp)
    stops: list[Stop] = []
    for rounds in track(range(schedule.stops[-1] + 1), "picking"):
        margins = margins_of(loss, layout.map(student.score), pool.labels)
        others = np.setdiff1d(np.arange(len(pool)), picks)
        if rounds in schedule.stops:
            stops.append(Stop(rounds, len(picks), int(np.sum(~(margins[others] > 0)))))
            best = min(stops, key=lambda stop: stop.size)
            if best.rounds == rounds:
                model = student.export()
            if _is_time_to_end(schedule, stops, best, patience):
                break
        first = first_ranked(pool, others, margins, ranking)[: schedule.sizes[rounds]]
        picks = np.concatenate([picks, first])
        student.update(picks)
    return Picked(model, picks[: best.picks], best.rounds, stops)


def first_ranked(
    pool: Pool, places: np.ndarray, margins: np.ndarray, ranking: Ranking
) -> np.ndarray:
    """Return these places in the ranking's order. Keys break ties, and a NaN comes last."""
    own = margins[places]
    priorities = np.where(np.isnan(own), np.inf, ranking(own, pool.lots[places]))
    return places[np.lexsort([pool.keys[places], priorities])]


def _is_time_to_end(
    schedule: Schedule, stops: list[Stop], best: Stop, patience: int | None
) -> bool:
    later = schedule.stops[len(stops) :]
    if not later or schedule.picks_after(later[0]) >= best.size:
        return True
    return patience is not None and len(stops) - 1 - stops.index(best) >= patience
