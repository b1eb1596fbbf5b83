"""The bound by sample compression, against the paper's own formula and against simulation."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from thesis_repro.bounds import compression_bound, holdout_bound
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification.verify import check_ledgers


def paper_formula(risk, size, n, delta):
    """Return Psi of Campi and Garatti's Theorem 4. The bound is the risk at which it is 1."""
    with mpmath.workdps(50):
        terms = (
            mpmath.binomial(m, size) / (1 - mpmath.mpf(risk)) ** (n - m) for m in range(size, n)
        )
        return delta * mpmath.fsum(terms) / (n * mpmath.binomial(n, size))


@pytest.mark.parametrize(
    ("size", "n", "bound"),
    [(0, 100, 0.043865), (5, 100, 0.134245), (50, 1000, 0.073232), (800, 60_000, 0.014953)],
)
def test_known_values(size, n, bound):
    assert compression_bound(size, n=n, delta=0.05) == pytest.approx(bound, abs=5e-7)


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-9])
@pytest.mark.parametrize(("size", "n"), [(0, 1), (0, 300), (1, 2), (7, 40), (39, 40), (150, 900)])
def test_the_bound_is_the_root_of_the_papers_formula(size, n, delta):
    bound = compression_bound(size, n=n, delta=delta)
    assert paper_formula(bound * (1 - 2e-12), size, n, delta) < 1
    assert bound == 1 or paper_formula(bound, size, n, delta) >= 1
    assert bound >= holdout_bound(size, n=n, delta=delta) - 1e-12


def test_it_covers_a_scheme_that_keeps_the_largest_values():
    """Beyond the k-th largest of n uniform numbers lies a share that is Beta(k, n - k + 1)."""
    for size in (1, 10, 100):
        failure = stats.beta.sf(compression_bound(size, n=500, delta=0.05), size, 501 - size)
        assert 1e-4 < failure <= 0.05


def test_a_set_of_all_the_examples_proves_nothing():
    assert compression_bound(30, n=30, delta=0.05) == 1
    with pytest.raises(ValueError, match="from 0 to 30"):
        compression_bound(31, n=30, delta=0.05)


def result(picks=30, errors=12, n=1000):
    ledger = Ledger(n, 0.05, inputs={"covers": "model"})
    schedule = {"rounds": 2, "round_sizes": [picks - 1, 1, 5], "stops": [1, 2, 3]}
    certificate = ledger.compression(picks, errors, **schedule).to_dict()
    training = {"prior_kind": "picked", "prefix": 0}
    return {"certificates": [certificate], "examples": n, "training": training}


def failures(content):
    return " ".join(finding.failure or "" for finding in check_ledgers(content)).strip()


def test_verify_accepts_each_bound_and_nothing_lower():
    rng = np.random.default_rng(0)
    for n in (5, 100, 10**4, 10**7):
        for picks in (2, n // 2, int(rng.integers(2, n))):
            content = result(picks, int(rng.integers(n - picks)), n)
            assert not failures(content)
            content["certificates"][0]["bound"] *= 1 - 1e-10
            assert "the ledger proves" in failures(content)


def test_the_stops_are_paid_for():
    (ledger,) = result()["certificates"]
    assert ledger["bound"] == compression_bound(42, n=1000, delta=0.05 / 3)


@pytest.mark.parametrize(
    ("change", "failure"),
    [
        ({"picks": 29}, "its rounds pick another number"),
        ({"errors": 11}, "its risk is not that of its errors"),
        ({"stops": [0, 1, 2, 3]}, "pay for 3 sample events, not 4"),
        ({"stops": [1, 3]}, "no declared stop"),
        ({"stops": [2]}, "not those of its rounds"),
        ({"loss": {"binary": False, "name": "hamming"}}, "not 0 or 1"),
    ],
)
def test_verify_rejects_a_changed_ledger(change, failure):
    content = result()
    content["certificates"][0]["inputs"] |= change
    assert failure in failures(content)
