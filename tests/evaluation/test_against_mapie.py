"""The threshold that `evaluate` chooses, against MAPIE's for the same guarantee."""

import numpy as np
import pytest
from scipy import special

from thesis_repro import evaluate

risk_control = pytest.importorskip("mapie.risk_control")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# The first is MAPIE's default, which in 1.6 proves nothing unless some score reaches 0.99.
METHODS = "bonferroni_holm", "bonferroni"


def mapies_threshold(p, y, required, method):
    controller = risk_control.BinaryClassificationController(
        lambda given: np.column_stack([1 - given, given]),
        list(required),
        list(required.values()),
        confidence_level=0.95,
        best_predict_param_choice="recall",
        fwer_method=method,
    )
    return controller.calibrate(p, y).best_predict_param


def recall_at(threshold, p, y):
    return 0 if threshold is None else np.mean(p[y == 1] >= threshold)


@pytest.mark.parametrize("required", [{"precision": 0.8}, {"precision": 0.72, "recall": 0.6}])
@pytest.mark.parametrize(("least", "most"), [(0, 1), (0.4, 0.6), (0, 0.1)])
def test_it_succeeds_as_often_as_mapie_and_finds_as_many_positives(least, most, required):
    rng = np.random.default_rng(0)
    require = [f"{metric}>={limit}" for metric, limit in required.items()]
    ours, theirs = [], []
    for _ in range(5):
        y = rng.integers(2, size=1000)
        p = least + (most - least) * special.expit(1.5 * rng.normal(1.5 * y - 0.75))
        result = evaluate(p, None, y, threshold="auto", require=require)
        ours.append(recall_at(result.threshold, p, y))
        theirs.append(max(recall_at(mapies_threshold(p, y, required, m), p, y) for m in METHODS))
    assert np.count_nonzero(ours) >= np.count_nonzero(theirs) > 0
    assert np.mean(ours) >= np.mean(theirs)
