"""Arrays that stay on disk."""

import numpy as np

from thesis_repro.data import spool


def test_scattered_rows_come_in_the_order_asked_for(rng, monkeypatch):
    monkeypatch.setattr(spool, "SCATTERED_BYTES", 100)
    rows, whole, kept = rng.integers(500, size=70), rng.random((500, 2, 3)), spool.Spool()
    kept.append(whole)
    assert np.array_equal(spool.take(kept.array(), rows), whole[rows])
