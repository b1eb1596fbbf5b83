import functools
from pathlib import Path

import pytest

from thesis_repro.store.files import read_json


@pytest.fixture(scope="session")
def figures():
    return Path(__file__).parents[2] / "figures"


@pytest.fixture(scope="session")
def committed(figures):
    return functools.cache(lambda name: read_json(figures / f"{name}.json"))
