"""ONNX models, as skl2onnx writes them and as a network is exported."""

import json

import numpy as np
import pandas as pd
import pytest
import skl2onnx
from onnx import TensorProto, helper, numpy_helper
from scipy import special
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from thesis_repro import evaluate
from thesis_repro.cli.main import main

onnxruntime = pytest.importorskip("onnxruntime", reason="it is locked for Python 3.11 and later")
WEIGHTS = np.float32([[0, 0.1], [0, -0.1], [0, -0.9]])


def network(batch="rows", dtype=TensorProto.FLOAT):
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["floats", "weights"], ["logits"]),
    ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", dtype, [batch, 3])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [batch, 2])],
        [numpy_helper.from_array(WEIGHTS, "weights")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("classes", [["stay", "leave"], [0, 1], [1, 2]])
def test_a_classifier_gives_its_label_and_probabilities(classes, zipmap, churn, agrees):
    labels = np.array(classes)
    model = LogisticRegression().fit(churn.x_train, labels[churn.y_train])
    converted = skl2onnx.to_onnx(model, churn.x[:1], options={"zipmap": zipmap}, target_opset=17)
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    p = model.predict_proba(churn.x)[:, list(model.classes_).index(classes[1])]
    table = pd.DataFrame(churn.x.astype(float)).assign(segment=list("ab") * 200)
    agrees(session, table, labels[churn.y], p, truth=churn.y, positive=classes[1], by="segment")


def test_a_file_takes_named_columns_and_keeps_their_text(churn, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    training, test = (
        each.assign(code=np.array(["007", "01", "1"], object)[each["plan"].cat.codes]).astype(
            {"monthly charge": np.float32, "code": object}
        )
        for each in (churn.train, churn.test)
    )
    columns = ["monthly charge", "calls", "code"]
    steps = make_column_transformer(
        ("passthrough", [0]), ("passthrough", [1]), (OneHotEncoder(), [2])
    )
    model = make_pipeline(steps, LogisticRegression(max_iter=500))
    model.fit(training[columns], churn.y_train)
    converted = skl2onnx.to_onnx(model, training[columns][:1], target_opset=17)
    (tmp_path / "model.onnx").write_bytes(converted.SerializeToString())
    test.assign(churn=churn.y).to_csv("test.csv", index=False)
    flags = ["--model=model.onnx", "--data=test.csv", "--label=churn", "--metrics=brier"]
    assert main(["evaluate", *flags]) == 0, capsys.readouterr().err
    (ledger,) = json.loads((tmp_path / "results/certificate.json").read_text())["certificates"]
    brier = np.mean((model.predict_proba(test[columns])[:, 1] - churn.y) ** 2)
    assert ledger["empirical_risk"] == pytest.approx(brier, abs=1e-3)
    with pytest.raises(ValueError, match="lacks the model's input 'code'"):
        evaluate("model.onnx", churn.test, churn.y)


@pytest.mark.parametrize("batch", ["rows", 1, 64])
def test_a_networks_logits_are_read_in_batches_of_its_own_size(batch, churn, agrees):
    with pytest.warns(UserWarning, match="taken for logits"):
        agrees(network(batch), churn.x, churn.y, special.expit(churn.x @ WEIGHTS[:, 1]))


def test_a_regressor_keeps_its_numbers(churn, observed):
    model = LinearRegression().fit(churn.x_train, churn.y_train)
    found = observed(skl2onnx.to_onnx(model, churn.x[:1]), churn.x, churn.y, loss="absolute:9")
    assert found["error"] == pytest.approx(np.mean(abs(model.predict(churn.x) - churn.y)), 1e-4)


def test_inputs_that_do_not_fit_are_refused(churn, tmp_path):
    with pytest.raises(ValueError, match="takes int64, which cannot hold"):
        evaluate(network(dtype=TensorProto.INT64), churn.x, churn.y)
    with pytest.raises(ValueError, match="The model fails"):
        evaluate(network(), churn.x[:, :2], churn.y)
    (tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(ValueError, match="Cannot load"):
        evaluate(tmp_path / "model.onnx", churn.x, churn.y)
