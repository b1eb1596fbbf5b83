"""Workers, a real Dask cluster on loopback, and a killed run all give the serial numbers."""

import contextlib
import csv
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest

from thesis_repro.cli.main import main

# The second needs a data set that does not ship, so a cluster's workers must be sent it.
IDS = ["fig1", "talk.distance"]
FILES = [f"{folder}{name}.json" for folder in ("", "seed-1/") for name in IDS]


def command(flags, folder, *extra):
    places = [f"--out={folder / 'out'}", f"--cache_dir={folder / 'cache'}"]
    return ["reproduce", *IDS, *flags, "--seeds=2", *places, *extra]


def entries(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "cache").glob("*.npz")}


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def serial(tmp_path_factory, tiny_flags):
    folder = tmp_path_factory.mktemp("serial")
    assert main(command(tiny_flags, folder)) == 0
    return folder


@pytest.fixture
def assert_serial(serial, numbers):
    def check(folder):
        for name in FILES:
            assert numbers(folder / "out" / name) == numbers(serial / "out" / name)
        assert entries(folder).keys() == entries(serial).keys()

    return check


def test_each_seed_has_its_result_and_the_spread_spans_them(serial):
    def column(path):
        with (serial / "out" / path).open() as stream:
            return [row["Certified %"] for row in csv.DictReader(stream)]

    assert [json.loads((serial / "out" / name).read_text())["seed"] for name in FILES] == [
        0,
        0,
        1,
        1,
    ]
    ends = sorted((column("fig1.csv")[-1], column("seed-1/fig1.csv")[-1]), key=float)
    assert column("fig1.spread.csv")[-1] == " to ".join(ends)
    for name in IDS:
        assert (serial / "out" / f"{name}.spread.png").read_bytes().startswith(b"\x89PNG")


def test_local_workers_finish_what_killed_runs_began(tmp_path, tiny_flags, assert_serial):
    moments, kept = random.Random(0), {}
    for _ in range(2):
        program = [sys.executable, "-m", "thesis_repro", *command(tiny_flags, tmp_path)]
        with subprocess.Popen(program, stdout=subprocess.DEVNULL) as run:
            wait_until(lambda kept=kept: len(entries(tmp_path)) > len(kept))
            time.sleep(moments.uniform(0, 1.5))
            run.kill()
        assert entries(tmp_path).items() >= kept.items()
        kept = entries(tmp_path)
    assert main(command(tiny_flags, tmp_path, "--workers=2")) == 0
    assert entries(tmp_path).items() > kept.items()
    assert not list(tmp_path.rglob("*.partial"))
    assert_serial(tmp_path)


@contextlib.contextmanager
def dask(folder, *arguments):
    folder.mkdir()
    private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen(
        [sys.executable, "-m", "dask", *arguments, *private], cwd=folder
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_outlives_a_worker_that_is_killed_half_way(
    tmp_path, tiny_flags, serial, assert_serial, capsys
):
    with contextlib.ExitStack() as stack:
        threads, file = stack.enter_context(ThreadPoolExecutor(1)), tmp_path / "scheduler.json"
        options = "scheduler", "--port=0", f"--scheduler-file={file}"
        stack.enter_context(dask(tmp_path / "scheduler", *options))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address, workers = json.loads(file.read_text())["address"], {}
        for name in ("first", "second"):
            options = "--no-nanny", "--nthreads=1", f"--name={name}", "--local-directory=."
            workers[name] = stack.enter_context(dask(tmp_path / name, "worker", address, *options))
        watcher = stack.enter_context(distributed.Client(address, set_as_default=False))
        watcher.wait_for_workers(2, timeout=120)
        about = watcher.scheduler_info()["workers"]
        run = threads.submit(main, command(tiny_flags, tmp_path, f"--scheduler={address}"))
        wait_until(lambda: run.done() or len(entries(tmp_path)) >= len(entries(serial)) / 2)
        busy = wait_until(lambda: run.done() or [w for w, t in watcher.processing().items() if t])
        assert not run.done()
        workers[about[busy[0]]["name"]].kill()
        assert run.result(timeout=400) == 0
        assert len(watcher.nthreads()) == 1
        other = [f"--scheduler={address}", f"--cache_dir={tmp_path / 'other'}", f"--out={tmp_path}"]
        assert main(["reproduce", "fig1.4", "--noise_map_size=99", "--threads=2", *other]) == 2
        assert "or restart the workers" in capsys.readouterr().err
    assert_serial(tmp_path)
    assert not (tmp_path / "cache home" / "thesis-repro").exists()
