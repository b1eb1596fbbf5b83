import types

import pytest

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
