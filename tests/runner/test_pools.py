import threading
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from thesis_repro.lab.replay import Gap
from thesis_repro.runner import pools


@pytest.mark.parametrize(
    ("threads", "free", "limit", "workers"),
    [(1, 64e9, "max", 8), (4, 64e9, "max", 2), (1, 9e9, "max", 3), (1, 64e9, "2000000000", 1)],
)
def test_workers_fit_the_cores_and_the_memory(threads, free, limit, workers, tmp_path, monkeypatch):
    (file := tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(pools, "_CONTAINER_LIMIT", file)
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr("psutil.virtual_memory", lambda: types.SimpleNamespace(available=free))
    assert pools.fitting_workers(threads) == workers


def test_the_stage_that_rests_on_the_most_work_goes_first(monkeypatch):
    is_busy, may_go_on, order = threading.Event(), threading.Event(), []

    def advance(place):
        is_busy.set()
        may_go_on.wait()
        order.append(*place)

    job = types.SimpleNamespace(advance=advance)
    with ThreadPoolExecutor(1) as worker:
        monkeypatch.setattr(pools.loky, "ProcessPoolExecutor", lambda *_, **__: worker)
        pool = pools.LocalPool(1, 1)
        futures = [pool.submit(job, Gap("running", (0,), {}), [])]
        is_busy.wait()
        backlog = [{}, {"loss": 0.5}, {"loss": 0.5}, {"training": 13.0}]
        for number, inputs in enumerate(backlog, 1):
            futures.append(pool.submit(job, Gap("waiting", (number,), inputs), []))
        may_go_on.set()
        for future in futures:
            future.result()
    assert order == [0, 4, 2, 3, 1]
