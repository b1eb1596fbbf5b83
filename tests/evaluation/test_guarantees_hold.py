"""Simulations through `evaluate` itself, on samples from populations whose metrics are known.

A large delta makes failures common, so that a few hundred samples show whether they are too common.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from thesis_repro import certify, evaluate
from thesis_repro.bounds import choices, holdout_proves
from thesis_repro.bounds.unions import Union
from thesis_repro.certification.evaluation import plan
from thesis_repro.certification.verify import check_ledgers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DELTA = 0.3
MIX = [0.8, 0.2]
COSTS = "costs:[[0,1],[5,0]]"
LOWER_IS_BETTER = ("error", "brier", "costs", "absolute", "squared")


def population(*cells):
    """Each cell is a number of equal rows, their probability, their label and an older model's."""
    table = pd.DataFrame(cells, columns=["count", "p", "y", "old"])
    return table.loc[table.index.repeat(table["count"])].reset_index(drop=True)


POPULATIONS = {
    # Rates near a half, where the binomial bound spends nearly all of its delta.
    "even": population((3, 0.1, 0, 0.1), (2, 0.9, 0, 0.1), (2, 0.1, 1, 0.9), (3, 0.9, 1, 0.1)),
    # Mistakes so rare that many samples have none, a rare class, and scores that are tied.
    "rare": population(
        (78, 0.01, 0, 0.0), (1, 0.99, 0, 0.0), (2, 0.01, 1, 1.0), (19, 0.99, 1, 1.0)
    ),
}


def truth(name, rows, threshold=0.5):
    """Return a metric over a whole population, by its textbook definition."""
    p, y = rows["p"].to_numpy(), rows["y"].to_numpy() == 1
    called = p >= threshold
    tp, fp, fn, tn = (np.sum(a & b) for a in (called, ~called) for b in (y, ~y))
    recall, specificity = tp / (tp + fn), tn / (tn + fp)
    if name == "auc":
        return np.mean(np.sign(p[y][:, None] - p[~y]) + 1) / 2
    alarms = MIX[1] * recall + MIX[0] * (1 - specificity)
    return {
        "error": np.mean(called != y),
        "precision": tp / max(1, tp + fp),
        "recall": recall,
        "specificity": specificity,
        "f1": 2 * tp / (2 * tp + fp + fn),
        "balanced_accuracy": (recall + specificity) / 2,
        "macro_f1": tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn),
        "brier": np.mean((p - y) ** 2),
        "error_change": np.mean(called != y) - np.mean((rows["old"] >= 0.5) != y),
        "error_at_mix": MIX[0] * (1 - specificity) + MIX[1] * (1 - recall),
        "precision_at_mix": MIX[1] * recall / alarms if alarms else 0,
        COSTS: (fp + 5 * fn) / len(y),
    }[name]


def is_false(result, true_value):
    """Tell whether any guarantee is better than the truth for its metric and its slice."""
    for row in result.to_dict()["evaluation"]["rows"]:
        gap = row["guaranteed"] - true_value(row["metric"], row["slice"])
        if (-gap if row["metric"].startswith(LOWER_IS_BETTER) else gap) > 1e-12:
            return True
    return False


def failures(trial, trials):
    """Return the share of trials that fail, and the most that delta gives but once in 1,000."""
    rng = np.random.default_rng(0)
    share = np.mean([trial(rng) for _ in range(trials)])
    return share, stats.binom.isf(1e-3, trials, DELTA) / trials


def drawn(rows, n, rng):
    return rows.iloc[rng.integers(len(rows), size=n)].reset_index(drop=True)


def run(sample, **arguments):
    return evaluate(sample["p"].to_numpy(), None, sample["y"].to_numpy(), delta=DELTA, **arguments)


@pytest.mark.parametrize("kind", POPULATIONS)
@pytest.mark.parametrize(
    ("name", "least"),
    [
        *((name, 0.1) for name in ("error", "precision", "recall", "specificity", "f1")),
        *((name, 0.1) for name in ("brier", COSTS, "error_change")),
        # These pay for a union, or for the worst case of a pair, and so fail far less often.
        *((name, 0) for name in ("auc", "balanced_accuracy", "macro_f1")),
        *((name, 0) for name in ("error_at_mix", "precision_at_mix")),
    ],
)
def test_each_metric_fails_no_more_often_than_delta(name, least, kind):
    rows = POPULATIONS[kind]

    def trial(rng):
        sample = drawn(rows, 150, rng)
        more = {"against": sample["old"].to_numpy()} if name == "error_change" else {}
        more |= {"class_mix": MIX} if name.endswith("_at_mix") else {}
        result = run(sample, metrics=name, classes=[0, 1], **more)
        return is_false(result, lambda metric, _: truth(metric, rows))

    share, most = failures(trial, 150)
    # The lower limit shows that the simulation could see a failure.
    assert least <= share <= most


@pytest.mark.parametrize(("name", "power"), [("absolute:4", 1), ("squared:16", 2)])
def test_a_capped_regression_loss_with_rare_large_misses(name, power):
    misses = np.r_[np.linspace(0.01, 0.2, 97), 3, 6, 60]
    true = np.mean(np.minimum(misses, 4) ** power)

    def trial(rng):
        y = rng.normal(size=100)
        result = evaluate(y + rng.choice(misses, 100), None, y, metrics=name, delta=DELTA)
        return is_false(result, lambda *_: true)

    share, most = failures(trial, 150)
    assert 0.05 <= share <= most


def over_slices(rng):
    rows = POPULATIONS["even"]
    # The rarest slices are often absent, so that the number of slices depends on the sample.
    by = rng.choice(10, 800, p=[0.124] * 8 + [0.006, 0.002])
    return is_false(run(drawn(rows, 800, rng), by=by), lambda name, _: truth(name, rows))


def over_metrics(rng):
    rows, names = POPULATIONS["even"], ["error", "precision", "recall", "specificity"]
    return is_false(run(drawn(rows, 800, rng), metrics=names), lambda name, _: truth(name, rows))


def over_starts(rng):
    # The labels ignore the scores, so the precision is just too low at every threshold.
    p, y = rng.random(3000), rng.random(3000) < 0.4999
    arguments = {"metrics": "precision", "threshold": "auto", "require": "precision>=0.5"}
    return evaluate(p, None, y, delta=DELTA, **arguments).passed


def leave_out(choice, monkeypatch):
    """Plant the fault that `evaluate` pays nothing for one kind of choice."""
    if choice == "metric":
        monkeypatch.setattr(choices, "kind_unions", lambda *_: [])
        return

    def union(name, count, paid_by):
        return Union(name, 1 if name.startswith(choice) else count, paid_by)

    def proves(errors, *, n, rate, delta):
        # Shares that were never divided can add up to more than 1 where orders meet.
        return holdout_proves(errors, n=n, rate=rate, delta=min(delta, 0.9))

    monkeypatch.setattr(plan, "Union", union)
    for module in ("bounds.theorems.ordered_test", "certification.evaluation.ordered_tests"):
        monkeypatch.setattr(f"thesis_repro.{module}.holdout_proves", proves)


@pytest.mark.parametrize(
    ("trial", "choice", "trials"),
    [(over_slices, "slice", 100), (over_metrics, "metric", 150), (over_starts, "first", 70)],
)
def test_many_claims_hold_together_and_do_not_without_their_union(
    trial, choice, trials, monkeypatch
):
    share, most = failures(trial, trials)
    assert 0 < share <= most
    leave_out(choice, monkeypatch)
    assert failures(trial, trials)[0] > most


@pytest.mark.parametrize(
    "choice", ["threshold", "first", "slice", "the whole", "metric", "part", "the tenth"]
)
def test_verify_catches_each_missing_union(choice, scored, monkeypatch):
    def found():
        arguments = {"threshold": "auto", "require": "precision>=0.4", "by": scored.region}
        result = evaluate(scored.p, None, scored.y, metrics="macro_f1", **arguments)
        return [each.failure for each in check_ledgers(result.to_dict()) if each.failure]

    assert not found()
    leave_out(choice, monkeypatch)
    failed = found()
    assert failed and all("its unions pay for" in failure for failure in failed)


@pytest.mark.parametrize(
    ("require", "least", "trials"),
    [
        ("recall>=0.7", 0.1, 100),
        ("specificity>=0.7", 0.1, 100),
        ("precision>=0.7", 0, 60),
        ("balanced_accuracy>=0.6", 0, 25),
    ],
)
def test_every_number_holds_at_a_threshold_that_the_data_chose(require, least, trials):
    p = np.arange(1, 400) / 400 + 1e-4
    cells = [(round(40 * q), q, 1, 0) for q in p] + [(40 - round(40 * q), q, 0, 0) for q in p]
    rows, passed = population(*cells), []

    def trial(rng):
        result = run(
            drawn(rows, 400, rng), metrics=["error", "f1"], threshold="auto", require=require
        )
        passed.append(result.passed)
        return is_false(result, lambda name, _: truth(name, rows, result.nearest_threshold))

    share, most = failures(trial, trials)
    assert least <= share <= most and np.mean(passed) > 0.9


@pytest.mark.parametrize("counts_groups", [True, False])
def test_groups_whose_rows_err_together(counts_groups):
    def trial(rng):
        groups = np.arange(30).repeat(rng.integers(10, 60, 30))
        is_wrong = (rng.random(30) < 0.3)[groups]
        y = rng.integers(2, size=len(groups))
        given = {"groups": groups} if counts_groups else {}
        return is_false(evaluate(y ^ is_wrong, None, y, delta=DELTA, **given), lambda *_: 0.3)

    share, most = failures(trial, 300)
    assert share > 0.1 and (share <= most) == counts_groups


@pytest.mark.parametrize("name", ["recall", "auc", "brier"])
@pytest.mark.parametrize("are_honest", [True, False])
def test_copies_are_safe_whether_they_are_honest_or_oversampled(name, are_honest):
    rows = POPULATIONS["even"]
    is_right = (rows["p"] >= 0.5) == rows["y"]
    true = truth(name, rows)

    def trial(rng):
        places = rng.integers(len(rows), size=120)
        x = rng.normal(size=(120, 6))
        if are_honest:
            # A few inputs are common and wrong, so the distinct rows look too good.
            x = np.where(is_right.to_numpy()[places, None], x, places[:, None])
            kept = np.arange(120)
        else:
            kept = rng.permutation(np.arange(120).repeat(np.where(is_right[places], 4, 1)))
        sample = rows.iloc[places[kept]]
        p, y = sample["p"].to_numpy(), sample["y"].to_numpy()
        return is_false(evaluate(p, x[kept], y, metrics=name, delta=DELTA), lambda *_: true)

    share, most = failures(trial, 60)
    assert share <= most


def test_the_order_of_the_bets_varies_even_where_the_labels_do_not(rng):
    y = np.arange(100) // 50
    guesses = [y ^ (rng.random(100) < 0.2) for _ in range(3)]
    results = [certify(each, holdout=(None, y), loss=COSTS) for each in guesses]
    results += [evaluate(y, None, y, metrics="error_change", against=each) for each in guesses]
    assert len({result.certificates[0].inputs["betting"]["seed"] for result in results}) == 6
