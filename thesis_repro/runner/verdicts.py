"""This module judges a claim on its entry's result, on other seeds and under other settings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from thesis_repro.lab.results import Result
from thesis_repro.reporting.outcomes import PASSES, ClaimVerdict, ReadingVerdict, Verdict
from thesis_repro.runner.ablations.model import Kind
from thesis_repro.runner.ablations.plans import plan_of
from thesis_repro.runner.claims.criteria import Criterion
from thesis_repro.runner.claims.model import Claim
from thesis_repro.runner.claims.reasons import reason_for
from thesis_repro.summary.tables import significant

# Fewer seeds than this cannot tell a reversed effect from bad luck.
_SEEDS_TO_CONTRADICT = 3


class Rerun(NamedTuple):
    """A rerun is the value of one reading of a claim under one variant of an ablation."""

    ablation: str
    kind: Kind
    label: str
    value: float  # NaN if that run never came to what the claim describes


def reruns_in(ablation: Result) -> Iterator[tuple[str, Rerun]]:
    """Yield each value of an ablation but the default run's, with the id of its reading."""
    for run in ablation["runs"][1:]:
        for id, value in run["values"].items():
            number = math.nan if value is None else value
            yield id, Rerun(ablation["id"], run["kind"], run["label"], number)


def judge(claim: Claim, result: Result, reruns: Mapping[str, Sequence[Rerun]]) -> ClaimVerdict:
    """Return the verdict on a claim. `reruns` are the ablations' values by the id of a reading."""
    readings = [_judge_reading(each, result, reruns.get(each.id, ())) for each in claim.readings]
    verdicts = {reading.verdict for reading in readings}
    verdict: Verdict
    if len(verdicts) == 1:
        (verdict,) = verdicts
    elif verdicts.intersection(PASSES):
        verdict = "conditional"
    else:
        verdict = "not_matched"
    return _verdict(claim, verdict, readings, reason_for(claim.id, verdict))


def not_run(claim: Claim, obstacle: str) -> ClaimVerdict:
    """Return the verdict on a claim whose entry has no current result, with the reason why."""
    readings = []
    for each in claim.readings:
        source = each.criterion.reported, each.criterion.range_text
        readings.append(ReadingVerdict(each.id, each.reading, *source, None, [], "not_run"))
    return _verdict(claim, "not_run", readings, obstacle)


def _verdict(
    claim: Claim, verdict: Verdict, readings: Sequence[ReadingVerdict], reason: str
) -> ClaimVerdict:
    kind = claim.criterion.kind
    return ClaimVerdict(claim.id, claim.text, kind, verdict, readings, reason, claim.revised)


def _judge_reading(reading: Claim, result: Result, reruns: Sequence[Rerun]) -> ReadingVerdict:
    """Return the verdict of most seeds on one reading, qualified by the other settings tried."""
    value = reading.measure(result)
    seeds = reading.measure_each_seed(result)
    seeds += [rerun.value for rerun in reruns if rerun.kind == "seed"]
    criterion = reading.criterion.allowing_for(seeds)
    # A departure goes against the sources, so it is evidence neither for them nor against them.
    others = [r for r in reruns if r.kind in ("setting", "undo") and not math.isnan(r.value)]
    failing = [r for r in others if r.kind == "setting" and not criterion.accepts(r.value)]
    verdict: Verdict
    depends_on: list[str] = []
    if all(math.isnan(each) for each in seeds):
        verdict, evidence = "untested", ""
    elif 2 * sum(map(criterion.accepts, seeds)) > len(seeds):
        ablations = [rerun.ablation for rerun in failing]
        if reading.rests_on:
            ablations.append(reading.rests_on)
        verdict = "conditional" if ablations else "reproduced"
        depends_on = list(dict.fromkeys(plan_of(id).subject for id in ablations))
        evidence = _worst_of_each_ablation(failing, criterion)
    else:
        values = [*seeds, *(rerun.value for rerun in others)]
        is_reversed = all(each <= criterion.reversed_at for each in values)
        has_seeds = len(seeds) >= _SEEDS_TO_CONTRADICT
        verdict = "contradicted" if is_reversed and has_seeds else "not_matched"
        evidence = _nearest(others, criterion)
    return ReadingVerdict(
        reading.id,
        reading.reading,
        criterion.reported,
        criterion.range_text,
        _or_none(value),
        [_or_none(each) for each in seeds],
        verdict,
        depends_on,
        evidence,
    )


def _worst_of_each_ablation(failing: Sequence[Rerun], criterion: Criterion) -> str:
    """Return a sentence on each ablation that fails a claim, with its value furthest off."""
    by_miss = sorted(failing, key=lambda rerun: criterion.miss(rerun.value))
    worst = {rerun.ablation: rerun for rerun in by_miss}
    return " ".join(f"{_describe(rerun)}." for rerun in worst.values())


def _nearest(others: Sequence[Rerun], criterion: Criterion) -> str:
    """Return a sentence on the setting that comes nearest to the range, if any was tried."""
    if not others:
        return ""
    nearest = min(others, key=lambda rerun: criterion.miss(rerun.value))
    if criterion.accepts(nearest.value):
        return f"{_describe(nearest)}, which is in the range."
    return f"{_describe(nearest)}, the nearest of {len(others)} tried."


def _describe(rerun: Rerun) -> str:
    return f"With {rerun.label} it is {significant(rerun.value)} ({rerun.ablation})"


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
