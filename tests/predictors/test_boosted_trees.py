"""XGBoost and LightGBM, as estimators, as boosters and as files."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.pipeline import make_pipeline

from thesis_repro import certify, evaluate
from thesis_repro.cli.main import main

STOPPED = "stopped early on the examples that were set aside"


def fitted(library, x, y, stop_on=None, metric=None, kind="Classifier"):
    options = {"n_estimators": 60 if stop_on else 8, "learning_rate": 0.4, "n_jobs": 1}
    if library == "xgboost":
        options |= {"early_stopping_rounds": 3, "eval_metric": metric} if stop_on else {}
        model = getattr(xgboost, f"XGB{kind}")(enable_categorical=True, max_depth=3, **options)
        return model.fit(x, y, eval_set=stop_on and [stop_on], verbose=False)
    model = getattr(lightgbm, f"LGBM{kind}")(verbose=-1, metric=metric, num_leaves=6, **options)
    stopping = [lightgbm.early_stopping(3, verbose=False)] if stop_on else []
    return model.fit(x, y, eval_set=stop_on and [stop_on], callbacks=stopping)


def booster_of(model):
    return model.get_booster() if hasattr(model, "get_booster") else model.booster_


def saved(model, path):
    (model if hasattr(model, "save_model") else model.booster_).save_model(path)
    return path


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("data", ["table", "array"])
def test_an_estimator_and_its_booster_agree_with_their_library(library, data, churn, agrees):
    training, own, given = churn.x_train, churn.x, churn.x
    if data == "table":
        training, own = churn.train[churn.features], churn.test[churn.features]
        given = churn.test[churn.test.columns[::-1]]
    model = fitted(library, training, churn.y_train)
    for each in (model, booster_of(model)):
        agrees(each, given, churn.y, model.predict_proba(own)[:, 1])


def test_columns_whose_names_differ_only_in_a_sign_stay_apart(churn, agrees):
    names = ["a + b", "a - b", "c"]
    model = fitted("lightgbm", pd.DataFrame(churn.x_train, columns=names), churn.y_train)
    table = pd.DataFrame(churn.x, columns=names)
    agrees(model, table[names[::-1]], churn.y, model.predict_proba(table)[:, 1])


@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt"])
def test_the_commands_take_their_files(name, churn, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    features = [*churn.features, "band"]
    training, test = (
        each.assign(band=(each["calls"].clip(1, 4) * 10).astype("category"))
        for each in (churn.train, churn.test)
    )
    stop_on = training[features][500:], churn.y_train[500:]
    model = fitted(name.split(".")[0], training[features][:500], churn.y_train[:500], stop_on)
    saved(model, name)
    test.assign(churn=churn.y).to_csv("test.csv", index=False)
    training.assign(churn=churn.y_train).to_csv("train.csv", index=False)
    p = model.predict_proba(test[features])[:, 1]
    np.savetxt("old.txt", p, header="p", comments="")
    flags = ["--data=test.csv", "--label=churn", "--metrics=brier", "--by=segment"]
    command = ["evaluate", f"--model={name}", "--against=old.txt", "--trained_on=train.csv"]
    assert main([*command, *flags]) == 0, capsys.readouterr().err
    ledgers = json.loads((tmp_path / "results/certificate.json").read_text())["certificates"]
    whole = [each for each in ledgers if each["inputs"]["slice"] == "all"]
    risks = {each["inputs"]["metric"]: each["empirical_risk"] for each in whole}
    assert risks == pytest.approx({"brier": np.mean((p - churn.y) ** 2), "error_change": 0.5})
    assert main(["evaluate", "--predictions=old.txt", f"--against={name}", *flags]) == 0
    assert main(["certify", f"--model={name}", "--holdout=test.csv", "--label=churn"]) == 0
    (ledger,) = json.loads((tmp_path / "results/certificate.json").read_text())["certificates"]
    assert ledger["empirical_risk"] == np.mean((p > 0.5) != churn.y)


@pytest.mark.parametrize(
    ("library", "metric", "kind"),
    [
        ("xgboost", "logloss", "Classifier"),
        ("xgboost", "auc", "Classifier"),
        ("xgboost", "mlogloss", "Classifier"),
        ("xgboost", "rmse", "Regressor"),
        ("xgboost", "mae", "Regressor"),
        ("lightgbm", "binary_logloss", "Classifier"),
        ("lightgbm", "auc", "Classifier"),
        ("lightgbm", "multi_logloss", "Classifier"),
        ("lightgbm", "l2", "Regressor"),
    ],
)
def test_a_model_that_stopped_on_the_test_set_is_refused(library, metric, kind, churn):
    y_train, y = churn.y_train.to_numpy(), churn.y.to_numpy()
    if metric in ("mlogloss", "multi_logloss"):
        y_train, y = y_train + (churn.x_train[:, 2] > 3), y + (churn.x[:, 2] > 3)
    loss = "absolute:2" if kind == "Regressor" else None
    model = fitted(library, churn.x_train, y_train, (churn.x[:200], y[:200]), metric, kind)
    for each in (model, make_pipeline("passthrough", model), booster_of(model)):
        with pytest.raises(ValueError, match=STOPPED):
            evaluate(each, churn.x[:200], y[:200], loss=loss)
        assert certify(each, holdout=(churn.x[200:], y[200:]), loss=loss).certificates[0].n == 200


def test_an_xgboost_file_remembers_where_it_stopped(churn, tmp_path, agrees):
    model = fitted("xgboost", churn.x_train, churn.y_train, (churn.x[:200], churn.y[:200]))
    path = saved(model, tmp_path / "model.json")
    with pytest.raises(ValueError, match=STOPPED):
        evaluate(path, churn.x[:200], churn.y[:200], trained_on=churn.x_train)
    # The estimator's file leaves out the rounds after the best, and its Booster does not.
    x, y = churn.x[200:], churn.y[200:]
    agrees(path, x, y, model.predict_proba(x)[:, 1])
    agrees(model.get_booster(), x, y, model.get_booster().predict(xgboost.DMatrix(x)))


@pytest.mark.parametrize("name", ["xgboost.json", "lightgbm.txt"])
def test_a_file_that_is_cut_short_or_lacks_a_column_is_refused(name, churn, tmp_path):
    path = saved(fitted(name.split(".")[0], churn.x_train, churn.y_train), tmp_path / name)
    with pytest.raises(ValueError, match="The model fails"):
        evaluate(path, churn.x[:, :2], churn.y)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ValueError, match="Cannot load"):
        evaluate(path, churn.x, churn.y)
