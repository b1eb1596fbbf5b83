import dataclasses
import json
import math

import pytest

from thesis_repro.bounds import Certificate, binary_kl
from thesis_repro.bounds.ledger import Estimate, Ledger
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.bounds.unions import PRIVATE_RUN_PARTS, PriorGrid, Union, thesis_prior_weight

MECHANISM = Mechanism(4.0, 0.005, 800)
RUNS = Union("noise", 5, PRIVATE_RUN_PARTS)
GRID = PriorGrid(tuple(0.01 * step for step in range(1, 11)))
ESTIMATES = Union("posterior", 4, ("monte_carlo",))


def gibbs():
    return Ledger(100, 0.05, [GRID.union_for(0.01), ESTIMATES]).gibbs(Estimate(0, 1000), kl=0.0)


def private():
    return Ledger(50_000, 0.05, [RUNS], mechanism=MECHANISM).exact(0.15)


def private_gibbs():
    ledger = Ledger(50_000, 0.05, [RUNS], mechanism=MECHANISM)
    return ledger.adding(GRID.union_for(0.01), ESTIMATES).gibbs(Estimate(9000, 100_000), 300.0)


def holdout():
    return Ledger(10_000, 0.05).exact(0.0363)


def test_the_ledger_equals_a_calculation_by_hand():
    certificate = gibbs()
    assert certificate.delta_parts == pytest.approx(
        {"sample": 0.004, "monte_carlo": 0.0025, "privacy_tail": 0, "privacy_mean": 0}
    )
    risk = 1 - 0.0025 ** (1 / 1000)
    assert binary_kl(risk, certificate.bound) == pytest.approx(math.log(20 / 0.004) / 100)


def test_the_best_of_several_private_runs_pays_in_every_part():
    certificate = private()
    assert 5 * sum(certificate.delta_parts.values()) == pytest.approx(0.05)
    budget = (certificate.max_information - math.log(certificate.delta_parts["sample"])) / 50_000
    assert binary_kl(0.15, certificate.bound) == pytest.approx(budget)
    alone = Ledger(50_000, 0.05, mechanism=MECHANISM).exact(0.15)
    assert alone.max_information < certificate.max_information


def test_a_private_prior_pays_for_runs_variances_and_estimates():
    certificate = private_gibbs()
    parts = certificate.delta_parts
    privacy = parts["privacy_tail"] + parts["privacy_mean"]
    assert 50 * parts["sample"] + 4 * parts["monte_carlo"] + 5 * privacy == pytest.approx(0.05)
    budget = (300 + certificate.max_information) / 50_000
    assert budget < binary_kl(0.09, certificate.bound) < budget + 0.004


@pytest.mark.parametrize("make", [gibbs, private, private_gibbs, holdout])
def test_a_certificate_survives_json(make):
    certificate = make()
    loaded = Certificate.from_dict(json.loads(json.dumps(certificate.to_dict(), allow_nan=False)))
    assert loaded == certificate
    assert loaded.recompute() == certificate.bound


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (gibbs, {"bound": 0.05}, "proves"),
        (gibbs, {"bound": math.nan}, "proves"),
        (gibbs, {"kl": 5.0}, "proves"),
        (gibbs, {"kl": -5.0}, "kl must"),
        (gibbs, {"n": 50}, "proves"),
        (gibbs, {"mc_samples": None}, "Monte Carlo"),
        (gibbs, {"delta": 0.04}, "spends"),
        (gibbs, {"unions": (Union("prior", 20, ("sample",)), ESTIMATES)}, "spends"),
        (gibbs, {"n": 100.5}, "whole number"),
        (gibbs, {"method": "wishful"}, "no theorem"),
        (private_gibbs, {"classifier": "deterministic"}, "only a Gibbs"),
        (private_gibbs, {"method": "pac_bayes", "max_information": 0}, "private mechanism"),
        (holdout, {"unions": (ESTIMATES,)}, "pays for every choice"),
        (private, {"method": "holdout"}, "private mechanism"),
        (private, {"max_information": 1.0}, "max-information"),
        (private_gibbs, {"max_information": 0.0}, "max-information"),
        (holdout, {"empirical_risk": 0.0364}, "proves"),
    ],
)
def test_a_ledger_that_does_not_prove_its_bound_is_rejected(make, changes, message):
    with pytest.raises(ValueError, match=message):
        dataclasses.replace(make(), **changes).check()


def test_less_noise_than_the_ledger_paid_for_is_rejected():
    certificate = private()
    inputs = certificate.inputs | {"noise_multiplier": 3.0}
    with pytest.raises(ValueError, match="max-information"):
        dataclasses.replace(certificate, inputs=inputs).check()


def test_a_choice_of_run_cannot_leave_a_part_unpaid():
    with pytest.raises(ValueError, match="paid by all"):
        Union("noise", 5, ("privacy_mean",))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("noise", [0.01, 1e-155])
def test_next_to_no_noise_certifies_nothing(noise):
    certificate = Ledger(1000, 0.05, mechanism=Mechanism(noise, 0.005, 1000)).exact(0.0)
    assert certificate.bound == 1
    assert math.isfinite(certificate.max_information)


@pytest.mark.parametrize("variance", [0.015, 0.2, 0.001, math.nan])
def test_a_prior_off_its_grid_is_refused(variance):
    with pytest.raises(ValueError, match="not on its declared grid"):
        GRID.union_for(variance)


def test_the_top_of_a_declared_grid_is_on_it():
    assert GRID.union_for(max(GRID.variances)).count == 10


def test_the_thesis_weights_add_up_to_one_and_stop_at_the_top():
    total = sum(thesis_prior_weight(math.exp(-(j + 1e-9) / 100)) for j in range(1, 20_000))
    assert 0.999 < total <= 1
    for variance in (0.995, 1.0, 2.0):
        with pytest.raises(ValueError, match="above the top"):
            thesis_prior_weight(variance)
