import errno
import itertools
import json
import subprocess
import sys
from pathlib import Path

import pytest

from thesis_repro.certification.saving.folder import replacing

# Each script says when it is ready, and then waits for a line, so that all of them start together.
SAVES_OFTEN = """
import json, pathlib, sys, time
from thesis_repro.certification.saving.folder import replacing

folder, mark = pathlib.Path(sys.argv[1]), sys.argv[2]
print("ready", flush=True)
input()
for _ in range(30):
    with replacing(folder) as draft:
        draft.mkdir()
        name = f"model-{mark * 12}.keras"
        for each in (name, "summary.html"):
            (draft / each).write_text(mark)
            time.sleep(0.001)
        (draft / "certificate.json").write_text(json.dumps({"format": 1, "files": [name]}))
"""
STALLS_WHILE_SAVING = """
import pathlib, sys
from thesis_repro.certification.saving.folder import replacing

with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.mkdir()
    print("ready", flush=True)
    input()
"""
CERTIFIES_AND_SAVES = """
import sys
import numpy as np
import thesis_repro

rng = np.random.default_rng(0)
labels = rng.integers(2, size=1000)
predictions = np.eye(2)[labels ^ (rng.permutation(1000) < int(sys.argv[2]))]
result = thesis_repro.certify(predictions, holdout=(None, labels))
print("ready", flush=True)
input()
for _ in range(3):
    result.save(sys.argv[1])
result.save(sys.argv[3])
"""


@pytest.fixture
def start():
    """Give a function that starts a script. No process outlives the test."""
    processes = []

    def started(script, *arguments):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        processes.append(subprocess.Popen(command, text=True, **pipes))
        return processes[-1]

    yield started
    for process in processes:
        with process:
            process.kill()


def run_together(processes):
    for process in processes:
        assert process.stdout.readline() == "ready\n"
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.wait(timeout=120) for process in processes] == [0] * len(processes)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def save(folder, mark):
    with replacing(folder) as draft:
        draft.mkdir()
        name = f"model-{mark * 12}.keras"
        for each in (name, "summary.html"):
            (draft / each).write_text(mark)
        (draft / "certificate.json").write_text(json.dumps({"format": 1, "files": [name]}))


def test_a_kill_at_any_step_mixes_no_results_and_leaves_nothing_for_good(tmp_path, monkeypatch):
    (tmp_path / "mine.txt").write_text("")
    for last in itertools.count():
        save(tmp_path, "a")
        kept = {"mine.txt", "certificate.json", "summary.html", f"model-{'a' * 12}.keras"}
        assert {path.name for path in tmp_path.iterdir()} == kept
        steps = itertools.count()

        def dying(real, steps=steps, last=last):
            return lambda *args, **more: real(*args, **more) if next(steps) < last else 1 / 0

        try:
            with monkeypatch.context() as patch:
                for name in ("replace", "unlink"):
                    patch.setattr(Path, name, dying(getattr(Path, name)))
                save(tmp_path, "b")
            break
        except ZeroDivisionError:
            (name,) = json.loads((tmp_path / "certificate.json").read_text())["files"]
            pages = [page.read_text() for page in tmp_path.glob("summary.html")]
            assert {*pages, (tmp_path / name).read_text()} == {name[6]}
    assert last > 5


def test_processes_that_save_at_once_all_succeed_and_leave_one_whole_result(tmp_path, start):
    # It takes three to go wrong when a lock's file is removed, and one more makes that likely.
    run_together([start(SAVES_OFTEN, tmp_path / "shared", mark) for mark in "abcd"])
    found = contents(tmp_path / "shared")
    save(tmp_path / "alone", found["summary.html"].decode())
    assert found == contents(tmp_path / "alone")


def test_two_results_saved_at_once_leave_one_of_them(tmp_path, start):
    shared, alone = tmp_path / "shared", {errors: tmp_path / str(errors) for errors in (10, 200)}
    run_together([start(CERTIFIES_AND_SAVES, shared, *each) for each in alone.items()])
    first, second = map(contents, alone.values())
    assert first != second
    assert contents(shared) in (first, second)


def test_a_process_that_is_killed_while_saving_blocks_nobody(tmp_path, start):
    stalled = start(STALLS_WHILE_SAVING, tmp_path)
    assert stalled.stdout.readline() == "ready\n"
    waiting = start(SAVES_OFTEN, tmp_path, "a")
    assert waiting.stdout.readline() == "ready\n"
    print(file=waiting.stdin, flush=True)
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(timeout=0.5)
    assert not (tmp_path / "certificate.json").exists()
    stalled.kill()
    assert waiting.wait(timeout=120) == 0
    assert {*contents(tmp_path)} == {"certificate.json", "summary.html", f"model-{'a' * 12}.keras"}


def test_a_file_system_without_locks_still_takes_a_result(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", unsupported)
    save(tmp_path, "a")
    assert {*contents(tmp_path)} == {"certificate.json", "summary.html", f"model-{'a' * 12}.keras"}
