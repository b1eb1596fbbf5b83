import pytest

from thesis_repro.reporting.fronts import widest_gap


def points(*pairs):
    return [{"empirical_risk": risk, "published_bound": risk + rest} for risk, rest in pairs]


def test_fronts_are_compared_at_equal_risk_and_only_where_both_exist():
    upper = points((0.001, 0.9), (0.01, 0.5), (0.2, 0.95), (1, 0.3))
    gap = widest_gap(points((0.1, 0.25), (1, 0.2)), upper)
    assert (gap.risk, gap.upper, gap.size) == pytest.approx((0.1, 0.4, 0.15))
    assert widest_gap(upper, points((0.1, 0.25), (1, 0.2))).size == pytest.approx(-0.1)
    assert widest_gap(points((0.0001, 0.1)), upper) is None
