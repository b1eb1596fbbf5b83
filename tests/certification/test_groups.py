"""Rows that belong together count as one example."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from keras import layers

from thesis_repro import certify, train
from thesis_repro.bounds import kl_inverse
from thesis_repro.cli.main import main

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]


def patients(rng, count=60):
    """Each has a random label, and rows that give away only who they are."""
    groups = rng.permutation(np.repeat(np.arange(count), rng.integers(5, 9, count)))
    x = rng.normal(size=(count, 40))[groups] + rng.normal(0, 0.5, (len(groups), 40))
    return x.astype(np.float32), rng.integers(2, size=count)[groups], groups


def test_the_hold_out_bound_is_on_the_mean_over_groups(case, zoo, rng, verified):
    model, _, x, y = case
    groups = rng.integers(40, size=300) ** 2 % 37
    means = pd.Series(zoo.predicted(model, x) != y).groupby(groups).mean()
    result = certify(model, holdout=(x, y), groups=groups.astype(str))
    (found,) = result.certificates
    assert (found.n, found.empirical_risk) == (len(means), pytest.approx(means.mean()))
    assert sum(found.inputs["betting"]["counts"]) == len(means)
    assert means.mean() < found.bound < kl_inverse(means.mean(), math.log(20) / len(means))
    assert verified(result, model, holdout=(x, y, groups))["format"] == 3
    with pytest.raises(AssertionError, match="not grouped as it was then, so check `groups`"):
        verified(result, model, holdout=(x, y))
    frame = pd.DataFrame(x).assign(ward=groups)
    assert certify(model, holdout=(frame, y), groups="ward").certificates == [found]
    twice = np.tile(x, (2, 1)), np.tile(y, 2), np.r_[groups, groups + 100]
    assert certify(model, holdout=twice).certificates[0].n == found.n


def test_groups_turn_a_false_bound_into_a_true_one(zoo, rng, verified):
    (x, y, groups), model = patients(rng), zoo.chain((40,), layers.Dense(2))
    assert train(model, x, y, rate=0.1).certificates[0].bound < 0.4
    result = train(model, x, y, rate=0.1, groups=groups, draws=2)
    assert all(each.n == 30 and each.bound > 0.5 for each in result.certificates)
    seen = result.posterior.stored.prior_rows
    assert not {*groups[seen]} & {*np.delete(groups, seen)}
    gibbs = result.posterior.certificate
    assert gibbs.mc_samples == 30 * gibbs.inputs["passes"]
    verified(result, model, x, y, groups=groups)


def test_what_is_not_proved_for_groups_is_refused(case):
    (model, start, x, y), groups = case, np.arange(300) // 7
    calls = {
        "both sides of `prior_rows`": {"prior": start, "prior_rows": range(10)},
        "both sides of the training": {"holdout": (-x, y, groups)},
        "Only one of the two": {"holdout": (-x, y)},
        "a group may mix": {"per_class": True},
        "`unlabelled` is not proved": {"unlabelled": -x},
        "one group for each row": {"groups": groups[1:]},
        "no group in row 0": {"groups": [None, *groups[1:]]},
    }
    for message, arguments in calls.items():
        with pytest.raises(ValueError, match=message):
            certify(model, x, y, **{"groups": groups} | arguments)
    with pytest.raises(ValueError, match="one row at a time"):
        train(model, x, y, groups=groups, prior_kind="private")


def test_oversampling_inside_groups_does_not_lower_the_bound(rng):
    x, y, guesses = rng.normal(size=(1000, 8)), rng.integers(2, size=1000), np.zeros(1000, int)
    frame = pd.DataFrame(x).assign(ward=np.arange(1000) // 10)
    rows = np.r_[:1000, np.repeat(np.flatnonzero(y == 0), 9)]
    result = certify(guesses[rows], holdout=(frame.iloc[rows], y[rows]), groups="ward")
    assert result.certificates[0].empirical_risk == pytest.approx(y.mean())
    assert any("within a group" in text for text in result.warnings)


def test_groups_are_matched_by_index_and_by_number(case):
    model, _, x, y = case
    frame, groups = pd.DataFrame(x), pd.Series(np.arange(300) // 7)
    with pytest.raises(ValueError, match="different indexes"):
        certify(model, holdout=(frame[::-1], y[::-1]), groups=groups)
    with pytest.raises(ValueError, match="both sides"):
        certify(model, x, y, groups=["X", *groups[1:].map("{:03}".format)], holdout=(-x, y, groups))


def test_the_command_reads_groups_from_a_column(rng, tmp_path):
    x, y, groups = patients(rng, 40)
    table = pd.DataFrame(x[:, :3], columns=[*"abc"]).assign(ill=y, who=[f"p{g}" for g in groups])
    table.to_csv(tmp_path / "visits.csv", index=False)
    flags = [f"--data={tmp_path / 'visits.csv'}", "--label=ill", "--group=who"]
    assert main(["train", *flags, "--epochs=1", f"--out={tmp_path}"]) == 0
    content = json.loads((tmp_path / "certificate.json").read_text())
    assert [(each["n"], each["inputs"]["groups"]) for each in content["certificates"]] == [
        (20, True)
    ] * 2
    assert main(["verify", str(tmp_path), *flags]) == 0


def test_pac_bayes_from_the_initial_weights_counts_groups(case, verified):
    (model, init, x, y), groups = case, np.arange(300) // 3
    result = certify(model, x, y, init=init, groups=groups)
    assert {each.n for each in result.certificates} == {100}
    assert all(each.mc_samples <= 100 * each.inputs["passes"] for each in result.certificates)
    verified(result, model, x, y, init=init, groups=groups)
