"""Say in plain sentences whether each requirement is proved, and if not, what would settle it."""

import dataclasses
from collections.abc import Sequence

from thesis_repro.errors import counted
from thesis_repro.summary.release.rows import WHOLE, Check, Row, has_slices, worst_first
from thesis_repro.summary.user_text import shortened

_MOST_CASES = 3
_LONGEST_NAME = 60
# From fewer examples than this, an observed value says too little to call more of them useless.
_FEW_EXAMPLES = 30


@dataclasses.dataclass(frozen=True)
class Ruling:
    """A ruling tells the reader about one requirement, in all the slices that it covers.

    Attributes:
        is_met: Whether it is proved in all of them.
        demand: The sentence that says what it asks for.
        reason: The sentences that say how it fared.
        cases: Where it covers several slices, a paragraph on each of its worst failures.
    """

    is_met: bool
    demand: str
    reason: str
    cases: Sequence[str] = ()

    @property
    def status(self) -> str:
        """These words go before the demand."""
        return "Proved" if self.is_met else "Not proved"


def headline(rulings: Sequence[Ruling], first_row: Row, confidence: str) -> str:
    """Return the verdict on the whole evaluation, or without requirements its first guarantee."""
    if not rulings:
        return (
            f"With {confidence} confidence, {_subject(first_row)} is {first_row.guaranteed_text}. "
            "No requirement was set, so there is nothing to pass or fail."
        )
    count, failures = len(rulings), sum(not ruling.is_met for ruling in rulings)
    if not failures:
        which = "the" if count == 1 else "every"
        return f"Passed: {which} requirement is proved with {confidence} confidence."
    which = "the requirement" if count == 1 else f"{failures} of the {count} requirements"
    if failures == count > 1:
        return f"Not passed: no requirement could be proved with {confidence} confidence."
    return f"Not passed: {which} could not be proved with {confidence} confidence."


def rulings_on(requirements: Sequence[str], rows: Sequence[Row], noun: str) -> list[Ruling]:
    """Return a ruling on each requirement. The `noun` is "example", or "group" if those count."""
    covered: dict[str, list[Row]] = {requirement: [] for requirement in requirements}
    for row in rows:
        for check in row.checks:
            covered[check.requirement].append(dataclasses.replace(row, checks=[check]))
    is_sliced = has_slices(rows)
    return [
        _ruling_on_one(own[0], noun, is_sliced) if len(own) == 1 else _ruling_on_many(own, noun)
        for own in covered.values()
    ]


def in_brief(row: Row, check: Check, noun: str) -> str:
    """Return why a requirement is not proved in a row, in the few words that fit a table."""
    if check.more_examples:
        return f"needs about {counted(check.more_examples, f'more {noun}')}"
    if row.observed is None:
        return f"the {noun}s for it are missing"
    return "the observed value falls short" if row.falls_short(check) else "too close to call"


def _ruling_on_one(row: Row, noun: str, is_sliced: bool) -> Ruling:
    """Return the ruling on a requirement that covers one row, whose only check it is."""
    demand = f"{_demand(row)} in {_place(row)}." if is_sliced else f"{_demand(row)}."
    if row.has_failed:
        return Ruling(False, demand, _failure(row, noun, "The"))
    reason = f"The guarantee is {row.guaranteed_text}, and {row.observed_text} was observed."
    return Ruling(True, demand, reason)


def _ruling_on_many(rows: Sequence[Row], noun: str) -> Ruling:
    """Return the ruling on a requirement that covers the whole test set and every slice."""
    whole, *slices = rows
    demand = f"{_demand(whole)}, overall and in every slice."
    failed = worst_first([row for row in slices if row.has_failed])
    if not failed and not whole.has_failed:
        weakest = worst_first(rows)[0]
        reason = f"The weakest guarantee is {weakest.guaranteed_text}, in {_place(weakest)}."
        return Ruling(True, demand, reason)

    some = f"{len(failed):,} of the {counted(len(slices), 'slice')}"
    if len(failed) == len(slices):
        some = "any slice"
    if not failed:
        reason = "It is proved in every slice, but not overall."
    elif whole.has_failed:
        reason = f"It is not proved overall, nor in {some}."
    else:
        reason = f"It is proved overall, but not in {some}."
    if len(failed) > _MOST_CASES:
        reason += f" {_tally(failed, noun)} The worst {_MOST_CASES} slices are below."
    shown = ([whole] if whole.has_failed else []) + failed[:_MOST_CASES]
    cases = [_failure(row, noun, f"In {_place(row)}, the") for row in shown]
    return Ruling(False, demand, reason, cases)


def _tally(failed: Sequence[Row], noun: str) -> str:
    """Return a sentence on how many of the failed slices more examples could settle."""
    short = sum(row.falls_short(row.checks[0]) for row in failed)
    if not short:
        return f"They have too few {noun}s: no observed value falls short."
    if short == len(failed):
        return "In each of them the observed value itself falls short."
    return (
        f"The observed value itself falls short in {counted(short, 'slice')}, and the other "
        f"failures are for want of {noun}s."
    )


def _failure(row: Row, noun: str, opening: str) -> str:
    """Return how near a row came to its one requirement, and what would settle it."""
    (check,) = row.checks
    if row.observed is None:
        return (
            f"{opening} metric could not be measured, because the {noun}s that it needs are "
            f"missing. The guarantee is only {row.guaranteed_text}."
        )
    nearness = f"{opening} guarantee is {row.guaranteed_text}, which {_miss(row, check)}."
    observed = f"The observed {row.observed_text}"
    if check.more_examples:
        more = counted(check.more_examples, f"more {noun}")
        source = "like these" if row.slice == WHOLE else "from this slice"
        cure = f"{observed} is good enough, and about {more} {source} should prove it."
    elif row.falls_short(check) and row.n < _FEW_EXAMPLES:
        few = counted(row.n, noun)
        cure = f"{observed} itself falls short, but it rests on only {few}, so more may change it."
    elif row.falls_short(check):
        cure = f"{observed} itself falls short, so more {noun}s like these would not help."
    else:
        cure = f"{observed} is too close to the limit for any practical number of {noun}s to help."
    return f"{nearness} {cure}"


def _miss(row: Row, check: Check) -> str:
    distance = abs(check.limit - row.guaranteed)
    if not distance:
        return "only touches the limit"
    return f"misses by {row.scale.distance_text(distance)}"


def _demand(row: Row) -> str:
    return f"{_subject(row)} must be {row.required_text(row.checks[0])}"


def _subject(row: Row) -> str:
    return "the change in error" if row.scale.is_change else shortened(row.metric, _LONGEST_NAME)


def _place(row: Row) -> str:
    if row.slice == WHOLE:
        return "the whole test set"
    return f"the slice '{shortened(row.slice, _LONGEST_NAME)}'"
