"""For a graded loss, both terms of the bound by disagreement are proved by betting."""

import math

import numpy as np
import pytest
from keras import layers

from thesis_repro import certify
from thesis_repro.bounds import Certificate, kl_inverse
from thesis_repro.bounds.betting import betting_bound
from thesis_repro.bounds.levels import RoundedLosses
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.certification.verify.evidence import Evidence, check_evidence
from thesis_repro.certification.verify.evidence.recount import worst_excess
from thesis_repro.metrics.loss import loss_named

pytestmark = pytest.mark.filterwarnings("ignore")


def one_moved_up(stored):
    """Return the counts with one loss moved to the top level, and what that adds to their mean."""
    counts, place = stored["counts"].copy(), np.argmax(stored["counts"])
    counts[place] -= 1
    counts[-1] += 1
    return counts, (stored["levels"][-1] - stored["levels"][place]) / 2**20 / sum(counts)


def test_each_term_has_half_of_delta_and_is_counted_again(zoo, rng, verified, edited, tmp_path):
    model = zoo.chain((4,), layers.Dense(1))
    model.set_weights([np.eye(4, 1), np.zeros(1)])
    x, u = rng.normal(size=(2, 600, 4)).astype(np.float32)
    y, u = x[:, 0] + rng.normal(0, 0.3, 600), np.r_[u, u[:50]]
    result = certify(model, x, y, unlabelled=u, loss="squared:9")
    content = verified(result, model, x, y, unlabelled=u)
    (found,) = result.certificates
    inputs = found.inputs
    terms = [
        (RoundedLosses.from_inputs(inputs["betting"]), found.empirical_risk),
        (RoundedLosses.from_inputs(inputs["gap_betting"]), inputs["disagreement"]),
    ]
    assert found.bound == sum(betting_bound(each, risk=risk, delta=0.025) for each, risk in terms)
    assert found.bound < sum(kl_inverse(risk, math.log(40) / each.n) for each, risk in terms)

    def failures(findings):
        return " ".join(finding.failure for finding in findings if finding.failure)

    too_low = edited(content, {"0.bound": found.bound * 0.999})
    assert "the ledger proves" in failures(check_ledgers(too_low))
    with pytest.raises(ValueError, match="the ledger proves"):
        Certificate.from_dict(too_low["certificates"][0]).check()
    evidence = Evidence.of(content, tmp_path, model, x, y, unlabelled=u)
    fields = {"betting": "0.empirical_risk", "gap_betting": "0.inputs.disagreement"}
    for (name, field), (_, risk) in zip(fields.items(), terms, strict=True):
        reseeded = edited(content, {f"0.inputs.{name}.seed": 1})
        assert "not that of the seed" in failures(check_ledgers(reseeded))
        counts, added = one_moved_up(inputs[name])
        moved = edited(content, {f"0.inputs.{name}.counts": counts, field: risk + added})
        assert "not those of the losses" in failures(check_evidence(moved, evidence))


def test_the_worst_excess_of_a_square_is_the_most_over_all_targets(rng):
    loss, (own, other) = loss_named("squared:4"), rng.normal(0, 1.5, (2, 30, 1))
    targets = [np.full((30, 1), target) for target in np.linspace(-8, 8, 3201)]
    by_search = np.max([loss.each(own, y) - loss.each(other, y) for y in targets], axis=0)
    np.testing.assert_allclose(worst_excess(loss, own, other), by_search, atol=0.005)
