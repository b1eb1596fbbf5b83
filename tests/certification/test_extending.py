"""The worked example of docs/development.md: one file and one line for each extension."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from thesis_repro import certify, load_posterior, train
from thesis_repro.bounds import kl_inverse

GUIDE = (Path(__file__).parents[2] / "docs" / "development.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def extended(tmp_path, monkeypatch, brief):
    files = re.findall(r"```python\n# (\S+)/(\w+\.py)\n(.*?)```", GUIDE, re.DOTALL)
    lines = re.findall(r'\| `(\S+)\.py` \| `(\w+)` \| `"(\w+)": "(\S+)",` \|', GUIDE)
    assert len(files) == len(lines) == 3
    for (package, name, code), (holder, registry, key, value) in zip(files, lines, strict=True):
        (folder := tmp_path / key).mkdir()
        (folder / name).write_text(code)
        module = importlib.import_module(package.replace("/", "."))
        monkeypatch.setattr(module, "__path__", [*module.__path__, str(folder)])
        holder = importlib.import_module(
            f"thesis_repro.{holder.removesuffix('/__init__')}".replace("/", ".")
        )
        monkeypatch.setitem(getattr(holder, registry), key, value)


def test_a_new_loss_and_a_new_posterior_reach_the_saved_result(case, zoo, rng, tmp_path, verified):
    model, start, x, y = case
    given = {"init": start, "holdout": zoo.task(200, rng)}
    result = certify(model, x, y, loss="distance", **given)
    own, *gibbs = result.certificates
    risk = np.mean(abs(zoo.predicted(model, given["holdout"][0]) - given["holdout"][1])) / 2
    assert own.bound == pytest.approx(kl_inverse(risk, np.log(40) / 200))
    assert f"is at most {np.ceil(2000 * own.bound) / 1000:g} grades" in str(result)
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
