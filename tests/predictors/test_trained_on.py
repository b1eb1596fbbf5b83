"""The training data is searched for leaks, whatever kind of model learnt from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from thesis_repro import evaluate

OVERLAP = "overlaps the training data: 20 of its rows"


@pytest.mark.parametrize("form", ["array", "gaps", "sparse", "table", "mixed", "unlabelled"])
def test_rows_of_the_training_data_are_found(form, churn, rng):
    model = DecisionTreeClassifier(max_depth=2).fit(churn.x_train, churn.y_train)
    own, seen = churn.x, np.r_[churn.x_train, churn.x[:20]]
    labels = np.r_[churn.y_train, churn.y[:20]]
    if form == "gaps":
        seen[0, 0] = np.nan
    elif form == "sparse":
        model, tree = lambda x: tree.predict(x[:, :3]), model
        own, seen = (sparse.csr_matrix(np.pad(x, [(0, 0), (0, 99)])) for x in (own, seen))
    elif form in ("table", "mixed"):
        seen = pd.DataFrame(seen, columns=list("abc"))
        if form == "table":
            model, own = model.predict(own), pd.DataFrame(own, columns=list("abc"))
    clean, leaky = (seen[:600], labels[:600]), (seen, labels)
    if form == "unlabelled":
        clean, leaky = clean[0], leaky[0]
    (ledger,) = evaluate(model, own, churn.y, trained_on=clean).certificates
    assert ledger.n == 400 and not any("not given" in each for each in ledger.assumptions)
    with pytest.raises(ValueError, match=OVERLAP):
        evaluate(model, own, churn.y, trained_on=leaky)


def test_the_two_tables_need_not_have_the_same_columns(churn, rng):
    test = churn.test.assign(p=rng.random(400), last_month=rng.random(400))
    training = pd.concat([churn.train, churn.test[:20]]).assign(weight=1.0, churn=0)
    training = training[training.columns[::-1]]
    labels = np.r_[churn.y_train, churn.y[:20]]
    with pytest.raises(ValueError, match=OVERLAP):
        evaluate(test["p"], test, churn.y, trained_on=(training, labels))
    with pytest.warns(
        UserWarning, match="lacks 'last_month', so the search for test rows in it used only"
    ):
        evaluate(test["p"], test, churn.y, trained_on=(training[:600], labels[:600]))
    with pytest.raises(ValueError, match="none of the test set's columns"):
        evaluate(test["p"], test, churn.y, trained_on=training[["weight"]])


def test_a_column_may_have_text_in_only_one_of_the_tables(churn, rng):
    training = pd.concat([churn.train, churn.test[:20]]).astype({"calls": object})
    training.iloc[0, 2] = "many"
    with pytest.raises(ValueError, match=OVERLAP):
        evaluate(rng.random(400), churn.test, churn.y, trained_on=training)


def test_an_id_that_the_model_does_not_take_still_shows_a_leak(churn):
    columns = ["monthly charge", "calls"]
    model = DecisionTreeClassifier(max_depth=2).fit(churn.train[columns], churn.y_train)
    test = churn.test.assign(customer_id=np.arange(400) + 550)
    training = churn.train.assign(customer_id=np.arange(600))
    with pytest.raises(ValueError, match="50 held-out rows have a value of 'customer_id'"):
        evaluate(model, test, churn.y, trained_on=(training, churn.y_train))


@pytest.mark.parametrize("names", [np.array(["no", "yes", "moved"]), np.arange(3)])
def test_training_may_have_a_class_that_the_test_set_lacks(names, churn):
    labels = names[np.r_[2, 2, churn.y_train[2:], churn.y[:20]]]
    saved, seen = names[(churn.x[:, 0] > 50) * 1], np.r_[churn.x_train, churn.x[:20]]
    result = evaluate(saved, churn.x, names[churn.y], trained_on=(seen[:600], labels[:600]))
    assert result.certificates[0].n == 400
    with pytest.raises(ValueError, match=OVERLAP):
        evaluate(saved, churn.x, names[churn.y], trained_on=(seen, labels))
    with pytest.raises(ValueError, match="The training data has the label 'other'"):
        evaluate(
            saved, churn.x, names[churn.y], trained_on=(seen[:9], ["other"] * 9), classes=names[:2]
        )
