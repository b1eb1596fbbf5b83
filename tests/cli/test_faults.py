"""A full disk, a read-only folder, cut files and kills lose no finished work."""

import errno
import os
import random
import subprocess
import sys
import time
import zipfile

import pytest

from thesis_repro.cli.main import main
from thesis_repro.store.cache import Cache
from thesis_repro.store.files import read_json


@pytest.fixture
def run(tmp_path, capsys):
    def reproduce(*words):
        places = [f"--out={tmp_path / 'out'}", f"--cache_dir={tmp_path / 'cache'}"]
        status = main([*(words or ("reproduce", "fig1.4")), "--noise_trials=2", *places])
        return status, capsys.readouterr().err

    return reproduce


def contents(folder):
    return {
        path: path.read_bytes() for name in ("out", "cache") for path in (folder / name).glob("*")
    }


def failing(code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.parametrize("room", range(4))
def test_a_disk_that_fills_at_any_write_leaves_whole_files(room, run, tmp_path, monkeypatch):
    calls = iter([os.fsync] * room)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda file: next(calls, failing(errno.ENOSPC))(file))
        status, message = run()
    assert status == 2
    assert f"Cannot write {tmp_path}" in message
    assert "No space left on device" in message
    before = contents(tmp_path)
    assert len([path for path in before if path.suffix != ".lock"]) == room
    assert run()[0] == 0
    after = contents(tmp_path)
    assert all(after[path] == before[path] for path in before if path.suffix != ".lock")


def test_a_read_only_folder_is_named_before_any_work(run, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir(mode=0o555)
    if os.access(tmp_path / "out", os.W_OK):
        # Permissions do not bind the superuser.
        monkeypatch.setattr("tempfile.TemporaryFile", failing(errno.EACCES))
    status, message = run()
    assert (status, contents(tmp_path)) == (2, {})
    assert f"{tmp_path / 'out'}: Permission denied. Choose another folder with --out" in message


def test_cut_files_are_named_and_never_read_as_results(run, tmp_path, numbers):
    run()
    result, (entry,) = tmp_path / "out" / "fig1.4.json", (tmp_path / "cache").glob("*.npz")
    whole = numbers(result)
    for path in (result, entry):
        path.write_bytes(path.read_bytes()[:-40])
    for words in (["report"], ["verify", str(result)]):
        status, message = run(*words)
        assert status == 2
        assert f"{result} is not valid JSON" in message
    assert f"{entry.name} is damaged" in run()[1]
    assert numbers(result) == whole


def test_a_kill_in_the_middle_of_writing_leaves_no_half_file(tmp_path):
    program = """
import itertools, pathlib, numpy
from thesis_repro.store.cache import Cache
from thesis_repro.store.files import write_json
for n in itertools.count():
    write_json(pathlib.Path("result.json"), {"rows": [n] * 5000})
    Cache(pathlib.Path()).get(str(n), lambda: print(flush=True) or {"a": numpy.full(50_000, n)})
"""
    moments, finished = random.Random(0), 0
    for _ in range(8):
        command = [sys.executable, "-c", program]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            time.sleep(moments.uniform(0, 0.03))
            writer.kill()
        assert len(read_json(tmp_path / "result.json")["rows"]) == 5000
        names = sorted(int(path.stem) for path in tmp_path.glob("*.npz"))
        assert names == list(range(len(names)))
        assert len(names) >= finished
        assert all(set(Cache(tmp_path).find(str(n)).values["a"]) == {n} for n in names)
        finished = len(names)
    assert finished


def test_a_write_that_the_system_cuts_off_gets_one_line(tmp_path):
    program = """
import resource, sys
from thesis_repro.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
sys.dont_write_bytecode = True
sys.exit(main(["reproduce", "--quick", "--train_size=200", "--cache_dir=cache"]))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].endswith(b".npz: File too large.")
    assert not [path for path in contents(tmp_path) if path.suffix == ".partial"]
    # A stage that is smaller than the limit may have been stored, and then it is whole.
    for path in tmp_path.rglob("*.npz"):
        with zipfile.ZipFile(path) as archive:
            assert archive.testzip() is None
