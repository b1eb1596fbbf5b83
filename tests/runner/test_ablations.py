import copy
import dataclasses
import math

import pytest

from thesis_repro.ch1_spectral.settings import LayerNoise
from thesis_repro.ch3_privacy.settings import Synthetic
from thesis_repro.lab.workspace import Workspace
from thesis_repro.runner.ablations import plans, runs
from thesis_repro.runner.ablations.baselines import with_baselines
from thesis_repro.runner.ablations.model import Ablation, vary
from thesis_repro.runner.ablations.plans import ABLATIONS
from thesis_repro.runner.catalogue import select
from thesis_repro.runner.claims.register import claims_matching, readings_matching
from thesis_repro.runner.jobs import Job
from thesis_repro.runner.provenance import SECTIONS
from thesis_repro.runner.reproduce import compute
from thesis_repro.store.files import write_json

SMALL = LayerNoise(channels=(2,), map_size=20, trials=3)


def test_a_variant_changes_the_settings_and_the_seed_but_not_the_provenance(space):
    with space.varied({"synthetic_rate": 9.0}, 2), space.varied({"synthetic_steps": 3}):
        assert (space.settings(Synthetic), space.seed) == (Synthetic(rate=9.0, steps=3), 2)
    assert (space.used_settings, space.seed) == (Synthetic().as_flags(), 0)
    assert space.settings(Synthetic) == Synthetic()


def test_a_variant_is_measured_beside_the_default(tmp_path, monkeypatch):
    plan = Ablation("mine", "", "", 0, "fig1.4/convolutional", [vary(noise_factor=0.7)])
    monkeypatch.setattr(plans, "ABLATIONS", [plan])
    default, halved = runs.run(Workspace(tmp_path, sections=[SMALL]), "mine")["runs"]
    assert halved["label"] == "--noise_factor=0.7"
    assert halved["values"] == pytest.approx({k: 2 * v for k, v in default["values"].items()})


def test_an_ablation_without_variants_repeats_its_claims_on_more_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "ABLATIONS", [Ablation("mine", "", "", 0, "fig1.4/same-norm")])
    found = runs.run(Workspace(tmp_path, sections=[SMALL]), "mine")["runs"]
    assert [run["kind"] for run in found] == ["default", "seed", "seed"]
    assert len({run["values"]["fig1.4/same-norm"] for run in found}) == 3


def test_every_pattern_names_a_claim_and_every_variant_a_flag():
    patterns = " ".join(plan.claims for plan in ABLATIONS).split()
    assert [each for each in patterns if not readings_matching(each)] == []
    varied = {flag for plan in ABLATIONS for each in (plan, *plan.variants) for flag in each.flags}
    assert varied <= {flag for kind in SECTIONS for flag in kind().as_flags()}
    for plan in ABLATIONS:
        assert bool(plan.subject) == any(each.kind == "setting" for each in plan.variants), plan.id


def test_no_seed_of_a_claim_counts_twice():
    repeats = [plan for plan in ABLATIONS if not plan.variants]
    ids = [reading.id for plan in repeats for reading in readings_matching(plan.claims)]
    assert len(set(ids)) == len(ids)


@pytest.fixture
def noise_plan(monkeypatch):
    plan = Ablation("ablation.noise", "", "", 0, "fig1.4/*", [vary(noise_factor=1.0)])
    monkeypatch.setattr(plans, "ABLATIONS", [plan])
    return dataclasses.replace(select(["ablation.margin"])[0], id=plan.id)


def job_for(entry, cache, seed=0, sections=()):
    return Job(entry, seed, sections, cache, None)


def test_stored_figures_are_the_default_run_and_give_their_provenance(tmp_path, figures, committed):
    (job,) = with_baselines([job_for(*select(["ablation.margin"]), tmp_path)], figures)
    result = compute(job.entry, job.workspace())
    assert not any(tmp_path.glob("*.npz"))
    assert result["stored_figures"] == ["fig1.1", "fig1.2", "fig1.3", "figA.5"]
    assert result["settings"].items() >= committed("fig1.3")["settings"].items()
    for part in ("stages", "data", "arithmetic"):
        assert result["versions"][part] == committed("fig1.3")["versions"][part]
    last = committed("fig1.1")["curves"][0]["epochs"][-1]
    assert [run["values"]["fig1.1/axis"] for run in result["runs"]] == [
        last["neyshabur"] / last[margin] for margin in ("softmax_gap", "logit_gap", "margin")
    ]


def test_a_stored_figure_stands_in_for_no_variant(tmp_path, committed, noise_plan):
    space = Workspace(tmp_path, sections=[SMALL])
    alone = runs.run(space, "ablation.noise")["runs"]
    default, variant = runs.run(space, "ablation.noise", {"fig1.4": committed("fig1.4")})["runs"]
    assert default["values"] != alone[0]["values"]
    assert variant == alone[1]


@pytest.mark.parametrize(
    ("job", "change", "others", "taken"),
    [
        ({}, {}, [], True),
        ({"seed": 1}, {}, [], False),
        ({"sections": [SMALL]}, {}, [], False),
        ({}, {}, ["fig1.4"], False),
        ({}, {"rows": None}, [], False),
        ({}, {"versions": {"data": {}, "stages": {"layer_noise": -1}}}, [], False),
    ],
)
def test_only_a_figure_that_the_job_would_compute_is_taken(
    job, change, others, taken, tmp_path, committed, noise_plan
):
    write_json(tmp_path / "fig1.4.json", committed("fig1.4") | change)
    entries = [noise_plan, *select(others)]
    jobs = [job_for(entry, tmp_path, **job) for entry in entries]
    assert bool(with_baselines(jobs, tmp_path)[0].entry.arguments[1]) == taken


def test_a_claim_has_no_value_at_another_stopping_error(committed):
    result = copy.deepcopy(committed("talk.coupled"))
    for point in (point for series in result["series"] for point in series["points"]):
        point["stopping_error"] = 0.25
    claims = claims_matching("talk.coupled/*")
    assert {math.isnan(claim.measure(result)) for claim in claims} == {True}


def test_a_distance_claim_reads_its_own_task_alone(committed):
    result = committed("talk.distance")
    (claim,) = claims_matching("talk.distance/fashion-lenet")
    own = [curve for curve in result["curves"] if curve["dataset"] == "fashion10"]
    assert claim.measure({"curves": own}) == claim.measure(result)
    assert claim.scope.task == "fashion_lenet"
