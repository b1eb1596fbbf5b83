"""The certificates of the experiments that we add to chapter 2 and the talk."""

import pytest

from thesis_repro.bounds import Certificate
from thesis_repro.bounds.unions import event_count


def test_the_lenets_on_half_of_mnist_are_bounded_on_that_half_and_pay_for_their_grid(committed):
    for series in committed("talk.half")["series"]:
        variances = 1 if series["method"].endswith("holdout") else 68
        assert series["points"]
        for point in series["points"]:
            certificate = Certificate.from_dict(point["certificate"])
            certificate.check()
            assert certificate.n == pytest.approx(30_000 * (1 - point["fraction"]), abs=128)
            assert event_count("sample", certificate.unions) == 5 * 100 * variances


def test_each_learnt_posterior_is_proved_and_pays_for_every_prior_variance(committed):
    learnt = [each for each in committed("extra.learnt")["series"] if each["method"] == "learnt"]
    assert learnt
    for series in learnt:
        (point,) = series["points"]
        certificate = Certificate.from_dict(point["certificate"])
        certificate.check()
        assert (certificate.n, certificate.kl) == (50_000, point["kl"])
        assert event_count("sample", certificate.unions) == 68
