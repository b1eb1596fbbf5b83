"""Each rule by which `verify` rejects a file without any evidence, broken in a file that passes."""

import functools
import json
import math
from pathlib import Path

import pytest

from thesis_repro.certification.verify import check_ledgers
from thesis_repro.certification.verify.findings import attempt
from thesis_repro.certification.verify.standing import check_standing

ROOT = Path(__file__).parents[2]
RELEASED = {
    "certify": "0.2.0/keras2/certify",  # a hold-out bound, a draw, and a posterior
    "classes": "0.2.0/keras2/predictions",  # a hold-out bound, and one for each of three classes
    "surrogate": "0.2.0/keras2/unlabelled",  # a disagreement bound
    "init": "0.1.0/keras2/train_init",  # a posterior
    "prefix": "0.2.0/keras2/costs",  # a hold-out bound and a posterior, for costs up to 4
    "private": "0.2.0/keras2/private",  # the trained model, a draw, and a posterior
}
SECOND_POSTERIOR = {"1.classifier": "gibbs", "1.inputs.covers": "posterior"}


@functools.cache
def released(name):
    return json.loads((ROOT / "tests/released" / RELEASED[name] / "certificate.json").read_text())


def failures_of(content):
    findings = [*check_ledgers(content), *check_standing(content, ())]
    return "\n".join(finding.failure for finding in findings if finding.failure)


@pytest.mark.parametrize(
    ("name", "changes", "failure"),
    [
        # What a ledger says about itself.
        ("certify", {"2.inputs.covers": "model"}, "it covers the wrong classifier"),
        ("certify", {"0.inputs.covers": "draw"}, "whether it is about a drawn network"),
        ("certify", {"examples": 699}, "n = 700 examples, but only 699 were"),
        ("classes", {"examples": 199}, "n = 200 examples, but only 199 were"),
        ("surrogate", {"0.inputs.prefix": 491}, "n = 210 examples, but only 209 were"),
        ("prefix", {"training.prefix": 351}, "n = 350 examples, but only 349 were"),
        ("certify", {"2.inputs.passes": 19}, "samples than the 13300 that"),
        ("certify", {"2.inputs.block": 0.5}, "samples than the 28000.0 that"),
        ("surrogate", {"0.inputs.groups": True}, "no theorem here covers it for groups"),
        ("classes", {"1.inputs.groups": True}, "no theorem here covers it for groups"),
        ("private", {"0.inputs.groups": True}, "no theorem here covers it for groups"),
        ("certify", {"0.unions": ...}, "the ledger is damaged (KeyError('unions'))"),
        # The kinds of certificate that `certify` issues, and their prices.
        ("surrogate", {"0.inputs.covers": "prior"}, "`certify` issues no such bound"),
        ("private", {"training": ...}, "`certify` issues no such bound"),
        ("certify", {"0.inputs.covers": "teacher"}, "it covers no known classifier"),
        ("certify", {"2.inputs.prior": "prefix"}, "`certify` uses no such prior"),
        ("certify", {"2": ...}, "the file has no posterior with its prior"),
        (
            "certify",
            {"2.inputs.prior": "zero", "2.inputs.frozen": [0]},
            "a prior at zero does not allow",
        ),
        ("certify", {"2.inputs.frozen": [0]}, f"events, not {3 * 2 * 68**4 * 4 * 5}"),
        ("certify", {"2.inputs.frozen": [1]}, f"events, not {3 * 2 * 68**4 * 4 * 2**5}"),
        ("certify", {"0.inputs.covers": "prior"}, "pay for 3 sample events, not 4"),
        ("certify", {"2.inputs.prior_variances.0": 0.3}, "0.3 is not on its declared grid"),
        ("certify", {"2.inputs.prior_variances.0": 128.0}, "128.0 is not on its declared grid"),
        ("certify", {"1.delta": 0.1}, "its delta is not that of the others"),
        ("certify", {"0.delta_parts.sample": 0.02}, "share is more than the split of delta"),
        # The kinds of certificate that `train` issues.
        ("prefix", {"training.prior_kind": "init"}, "holdout bound does not follow from a init"),
        ("prefix", {"training.prior_kind": "private"}, "holdout bound does not follow"),
        ("prefix", {"1.inputs.prior": "init"}, "pac_bayes bound does not follow from a prefix"),
        ("prefix", {"training.prefix": 0}, "the model learns from, is empty"),
        ("private", SECOND_POSTERIOR, "`train` gives one certificate for each classifier"),
        ("private", {"0.inputs.covers": "prior"}, "one certificate for each classifier"),
        ("init", {"training.variance_per_layer": True}, "68 sample events, not 136"),
        ("init", {"0.inputs.prior_variances.0": 2.0}, "it has several prior variances"),
        ("prefix", {"1.inputs.variance_from_prefix": False}, "2 sample events, not 136"),
        ("private", {"0.hashes.model": "another"}, "certificates are of different runs"),
        ("private", {"1.inputs.steps": 301}, "certificates are of different runs"),
        ("private", {"training.epochs": 13}, "its settings give DP-SGD 325 steps"),
        ("private", {"training.noise_multiplier": 6.0}, "at rate 0.04 with noise 6"),
        # Bounds by class.
        ("surrogate", {"0.inputs.class": 0}, "one class, which unlabelled inputs cannot bound"),
        ("classes", {"1.hashes.model": "another"}, "no overall bound to go with it"),
        ("classes", {"2.inputs.class": 0}, "more than one bound for the same predictor"),
        ("classes", {"0.n": 80}, "its class has more examples than the whole"),
        ("classes", {"0.kl": 1.0}, "its KL is not the whole KL"),
        ("classes", {"1.inputs.mechanism_n": 199}, "all the examples that the private run saw"),
        ("classes", {"0.unions": []}, "pay for 1 sample events, not 2"),
        # Further choices.
        ("certify", {"1.inputs.draw": 4}, "its draw is not one of those that its share of delta"),
        ("certify", {"1.inputs.draws": 5}, f"events, not {3 * 2 * 68**4 * 2 * 5}"),
        ("prefix", {"0.inputs.spare_tokens": [0, 0]}, "2 sample events, not 4"),
        ("prefix", {"0.inputs.spare_tokens": [0, None]}, "2 sample events, not 32"),
        ("prefix", {"0.inputs.spare_tokens": [0, -2]}, "2 sample events, not 384"),
        ("prefix", {"0.inputs.design": 2}, "2 sample events, not 12"),
        ("prefix", {"0.inputs.design": 0}, "its design must be at least 1"),
        ("prefix", {"0.inputs.design": 1.5}, "its design must be at least 1"),
        # The conditions of each theorem.
        ("certify", {"0.method": "guess"}, "no theorem covers 'guess'"),
        ("certify", {"0.empirical_risk": -0.1}, "is out of range"),
        ("certify", {"0.n": 199.5}, "n or a rate is out of range"),
        ("certify", {"0.mc_samples": 5}, "only a Gibbs classifier has a KL or samples"),
        ("certify", {"0.max_information": 1.0}, "cannot have a private mechanism behind it"),
        (
            "certify",
            {"0.delta_parts.monte_carlo": 0.001},
            "share of delta for monte_carlo is wrong",
        ),
        ("certify", {"0.bound": 0.21}, "not 0.21"),
        ("certify", {"1.n": 0}, "is out of range"),
        ("certify", {"1.mc_samples": 5}, "only a Gibbs classifier has samples"),
        ("certify", {"1.kl": -math.inf}, "the log-ratio is not finite"),
        ("certify", {"2.kl": -1.0}, "is out of range"),
        ("certify", {"2.mc_samples": 0}, "a Gibbs risk needs Monte Carlo samples"),
        ("certify", {"0.inputs.loss": {"name": "absolute:1", "binary": True}}, "is not binary"),
        ("private", {"0.inputs.mechanism_n": 700}, "miscounts the examples that the run saw"),
        ("private", {"0.max_information": 1.0}, "the mechanism needs a max-information of"),
        ("private", {"0.inputs.s": 1}, "s or l is out of range"),
        ("private", {"0.inputs.sampling_rate": 1.5}, "DP-SGD cannot run so"),
        ("private", {"0.inputs.noise_multiplier": 0.01}, "max-information cannot be computed"),
    ],
)
def test_a_result_that_breaks_a_rule_is_rejected(name, changes, failure, edited):
    assert not failures_of(released(name))
    assert failure in failures_of(edited(released(name), changes))


def test_a_prior_of_the_users_keeps_a_share_for_a_bound_that_was_refused(edited):
    changes = {"2.inputs.prior": "prior", "1": ...}
    # The hold-out bound pays for three kinds: itself, the posterior, and the prior's network.
    content = edited(released("certify"), changes)
    assert not failures_of(content)
    assert "2 sample events, not 3" in failures_of(edited(content, {"0.unions.0.count": 2}))


@pytest.mark.parametrize(
    ("name", "limit", "changes", "failure"),
    [
        ("certify", 0.3, {"requirement.limit": 0.25}, "do not meet the requirement"),
        ("classes", 0.5, {"requirement.limit": 0.4}, "do not meet the requirement"),
        ("classes", 0.5, {"3": ...}, "do not meet the requirement"),
        ("prefix", 0.3, {"requirement.limit": 0.2}, "do not meet the requirement"),
        ("certify", 0.3, {"chance": 0.25}, "no better than a constant guess"),
        ("surrogate", 0.4, {"0.inputs.covers": "prior"}, "has no bound on the model, a drawn"),
        ("surrogate", 0.4, {"0.inputs.covers": "teacher"}, "has no bound on the model, a drawn"),
    ],
)
def test_a_verdict_must_follow_from_the_bounds(name, limit, changes, failure, edited):
    met = edited(released(name), {"requirement": {"met": True, "limit": limit}})
    assert not failures_of(met)
    assert failure in failures_of(edited(met, changes))


def test_an_error_without_a_message_is_a_failure_too():
    def check():
        raise ArithmeticError

    assert attempt("certificate 1", check).failure


@functools.cache
def figure_with(name, method):
    """Return a committed figure with only its first series of this method."""
    content = json.loads((ROOT / "figures" / f"{name}.json").read_text())
    series = next(each for each in content["series"] if each["method"] == method)
    points = [point for point in series["points"] if point["certificate"]][:2]
    kept = {name: content[name] for name in ("settings", "versions")}
    return kept | {"series": [series | {"points": points}]}


POINT = "series.0.points.0"
LEDGER = f"{POINT}.certificate"


@pytest.mark.parametrize(
    ("name", "method", "changes", "failure"),
    [
        ("fig1", "skfac", {f"{POINT}.kl": 0.0}, "its kl is not that of its point"),
        ("fig1", "skfac", {"series.0.method": "holdout"}, "does not give this kind"),
        ("fig1", "skfac", {"series.0.method": "new"}, "no rule covers the method 'new'"),
        ("fig1", "skfac", {"settings.train_size": 100}, "but only 100 were available"),
        ("fig1", "skfac", {"settings.mc_passes": 0}, "samples than the 0 that"),
        ("fig1", "skfac", {"settings.skfac_points": 999}, "sample events, not 999"),
        ("fig1", "skfac", {"settings.delta": 0.01}, "its delta is not that of the others"),
        ("fig1", "skfac_draw", {"settings.draw_count": 10**6}, "its unions pay for"),
        ("fig1", "dp_sgd", {"settings.dp_noise_range": [2, 2]}, "more points than its grid"),
        ("fig1", "dp_sgd", {"settings.dp_mnist_steps": 10**6}, "give DP-SGD 1000000 steps"),
        ("talk.direct", "direct", {f"{POINT}.fraction": 0.99}, "examples"),
        (
            "records",
            "prefix",
            {f"{LEDGER}.inputs.design": ...},
            "designs that were tried before it",
        ),
        ("fig1.1", "margin", {f"{LEDGER}.n": 1}, "a margin bound needs two examples"),
        ("fig1.1", "margin", {f"{LEDGER}.inputs.deviation": 0}, "a norm is out of range"),
        ("fig1.1", "margin", {f"{LEDGER}.inputs.margin": 1e-9}, "more than a quarter margin"),
        ("fig1.1", "margin", {f"{LEDGER}.kl": 1.0}, "weights of that size need a KL of"),
        ("fig1.1", "margin", {f"{LEDGER}.bound": 1.0}, "the ledger proves"),
    ],
)
def test_a_figure_that_breaks_a_rule_is_rejected(name, method, changes, failure, edited):
    assert not failures_of(figure_with(name, method))
    assert failure in failures_of(edited(figure_with(name, method), changes))
