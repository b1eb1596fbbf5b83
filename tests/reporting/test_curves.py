import pytest

from thesis_repro.reporting.curves import error_at, shared_levels


def curve(*pairs):
    return {"epochs": [{"complexity": c, "train_error": 0, "test_error": e} for c, e in pairs]}


def test_the_error_is_read_where_the_curve_last_passes_the_level():
    dip = curve((None, 0.0), (1000, 0.1), (1, 0.2), (100, 0.4))
    assert error_at(dip, 10) == pytest.approx(0.3)
    assert error_at(dip, 1000) == pytest.approx(0.1)
    assert error_at(dip, 1e9) == 0.4


def test_shared_levels_lie_on_every_curve():
    levels = shared_levels([curve((1, 0), (15, 0)), curve((90, 0), (10, 0))])
    assert len(levels) == 3
    assert 10 < min(levels) < max(levels) < 15
    assert shared_levels([curve((1, 0), (2, 0)), curve((3, 0), (4, 0))]) == []
    assert shared_levels([curve((1, 0), (2, 0)), curve((None, 0))]) == []
