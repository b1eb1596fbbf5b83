"""The threshold that `evaluate` chooses, against a search that is written out with SciPy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from thesis_repro import evaluate
from thesis_repro.certification.evaluation.threshold_grid import STARTS, THRESHOLDS
from thesis_repro.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def passed_in_order(thresholds, failures_at, level, delta):
    found = []
    for threshold in thresholds:
        failures = failures_at(threshold)
        if not len(failures) or stats.binom.cdf(failures.sum(), len(failures), level) > delta:
            break
        found.append(threshold)
    return found


def auto(scored, require, **more):
    return evaluate(scored.p, None, scored.y, threshold="auto", require=require, **more)


def test_a_required_recall_gets_the_highest_threshold_that_passes_in_order(scored):
    passed = passed_in_order(THRESHOLDS, lambda t: scored.p[scored.y == 1] < t, 0.2, 0.045)
    result = auto(scored, "recall>=0.8")
    assert result.passed and result.threshold == passed[-1]
    assert result.metrics.set_index("metric").loc["recall", "guaranteed"] == 0.8


def test_a_required_precision_gets_the_lowest_threshold_that_any_order_reaches(scored):
    passed, share = [], 0
    for threshold in reversed(THRESHOLDS):
        share += 0.045 / len(STARTS) * (threshold in STARTS)
        if share and passed_in_order(
            [threshold], lambda t: 1 - scored.y[scored.p >= t], 0.4, share
        ):
            passed.append(threshold)
        else:
            share = 0
    result = auto(scored, "precision>=0.6", metrics="recall")
    assert result.passed and result.threshold == min(passed)

    # The recall was not tested in order, so it pays for every threshold.
    found = scored.p[scored.y == 1] >= result.threshold
    share = 0.005 / 2 / len(THRESHOLDS)
    expected = stats.beta.ppf(share, found.sum(), len(found) - found.sum() + 1)
    assert result.metrics["guaranteed"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "require",
    [
        ["precision>=0.5", "recall>=0.5"],
        ["f1>=0.55"],
        ["error<=0.3", "auc>=0.7"],
        ["balanced_accuracy>=0.65"],
        ["specificity>0.9"],
        ["costs:[[0,1],[3,0]]<=0.6"],
    ],
)
def test_the_table_at_a_chosen_threshold_is_that_of_giving_it(scored, require):
    result = auto(scored, require)
    assert result.passed
    given = evaluate(scored.p, None, scored.y, threshold=result.threshold, require=require)
    assert list(result.metrics["observed"]) == list(given.metrics["observed"])
    assert list(result.metrics["n"]) == list(given.metrics["n"])


def test_verify_refuses_the_share_of_an_order_that_did_not_join(scored, tmp_path, capsys):
    auto(scored, "precision>=0.5", metrics=()).save(tmp_path)
    assert main(["verify", str(tmp_path)]) == 0
    content = json.loads((tmp_path / "certificate.json").read_text())
    joins = content["certificates"][-1]["inputs"]["joins"]
    assert len(joins) > 10
    joins.append(joins[-1])
    (tmp_path / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(tmp_path)]) == 1
    assert "an order that does not start there" in capsys.readouterr().out


def test_shares_that_were_passed_on_still_err_with_at_most_delta():
    """The precision is 1 above 0.05, so most orders join, and just too low from there down."""
    rng, errors = np.random.default_rng(0), 0
    arguments = {"metrics": (), "threshold": "auto", "require": "precision>=0.7", "delta": 0.3}
    for _ in range(300):
        is_sure = rng.random(400) < 0.2
        y = is_sure | (rng.random(400) < 0.6249)
        errors += evaluate(np.where(is_sure, 0.9995, 0.05), None, y, **arguments).threshold <= 0.05
    assert 0.15 < errors / 300 < 0.3


def test_the_recall_of_the_other_class_chooses_as_specificity_does(scored):
    by_recall, by_specificity = auto(scored, "recall:0>=0.9"), auto(scored, "specificity>=0.9")
    assert 0 <= by_recall.threshold - by_specificity.threshold < 0.04


def test_a_requirement_must_hold_in_every_slice(scored):
    scored.p = np.where(scored.region == "west", scored.p / 2, scored.p)
    everywhere = auto(scored, "recall>=0.7", by=scored.region)
    overall = auto(scored, "recall[all]>=0.7", by=scored.region)
    assert everywhere.threshold < overall.threshold
    recalls = everywhere.metrics.query("metric == 'recall'")
    assert len(recalls) == 4 and (recalls["guaranteed"] >= 0.7).all()


def test_the_examples_that_it_asks_for_settle_a_near_miss(rng):
    p, y = np.repeat([0.8, 0.8, 0.1], [85, 15, 100]), np.repeat([1, 0, 0], [85, 15, 100])
    arguments = {"threshold": "auto", "require": "precision>=0.8"}
    result = evaluate(p, None, y, **arguments)
    assert not result.passed and result.threshold is None and 0.1 < result.nearest_threshold <= 0.8
    (verdict,) = result.to_dict()["evaluation"]["verdicts"]
    times = 1 + verdict["more_examples"] / 200
    for copies, passes in [(int(1.2 * times), True), (int(0.8 * times), False)]:
        assert evaluate(np.tile(p, copies), None, np.tile(y, copies), **arguments).passed == passes


def test_no_more_examples_are_asked_for_where_they_cannot_help(scored):
    result = auto(scored, ["precision>=0.9", "recall>=0.9"])
    verdicts = result.to_dict()["evaluation"]["verdicts"]
    assert not result.passed
    assert [each["more_examples"] for each in verdicts if not each["met"]] == [None, None]


def test_a_probability_at_the_threshold_is_positive_in_its_own_precision():
    p, y = np.float32([0.7, 0.7, 0.2]), [1, 1, 0]
    assert evaluate(p, None, y, threshold=0.7).metrics["observed"][0] == 0


def test_a_stray_word_among_probabilities_is_named_with_its_line(scored, tmp_path, capsys):
    table = pd.DataFrame({"y": scored.y, "p": scored.p.round(3).astype(str)})
    table.loc[4, "p"] = "unsure"
    table.to_csv(tmp_path / "test.csv", index=False)
    command = ["evaluate", f"--data={tmp_path / 'test.csv'}", "--label=y", "--predictions=p"]
    assert main([*command, f"--out={tmp_path / 'out'}"]) == 2
    message = capsys.readouterr().err
    assert "'unsure'" in message and "line 6" in message


def test_the_command_sets_its_exit_status_and_keeps_every_requirement(scored, tmp_path, capsys):
    table = {"churn": np.where(scored.y, "yes", "no"), "p": scored.p, "region": scored.region}
    pd.DataFrame(table).to_csv(tmp_path / "test.csv", index=False)
    command = ["evaluate", f"--data={tmp_path / 'test.csv'}", "--label=churn", "--predictions=p"]
    command += ["--by=region", "--threshold=auto", f"--out={tmp_path / 'out'}"]
    assert main([*command, "--require=recall>=0.6,precision[all]>=40%"]) == 0
    expected = auto(scored, ["recall>=0.6", "precision[all]>=0.4"], by=scored.region)
    assert f"{expected.threshold:g}" in capsys.readouterr().out
    assert main(["verify", str(tmp_path / "out")]) == 0
    assert main([*command, "--require=precision>=0.99", "--require=recall>=0.6"]) == 1
    assert main([*command, "--require=0.9"]) == 2
    assert main([*command, "--require=recall>=0.6", "--predictions=churn"]) == 2
