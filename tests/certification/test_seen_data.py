"""Rows that a model or its prior has seen, passed off as fresh."""

import numpy as np
import pandas as pd
import pytest
from keras import layers
from scipy import stats

from thesis_repro import certify, load_posterior, train
from thesis_repro.certification.checks import scaling
from thesis_repro.certification.pac_bayes.prior_rows import split_at_prior_rows
from thesis_repro.data.arguments import Intake
from thesis_repro.predictors.keras_model import KerasPredictor

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore::UserWarning")]


def examples_of(model, x, y):
    return Intake(KerasPredictor(model), None).examples(x, y, "x")


def test_labels_of_an_index_are_not_taken_for_positions(case):
    model, _, x, y = case
    frame = pd.DataFrame(x).assign(y=y).sample(frac=1, random_state=0)
    chosen, inputs = frame.sample(frac=0.5, random_state=1).index, frame.drop(columns="y")
    examples, mask = examples_of(model, inputs, frame.y), frame.index.isin(chosen)
    sorted_mask = pd.Series(mask, frame.index).sort_index()
    for rows, given in ((chosen, inputs), (chosen, inputs.to_numpy()), (sorted_mask, inputs)):
        seen, _ = split_at_prior_rows(examples, rows, given, frame.y)
        assert seen.rows.tolist() == np.flatnonzero(mask).tolist()
    assert split_at_prior_rows(examples, range(9), inputs, frame.y)[0].rows.tolist() == [*range(9)]
    with pytest.raises(ValueError, match="positions, or labels"):
        split_at_prior_rows(examples, chosen.tolist(), inputs, frame.y)
    with pytest.raises(ValueError, match="index of x or y"):
        split_at_prior_rows(examples, chosen, inputs.reset_index(drop=True), frame.y)
    for rows in (chosen, pd.RangeIndex(50, 150)):
        with pytest.raises(ValueError, match="no index to look"):
            split_at_prior_rows(examples, rows, inputs.to_numpy(), frame.y.to_numpy())


def test_columns_go_by_name_in_the_holdout_and_in_service(case, zoo, rng, tmp_path):
    model, _, x, y = case
    frame, (x_test, y_test) = pd.DataFrame(x, columns=[*"abcd"]), zoo.task(100, rng)
    turned = pd.DataFrame(x_test, columns=[*"abcd"])[[*"dcba"]]
    labels = pd.get_dummies(y), pd.get_dummies(y_test)[[2, 0, 1]]
    result = certify(model, frame, labels[0], holdout=(turned, labels[1]))
    assert result.certificates[0].empirical_risk == np.mean(zoo.predicted(model, x_test) != y_test)
    result.save(tmp_path)
    posterior = load_posterior(tmp_path)
    assert np.array_equal(posterior.predict(turned, 0), posterior.predict(x_test, 0))
    with pytest.raises(ValueError, match="overlaps"):
        certify(model, frame, y, holdout=(frame[[*"dcba"]], y))
    with pytest.raises(ValueError, match="lacks the training data's column 'a'"):
        certify(model, frame, y, holdout=(turned.rename(columns={"a": "e"}), y_test))


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_across_the_prefix_count_as_errors(jitter, zoo, rng):
    x, y = rng.normal(size=(60, 100)).repeat(6, axis=0), rng.integers(2, size=60).repeat(6)
    x += jitter * rng.normal(size=x.shape)
    model = zoo.chain((100,), layers.Dense(2))
    result = train(model, x, y)
    assert all(c.bound > 0.9 and c.n <= 60 for c in result.certificates)
    assert 'repeats="independent"' in result.warnings[0]
    with pytest.raises(ValueError, match="one row at a time"):
        train(model, x, y, prior_kind="private")


def test_a_rounded_training_set_is_no_holdout(case):
    model, _, x, y = case
    assert certify(model, x, y, holdout=(x.round(4), y)).certificates[0].bound == 1


def test_honest_repeats_count_in_full_on_the_users_word(zoo, rng):
    model, _ = zoo.solver(rng)
    x, y = zoo.task(900, rng)
    x = 1 + (x > 1.5).astype(np.float32)
    data, holdout = (x[:600], y[:600]), (x[600:], y[600:])
    with pytest.raises(ValueError, match='repeats="independent"'):
        certify(model, *data, holdout=holdout)
    own, *others = certify(model, *data, holdout=holdout, repeats="independent").certificates
    errors = np.sum(zoo.predicted(model, holdout[0]) != holdout[1])
    assert own.bound == pytest.approx(stats.beta.ppf(0.975, errors + 1, 300 - errors))
    assert {(c.n, c.inputs["repeats"]) for c in others} == {(600, "independent")}


@pytest.mark.parametrize(("repeated", "risk"), [("wrong", 110 / 200), ("right", 10 / 100)])
def test_without_it_the_worse_reading_of_the_repeats_counts(repeated, risk, case, zoo, rng):
    model, _, x, y = case
    rows = zoo.task(100, rng)[0]
    labels = zoo.predicted(model, rows)
    labels[:10] = (labels[:10] + 1) % 3
    order = np.r_[np.arange(100), [0 if repeated == "wrong" else 99] * 100]
    own = certify(model, x, y, holdout=(rows[order], labels[order])).certificates[0]
    assert (own.n, own.empirical_risk) == (100, pytest.approx(risk))


def test_standardised_inputs_are_noticed_in_every_form(case, zoo, rng):
    model, _, x, y = case
    standard, mixed = (x - x.mean(0)) / x.std(0), x.copy()
    mixed[:, :2] = ((x - x.mean(0)) / x.std(0, ddof=1))[:, :2]
    wide = rng.normal(size=(300, 500))

    def is_noticed(model, *sets):
        sums = sum(scaling.column_sums(examples_of(model, s, y[: len(s)])) for s in sets)
        return any(scaling.standardised_inputs(sums))

    for sets in ([standard], [mixed], [(x - x.mean()) / x.std()], [standard[:200], standard[200:]]):
        assert is_noticed(model, *sets)
    assert not is_noticed(zoo.chain((500,), layers.Dense(3)), wide)
