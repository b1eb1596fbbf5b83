"""A printed number claims only what was proved, and agrees with the verdict."""

import operator
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thesis_repro.summary.release.amounts import Scale, confidence_text

RATE, ERROR, COST = Scale("%", True), Scale("%", False), Scale("", False)
CHANGE, CHANGE_IN_COST = Scale("%", False, True), Scale("", False, True)


@pytest.mark.parametrize(
    ("scale", "observed", "guaranteed", "limits", "expected"),
    [
        (RATE, 0.83, 0.8, [0.8], ("83.0%", "80.0%")),
        (RATE, 0.83, 0.7, [0.7], ("83.0%", "70.0%")),  # this float is below seven tenths
        (RATE, 0.83, 0.79999, [0.8], ("83.0%", "79.9%")),
        (RATE, 0.83, 0.80057, [0.8005], ("83.00%", "80.05%")),
        (RATE, 0.79996, 0.75, [0.8], ("79.996%", "75.000%")),
        (RATE, 1 - 0.7, 0.25, [0.3], ("30.0%", "25.0%")),
        (RATE, 0.9996, 0.95, [], ("99.96%", "95.00%")),
        (RATE, 1.0, 0.999712, [], ("100.000%", "99.971%")),
        (ERROR, 0.05, 0.08, [0.08], ("5.0%", "8.0%")),  # this float is above 0.08
        (ERROR, 0.05, 0.080001, [0.08], ("5.0%", "8.1%")),
        (ERROR, 0.00004, 0.0000612, [], ("0.0040%", "0.0062%")),
        (CHANGE, -0.02, -0.00699, [0], ("-2.0 points", "-0.6 points")),
        (CHANGE, -0.02, -0.0001, [0], ("-2.0 points", "0.0 points")),
        (CHANGE, 2e-16, 0.0123, [0], ("0.0 points", "+1.3 points")),
        (CHANGE_IN_COST, -1.5, 0.2501, [], ("-1.50", "+0.26")),
        (COST, 1_000_000.4, 1_234_567.1, [], ("1,000,000", "1,234,568")),
        (COST, 1e-9, 1.231e-9, [], ("0.00000000100", "0.00000000124")),
    ],
)
def test_numbers_are_written_as_a_reader_expects(scale, observed, guaranteed, limits, expected):
    shown = scale.for_reader(observed, guaranteed, [scale.amount(each) for each in limits])
    assert tuple(map(scale.text, shown)) == expected


@given(
    scale=st.sampled_from([RATE, ERROR, COST, CHANGE]),
    limit=st.floats(0, 1) | st.integers(0, 1000).map(lambda count: count / 1000),
    offset=st.sampled_from([0, 1e-16, 1e-12, 1e-5, 0.01, 1e300]),
    sign=st.sampled_from([-1, 1]),
)
def test_a_guarantee_is_safe_and_keeps_its_verdict(scale, limit, offset, sign):
    guaranteed = limit + sign * offset
    _, shown = scale.for_reader(None, guaranteed, [scale.amount(limit)])
    factor = 100 if scale.unit == "%" else 1
    printed = Fraction(scale.number(shown).replace(",", "")) / factor
    meets = operator.ge if scale.higher_is_better else operator.le
    assert meets(guaranteed, float(printed))
    assert meets(printed, Fraction(Decimal(repr(limit)))) == meets(guaranteed, limit)


def test_the_confidence_is_never_rounded():
    assert [confidence_text(delta) for delta in (0.05, 0.1, 0.001)] == ["95%", "90%", "99.9%"]
    assert confidence_text(1e-40) == f"99.{'9' * 38}%"
