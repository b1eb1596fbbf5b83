import math

import pytest

from thesis_repro.ch1_spectral.settings import LayerNoise
from thesis_repro.ch3_privacy.settings import Synthetic
from thesis_repro.lab.workspace import Workspace
from thesis_repro.runner.ablations import runs
from thesis_repro.runner.ablations.model import Ablation, vary
from thesis_repro.runner.ablations.plans import ABLATIONS
from thesis_repro.runner.causes import Trial, cause_of
from thesis_repro.runner.claims.model import Claim, at_least, near
from thesis_repro.runner.claims.reasons import PINNED, REASONS
from thesis_repro.runner.claims.register import claims_matching
from thesis_repro.runner.claims.statements import STATEMENTS
from thesis_repro.runner.provenance import SECTIONS

SMALL = LayerNoise(channels=(2,), map_size=20, trials=3)


def test_a_variant_changes_the_settings_and_the_seed_but_not_the_provenance(space):
    with space.varied({"synthetic_rate": 9.0}, 2), space.varied({"synthetic_steps": 3}):
        assert (space.settings(Synthetic), space.seed) == (Synthetic(rate=9.0, steps=3), 2)
    assert (space.used_settings, space.seed) == (Synthetic().as_flags(), 0)
    assert space.settings(Synthetic) == Synthetic()


def test_a_variant_is_measured_beside_the_default(tmp_path, monkeypatch):
    plan = Ablation("mine", "", "", 0, "fig1.4/convolutional", [vary(noise_factor=0.7)])
    monkeypatch.setattr(runs, "ABLATIONS", [plan])
    default, halved = runs.run(Workspace(tmp_path, sections=[SMALL]), "mine")["runs"]
    assert halved["label"] == "--noise_factor=0.7"
    assert halved["values"] == pytest.approx({k: 2 * v for k, v in default["values"].items()})


def test_only_close_claims_get_more_seeds(tmp_path, monkeypatch):
    (real,) = claims_matching("fig1.4/convolutional")
    close = Claim("fig1.4/close", "", at_least(1, "", reach=math.inf), real.measure)
    clear = Claim("fig1.4/clear", "", at_least(-99, ""), real.measure)
    monkeypatch.setattr(runs, "ABLATIONS", [Ablation("mine", "", "", 0, "")])
    monkeypatch.setattr(runs, "claims_matching", lambda _: [close, clear])
    found = runs.run(Workspace(tmp_path, sections=[SMALL]), "mine")["runs"]
    assert [[*run["values"]] for run in found] == [["fig1.4/close"]] * 3
    assert len({run["values"]["fig1.4/close"] for run in found}) == 3


@pytest.mark.parametrize(("value", "close"), [(5, 0), (6.2, 1), (5.4, 1), (10, 0), (14.9, 1)])
def test_a_value_is_close_within_a_quarter_of_the_tolerance(value, close):
    assert Claim("", "", near(10, 4), float).is_close(value) == close


@pytest.mark.parametrize(
    ("trials", "cause", "setting"),
    [
        ([], "unexplained", None),
        ([("seed", False), ("departure", True)], "unexplained", None),
        ([("setting", False), ("departure", True)], "contradicted", None),
        ([("setting", False), ("setting", True)], "unstated_setting", "--x=1"),
        ([("setting", True), ("seed", True)], "seed_noise", None),
        ([("undo", True)], "ours_tighter", "--x=0"),
    ],
)
def test_the_cause_follows_from_the_trials(trials, cause, setting):
    trials = [Trial("a", kind, f"--x={i}", 1.0, hit) for i, (kind, hit) in enumerate(trials)]
    found = cause_of("fig0/none", trials)
    assert (found.name, found.setting) == (cause, setting)


def test_every_pattern_names_a_claim_and_every_variant_a_flag():
    patterns = [*PINNED, *REASONS, *(plan.claims for plan in ABLATIONS)]
    patterns += [f"{each.claims} {each.decided_by}" for each in STATEMENTS]
    assert [each for each in " ".join(patterns).split() if not claims_matching(each)] == []
    varied = {flag for plan in ABLATIONS for each in plan.variants for flag in each.flags}
    assert varied <= {flag for kind in SECTIONS for flag in kind().as_flags()}
