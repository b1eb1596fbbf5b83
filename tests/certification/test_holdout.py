"""A model or its predictions with a test set alone, and the summary's answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from thesis_repro import certify
from thesis_repro.cli.main import main
from thesis_repro.summary.sums import amount

NAMES = np.array(["cat", "<b>dog", "eel"])


def test_all_of_delta_goes_to_the_one_bound(case, zoo, verified):
    model, _, x, y = case
    result, errors = certify(model, holdout=(x, y)), np.sum(zoo.predicted(model, x) != y)
    (found,) = result.certificates
    assert found.bound == pytest.approx(stats.beta.ppf(0.95, errors + 1, 300 - errors))
    (file,) = verified(result, model, holdout=(x, y))["files"]
    assert file.startswith("model-")
    first, gap, step, subjects, *_ = (" ".join(p.split()) for p in str(result).split("\n\n"))
    bound = f"{np.ceil(1000 * found.bound) / 10}%"
    assert first == f"The error is at most {bound} for your model itself, with 95% confidence."
    assert subjects.endswith("15 weights. Data: 300 held-out examples. Classes: 0, 1, 2.")
    assert gap.startswith(f"The observed error is {errors / 300:.1%}, on 300 examples")
    assert step.startswith("Next step: Add held-out examples")


@pytest.mark.parametrize("form", ["scores", "numbers", "floats", "names", "series", "one-hot"])
@pytest.mark.parametrize("has_inputs", [True, False])
def test_saved_predictions_stand_in_for_the_model(form, has_inputs, case, verified):
    model, _, x, y = case
    scores, expected = np.array(model(x)), certify(model, holdout=(x, y)).certificates[0].bound
    named = scores.argmax(axis=1)
    saved, labels = {
        "scores": (special.softmax(scores, axis=1), y),
        "numbers": (named.tolist(), y),
        "floats": (named[:, None].astype(float), y),
        "names": (NAMES[named], NAMES[y]),
        "series": (pd.Series(NAMES[named]), pd.Series(NAMES[y], dtype="category")),
        "one-hot": (named, np.eye(3)[y]),
    }[form]
    holdout = x if has_inputs else None, labels
    result = certify(saved, holdout=holdout)
    assert result.certificates[0].bound == expected
    assert ("inputs were not given" in result.certificates[0].assumptions[1]) != has_inputs
    if form in ("scores", "names"):
        verified(result, saved, holdout=holdout)


def test_one_probability_changes_class_at_a_half_and_copies_count_once():
    x, y = np.array([0, 1, 2, 2]), [0, 1, 1, 1]
    (found,) = certify([0.2, 0.5, 0.9, 0.9], holdout=(None, y)).certificates
    assert (found.n, found.empirical_risk) == (4, 0.25)
    with pytest.warns(UserWarning, match="so n is 3"):
        certify([0.2, 0.7, 0.9, 0.9], holdout=(x, y))


@pytest.mark.parametrize(
    ("saved", "arguments", "message"),
    [
        ([0, 1], {}, "Give one class or one row"),
        ([-2.5, 1, 3], {}, "probabilities from 0 to 1"),
        ([0, 1, 2], {"loss": "top_k:2"}, "a score for each class"),
        (pd.Series([0, 1, 1], [2, 1, 0]), {}, "different indexes"),
        ([0, 1, 1], {"draws": 2}, "`holdout` alone"),
    ],
)
def test_unclear_predictions_are_refused(saved, arguments, message):
    with pytest.raises(ValueError, match=message):
        certify(saved, holdout=(None, pd.Series([0, 1, 1])), **arguments)


def test_other_bounds_need_the_training_data(case):
    model, start, x, y = case
    with pytest.raises(ValueError, match="`init` needs the training data"):
        certify(model, holdout=(x, y), init=start)
    with pytest.raises(ValueError, match="or a test set"):
        certify(model)


@pytest.mark.parametrize(
    ("bound", "top", "text"),
    [(0.12301, 10, "1.24"), (0.5, 2e-6, "0.00000100"), (0.250101, 4e5, "100,041")],
)
def test_a_bound_is_rounded_up_in_its_own_units(bound, top, text):
    assert amount(bound, {"inputs": {"loss": {"unit": "", "range": [0, top]}}}) == text


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--require=0.1", 0),
        ("--require=0.05", 1),
        ("--require=0.1 --per_class", 1),
        ("--require=0.6 --per_class", 0),
        ("--require=0.6 --per_class --classes=<b>dog,cat,eel", 1),
        ("--require=0.9 --loss=[[0,9],[9,0]]", 0),
        ("--require=0.45 --loss=[[0,9],[9,0]]", 1),
        ("--require=5", 2),
    ],
)
def test_a_pipeline_can_gate_on_the_bound(flags, status, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    y = (np.arange(200) < 20).astype(int)
    np.save("labels.npy", NAMES[y])
    np.save("saved.npy", NAMES[y * (np.arange(200) > 5)])
    assert main(["certify", "--model=saved.npy", "--holdout=labels.npy", *flags.split()]) == status
    if status < 2:
        shown = capsys.readouterr().out
        assert ("NOT met" in shown) == status and "Model: saved.npy. Data: labels.npy" in shown
        assert "<b>" not in (tmp_path / "results" / "summary.html").read_text()


def test_the_result_is_saved_though_its_reader_has_left(tmp_path, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError

    np.save(tmp_path / "y.npy", np.arange(50) % 2)
    monkeypatch.setattr("thesis_repro.cli.own_model.print", closed, raising=False)
    flags = [f"--{name}={tmp_path / 'y.npy'}" for name in ("model", "holdout")]
    assert main(["certify", *flags, f"--out={tmp_path}"]) == 141
    assert (tmp_path / "certificate.json").exists()
