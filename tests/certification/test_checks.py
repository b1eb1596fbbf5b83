"""Each check stops its own kind of data in many forms, and lets honest data through."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from thesis_repro import certify
from thesis_repro.certification.checks.column_warnings import about_columns, about_lone_labels
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.objections import Objection, first_unanswered, words_given
from thesis_repro.certification.checks.repeated_units import ids_in_both
from thesis_repro.certification.checks.same_source import another_source
from thesis_repro.certification.checks.time_order import time_order
from thesis_repro.data.annotated import table_of
from thesis_repro.data.column_names import names_a_unit, names_an_id
from thesis_repro.data.duplicates import sample_of
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.wording import as_command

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
    assert found.word is None and "times as large" in found.message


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
    with pytest.raises(ValueError, match="'clinic_id' has only 10 values in 20 groups"):
        certify(y, holdout=(panel.assign(clinic_id=np.arange(200) // 20), y), groups="patient")


def refusal_of(table, y, **options):
    """Return the message that stops a perfect predictor's test set, or "" if it passes."""
    try:
        certify(y, holdout=(table, y), **options)
    except ValueError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("kind", ["categories", "flipped labels", "targets", "two stamps"])
def test_stamped_copies_are_found_in_their_variants(kind, rng):
    rows = rng.permutation(1600) // 8
    x = rng.integers(3, size=(200, 8)) if kind == "categories" else rng.normal(size=(200, 8))
    table = pd.DataFrame(x[rows]).add_prefix("x").assign(timestamp=rng.permutation(1600))
    y, loss = rng.integers(2, size=200)[rows], None
    if kind == "flipped labels":
        y = y ^ (rng.random(1600) < 0.04)
    elif kind == "targets":
        y, loss = y + rng.normal(0, 0.01, 1600), "absolute:1"
    elif kind == "two stamps":
        table["file"] = rng.integers(3, size=1600)
    assert certify(y, holdout=(table, y), loss=loss).certificates[0].n <= 200


@pytest.mark.parametrize("trace", ["index", "id", "time_s", "%d/%m/%Y", "%d-%b-%Y", "%b %d, %Y"])
def test_a_shuffled_series_is_found_by_any_trace_of_its_order(trace, series):
    table = pd.DataFrame(series[0]).add_prefix("x").assign(y=series[1])
    if "%" in trace:
        table["when"] = pd.date_range("2015-01-01", periods=2000).strftime(trace)
    elif trace != "index":
        table[trace] = np.arange(2000)
    table = table.sample(frac=1, random_state=0, ignore_index=trace != "index")
    y = table.pop("y").to_numpy()
    assert "are not independent" in refusal_of(table, y, ignore=list(table)[8:])


def test_a_word_on_an_id_does_not_excuse_a_series(series, rng):
    table = pd.DataFrame(series[0]).assign(product_id=rng.integers(30, size=2000))
    found = refusal_of(table, series[1], ignore="product_id", assume="independent_rows")
    assert "are not independent" in found


@pytest.mark.parametrize("steps", [5, 10, 20])
def test_periods_that_are_too_short_are_refused(steps, series):
    assert "longer periods" in refusal_of(*series, groups=np.arange(2000) // steps)


def test_groups_that_cross_the_patients_are_refused(rng):
    table = pd.DataFrame(rng.normal(size=(600, 3))).assign(day=np.arange(600) // 5)
    table["patient_nbr"] = rng.integers(60, size=600)
    assert "patient_nbr" in refusal_of(table, rng.integers(2, size=600), groups="day")


def test_rows_that_are_sorted_by_an_ignored_column_can_be_vouched_for(series):
    table = pd.DataFrame(series[0]).assign(postcode=np.arange(2000) // 2)
    assert "merely sorted" in refusal_of(table, series[1], ignore="postcode")
    assert not refusal_of(table, series[1], ignore="postcode", assume="independent_rows")


def test_synthetic_rows_that_were_rounded_need_the_users_word(rng, smote):
    x, y = rng.normal(60, 15, (1500, 8)).round(), (rng.random(1500) < 0.05).astype(int)
    assert not objections(x, y)
    x, y = smote(x, y)
    assert "SMOTE" in objections(np.floor(x), y)[0].message


def test_an_amount_in_one_of_some_columns_with_its_total_is_not_synthetic(rng):
    x = np.eye(6)[rng.integers(6, size=2000)] * rng.lognormal(size=(2000, 1))
    assert not objections(np.c_[x, x.sum(axis=1)], rng.integers(2, size=2000))


def test_rows_that_were_standardised_one_by_one_pass(rng):
    x = rng.normal(np.arange(50), 20, (500, 50))
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    assert not objections(x, rng.integers(2, size=500))


def objections_to_test_set(training, test, repeats=None):
    checks = TrainingChecks.of(sample_of(training, None, repeats))
    return list(checks.about_fresh_data(sample_of(test, training, repeats), labelled=True))


def test_ids_are_compared_across_the_split_however_they_are_spelt(rng):
    def one_visit(**columns):
        return examples_of(rng.normal(size=(100, 3)), rng.integers(2, size=100), **columns)

    numbers = rng.choice(10**6, 100, replace=False)
    for again in (numbers, np.array([*map(str, numbers[1:]), "unknown"])):
        (found,) = objections_to_test_set(one_visit(mrn=numbers), one_visit(mrn=again))
        assert "also occurs in the training data" in found.message
    assert not objections_to_test_set(one_visit(id=np.arange(100)), one_visit(id=np.arange(100)))
    # A test set that lacks the ids may hold the same patients.
    (found,) = objections_to_test_set(one_visit(patient_id=np.arange(100) // 4), one_visit())
    assert "picked from among them" in found.message


def test_honest_repeats_are_of_one_source_whatever_the_sizes(rng):
    x = rng.poisson(rng.lognormal(0, 1.2, (21_000, 1)), (21_000, 3))
    examples = examples_of(x, (x.sum(axis=1) > 12).astype(int))
    training, test = examples.subset(slice(20_000)), examples.subset(slice(20_000, None))
    assert not objections_to_test_set(training, test, "independent")


def test_a_second_doubt_repeats_the_first_word(rng):
    x = rng.normal(size=(200, 4))
    table = pd.DataFrame((x - x.mean(axis=0)) / x.std(axis=0)).assign(id=np.arange(200) // 2)
    found = refusal_of(table, rng.integers(2, size=200), assume="independent_rows")
    assert "assume=['independent_rows', 'fixed_scaling']" in found


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "cells", [[None] * 50 + [[1, 2]] * 50, [b"\xff"] * 100, [np.inf, 1.0] * 50, ["a", 1] * 50]
)
def test_an_odd_column_that_is_ignored_does_no_harm(cells, rng):
    table = pd.DataFrame(rng.normal(size=(100, 2))).assign(odd=cells)
    assert not refusal_of(table, rng.integers(2, size=100), ignore="odd")


def test_a_command_is_given_all_its_words_in_one_flag():
    objection = Objection("It is centred.", "fixed_scaling", true_if="it always was")
    with as_command():
        message = first_unanswered([objection], ["same_source"]).message
    assert (
        message
        == "It is centred. If it always was, confirm that with --assume=same_source,fixed_scaling."
    )


@pytest.mark.parametrize("assume", [3, [["same_source"]], ["same_source", "trust_me"]])
def test_anything_but_the_known_words_is_refused(assume):
    with pytest.raises(ValueError, match="`assume` takes any of"):
        words_given(assume)


def table_examples(table, y):
    """Return examples that have all the table's columns for inputs, as far as a check can see."""
    x = table.select_dtypes("number").to_numpy()
    examples = examples_of(x, y, **table)
    return dataclasses.replace(examples, input_columns=list(table))


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        (lambda t: t.assign(size=t["size"] + 2), "other values of 'size'"),
        (lambda t: t.assign(colour="red"), "other values of 'colour'"),
        (lambda t: t.assign(note=t["note"] + " and a few more words"), "other values of 'note'"),
        (lambda t: t.assign(note=t["note"].str.replace("note", "word")), None),
        (lambda t: t.assign(row_id=t["row_id"] + 1000), None),
    ],
)
def test_two_tables_are_compared_column_by_column(change, difference, rng):
    def table():
        columns = {"size": rng.normal(size=300), "colour": rng.choice(["red", "blue"], 300)}
        notes = [f"a note {number}" for number in rng.integers(10**6, size=300)]
        return pd.DataFrame(columns | {"note": notes, "row_id": np.arange(300)})

    y = np.arange(300) % 2
    own, other = table_examples(change(table()), y), table_examples(table(), y)
    found = [each.message for each in another_source(own, other, ("the test set", "the rest"))]
    assert [difference in message for message in found] == ([True] if difference else [])


@pytest.mark.parametrize(
    ("x_change", "y_change", "difference"),
    [(0, 2, "has clearly other targets"), (1, 0, "has clearly other inputs")],
)
def test_a_test_set_with_shifted_numbers_needs_the_users_word(x_change, y_change, difference, rng):
    training = examples_of(rng.normal(size=(300, 3)), rng.normal(size=300))
    test = examples_of(rng.normal(x_change, size=(300, 3)), rng.normal(y_change, size=300))
    (found,) = objections_to_test_set(training, test)
    assert found.word == "same_source" and difference in found.message


def test_a_difference_that_only_copies_make_is_no_other_source(rng):
    training = examples_of(rng.normal(size=(300, 3)), np.arange(300) % 2)
    x, y = rng.normal(size=(100, 3)), np.arange(100) % 2
    rows = np.r_[np.arange(100), np.zeros(200, int)]
    test = examples_of(x[rows], y[rows])
    assert not objections_to_test_set(training, test)
    assert "another mix" in objections_to_test_set(training, test, "independent")[-1].message


def test_a_test_set_of_another_shape_needs_the_users_word(rng):
    y = np.arange(100) % 2
    training, test = (examples_of(rng.normal(size=(100, length)), y) for length in (5, 6))
    (found,) = objections_to_test_set(training, test)
    assert found.word == "untouched_holdout" and "another shape" in found.message


def test_only_ids_that_can_be_units_are_compared_across_the_split(rng):
    def shared(name, values, groups=None):
        examples = examples_of(rng.normal(size=(100, 2)), np.arange(100) % 2, **{name: values})
        examples = dataclasses.replace(examples, groups=groups)
        return list(ids_in_both(examples, examples, "held-out"))

    assert shared("visit_id", np.arange(100) % 10)
    assert not shared("visit_id", np.arange(100) % 10, groups=np.arange(100) // 10)
    assert not shared("size_id", np.arange(100) % 3)
    assert shared("subfolder", np.arange(100) % 4)
    assert not shared("subfolder", np.array(["cats/images", "dogs/images"] * 50))


def test_one_subfolder_for_each_class_is_no_unit(rng):
    x, y = rng.normal(size=(100, 2)), np.arange(100) % 2
    assert not objections(x, y, subfolder=np.array(["a/images", "b/images"])[y])
    (found,) = objections(x, y, subfolder=np.array(["a/1", "b/1", "a/2", "b/2"] * 25))
    assert "100 files lie in only 4 subfolders" in found.message


def test_units_are_found_when_their_column_is_an_input_too(rng):
    farm = rng.integers(60, size=900)
    x = rng.normal(size=(60, 10))[farm] + rng.normal(0, 0.6, (900, 10))
    y = rng.integers(2, size=60)[farm]
    (found,) = objections(np.c_[farm % 2, farm, x], y, farm=farm)
    assert "'farm'" in found.message
    # Any category predicts well from itself, which shows nothing.
    assert not objections(np.c_[farm, rng.normal(size=900)], y, farm=farm)


def test_a_column_of_few_times_is_not_searched_for_a_series(series, rng):
    order = rng.permutation(2000)
    x, y = (part[order] for part in series)
    assert objections(x, y, week=order // 10)
    assert not list(time_order(examples_of(x, y, year=order // 200)))


def test_some_standardised_columns_among_raw_ones_are_found(rng):
    x, y = rng.normal(5, 2, size=(500, 6)), np.arange(500) % 2
    assert not objections(x, y)
    x[:, :2] = (x[:, :2] - x[:, :2].mean(axis=0)) / x[:, :2].std(axis=0)
    assert [found.word for found in objections(x, y)] == ["fixed_scaling"]


@pytest.mark.parametrize("has_classes", [True, False])
def test_a_column_of_ids_and_an_echo_of_the_label_get_a_note(has_classes, rng):
    y = rng.integers(2, size=200) if has_classes else rng.normal(size=200)
    x = np.c_[rng.permutation(200), 2 * y, np.ones(200), rng.normal(size=200)]
    names = [["serial", "echo", "constant", "size"]]
    serial, echo = about_columns(examples_of(x, y), names)
    assert "'serial' looks like a row's id" in serial
    assert "'echo' alone gives the label away" in echo
    assert not about_columns(examples_of(x[:49], y[:49]), names)


def test_a_text_that_never_repeats_is_an_id_unless_it_has_spaces():
    texts = [np.array([f"{start}{row}" for row in range(60)], object) for start in ("A-", "See ")]
    specs = [InputSpec(name, (), "string") for name in ("reference", "remark")]
    examples = Examples(texts, specs, np.arange(60) % 2, np.arange(60))
    (note,) = about_columns(examples, [None, None])
    assert "'reference' looks like a row's id" in note


def test_a_label_that_only_one_row_has_gets_a_note(rng):
    x, y, classes = rng.normal(size=(60, 2)), np.arange(60) % 2, ["no", "yes", "yse"]
    assert not about_lone_labels(examples_of(x, y), classes)
    y[7] = 2
    (note,) = about_lone_labels(examples_of(x, y), classes)
    assert note.startswith("Only row 7 has the label 'yse'")
    assert not about_lone_labels(examples_of(x[:49], y[:49]), classes)
