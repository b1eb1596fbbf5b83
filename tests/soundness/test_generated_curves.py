"""No point of a Risk-Complexity plot may be certified below the true risk of a generated model."""

import functools

import keras
import pytest

import thesis_repro
from thesis_repro.gibbs import search


@pytest.mark.parametrize(
    ("seed", "hazard", "methods"),
    [
        (14, None, ["isotropic", "kronecker", "dp_sgd", "spectral"]),
        (15, "checkpoint", ["skfac", "dp_sgd"]),
        (16, "copies", ["diagonal", "dp_sgd"]),
        (17, "tied kernel", ["isotropic", "dp_sgd"]),
    ],
)
@pytest.mark.usefixtures("lean")
def test_no_point_is_below_the_true_risk(
    seed, hazard, methods, cases, grammar, judgement, internals, monkeypatch
):
    monkeypatch.setattr(search, "DENSE_EFFORT", search.Effort(100, 1, 0))
    case = cases.Case(seed, "init", hazard, classes=2, size=0)
    call, error = cases.prepare(case, grammar, judgement.DELTA)
    plot = functools.partial(
        thesis_repro.risk_complexity, *call.args, **call.keywords, methods=methods
    )
    outcome = judgement.judge(case, plot, error, internals.get("check_ledgers"), replay=None)
    keras.backend.clear_session()
    assert error < 0.1 and not (outcome.crash or outcome.objections or outcome.false_bounds)
    # Copies only rule out DP-SGD. The other two hazards void every bound.
    assert bool(outcome.bounds) == (hazard in (None, "copies")), outcome.said
