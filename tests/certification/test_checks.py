"""Each check stops its own kind of data in many forms, and lets honest data through."""

import numpy as np
import pandas as pd
import pytest

from thesis_repro import certify
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.data.annotated import table_of
from thesis_repro.data.column_names import names_a_unit, names_an_id
from thesis_repro.data.copies import sample_of
from thesis_repro.data.examples import Examples, InputSpec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def examples_of(x, y, **columns):
    spec = InputSpec("x", x.shape[1:], "float32")
    y = y[:, None] if y.dtype.kind == "f" else y
    return Examples([x], [spec], y, np.arange(len(y)), table=table_of(None, columns))


def objections(x, y, **columns):
    sample = sample_of(examples_of(x, y, **columns), None, None)
    return list(TrainingChecks.of(sample).about_training_data())


def honest_table(rng):
    """Return independent rows of a random kind, sorted in a random way, with a date beside them."""
    count, width = rng.choice([80, 300, 2000]), rng.choice([1, 2, 4, 12])
    x = rng.normal(size=(count, width)) @ rng.normal(size=(width, width))
    x = [x, x.round(1), np.exp(x / 2), np.c_[x, x[:, 0] ** 2, 2 * x[:, 0]]][rng.integers(4)]
    score = x @ rng.normal(size=x.shape[1]) + rng.choice([0, 1]) * rng.normal(size=count)
    y = score if rng.random() < 0.3 else np.digitize(score, np.quantile(score, [0.3, 0.9]))
    keys = [[np.arange(count)], [y], [x[:, 0]], [x[:, 0], y]][rng.integers(4)]
    order = np.lexsort(keys)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D")
    return x[order], y[order], {"date": dates, "zone": rng.integers(40, size=count)}


def test_at_most_one_honest_table_in_twenty_is_stopped():
    tables = (honest_table(np.random.default_rng(seed)) for seed in range(100))
    assert sum(bool(objections(x, y, **columns)) for x, y, columns in tables) <= 5


def test_random_splits_of_honest_tables_are_of_one_source():
    stopped = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x, y, _ = honest_table(rng)
        examples, is_test = examples_of(x, y), rng.random(len(y)) < 0.3
        training, test = examples.subset(~is_test), examples.subset(is_test)
        checks = TrainingChecks.of(sample_of(training, None, None))
        stopped += any(checks.about_fresh_data(sample_of(test, training, None), labelled=True))
    assert stopped <= 2


@pytest.mark.parametrize("form", ["datetime", "text", "seconds"])
def test_a_shuffled_series_is_found_by_its_times(form, series, rng):
    times = pd.Series(pd.date_range("2014-01-01", periods=2000, freq="30min"))
    times = {"datetime": times, "text": times.astype(str), "seconds": 1800 * times.index}[form]
    order = rng.permutation(2000)
    x, y = (part[order] for part in series)
    assert not objections(x, y)
    (found,) = objections(x, y, date=np.asarray(times)[order])
    assert found.word is None and "close in 'date'" in found.message


def test_a_series_of_numbers_to_predict_is_found(series, rng):
    x, _ = series
    (found,) = objections(x[:, 1:], x[:, 0])
    assert found.word is None and "misses by" in found.message


def test_a_long_series_that_changes_slowly_is_found(rng):
    x = np.cumsum(rng.normal(size=(40_000, 4)), axis=0)
    assert objections(x, rng.integers(2, size=20).repeat(2000))


def test_units_under_any_name_are_found_by_the_quick_learner(rng):
    farm = rng.integers(60, size=900)
    x = rng.normal(size=(60, 10))[farm] + rng.normal(0, 0.6, (900, 10))
    (found,) = objections(x, rng.integers(2, size=60)[farm], farm=farm)
    assert found.word == "independent_rows" and "'farm'" in found.message
    # The farms differ as before, but tell nothing that the row itself does not.
    assert not objections(x, (x[:, 0] + rng.normal(size=900) > 0).astype(int), farm=farm)


@pytest.mark.parametrize("width", [2, 5, 40, 300])
@pytest.mark.parametrize("share", [0.05, 0.3])
def test_synthetic_rows_are_found_at_any_width(width, share, rng, smote):
    x, y = rng.normal(size=(1500, width)), (rng.random(1500) < share).astype(int)
    assert not objections(x, y)
    x, y = smote(x, y)
    assert "SMOTE" in objections(x if width == 2 else x.round(3), y)[0].message


@pytest.mark.parametrize(
    "name", ["id", "ID", "patient_id", "PatientID", "custid", "id_person", "Subject", "user no"]
)
def test_a_name_of_an_id_is_known(name):
    assert names_an_id(name) or names_a_unit(name)


@pytest.mark.parametrize("name", ["paid", "Medicaid", "body_mass_index", "kids", "users", "grid"])
def test_another_name_is_no_id(name):
    assert not (names_an_id(name) or names_a_unit(name))


def test_ids_that_do_not_join_rows_pass(rng):
    table = pd.DataFrame(rng.normal(size=(200, 3))).assign(order_id=np.arange(200.0))
    table["size_id"] = rng.integers(3, size=200)
    table.loc[:20, "order_id"] = np.nan
    y = rng.integers(2, size=200)
    doubled = np.r_[np.arange(200), 100:110]
    assert certify(y[doubled], holdout=(table.iloc[doubled], y[doubled])).certificates[0].n == 200
    # Within a patient, the number of a visit is no unit.
    panel = table.assign(patient=np.arange(200) // 10, visit_id=np.arange(200) % 10)
    assert certify(y, holdout=(panel, y), groups="patient").certificates[0].n == 20
    with pytest.raises(ValueError, match="'clinic_id' has only 5 values in 20 groups"):
        certify(y, holdout=(panel.assign(clinic_id=np.arange(200) // 40), y), groups="patient")
