"""Each metric of `evaluate`, against scikit-learn's value and SciPy's limits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

from thesis_repro import certify, evaluate
from thesis_repro.bounds import kl_inverse
from thesis_repro.metrics.loss import loss_named

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def lower(successes, trials, delta):
    return stats.beta.ppf(delta, successes, trials - successes + 1)


def column(result, name):
    return result.metrics.set_index("metric")[name].to_dict()


def test_observed_values_are_scikit_learns(scored):
    p, y, called = scored.p, scored.y, scored.p >= 0.4
    expected = {
        "error": sk.zero_one_loss(y, called),
        "precision": sk.precision_score(y, called),
        "recall": sk.recall_score(y, called),
        "specificity": sk.recall_score(y, called, pos_label=0),
        "f1": sk.f1_score(y, called),
        "auc": sk.roc_auc_score(y, p),
        "balanced_accuracy": sk.balanced_accuracy_score(y, called),
        "macro_f1": sk.f1_score(y, called, average="macro"),
        "brier": sk.brier_score_loss(y, p),
        "precision:0": sk.precision_score(y, called, pos_label=0),
    }
    result = evaluate(p, None, y, metrics=list(expected), threshold=0.4)
    assert column(result, "observed") == pytest.approx(expected)
    for name, guaranteed in column(result, "guaranteed").items():
        gap = guaranteed - expected[name]
        assert 0 < (gap if name in ("error", "brier") else -gap) < 0.07
    assert sum(each.delta_parts["sample"] for each in result.certificates) == pytest.approx(0.05)
    assert result.passed and result.threshold == 0.4


def test_observed_values_for_several_classes(rng):
    p = rng.dirichlet(np.ones(4), 900)
    y = np.array([rng.choice(4, p=row) for row in p])
    expected = {
        "macro_f1": sk.f1_score(y, p.argmax(axis=1), average="macro"),
        "brier": np.square(p - np.eye(4)[y]).sum(axis=1).mean(),
        "auc": sk.roc_auc_score(y == 2, p[:, 2]),
        "top_k:2": 1 - sk.top_k_accuracy_score(y, p, k=2),
    }
    result = evaluate(p, None, y, metrics=list(expected), positive=2)
    assert column(result, "observed") == pytest.approx(expected)


def test_rates_get_clopper_pearson_limits_with_equal_shares(confusion):
    names = ["precision", "recall", "specificity", "balanced_accuracy"]
    result = evaluate(*confusion([[880, 20], [10, 80]]), metrics=names)
    expected = [lower(80, 100, 0.0125), lower(80, 90, 0.0125), lower(880, 900, 0.0125)]
    expected.append((lower(80, 90, 0.00625) + lower(880, 900, 0.00625)) / 2)
    assert list(result.metrics["guaranteed"]) == pytest.approx(expected)
    assert list(result.metrics["n"]) == [100, 90, 900, 990]


def test_f1_of_80_true_positives_and_30_errors(confusion):
    result = evaluate(*confusion([[880, 20], [10, 80]]), metrics="f1")
    assert column(result, "guaranteed")["f1"] == pytest.approx(0.78696, abs=1e-5)


def test_auc_counts_a_tie_as_a_half_and_pays_by_the_rarer_class():
    p = np.r_[np.full(180, 0.9), np.full(820, 0.1)]
    y = np.r_[np.ones(200, int), np.zeros(800, int)]
    (row,) = evaluate(p, None, y, metrics="auc").metrics.itertuples()
    assert (row.observed, row.guaranteed) == pytest.approx((0.95, 0.90317), abs=1e-5)


def test_a_nan_or_a_tie_is_wrong_for_every_metric():
    p = np.array([0.9, 0.9, 0.1, 0.1, np.nan, np.nan, 0.5, 0.5])
    y = np.array([1, 1, 0, 0, 1, 0, 1, 0])
    names = ["error", "precision", "recall", "specificity", "auc", "brier"]
    with pytest.warns(UserWarning, match="NaN or a tie for 4 rows"):
        result = evaluate(p, None, y, metrics=names)
    expected = [0.5, 0.5, 0.5, 0.5, 8.5 / 16, (0.04 + 2 + 0.5) / 8]
    assert list(result.metrics["observed"]) == pytest.approx(expected)


def test_a_missing_class_gets_the_trivial_guarantee(rng):
    names = ["recall", "precision", "f1", "auc", "balanced_accuracy"]
    with pytest.warns(UserWarning, match="lacks the examples"):
        result = evaluate(rng.random(50) / 3, None, np.zeros(50, int), metrics=names)
    assert result.metrics["observed"].isna().all()
    assert list(result.metrics["guaranteed"]) == pytest.approx([0, 0, 0, 0, 0.005 ** (1 / 50) / 2])


def test_slices_share_half_of_delta(scored):
    result = evaluate(scored.p, None, scored.y, metrics="recall", by=scored.region)
    assert list(result.metrics["slice"]) == ["all", "east", "north", "west"]
    for row in result.metrics.itertuples():
        is_whole = row.slice == "all"
        found = scored.p[(scored.y == 1) & (is_whole | (scored.region == row.slice))] > 0.5
        share = 0.025 if is_whole else 0.025 / 3
        assert row.guaranteed == pytest.approx(lower(found.sum(), len(found), share))


def test_empty_missing_and_oddly_named_slices(scored):
    by = pd.Categorical(np.resize(["all", "b", None], 2000), ["all", "b", "empty"])
    result = evaluate(scored.p, None, scored.y, metrics=["error", "brier"], by=by)
    table = result.metrics[result.metrics["metric"] == "brier"].set_index("slice")
    assert table["n"].to_dict() == {
        "all": 2000,
        '"all"': 667,
        "b": 667,
        "empty": 0,
        "(missing)": 666,
    }
    assert table.loc["empty", "guaranteed"] == 1
    assert not evaluate(scored.p, None, scored.y, by=by, require="error<=0.5").passed
    assert evaluate(scored.p, None, scored.y, by=by, require="error[b]<=0.5").passed


@pytest.mark.parametrize("metric", ["error", "recall", "auc", "brier"])
def test_copies_cannot_tighten_a_guarantee(scored, rng, metric):
    x, rows = rng.normal(size=(2000, 6)), np.arange(2000)
    is_right = (scored.p > 0.5) == scored.y
    copied = rng.permutation(np.r_[rows, rows[is_right], rows[is_right]])
    plain, padded = (
        evaluate(scored.p[r], x[r], scored.y[r], metrics=metric).metrics.iloc[0]
        for r in (rows, copied)
    )
    assert padded["n"] == plain["n"]
    assert padded["guaranteed"] == pytest.approx(
        plain["guaranteed"], abs=2e-3 * (metric == "brier")
    )


def test_a_copy_of_a_training_row_counts_as_wrong(rng):
    x = rng.normal(size=(600, 5))
    y = (x[:, 0] > 0).astype(int)
    arguments = y[280:], x[280:], y[280:]
    for trained_on in [(x[:300], y[:300]), x[:300]]:
        with pytest.raises(ValueError, match="overlaps the training data: 20 of its rows"):
            evaluate(*arguments, trained_on=trained_on)
        result = evaluate(*arguments, metrics="recall", trained_on=trained_on, allow_overlap=True)
        assert column(result, "observed")["recall"] == pytest.approx(y[300:].sum() / y[280:].sum())


def test_two_models_are_compared_on_the_same_examples():
    y = np.arange(1000) % 2
    new, old = y.copy(), y.copy()
    old[:130], new[30:140] = 1 - y[:130], 1 - y[30:140]  # 30 are mended, and 10 broken
    result = evaluate(new, None, y, metrics=(), against=old, require="error_change<=0")
    (row,) = result.metrics.itertuples()
    assert row.observed == pytest.approx(-0.02) and row.guaranteed < -0.004 and result.passed
    assert not evaluate(old, None, y, against=new, require="error_change<=0").passed


def test_gaps_in_the_old_predictions_do_not_flatter_the_new_model(scored):
    old = np.where(np.arange(2000) < 500, np.nan, scored.p)
    with pytest.warns(UserWarning, match="no prediction in 500"):
        result = evaluate(scored.p, None, scored.y, against=old, require="error_change<=0")
    assert not result.passed and column(result, "observed")["error_change"] > 0


def test_another_mix_of_classes(confusion):
    arguments = confusion([[880, 20], [10, 80]])
    result = evaluate(*arguments, metrics="precision", class_mix={1: 0.01, 0: 0.99})
    recall, alarms = lower(80, 90, 0.05 / 6), 1 - lower(880, 900, 0.05 / 6)
    guaranteed = column(result, "guaranteed")
    assert guaranteed["error_at_mix"] == pytest.approx(0.99 * alarms + 0.01 * (1 - recall))
    assert guaranteed["precision_at_mix"] == pytest.approx(recall / (recall + 99 * alarms))
    assert result.error_at_mix([0, 1]) == pytest.approx(1 - recall)
    with pytest.raises(ValueError, match="a bound on each class"):
        evaluate(*arguments).error_at_mix([0.5, 0.5])
    by_class = certify(arguments[0], holdout=arguments[1:], per_class=True)
    expected = 1 - 0.3 * lower(880, 900, 0.0125) - 0.7 * lower(80, 90, 0.0125)
    assert by_class.error_at_mix({0: 0.3, 1: 0.7}) == pytest.approx(expected)


def test_regression_is_bounded_by_betting_in_the_losss_units(rng):
    y = rng.normal(size=400)
    predicted = y + rng.normal(size=400)
    result = evaluate(predicted, None, y, metrics=["absolute:10", "squared:4"])
    misses = abs(predicted - y)
    expected = [misses.mean(), np.minimum(misses**2, 4).mean()]
    assert list(result.metrics["observed"]) == pytest.approx(expected)
    by_kl = 10 * kl_inverse(misses.mean() / 10, np.log(40) / 400)
    assert misses.mean() < column(result, "guaranteed")["absolute:10"] < 0.85 * by_kl
    assert "betting" in certify(predicted, holdout=(None, y), loss="absolute:10").certificate.inputs


def test_the_squared_loss_of_one_model_exceeds_anothers_by_at_most_the_excess(rng):
    loss, targets = loss_named("squared:4"), np.linspace(-6, 6, 4801)[:, None]
    for own, other in rng.uniform(-3, 3, (30, 2, 1, 1)):
        gaps = loss.each(own + 0 * targets, targets) - loss.each(other + 0 * targets, targets)
        assert gaps.max() - 1e-12 <= loss.excess(own, other)[0] <= gaps.max() + 0.01


def test_groups_count_once_and_refuse_ratios(scored):
    groups = np.minimum(np.arange(2000), 99)
    wrong = (scored.p > 0.5) != scored.y
    (row,) = evaluate(scored.p, None, scored.y, groups=groups).metrics.itertuples()
    assert (row.n, row.observed) == (
        100,
        pytest.approx(pd.Series(wrong).groupby(groups).mean().mean()),
    )
    with pytest.raises(ValueError, match="No theorem here covers recall"):
        evaluate(scored.p, None, scored.y, groups=groups, metrics="recall")
    with pytest.raises(ValueError, match="groups have rows in several slices"):
        evaluate(scored.p, None, scored.y, groups=groups, by=scored.region)


def test_certify_with_a_test_set_proves_what_evaluate_does(scored):
    (own,) = certify(scored.p, holdout=(None, scored.y)).certificates
    assert own.bound == column(evaluate(scored.p, None, scored.y), "guaranteed")["error"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": ["acuracy"]}, "'acuracy' is not a known metric"),
        ({"metrics": []}, "is empty"),
        ({"metrics": ["brier:1"]}, "takes nothing after a colon"),
        ({"metrics": ["recall", "absolute:1"]}, "List metrics of one kind"),
        ({"metrics": "error_change"}, "needs another model"),
        ({"metrics": "recall:7"}, "none of the classes"),
        ({"positive": "yes"}, "none of the classes"),
        ({"class_mix": [0.5, 0.6]}, "add up to 1"),
        ({"require": ["recall"]}, "a metric, a sign and a limit"),
        ({"require": 0.1}, "a metric, a sign and a limit"),
        ({"require": "recall<=0.5"}, "points the wrong way"),
        ({"require": "error<=8"}, "Every model meets"),
        ({"require": "recall>=60"}, "No sample can prove"),
        ({"require": "error[north]<=0.3"}, "names a slice that no row has"),
        ({"threshold": "best"}, "a number or auto"),
        ({"threshold": 40}, "probabilities from 0 to 1"),
        ({"threshold": "auto", "require": "auc>=0.6"}, "Require a metric that depends on it"),
        ({"by": "region"}, "the data is not a table"),
        ({"by": np.arange(7)}, "a value for each of the 2,000 rows"),
        ({"by": np.arange(2000)}, "the limit is 1,000 slices"),
        ({"against": np.zeros(3)}, "In `against`"),
        ({"trained_on": np.zeros((9, 2))}, "inputs"),
        ({"delta": 2}, "delta"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(scored, arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(scored.p, None, scored.y, **arguments)


def test_the_positive_class_is_never_guessed_from_other_names(scored):
    y, predicted = np.where(scored.y, "churn", "stay"), np.where(scored.p > 0.5, "churn", "stay")
    with pytest.raises(ValueError, match="Which class is recall about"):
        evaluate(predicted, None, y, metrics="recall")
    result = evaluate(predicted, None, y, metrics="recall", positive="churn")
    assert column(result, "observed")["recall"] == pytest.approx(
        sk.recall_score(scored.y, scored.p > 0.5)
    )
