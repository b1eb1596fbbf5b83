"""No `PacBayesModel` may get a bound below its true risk, and a planted fault must give one."""

import pytest


def test_every_bound_is_true_and_an_honest_model_gets_its_own(
    request, cases, fitted_cases, outcome_of
):
    # With --soundness, it tries one of these for every five other models.
    first, count = (request.config.getoption(name) for name in ("soundness_from", "soundness"))
    count = max(len(fitted_cases.TURNS), count // 5) if count else len(fitted_cases.TURNS)
    for seed in range(first, first + count):
        outcome = outcome_of(fitted_cases.draw(seed, cases))._replace(number=seed)
        assert not (outcome.crash or outcome.false_bounds or outcome.objections), repr(outcome)
        assert outcome.case.hazard or not outcome.withheld, repr(outcome)


@pytest.mark.parametrize(
    ("hazard", "guard", "faulty"),
    [
        (None, "kl_divergence", lambda posterior, prior: 0.0),
        ("trained before wrapping", "require_untrained", lambda *arguments, **named: None),
    ],
)
def test_without_its_guard_a_fitted_model_gets_a_false_bound(
    hazard, guard, faulty, cases, fitted_cases, internals, outcome_of, monkeypatch
):
    internals.replace(monkeypatch, guard, faulty)
    # A second guard would refuse what the first lets through.
    internals.replace(monkeypatch, "first_unanswered", lambda objections, assumed: None)
    drawn = (fitted_cases.draw(seed, cases) for seed in range(200))
    concerned = [
        case for case in drawn if (case.route, case.hazard, case.size) == ("init", hazard, 0)
    ]
    assert any(outcome_of(case).false_bounds for case in concerned[:4])
