import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from thesis_repro.errors import UserError
from thesis_repro.lab.workspace import Workspace
from thesis_repro.store import files, stages
from thesis_repro.store.cache import Cache
from thesis_repro.store.hashing import digest_arrays, random_stream


class Work:
    calls = 0

    def __call__(self):
        self.calls += 1
        time.sleep(0.05)
        return {"array": np.arange(5000.0), "layers": [np.eye(2), np.ones(3)], "plain": [1, "a"]}


def test_an_entry_is_computed_once_and_comes_back_whole(tmp_path):
    work = Work()
    first, again = (Cache(tmp_path).get("entry", work) for _ in range(2))
    assert work.calls == 1
    assert again.seconds == first.seconds
    np.testing.assert_equal(again.values, work())


def test_the_key_the_seed_and_the_stage_version_each_make_a_new_entry(tmp_path, monkeypatch):
    work = Work()
    Workspace(tmp_path).cached("training", 1, work)
    Workspace(tmp_path).cached("training", 2, work)
    Workspace(tmp_path, seed=1).cached("training", 1, work)
    monkeypatch.setitem(stages.STAGE_VERSIONS, "training", 99)
    Workspace(tmp_path).cached("training", 1, work)
    assert work.calls == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:9000] + b"\xff" + content[9001:],
        lambda content: b"not an archive",
    ],
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage, capsys):
    work = Work()
    Cache(tmp_path).get("entry", work)
    (path,) = tmp_path.glob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    entry = Cache(tmp_path).get("entry", work)
    assert work.calls == 2
    np.testing.assert_equal(entry.values, work())
    assert "damaged" in capsys.readouterr().err


def test_an_interrupted_stage_leaves_no_entry_and_no_lock_held(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).get("entry", interrupted)
    assert not list(tmp_path.glob("*.npz"))
    assert Cache(tmp_path).get("entry", Work()).values["plain"] == [1, "a"]


def test_runs_that_share_a_cache_share_the_work(tmp_path):
    work = Work()
    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: Cache(tmp_path).get("entry", work), range(4)))
    assert work.calls == 1
    assert len({entry.seconds for entry in entries}) == 1


def test_a_meter_counts_a_stage_once_and_a_cached_one_at_its_first_cost(space):
    space.cached("training", 1, Work())
    with space.meter() as spent:
        for _ in range(2):
            space.cached("training", 1, Work())
    (seconds,) = spent.values()
    assert seconds >= 0.05


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result.json"
    files.write_json(path, {"value": 1})
    with pytest.raises(ValueError, match="Out of range"):
        files.write_json(path, {"value": float("nan")})
    with pytest.raises(UserError, match="No space left"), files.atomic_write(path) as stream:
        stream.write(b"half")
        raise OSError(28, "No space left on device")
    assert json.loads(path.read_text()) == {"format": 3, "value": 1}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 1', "not valid JSON"), ("[]", "no format number"), ('{"format": 9}', "upgrade")],
)
def test_a_bad_result_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UserError, match=f"bad.json.*{message}"):
        files.read_json(tmp_path / "bad.json")


def test_streams_repeat_for_one_purpose_and_differ_between_purposes():
    names = [(0, "a"), (0, "a"), (1, "a"), (0, "b"), (0, "a", 1)]
    first, *others = (random_stream(*name).random() for name in names)
    assert others[0] == first
    assert len(set(others)) == 4


def test_a_digest_sees_shape_and_values_but_not_memory_order():
    array = np.arange(6).reshape(2, 3)
    assert digest_arrays([array]) == digest_arrays([np.asfortranarray(array)])
    assert len({digest_arrays([a]) for a in (array, array.reshape(3, 2), array + 1)}) == 3


def test_a_result_names_the_arithmetic_of_each_stage_that_it_took(tmp_path, monkeypatch):
    for threads, keys in ((3, "a"), (1, "abc")):
        monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", str(threads))
        space = Workspace(tmp_path)
        assert [space.cached("latent", key, lambda: {"x": 1}) for key in keys][0] == {"x": 1}
    assert [each["threads"] for each in space.used_arithmetic] == [3, 1]
    assert {"onednn", "processor"} < set(space.used_arithmetic[0])
