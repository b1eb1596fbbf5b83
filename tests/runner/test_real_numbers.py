"""Small parts of chapter 1, the CIFAR networks and the talk, at full size and on real data.

Each is set beside the committed result, and beside the source's own number where it gives one.
"""

import itertools

import pytest

from thesis_repro.ch1_spectral import runs
from thesis_repro.ch3_privacy.private_runs import private_series
from thesis_repro.ch3_privacy.settings import DpSgd, Engine
from thesis_repro.data_priors.direct import direct_bounds
from thesis_repro.data_priors.settings import Prefixes, Talk
from thesis_repro.lab.problems import load_problem
from thesis_repro.lab.results import best_published, points_of, talk_points
from thesis_repro.lab.workspace import Workspace
from thesis_repro.reporting.curves import curves_of
from thesis_repro.reporting.talk_values import BOUNDS
from thesis_repro.reporting.thesis_values import TABLE_1_1, TABLE_3_1
from thesis_repro.runner.catalogue import select


def test_chapter_1s_constants_are_within_half_an_order_of_the_thesis(space):
    (entry,) = select(["table1.1"])
    for row in entry.run(space)["rows"]:
        ours = row["log10_neyshabur"], row["log10_thesis"]
        assert ours == pytest.approx(TABLE_1_1[row["network"]], abs=0.5)


def test_chapter_1s_first_epoch(tmp_path, cifar_dir, committed, monkeypatch):
    # Fewer epochs by flag would change the rate's schedule.
    monkeypatch.setattr(runs, "track", lambda epochs, _: itertools.islice(epochs, 1))
    key = runs.RunKey(augmentation="translated", fraction=0.5)
    (fresh,) = runs.run(Workspace(tmp_path, data_dir=cifar_dir), key)["epochs"]
    stored = curves_of(committed("fig1.1"), **key._asdict())[0]["epochs"][0]
    for name in ("train_error", "test_error", "softmax_gap"):
        assert fresh[name] == pytest.approx(stored[name], abs=0.02)
    for name in ("neyshabur", "bartlett"):
        assert fresh[name] == pytest.approx(stored[name], rel=0.1)


def test_the_best_private_network_on_cifar_10(tmp_path, cifar_dir, committed):
    stored = best_published(points_of(committed("fig3.1"), "cifar10", "dp_sgd"))
    sections = [DpSgd((stored["noise_multiplier"],) * 2), Engine(stored["engine"])]
    space = Workspace(tmp_path, data_dir=cifar_dir, sections=sections)
    (fresh,) = private_series(space, load_problem(space, "cifar10"))["points"]
    assert fresh["published_bound"] == pytest.approx(stored["published_bound"], abs=0.015)
    assert 100 * fresh["published_bound"] == pytest.approx(TABLE_3_1["cifar10"][1], abs=5)


def test_the_talks_direct_bound_for_the_mlp(tmp_path, committed):
    sections = [Talk(("mnist_mlp",), mlp_seeds=1), Prefixes((0.7,))]
    fresh, stored = (
        next(p for p in talk_points(result, "mnist10", "mlp", "direct") if p["fraction"] == 0.7)
        for result in (
            direct_bounds(Workspace(tmp_path, sections=sections)),
            committed("talk.direct"),
        )
    )
    assert fresh["published_bound"] == pytest.approx(stored["published_bound"], abs=0.004)
    reported = BOUNDS["direct"]["mnist10", "mlp"][0.7]
    assert 100 * fresh["published_bound"] == pytest.approx(reported, rel=0.2)
