"""A small table of customers, and the oracle by which the adapters are judged."""

import types

import numpy as np
import pandas as pd
import pytest

from thesis_repro import evaluate


@pytest.fixture(scope="session")
def churn():
    """Training and test rows, with a gap, a category, a date and a segment that no model takes."""
    rng = np.random.default_rng(0)
    count = 1000
    table = pd.DataFrame(
        {
            "monthly charge": rng.normal(50, 15, count),
            "tenure": rng.normal(20, 8, count),
            "calls": rng.poisson(3, count),
            "plan": pd.Categorical(rng.choice(["basic", "plus", "max"], count)),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=count), "D"),
            "segment": rng.choice(["north", "south"], count),
        }
    )
    logits = (table["monthly charge"] - 50) / 10 - (table["tenure"] - 20) / 8
    logits += 1.5 * (table["plan"] == "basic") - 0.8
    y = (rng.logistic(size=count) < logits).astype(int).rename("churn")
    numbers = table[["monthly charge", "tenure", "calls"]].to_numpy(np.float32)
    table.loc[rng.random(count) < 0.05, "tenure"] = np.nan
    return types.SimpleNamespace(
        train=table[:600],
        y_train=y[:600],
        test=table[600:],
        y=y[600:],
        x_train=numbers[:600],
        x=numbers[600:],
        features=["monthly charge", "tenure", "calls", "plan"],
    )


@pytest.fixture
def observed():
    """Evaluates a model, and returns what it measured on the whole test set."""

    def measure(*arguments, **options):
        table = evaluate(*arguments, **options).metrics
        whole = table[table["slice"] == "all"]
        return dict(zip(whole["metric"], whole["observed"], strict=True))

    return measure


@pytest.fixture
def agrees(observed):
    """Checks the error, the AUC and the Brier score against their definitions."""

    def check(model, x, y, probabilities, decided=None, **options):
        truth, p = np.asarray(options.pop("truth", y), bool), np.asarray(probabilities, float)
        pairs = np.subtract.outer(p[truth], p[~truth])
        expected = {
            "error": np.mean((p > 0.5 if decided is None else decided) != truth),
            "auc": np.mean(pairs > 0) + np.mean(pairs == 0) / 2,
            "brier": np.mean((p - truth) ** 2),
        }
        found = observed(model, x, y, metrics=list(expected), **options)
        assert found == pytest.approx(expected, abs=1e-4)

    return check
