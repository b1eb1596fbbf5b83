"""The theorems behind rates, F1 and AUC, and what they say of an empty sample."""

import math
import subprocess
import sys
from fractions import Fraction

import mpmath
import pytest

from thesis_repro.bounds import Certificate, holdout_bound, holdout_proves
from thesis_repro.bounds.ledger import Estimate, Ledger
from thesis_repro.certification.verify.theorems import check_bound


def auc():
    return Ledger(1000, 0.05).auc(0.05, positives=200, negatives=800)


def assert_both_reject(entry, message):
    with pytest.raises(ValueError, match=message):
        check_bound(entry)
    with pytest.raises(ValueError, match=message):
        Certificate.from_dict(entry).check()


def test_f1_from_eighty_true_positives_and_thirty_errors():
    jaccard = 1 - Ledger(110, 0.05).exact(30 / 110).bound
    assert 2 * jaccard / (1 + jaccard) == pytest.approx(0.78696, abs=1e-5)


def test_auc_spends_exactly_delta_on_the_rarer_class():
    certificate = auc()
    check_bound(certificate.to_dict())
    assert 1 - certificate.bound == pytest.approx(0.90317, abs=1e-5)
    assert Ledger(1000, 0.05).auc(0.05, positives=800, negatives=200).bound == certificate.bound
    with mpmath.workdps(40):
        q, p = mpmath.mpf(0.05), mpmath.mpf(certificate.bound)
        kl = q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p))
        assert 0.05 * (1 - 1e-11) < mpmath.exp(-200 * kl) <= 0.05


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bound": 0.0968}, "proves"),
        ({"empirical_risk": 0.051}, "proves"),
        ({"n": 999}, "add up"),
        ({"inputs": {"positives": 800, "negatives": 800}}, "add up"),
        ({"inputs": {"positives": 199, "negatives": 801}}, "proves"),
        ({"inputs": {"positives": 0, "negatives": 1000}}, "proves 1,"),
        ({"inputs": {"positives": 200.5, "negatives": 799.5}}, "whole number|out of range"),
        ({"inputs": {"positives": -1, "negatives": 1001}}, "whole number|out of range"),
        ({"inputs": {"positives": 200, "negatives": 800, "groups": True}}, "groups"),
    ],
)
def test_a_tampered_auc_ledger_is_rejected(fields, message):
    assert_both_reject(auc().to_dict() | fields, message)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ledger(0, 0.05).exact(0.0),
        lambda: Ledger(0, 0.05, inputs={"groups": True}).exact(0.0),
        lambda: Ledger(0, 0.05).graded([], 0),
        lambda: Ledger(0, 0.05).auc(0.0, positives=0, negatives=0),
        lambda: Ledger(9, 0.05).auc(0.0, positives=0, negatives=9),
    ],
)
def test_an_empty_sample_proves_the_trivial_bound_and_no_more(make):
    entry = make().to_dict()
    assert entry["bound"] == 1
    check_bound(entry)
    assert_both_reject(entry | {"bound": 0.999}, "proves 1,")


def test_other_theorems_still_need_examples():
    ledger = Ledger(50, 0.05)
    others = ledger.gibbs(Estimate(0, 99), 1.0), ledger.one_draw(0, 1), ledger.disagreement(0, 0, 9)
    for certificate in others:
        assert_both_reject(certificate.to_dict() | {"n": 0, "bound": 1.0}, "at least 1|of range")
    with pytest.raises(ValueError, match="unlabelled"):
        ledger.disagreement(0, 0, 0)


@pytest.mark.parametrize("n", [0, 1, 13, 60])
def test_the_forward_test_agrees_with_exact_enumeration(n):
    for rate in (0.0, 0.03, 0.2, 0.5, 0.97):
        p, tail = Fraction(rate), Fraction(0)
        for errors in range(n + 1):
            tail += math.comb(n, errors) * p**errors * (1 - p) ** (n - errors)
            assert holdout_proves(errors, n=n, rate=rate, delta=0.05) == (tail <= 0.05)
    assert holdout_proves(n, n=n, rate=1, delta=0.05)


@pytest.mark.parametrize(("errors", "n"), [(0, 5), (30, 110), (999, 70_081), (5 * 10**6, 10**7)])
def test_the_forward_test_proves_no_rate_below_the_bound(errors, n):
    bound = holdout_bound(errors, n=n, delta=0.01)
    assert not holdout_proves(errors, n=n, rate=math.nextafter(bound, 0), delta=0.01)
    assert holdout_proves(errors, n=n, rate=bound * (1 + 1e-11), delta=0.01)


@pytest.mark.parametrize("bad", [{"n": 2}, {"n": 9.5}, {"rate": math.nan}, {"delta": 1}])
def test_the_forward_test_refuses_bad_arguments(bad):
    with pytest.raises(ValueError, match="must"):
        holdout_proves(3, **{"n": 10, "rate": 0.5, "delta": 0.05} | bad)


def test_the_hold_out_theorems_import_no_heavy_library():
    program = """
import sys
from thesis_repro.bounds.ledger import Ledger
ledger = Ledger(2, 0.05)
ledger.exact(0.5), ledger.graded([0.1, 0.2], 0), ledger.auc(0, positives=1, negatives=1)
assert not {"scipy", "numba", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
