"""A job keeps everything in its own cache folder, whichever process runs it."""

import pickle

import pytest

from thesis_repro.cores import side_by_side
from thesis_repro.runner import catalogue, reproduce
from thesis_repro.runner.jobs import Job
from thesis_repro.store.features import FeatureTable, default_cache_dir, features_in
from thesis_repro.wording import argument, as_command


def experiment_with_features(space):
    def keep_features():
        FeatureTable("key").add({b"example": b"features"})
        return {}

    return space.cached("record", "key", keep_features)


@pytest.mark.parametrize(
    "run",
    [lambda job: job.advance(()), lambda job: reproduce.compute(job.entry, job.workspace())],
    ids=["as a worker", "from Python"],
)
def test_features_are_kept_in_the_jobs_cache_dir(run, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "resolve", lambda name: experiment_with_features)
    entry = catalogue.CatalogueEntry("features", "records", "", "", 1, "experiment")
    run(Job(entry, 0, (), tmp_path / "chosen", None))
    assert len([*(tmp_path / "chosen").glob("features-*")]) == 1
    assert not default_cache_dir().expanduser().exists()


def test_preparing_runs_up_to_the_first_stage_and_computes_none(tmp_path, monkeypatch):
    steps = []

    def experiment(space):
        steps.append("loaded")
        return space.cached("record", "key", lambda: steps.append("computed") or {})

    monkeypatch.setattr(catalogue, "resolve", lambda name: experiment)
    entry = catalogue.CatalogueEntry("prepared", "records", "", "", 1, "experiment")
    Job(entry, 0, (), tmp_path, None).prepare()
    assert steps == ["loaded"]


def test_threads_keep_features_in_the_chosen_folder_too(tmp_path):
    with features_in(tmp_path / "chosen"):
        tables = [*side_by_side(FeatureTable, ["first", "second"])]
    assert {table.path.parent for table in tables} == {tmp_path / "chosen"}
    assert FeatureTable("later").path.parent == default_cache_dir().expanduser()


@pytest.mark.parametrize(("is_command", "name"), [(True, "--dp_engine"), (False, "`dp_engine`")])
def test_a_worker_names_an_argument_as_the_jobs_caller_does(
    is_command, name, tmp_path, monkeypatch
):
    def refuse(space):
        raise ValueError(argument("dp_engine"))

    monkeypatch.setattr(catalogue, "resolve", lambda name: refuse)
    entry = catalogue.CatalogueEntry("refusal", "records", "", "", 1, "experiment")
    with as_command(is_command):
        sent = pickle.dumps(Job(entry, 0, (), tmp_path, None))
    with pytest.raises(ValueError, match=name):
        pickle.loads(sent).advance(())


def test_threads_name_an_argument_as_their_caller_does():
    with as_command():
        assert [*side_by_side(argument, ["seed"])] == ["--seed"]
