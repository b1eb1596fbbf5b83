"""Estimators of scikit-learn, and plain functions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from thesis_repro import certify, evaluate

NAMES = np.array(["stay", "leave"])


@pytest.fixture(scope="module")
def pipeline(churn):
    columns = make_column_transformer(
        (SimpleImputer(), ["monthly charge", "tenure", "calls"]), (OneHotEncoder(), ["plan"])
    )
    steps = make_pipeline(columns, LogisticRegression(max_iter=500))
    return steps.fit(churn.train.drop(columns="segment"), NAMES[churn.y_train])


@pytest.fixture(scope="module")
def linear(churn):
    return LogisticRegression().fit(churn.x_train, churn.y_train)


def test_a_pipeline_gets_its_table_with_gaps_categories_and_dates(pipeline, churn, agrees):
    p = pipeline.predict_proba(churn.test)[:, 0]
    shuffled = churn.test[churn.test.columns[::-1]]
    agrees(pipeline, shuffled, NAMES[churn.y], p, truth=churn.y, positive="leave", by="segment")


def test_the_result_says_what_the_model_is_and_assumes(pipeline, churn):
    result = certify(pipeline, holdout=(churn.test, NAMES[churn.y]))
    assert "LogisticRegression (scikit-learn), in a Pipeline" in " ".join(str(result).split())
    assumed = " ".join(result.certificates[0].assumptions)
    assert "from that row alone" in assumed and "cross-validation" not in assumed
    with pytest.raises(ValueError, match="Give `holdout` alone"):
        certify(pipeline, churn.train, churn.y_train)


def test_predict_decides_the_class(churn, agrees):
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    model.fit(churn.x_train, churn.y_train)
    p = model.predict_proba(churn.x)[:, 1]
    agrees(model, churn.x, churn.y, p, decided=p >= 0.2)


def test_top_k_and_costs_follow_the_listed_classes(churn, observed, rng):
    y = np.array(["a", "b", "c"])[np.digitize(churn.x[:, 0] + rng.normal(0, 9, 400), [42, 58])]
    model = LogisticRegression(max_iter=500).fit(churn.x[:200], y[:200])
    x, y = churn.x[200:], y[200:]
    top = metrics.top_k_accuracy_score(y, model.predict_proba(x), k=2)
    assert observed(model, x, y, loss="top_k:2")["error"] == pytest.approx(1 - top)
    costs, order = np.array([[0, 1, 2], [3, 0, 4], [5, 6, 0]]), ["c", "a", "b"]
    confusion = metrics.confusion_matrix(y, model.predict(x), labels=order)
    found = observed(model, x, y, loss=costs, classes=order)
    assert found["error"] == pytest.approx(np.sum(confusion * costs) / 200)


def test_numbered_classes_stand_for_the_sorted_names(linear, churn, agrees):
    labels = np.array(["no", "yes"])[churn.y]
    agrees(linear, churn.x, labels, linear.predict_proba(churn.x)[:, 1], truth=churn.y)


@pytest.mark.parametrize("classes", [[-1, 1], [False, True], [1, 2]])
def test_the_estimators_own_classes_are_used(classes, churn, agrees):
    labels = np.array(classes)
    model = LogisticRegression().fit(churn.x_train, labels[churn.y_train])
    p = model.predict_proba(churn.x)[:, 1]
    agrees(model, churn.x, labels[churn.y], p, truth=churn.y, positive=classes[1])


def test_a_decision_function_gives_scores_but_no_probabilities(churn, observed):
    model = RidgeClassifier().fit(churn.x_train, churn.y_train)
    found = observed(model, churn.x, churn.y, metrics=["error", "auc"])
    auc = metrics.roc_auc_score(churn.y, model.decision_function(churn.x))
    assert found == pytest.approx({"error": 1 - model.score(churn.x, churn.y), "auc": auc})
    with pytest.raises(ValueError, match="scores, but not probabilities"):
        evaluate(model, churn.x, churn.y, metrics="brier")


def test_a_regressor_and_a_classifier_of_several_labels(churn, observed):
    model = LinearRegression().fit(churn.x_train[:, 1:], churn.x_train[:, 0])
    x, y = churn.x[:, 1:], churn.x[:, 0]
    found = observed(model, x, y, loss="absolute:500")
    assert found["error"] == pytest.approx(metrics.mean_absolute_error(y, model.predict(x)), 1e-5)
    with pytest.raises(ValueError, match="For regression"):
        evaluate(model, x, y)
    model = DecisionTreeClassifier(max_depth=2).fit(churn.x_train, churn.x_train > [50, 20, 3])
    labels = churn.x > [50, 20, 3]
    found = observed(model, churn.x, labels, loss="hamming")
    assert found["error"] == pytest.approx(metrics.hamming_loss(labels, model.predict(churn.x)))


def test_an_array_may_have_gaps(churn, agrees):
    x = np.where(np.arange(400)[:, None] % 7 == np.arange(3), np.nan, churn.x)
    model = DecisionTreeClassifier(max_depth=3).fit(churn.x_train, churn.y_train)
    agrees(model, x, churn.y, model.predict_proba(x)[:, 1], decided=model.predict(x))


@pytest.mark.parametrize("form", ["texts", "sparse"])
def test_texts_and_sparse_rows_are_searched_for_copies(form, rng):
    words = [f"word{number}" for number in range(300)]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(300)]
    y = np.array(["word1" in text for text in texts])
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts[:100], y[:100])
    x, labels = texts[100:] + texts[100:150], np.r_[y[100:], y[100:150]]
    if form == "sparse":
        x, model = sparse.coo_matrix(model[0].transform(x)), model[1]
    with pytest.warns(UserWarning, match="so n is 200"):
        (ledger,) = certify(model, holdout=(x, labels)).certificates
    assert ledger.empirical_risk >= 1 - model.score(x, labels)


@pytest.mark.parametrize("kind", ["named", "unnamed", "function"])
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_columns_that_the_model_does_not_take_hide_no_copies(kind, linear, churn, rng):
    table = pd.DataFrame(churn.x[np.arange(400) % 200], columns=["a", "b", "c"])
    y = churn.y.to_numpy()[np.arange(400) % 200]
    model = {
        "named": LogisticRegression().fit(
            pd.DataFrame(churn.x_train, columns=[*table]), churn.y_train
        ),
        "unnamed": linear,
        "function": lambda x: linear.predict(x.to_numpy(float)),
    }[kind]
    with pytest.warns(UserWarning, match="so n is 200"):
        evaluate(model, table.assign(region=rng.choice(list("uvw"), 400)), y, by="region")


def test_a_column_that_the_model_needs_is_named(pipeline, churn):
    with pytest.raises(ValueError, match="The model fails.*The data lacks 'calls'"):
        evaluate(pipeline, churn.test.drop(columns="calls"), NAMES[churn.y])


def test_other_columns_must_be_named(linear, churn):
    with pytest.raises(ValueError, match="takes 3 columns, and the data has 6.*`ignore`"):
        evaluate(linear, churn.test, churn.y)


@pytest.mark.parametrize(
    "model",
    [
        lambda x: np.random.default_rng().random(len(x)),
        lambda x: x[:, 0] > np.median(x[:, 0]),
        lambda x: special.expit(x[:, 0] - x[:, 0].mean()),
        lambda x: np.sort(x[:, 0] > 50),
        DummyClassifier(strategy="uniform", random_state=0).fit([[0], [1]], [0, 1]),
    ],
)
def test_a_model_that_is_random_or_looks_at_other_rows_is_refused(model, churn):
    with pytest.raises(ValueError, match="It is random, or it looks at the other rows"):
        evaluate(model, churn.x, churn.y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "fails on 400 rows of the test set, with NotFittedError"),
        (lambda x: x["age"], "with IndexError"),
        (lambda x: np.zeros(400), r"shape \(400,\) for 3 rows"),
        (lambda x: None, r"shape \(\) for 400 rows"),
        (LogisticRegression, "cannot predict"),
    ],
)
def test_a_models_own_failure_is_a_clear_error(model, message, churn):
    with pytest.raises(ValueError, match=message):
        evaluate(model, churn.x, churn.y)


def test_a_model_needs_inputs_for_every_label(linear, churn):
    with pytest.raises(ValueError, match="needs the inputs"):
        evaluate(linear, None, churn.y)
    with pytest.raises(ValueError, match="399 inputs and 400 labels"):
        evaluate(linear, churn.x[1:], churn.y)


@pytest.mark.parametrize("squash", ["sigmoid", "softmax"])
def test_logits_become_probabilities(squash, linear, churn, agrees):
    def logits(x):
        lone = linear.decision_function(x)
        return lone if squash == "sigmoid" else np.column_stack([0 * lone + 30, lone + 30])

    with pytest.warns(UserWarning, match=f"taken for logits, and a {squash}"):
        agrees(logits, churn.x, churn.y, linear.predict_proba(churn.x)[:, 1])


def test_a_functions_points_stay_on_their_scale(churn, observed):
    found = observed(lambda x: x[:, 0] + 100, churn.x, churn.y, threshold=155)
    assert found["error"] == pytest.approx(np.mean((churn.x[:, 0] >= 55) != churn.y))


def test_the_inputs_are_divided_before_the_model_sees_them(linear, churn, agrees):
    agrees(linear, 4 * churn.x, churn.y, linear.predict_proba(churn.x)[:, 1], divide_by=4)


def test_a_function_may_change_its_table(churn, observed):
    def rule(x):
        x["monthly charge"] = x["monthly charge"] - 50
        return x["monthly charge"] > 0

    table = churn.test.copy()
    error = np.mean((table["monthly charge"] > 50) != churn.y)
    assert observed(rule, table, churn.y)["error"] == pytest.approx(error)
    assert table.equals(churn.test)
