import math

import pytest

from thesis_repro.reporting.curves import at_accuracy, error_at, reading_levels, shared_levels


def curve(*pairs):
    return {"epochs": [{"complexity": c, "train_error": 0, "test_error": e} for c, e in pairs]}


def test_the_error_is_read_where_the_curve_last_passes_the_level():
    dip = curve((None, 0.0), (1000, 0.1), (1, 0.2), (100, 0.4))
    assert error_at(dip, 10) == pytest.approx(0.3)
    assert error_at(dip, 1000) == pytest.approx(0.1)


def test_a_curve_is_not_read_where_it_does_not_exist():
    control = curve((40, 0.1), (100, 0.3)) | {"augmentation": "control"}
    late = curve((60, 0.1), (200, 0.3))
    assert math.isnan(error_at(late, 48))
    assert shared_levels({"curves": [control]}, [control, late]) == pytest.approx([72, 97])


def test_the_levels_follow_the_control_runs_last_epoch():
    def levels(control):
        other = curve((7, 0)) | {"augmentation": "elastic"}
        return reading_levels({"curves": [other, control | {"augmentation": "control"}]})

    assert levels(curve((900, 0), (100, 0))) == pytest.approx([48, 72, 97])
    assert levels(curve((900, 0), (None, 0))) == []


@pytest.mark.parametrize(
    ("accuracies", "chosen"), [((0.1, 0.38, 0.45, 0.4), 1), ((0.1, 0.45), 1), ((0.1, 0.3, 0.2), 1)]
)
def test_no_epoch_is_read_beyond_the_first_that_reaches_an_accuracy(accuracies, chosen):
    epochs = [{"train_error": 1 - accuracy} for accuracy in accuracies]
    assert at_accuracy({"epochs": epochs}, 0.4) is epochs[chosen]
