"""How saved predictions, and the columns beside them, are read."""

import numpy as np
import pandas as pd
import pytest

from thesis_repro import certify, evaluate
from thesis_repro.store.hashing import digest_arrays

NAMES = np.array(["churn", "stay"])


@pytest.fixture
def scored(rng):
    p = rng.random(400)
    return p, (rng.random(400) < p).astype(int)


@pytest.mark.parametrize(
    ("column", "positive", "is_of_first"),
    [
        (None, "churn", True),
        (None, "stay", False),
        ("p_stay", "churn", False),
        ("p_churn", "stay", True),
    ],
)
def test_a_lone_column_is_about_the_positive_class(column, positive, is_of_first, scored, agrees):
    p, y = scored
    saved = pd.Series(1 - p if is_of_first else p, name=column)
    agrees(saved, None, NAMES[y], p, truth=y, positive=positive)


@pytest.mark.parametrize("label", [0, 1])
def test_a_threshold_meets_single_precision_as_numpy_does(label, observed):
    p, y = np.float32([0.35, 0.35, 0.1, 0.9]), np.array([1, 1, 0, 1])
    labels = y if label else 1 - y
    assert observed(p, None, labels, threshold=0.35, positive=label) == {"error": 0}


@pytest.mark.parametrize("scale", [lambda p: 9 * p - 5, lambda p: (300 + 550 * p).astype(int)])
def test_any_scores_serve_for_auc_and_a_threshold(scale, scored, observed):
    p, y = scored
    scores, threshold = scale(p), float(scale(np.array([0.6]))[0])
    pairs = np.subtract.outer(scores[y == 1], scores[y == 0])
    found = observed(scores, None, y, metrics=["error", "auc"], threshold=threshold)
    assert found["error"] == pytest.approx(np.mean((scores >= threshold) != y))
    assert found["auc"] == pytest.approx(np.mean(np.sign(pairs) + 1) / 2)
    for options in ({"metrics": "brier"}, {"threshold": "auto", "require": "recall>=0.5"}):
        with pytest.raises(ValueError, match="scores, but not probabilities"):
            evaluate(scores, None, y, **options)
    with pytest.raises(ValueError, match="must be classes, or probabilities"):
        evaluate(scores, None, y, metrics=["error", "auc"])


@pytest.mark.parametrize("options", [{"metrics": "auc"}, {"threshold": 0.5}, {"metrics": "brier"}])
@pytest.mark.parametrize("form", [int, float, bool, str])
def test_classes_alone_are_refused_where_scores_are_needed(form, options, scored):
    p, y = scored
    with pytest.raises(ValueError, match="classes alone"):
        evaluate((p > 0.5).astype(int).astype(form), None, y, **options)


def test_scores_that_do_not_add_up_are_no_probabilities(rng):
    with pytest.raises(ValueError, match="scores, but not probabilities"):
        evaluate(rng.random((50, 3)), None, rng.integers(3, size=50), metrics="brier")


@pytest.mark.parametrize(
    ("saved", "y"),
    [
        ([0.1, 0.9, np.nan, 0.2], [0, 1, 1, 0]),
        (pd.Series([0.1, 0.9, pd.NA, 0.2], dtype=object), [0, 1, 1, 0]),
        ([0, 2, np.nan, 1], [0, 2, 1, 1]),
        ([0, 1, np.inf, 0], [0, 1, 1, 0]),
        (pd.Series([0, 1, None, 0], dtype="Int64"), [0, 1, 1, 0]),
        (pd.Series([False, True, None, False]), [False, True, True, False]),
        (["a", "b", None, "a"], ["a", "b", "a", "a"]),
        (["a", "b", np.nan, "a"], ["a", "b", "a", "a"]),
        (pd.Series(["a", "b", "", "a"]), ["a", "b", "a", "a"]),
        (pd.Series(["a", "b", None, "a"], dtype="category"), ["a", "b", "a", "a"]),
        ([[0.9, 0.1], [-np.inf, 0], [np.inf, np.inf], [1, 0]], [0, 1, 1, 0]),
    ],
)
def test_a_missing_prediction_counts_as_wrong(saved, y, observed):
    with pytest.warns(UserWarning, match="NaN or a tie for 1 row, such as row 2"):
        assert observed(saved, None, y) == {"error": 0.25}


@pytest.mark.parametrize(
    ("saved", "y"),
    [
        (["False", "True", "True", "True"], [0, 1, 1, 0]),
        (["FALSE", "TRUE", "TRUE", "TRUE"], ["0", "1", "1", "0"]),
        ([0, 1, 1, 1], ["False", "True", "True", "False"]),
        (["0", "1", "1", "1"], ["false", "true", "true", "false"]),
    ],
)
def test_true_and_one_are_the_same_class(saved, y, observed):
    assert observed(saved, None, y) == {"error": 0.25}


@pytest.mark.parametrize(
    ("saved", "y"),
    [
        ([0, 1, 1, 1], ["no", "yes", "yes", "no"]),
        (["N", "Y", "Y", "Y"], ["no", "yes", "yes", "no"]),
        ([0, 1, 1, 1], [1, 2, 2, 1]),
        ([-1, 1, 1, 1], [0, 1, 1, 0]),
        ([0, 1, 2, 2], ["ash", "elm", "oak", "ash"]),
    ],
)
def test_classes_that_are_named_otherwise_than_the_labels_are_refused(saved, y):
    with pytest.raises(ValueError, match="unclear which is which"):
        evaluate(saved, None, y)


def test_listing_the_classes_settles_which_is_which(observed):
    y = ["yes", "no", "no", "yes"]
    assert observed([0, 1, 1, 1], None, y, classes=["yes", "no"]) == {"error": 0.25}
    saved = ["yes", "maybe", "maybe", "yes"]
    assert observed(saved, None, y, classes=["yes", "no", "maybe"]) == {"error": 0.5}


def test_a_gap_does_not_turn_classes_into_probabilities(observed):
    with pytest.warns(UserWarning, match="NaN or a tie"):
        assert observed([0, 1, np.nan, 0], None, [0, 1, 1, 0], positive=0) == {"error": 0.25}


@pytest.mark.parametrize(
    ("saved", "y", "message"),
    [
        ([0.1, np.inf], [0, 1], "probabilities from 0 to 1"),
        ([None, None], [0, 1], "all missing"),
        ([[0.1, 0.9], [1.0]], [0, 1], "differ in length"),
        (["no", "no"], ["no", "no"], "only the class 'no'"),
        ([0.1, 0.2], ["no", "no"], "only the class 'no'"),
        ([3.5, 0.2], [3.1, 0.4], "For regression"),
        ([0, 1], 1, "a label for each row"),
        ({"a": 1}, [0, 1], "A dict cannot predict"),
    ],
)
def test_what_cannot_be_read_gets_a_clear_error(saved, y, message):
    with pytest.raises(ValueError, match=message):
        evaluate(saved, None, y)


@pytest.mark.parametrize(("label", "positive"), [(0, None), (False, None), ("no", "yes")])
def test_a_test_set_of_one_class_gets_a_trivial_recall(label, positive):
    options = {"metrics": ["recall", "specificity"], "positive": positive}
    with pytest.warns(UserWarning, match="lacks the examples"):
        recall, specificity = evaluate([0.2] * 50, None, [label] * 50, **options).metrics.guaranteed
    assert recall == 0 and specificity > 0.9


def test_labels_may_be_truth_values(scored, agrees):
    p, y = scored
    agrees(p, None, y.astype(bool), p)
    agrees(1 - p, None, y.astype(bool), p, positive=False)


def test_the_hash_is_that_of_the_scores_in_double_precision(rng):
    p, y = rng.random(600_000, np.float32), rng.integers(2, size=600_000)
    expected = digest_arrays([np.column_stack([np.full(len(p), 0.5), p])])
    assert evaluate(p, None, y).certificates[0].hashes["model"] == expected


def counted_rows(result):
    (ledger, *_) = result.certificates
    return ledger.n, any("inputs were not given" in each for each in ledger.assumptions)


@pytest.mark.parametrize("is_hard", [False, True])
def test_a_segment_and_a_date_are_not_taken_for_the_inputs(is_hard, churn, scored):
    p, y = scored
    table = churn.test[["segment", "joined"]].reset_index(drop=True)
    table = table.assign(customer_id=np.arange(400), p=p.round() if is_hard else p)
    result = evaluate(table["p"], table, y, by="segment")
    assert counted_rows(result) == (400, True)
    assert list(result.metrics["slice"]) == ["all", "north", "south"]
    assert counted_rows(certify(p, holdout=(table[["segment"]], y))) == (400, True)
    with pytest.raises(ValueError, match="'customer_id' has only 100 values"):
        evaluate(table["p"], table.assign(customer_id=np.arange(400) // 4), y)


@pytest.mark.filterwarnings("ignore:.*copies")
def test_a_few_columns_that_decide_the_predictions_are_the_inputs(churn, scored):
    table = churn.test[["segment", "plan"]]
    p = 0.1 + 0.3 * table["plan"].cat.codes.to_numpy()
    assert counted_rows(evaluate(p, table, scored[1])) == (6, False)


@pytest.mark.parametrize("column", ["monthly charge", "text"])
def test_an_id_does_not_hide_copies_of_real_inputs(column, churn, scored, rng):
    rows = rng.permutation(np.arange(400) % 200)
    texts = [" ".join(rng.choice(list("abcdefgh"), 40)) for _ in range(400)]
    table = churn.test.assign(text=texts)[[column]].iloc[rows].reset_index(drop=True)
    with pytest.warns(UserWarning, match="copies"):
        result = evaluate(scored[0], table.assign(row_id=np.arange(400)), scored[1][rows])
    count, lacks_inputs = counted_rows(result)
    assert count <= 200 and not lacks_inputs
