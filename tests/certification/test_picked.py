"""`train(prior_kind="picked")`, its preference property, and what `verify` makes of it."""

import json
import warnings
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import thesis_repro
from thesis_repro.bounds import compression_bound
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.picked import PickedLearner
from thesis_repro.certification.verify import check_ledgers, subjects_of
from thesis_repro.certification.verify.evidence import Evidence, check_evidence
from thesis_repro.certification.verify.findings import Report
from thesis_repro.cli.main import main
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.scoring import scores_of
from thesis_repro.predictors.keras_model import KerasPredictor

layers = keras.layers
PENGUINS = Path(__file__).parents[2] / "examples/data/penguins.csv"
NAMES = np.array(["ash", "elm", "oak"])
QUICK = {"prior_kind": "picked", "epochs": 2, "rate": 0.03}


def task(n, seed=0):
    x = np.random.default_rng(seed).normal(size=(n, 5)).astype(np.float32)
    return x, x[:, :3].argmax(axis=1)


def network(outputs=3):
    hidden = [layers.Dense(16, "relu"), layers.Dropout(0.1)]
    return keras.Sequential([keras.Input((5,)), *hidden, layers.Dense(outputs)])


def examples_of(x, y, groups=None):
    spec = InputSpec("x", x.shape[1:], "float32")
    return Examples([x], [spec], y.astype(np.int32), np.arange(len(y)), groups=groups)


def report_on(content, folder, *evidence, **more):
    findings = check_evidence(content, Evidence.of(content, folder, *evidence, **more))
    return Report(content, subjects_of(content), findings)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Return a result, its folder and its file's content."""
    x, y = task(600)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = thesis_repro.train(network(), x, NAMES[y], per_class=True, **QUICK)
    result.save(folder := tmp_path_factory.mktemp("picked"))
    return result, folder, json.loads((folder / "certificate.json").read_text())


def test_the_bound_counts_the_picks_and_the_saved_models_other_errors(trained):
    result, folder, _ = trained
    x, y = task(600)
    is_kept = thesis_repro.load(folder).predict(x) != NAMES[y]
    is_kept[result.picked] = True
    whole, *by_class = result.certificates
    share = 0.05 / 2 / len(whole.inputs["stops"])
    assert (whole.method, whole.n) == ("compression", 600)
    assert whole.bound == pytest.approx(compression_bound(is_kept.sum(), n=600, delta=share))
    for label, own in enumerate(by_class):
        size, n = is_kept[y == label].sum(), np.sum(y == label)
        assert own.bound == pytest.approx(compression_bound(size, n=n, delta=share / 3))
    fresh, labels = task(20_000, seed=1)
    assert np.mean(np.argmax(result.model(fresh), axis=1) != labels) < whole.bound < 0.25


def test_the_summary_says_what_was_picked_and_assumed(trained):
    text = " ".join(str(trained[0]).split())
    assert f"learnt from {len(trained[0].picked)} picked out of 600 examples" in text
    assert "The list of classes was known" in text


def test_the_compression_set_with_any_others_gives_the_same_picks_and_weights(trained):
    result, (x, y) = trained[0], task(600)
    options = TrainingOptions(**QUICK)
    learner = PickedLearner(KerasPredictor(network()), examples_of(x, y), options, 0, None)
    recipe = learner.recipe()
    recipe = recipe._replace(
        schedule=recipe.schedule.stopping_at(result.certificate.inputs["rounds"])
    )
    rng = np.random.default_rng(0)
    kept = np.union1d(result.picked, np.flatnonzero(result.predict(x) != NAMES[y]))
    rows = rng.permutation(np.union1d(kept, rng.choice(600, 200)))
    again = learner.pick_from(Candidates.of(examples_of(x[rows], y[rows]), 0), recipe)
    assert list(rows[again.picks]) == list(result.picked)
    assert KerasPredictor(again.model).digest == result.certificate.hashes["model"]


def test_a_score_has_the_same_bits_among_any_others():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(700, 9, 9, 3)).astype(np.float32), np.zeros(700)
    body = [layers.Conv2D(7, 3, activation="tanh"), layers.Flatten(), layers.Dense(3, "softmax")]
    model = KerasPredictor(keras.Sequential([keras.Input((9, 9, 3)), *body]))
    whole = scores_of(model, Candidates.of(examples_of(x, y), 0))
    for size in (1, 33, 500):
        rows = rng.choice(700, size)
        own = scores_of(model, Candidates.of(examples_of(x[rows], y[rows]), 0))
        np.testing.assert_array_equal(own, whole[rows])


def test_a_replay_confirms_the_result_whatever_the_global_seed(trained, tmp_path, capsys):
    x, y = task(600)
    np.savez(tmp_path / "data.npz", x=x, y=NAMES[y])
    tf.random.set_seed(123)
    try:
        assert main(["verify", str(trained[1]), f"--data={tmp_path / 'data.npz'}", "--replay"]) == 0
    finally:
        tf.random.set_seed(None)
    assert "hashes.picks" in capsys.readouterr().out.split("Recomputed")[1].split("Taken")[0]


def test_a_recount_finds_missing_errors_other_picks_and_dropped_stops(trained, edited):
    result, folder, content = trained
    x, y = task(600)

    def report(changes):
        return report_on(edited(content, changes), folder, result.model, x, NAMES[y])

    assert "hashes.picks" in report({}).trusted["certificate 1"]
    errors = result.certificate.inputs["errors"]
    assert f"has {errors} errors" in report({"0.inputs.errors": errors - 1}).failures[0]
    assert "other examples" in report({"picked": content["picked"][1:]}).failures[0]
    only_stop = {"0.inputs.stops": [result.certificate.inputs["rounds"]]}
    assert "way of picking" in report(only_stop).failures[0]


def test_the_classes_picks_must_add_up(trained, edited):
    findings = check_ledgers(edited(trained[2], {"1.inputs.picks": 0}))
    assert any("picks do not add up" in (finding.failure or "") for finding in findings)


def test_a_replay_that_differs_refutes_only_on_the_same_machine(trained, edited):
    result, folder, content = trained
    x, y = task(600)
    content = edited(content, {"training.rate": 0.001})
    here = report_on(content, folder, result.model, x, NAMES[y], replay=True)
    assert "picks other examples" in here.failures[0]
    content = edited(content, {"versions.arithmetic.0.threads": 99})
    elsewhere = report_on(content, folder, result.model, x, NAMES[y], replay=True)
    assert not elsewhere.failures
    assert "threads was 99" in elsewhere.unconfirmed[0]
    assert "Verified" not in str(elsewhere)


def test_a_group_is_judged_on_a_row_drawn_evenly_whatever_the_order():
    x, y = task(3000)
    groups = np.arange(3000) // 3
    judged = Candidates.of(examples_of(x, y, groups), 0).judged
    assert sorted(judged.units) == list(range(1000))
    rows = np.random.default_rng(0).permutation(3000)
    again = Candidates.of(examples_of(x[rows], y[rows], 999 - groups[rows]), 0).judged
    assert list(rows[again.rows]) == list(judged.rows)
    other = Candidates.of(examples_of(x, y, groups), 1).judged
    assert np.mean(other.rows == judged.rows) == pytest.approx(1 / 3, abs=0.05)


def test_a_last_layer_on_a_scattering_gives_way_to_a_kernel_head(verified):
    x, y = (part[:1500] for part in thesis_repro.load_mnist()[1])
    x, y = x[y < 2, 6:22, 6:22, None] / 255, y[y < 2]
    front = [keras.Input((16, 16, 1)), thesis_repro.Scattering2D(order=1), layers.Flatten()]
    model = keras.Sequential([*front, layers.Dense(1, "sigmoid")])
    result = thesis_repro.train(model, x, y, prior_kind="picked")
    assert "A kernel on the picks" in " ".join(str(result).split())
    assert np.mean(result.predict(x) != y) < result.certificate.bound < 0.1
    assert np.all(result.predict_proba(x).argmax(axis=1) == result.predict(x))
    verified(result, model, x, y, replay=True)


def test_whole_groups_are_picked_for_a_tolerance(verified):
    x, _ = task(450)
    groups, target = np.arange(450) % 150, x[:, 0] + x[:, 1]
    model = keras.Sequential([keras.Input((5,)), layers.Dense(1)])
    result = thesis_repro.train(model, x, target, groups=groups, loss="tolerance:0.5", **QUICK)
    assert result.certificate.n == 150
    assert result.certificate.bound < 0.25
    assert len(result.picked) == 3 * result.certificate.inputs["picks"]
    verified(result, model, x, target, groups=groups)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"loss": [[0, 1, 1], [2, 0, 1], [1, 1, 0]]}, "0 or 1"), ({"draws": 2}, "no posterior")],
)
def test_what_the_theorem_does_not_cover_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        thesis_repro.train(network(), *task(60), **QUICK, **arguments)


def test_repeated_rows_need_the_users_word_and_then_each_counts():
    x, y = (np.concatenate([each, each[:20]]) for each in task(60))
    with pytest.raises(ValueError, match="honest repeats"):
        thesis_repro.train(network(), x, y, **QUICK)
    result = thesis_repro.train(network(), x, y, repeats="independent", **QUICK)
    is_wrong = np.delete(result.predict(x) != y, result.picked)
    assert (result.certificate.n, result.certificate.inputs["errors"]) == (80, is_wrong.sum())


def test_the_commands_pick_from_a_bare_table(tmp_path):
    data = [f"--data={PENGUINS}", "--label=species", "--assume=independent_rows"]
    assert main(["train", *data, "--prior_kind=picked", "--epochs=3", f"--out={tmp_path}"]) == 0
    content = json.loads((tmp_path / "certificate.json").read_text())
    (ledger,) = content["certificates"]
    assert (content["training"]["prefix"], ledger["n"]) == (40, 304)
    assert ledger["bound"] < 0.15
    assert main(["verify", str(tmp_path), *data]) == 0


@pytest.mark.parametrize("kind", ["init", "private"])
def test_a_small_prefix_opens_a_bare_table_to_the_other_kinds(kind, brief, verified):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(900, 50, 1500), "tree": rng.choice(NAMES, 1500)})
    y = table["size"] + 60 * (table["tree"] == "oak") > 920
    table.loc[::50, "size"] = np.nan
    table["age"] = rng.normal(size=1500)
    result = thesis_repro.train(None, table, y, prior_kind=kind)
    assert result.certificate.n == 1350
    assert result.certificate.bound < result.details["chance"]
    verified(result, result.model, table, y)
