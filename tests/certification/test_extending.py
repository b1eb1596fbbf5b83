"""The worked examples of docs/extending.md: one file and one line for each extension."""

import collections
import importlib
import re
import types
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from thesis_repro import certify, evaluate, load_posterior, train
from thesis_repro.bounds import kl_inverse
from thesis_repro.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "extending.md").read_text(encoding="utf-8")
DEVELOPMENT = (DOCS / "development.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def extended(tmp_path, monkeypatch, brief):
    files = re.findall(r"```python\n# (\S+)/(\w+\.py)\n(.*?)```", GUIDE, re.DOTALL)
    lines = re.findall(r'\| `(\S+)\.py` \| `(\w+)` \| `(?:"(\w+)": )?"(\S+)",` \|', GUIDE)
    assert len(files) == len(lines) == 5
    for (package, name, code), (holder, registry, key, value) in zip(files, lines, strict=True):
        (folder := tmp_path / name).mkdir()
        (folder / name).write_text(code)
        module = importlib.import_module(package.replace("/", "."))
        monkeypatch.setattr(module, "__path__", [*module.__path__, str(folder)])
        holder = importlib.import_module(
            f"thesis_repro.{holder.removesuffix('/__init__')}".replace("/", ".")
        )
        if key:
            monkeypatch.setitem(getattr(holder, registry), key, value)
        else:
            monkeypatch.setattr(holder, registry, [value, *getattr(holder, registry)])


def test_a_new_metric_and_a_new_predictor_give_a_verified_guarantee(rng, tmp_path, capsys):
    x = rng.normal(size=(600, 3))
    y = (x[:, 0] + rng.normal(size=600) > 0).astype(int)
    model = types.SimpleNamespace(apply_rules=lambda x: (x[:, 0] > 0).astype(int))
    result = evaluate(model, x, y, metrics=["npv"], require=["npv>=0.6"])
    called, right = np.sum(x[:, 0] <= 0), np.sum((x[:, 0] <= 0) & (y == 0))
    (row,) = result.metrics.itertuples()
    assert row.guaranteed == pytest.approx(stats.beta.ppf(0.05, right, called - right + 1))
    assert result.passed and "npv" in str(result)
    result.save(tmp_path / "out")
    assert main(["verify", str(tmp_path / "out")]) == 0


def test_the_guide_splits_delta_as_the_code_does(rng):
    y, regions = rng.integers(2, size=300), rng.integers(3, size=300)
    result = evaluate(y, None, y, metrics=["recall", "balanced_accuracy"], by=regions)
    shares = [round(0.05 / each.delta_parts["sample"]) for each in result.certificates]
    stated = map(int, re.findall(r"\| 0\.05 / (\d+) \|", DEVELOPMENT))
    assert collections.Counter(shares) == dict(zip(stated, (1, 3, 2, 6), strict=True))


def test_a_new_loss_and_a_new_posterior_reach_the_saved_result(case, zoo, rng, tmp_path, verified):
    model, start, x, y = case
    given = {"init": start, "holdout": zoo.task(200, rng)}
    result = certify(model, x, y, loss="distance", **given)
    own, *gibbs = result.certificates
    risk = np.mean(abs(zoo.predicted(model, given["holdout"][0]) - given["holdout"][1])) / 2
    assert risk < own.bound < kl_inverse(risk, np.log(40) / 200)
    shown = float(re.search(r"is at most ([\d.]+) grades", str(result))[1])
    assert 2 * own.bound <= shown < 2.02 * own.bound
    (new,) = (
        each for each in result.posteriors if each.certificate.inputs["posterior"] == "by_input"
    )
    assert new.stored.gaussian.covariances[0].variances.shape == (5, 1)
    assert all(any(union.count == 5 for union in each.unions) for each in gibbs)
    assert verified(result, model, x, y, **given)["format"] == 3
    assert load_posterior(tmp_path).certificate == gibbs[0]


def test_a_new_prior_trains_and_verifies(case, verified):
    model, _, x, y = case
    plain, halved = (train(model, x, y, prior_kind=kind) for kind in ("init", "halved"))
    means = [result.posterior.stored.prior_mean[0] for result in (plain, halved)]
    np.testing.assert_array_equal(means[0], 2 * means[1])
    assert verified(halved, model, x, y)["certificates"][0]["bound"] < 0.3
