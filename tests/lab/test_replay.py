import contextlib

import pytest

from thesis_repro.lab.replay import Replay, Unfinished
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store.cache import Cache


def experiment(space):
    """A shared stage, two maps inside a map, and a stage that needs them all."""

    def stage(*key):
        return space.cached("training", key, lambda: {"value": sum(key) + 1})["value"]

    def branch(item):
        own = stage(root, item)
        first = space.map(lambda leaf: stage(own, item, leaf), [1, 2])
        return space.map(lambda leaf: stage(*first, item, leaf), [3])

    root = stage(7)
    return stage(*(value for (value,) in space.map(branch, iter([10, 20]))))


def gaps(folder, place=()):
    with pytest.raises(Unfinished) as stop:
        experiment(Replay(folder, place=place, seconds=None))
    return stop.value.gaps


def test_workers_with_only_a_gaps_inputs_compute_every_stage_once(tmp_path):
    home, widths, computed = Cache(tmp_path / "home"), [], []
    for _ in range(5):
        widths.append(len(found := gaps(home.folder)))
        for gap in found:
            away = Replay(tmp_path / gap.entry, place=gap.place, seconds=60)
            assert gap.inputs == {name: home.find(name).seconds for name in gap.inputs}
            away.cache.receive(home.export(gap.inputs))
            with contextlib.suppress(Unfinished):
                experiment(away)
            home.receive(away.cache.export(away.computed))
            computed += away.computed
    assert widths == [1, 2, 4, 2, 1]
    assert len(set(computed)) == len(computed) == 10
    replay = Replay(home.folder, place=(), seconds=None)
    assert experiment(replay) == experiment(Workspace(tmp_path / "serial"))
    assert not gaps(home.folder, (0, 1))


def test_a_worker_whose_time_is_up_stops_after_one_stage(tmp_path):
    space = Replay(tmp_path, place=(), seconds=0)
    space.cached("training", 1, dict)
    with pytest.raises(Unfinished):
        space.cached("training", 2, dict)
    assert len(space.computed) == 1
