import functools

import pandas as pd
import pytest

import thesis_repro
from thesis_repro.certification.learners import prefix
from thesis_repro.certification.pac_bayes import fitters
from thesis_repro.gibbs import keras_engine, search


@pytest.fixture
def smaller(monkeypatch, tmp_path):
    """Works in an empty folder, on less data, and cuts what affects only how tight a bound is."""
    splits = [(x[:2000], y[:2000]) for x, y in thesis_repro.load_mnist()]
    quick = functools.partial(thesis_repro.load_figure, quick=True, dp_mnist_steps=5)
    monkeypatch.setattr(thesis_repro, "load_mnist", lambda: splits)
    monkeypatch.setattr(thesis_repro, "load_figure", quick)
    monkeypatch.setattr(pd, "read_csv", functools.partial(pd.read_csv, nrows=2500))
    monkeypatch.setattr(prefix, "LEAST_STEPS", 200)
    monkeypatch.setattr(keras_engine, "HEAD_SAMPLES", 20_000)
    monkeypatch.setattr(search, "DENSE_EFFORT", search.Effort(200, 1, 0))
    monkeypatch.setattr(fitters, "WARM_STEPS", 20)
    monkeypatch.chdir(tmp_path)
