"""The rules that turn values into verdicts, on made-up claims."""

import collections
import dataclasses
import math
from operator import itemgetter

import pytest

from thesis_repro.reporting.outcomes import ClaimVerdict, ReadingVerdict
from thesis_repro.runner.claims.criteria import difference, stated
from thesis_repro.runner.claims.model import Claim, Reading, with_two_readings
from thesis_repro.runner.claims.reasons import REASONS, UNKNOWN
from thesis_repro.runner.claims.register import CLAIMS, claims_matching
from thesis_repro.runner.claims.statements import STATEMENTS, Statement
from thesis_repro.runner.statement_verdicts import judge_statement
from thesis_repro.runner.verdicts import Rerun, judge

EFFECT = Claim("fig0/gain", "", difference(1, "tighter"), itemgetter("value"))
NUMBER = Claim("fig0/size", "", stated(10, 0.5), itemgetter("value"))


def verdict_on(claim, seeds, **others):
    first, *rest = seeds
    reruns = [Rerun("ablation.seeds1", "seed", "", value) for value in rest]
    reruns += [Rerun("ablation.radius", kind, "--x=1", value) for kind, value in others.items()]
    return judge(claim, {"value": first}, {claim.id: reruns})


@pytest.mark.parametrize(
    ("seeds", "others", "verdict"),
    [
        ([2], {}, "reproduced"),
        ([0, 2, 2], {}, "reproduced"),
        ([2, 0, 0], {}, "not_matched"),
        ([2, 0], {}, "not_matched"),
        ([2, math.nan, math.nan], {}, "not_matched"),
        ([math.nan], {}, "untested"),
        ([2], {"setting": 0}, "conditional"),
        ([2], {"setting": math.nan, "departure": 0, "undo": 0}, "reproduced"),
        ([0], {"setting": 2}, "not_matched"),
        ([0, 0, 0], {"setting": 0}, "not_matched"),
        ([-2, -2], {"setting": -2}, "not_matched"),
        ([-2, -2, -2], {"setting": 0}, "not_matched"),
        ([-2, -2, -2], {"setting": -2, "departure": 2}, "contradicted"),
    ],
)
def test_an_effect_has_the_verdict_of_most_seeds_and_of_the_settings(seeds, others, verdict):
    assert verdict_on(EFFECT, seeds, **others).verdict == verdict


@pytest.mark.parametrize(
    ("seeds", "tolerance", "verdict"),
    [
        ([10.4], "9.5 to 10.5", "reproduced"),
        ([11], "9.5 to 10.5", "not_matched"),
        ([11, 11.2, 12], "8.5 to 11.5", "reproduced"),
        ([11, 12, 12], "8.5 to 11.5", "not_matched"),
        ([-5, -5, -5], "9.5 to 10.5", "not_matched"),
    ],
)
def test_a_numbers_range_is_its_rounding_and_the_spread(seeds, tolerance, verdict):
    found = verdict_on(NUMBER, seeds)
    assert (found.readings[0].tolerance, found.verdict) == (tolerance, verdict)


def test_a_claim_whose_setting_was_chosen_for_it_is_conditional():
    found = verdict_on(dataclasses.replace(EFFECT, rests_on="ablation.shift"), [2])
    assert found.verdict == "conditional"
    assert "large translations" in found.depends_on[0]


def test_a_failure_names_a_setting_that_matches_and_admits_what_is_unknown():
    found = verdict_on(NUMBER, [20], setting=10)
    assert found.readings[0].evidence.startswith("With --x=1 it is 10 (ablation.radius), which is")
    assert found.reason == UNKNOWN


@pytest.mark.parametrize(
    ("values", "verdict", "only"),
    [((2, 2), "reproduced", None), ((0, 2), "conditional", "b"), ((0, 0), "not_matched", None)],
)
def test_a_claim_with_two_readings_needs_both(values, verdict, only):
    readings = Reading("a", itemgetter(0)), Reading("b", itemgetter(1))
    claim = with_two_readings("fig0/x", "", EFFECT.criterion, *readings)
    found = judge(claim, dict(enumerate(values)), {})
    assert (found.verdict, found.only_reading) == (verdict, only)


def statement_with(here, there):
    def claim(id, verdict):
        depends_on = ["the rate"] if verdict == "conditional" else []
        reading = ReadingVerdict(id, "", "", "", 0, [], verdict, depends_on)
        return ClaimVerdict(id, "", "effect", verdict, [reading])

    claims = [claim(f"a/{i}", each) for i, each in enumerate(here.split())] + [claim("b/0", there)]
    found = judge_statement(Statement("ch1", "", {"here": "a/*", "there": "b/*"}), claims)
    return f"{found.verdict}. {found.sentence}".strip()


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        ("reproduced", "reproduced", "holds."),
        ("conditional", "reproduced", "holds conditionally. It depends on the rate."),
        ("reproduced", "untested", "holds in part. It holds here. It is untested there."),
        (
            "reproduced not_matched",
            "not_matched",
            "holds in part. It holds in 1 of 2 cases here. It is not matched there.",
        ),
        (
            "reproduced untested",
            "reproduced",
            "holds in part. It holds in 1 of 2 cases (1 untested) here. It holds there.",
        ),
        ("not_matched", "contradicted", "not matched."),
        ("contradicted", "contradicted", "contradicted."),
        ("reproduced", "not_run", "not run."),
    ],
)
def test_a_statement_says_which_part_holds_and_on_what(here, there, expected):
    assert statement_with(here, there) == expected


def test_each_claim_counts_once_and_only_effects_decide_statements():
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
    parts = [patterns for statement in STATEMENTS for patterns in statement.parts.values()]
    deciding = [claim for patterns in parts for claim in claims_matching(patterns)]
    assert set(collections.Counter(claim.id for claim in deciding).values()) == {1}
    assert {claim.criterion.kind for claim in deciding} == {"effect"}
    assert [
        each for each in " ".join([*parts, *REASONS]).split() if not claims_matching(each)
    ] == []
