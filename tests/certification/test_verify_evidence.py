"""Each rule by which `verify` rejects a result that its model and its data do not bear out."""

import dataclasses
import functools
import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest

from thesis_repro import certify
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.saving.posterior_files import read_posterior
from thesis_repro.certification.verify.evidence import Evidence, check_evidence
from thesis_repro.certification.verify.evidence.column_kinds import require_kinds_of_prefix
from thesis_repro.certification.verify.evidence.recount import worst_excess
from thesis_repro.data.kinds.planning import TableOptions, layout_from_prefix
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.model_files import load_model

RELEASED = Path(__file__).parents[1] / "released" / "0.2.0" / f"keras{keras.__version__[0]}"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Gives the content of a released result, with all its evidence and a folder of its own."""

    @functools.cache
    def result(name):
        folder = shutil.copytree(RELEASED / name, tmp_path_factory.mktemp(name) / name)
        content = json.loads((folder / "certificate.json").read_text())
        with np.load(RELEASED / "data.npz") as data:
            given = {"x": data["x_train"], "y": data["y_train"]}
            holdout = data["x_test"], data["y_test"]
        if "training" in content:
            given["model"] = load_model(model_path(folder, content["hashes"]["model"]))
        else:
            given["model"] = load_model(RELEASED / "model.keras")
        if name == "certify":  # a hold-out bound, a draw, and a posterior
            given |= {"init": load_model(RELEASED / "init.keras"), "holdout": holdout}
        elif name == "unlabelled":
            given["unlabelled"] = np.load(RELEASED / "unlabelled.npy")
        elif name == "predictions":
            given = {"model": np.load(RELEASED / "predictions.npy"), "holdout": holdout}
        elif name == "table":
            table = pd.read_csv(RELEASED / "table.csv")
            given |= {"x": table.drop(columns="sold"), "y": table["sold"], "groups": "site"}
        evidence = Evidence.of(content, folder, **given)
        assert not failures_of(content, evidence)
        return content, evidence

    return result


def failures_of(content, evidence):
    return "\n".join(each.failure for each in check_evidence(content, evidence) if each.failure)


def on_trust(content, evidence):
    assert not failures_of(content, evidence)
    findings = check_evidence(content, evidence)
    return "\n".join(text for finding in findings for text in finding.settled.on_trust)


def afresh(evidence, **changes):
    """Return the evidence with some fields changed, and nothing measured on it yet."""
    return dataclasses.replace(evidence, _remembered={}, **changes)


@pytest.mark.parametrize(
    ("name", "changes", "failure"),
    [
        ("certify", {"hashes.model": "another"}, "the model is not the one that was certified"),
        ("certify", {"hashes.data": "another"}, "the data is not the one that was certified"),
        ("certify", {"examples": 701}, "the data has 700 examples"),
        ("certify", {"0.inputs.groups": True}, "not grouped as it was then, so check `groups`"),
        ("certify", {"0.n": 201}, "gives n = 200, not 201"),
        ("certify", {"0.empirical_risk": 0.01}, "more than the ledger counts"),
        ("certify", {"1.inputs.loss": {"name": "top_k:2"}}, "its loss is not the one of that name"),
        ("certify", {"1.kl": -1000.0}, "the log-ratio is"),
        ("certify", {"1.inputs.draw": 99, "1.kl": 1e6}, "not the one that the seed draws"),
        ("certify", {"2.inputs.prior_variances": [1.0]}, "it miscounts the model's layers"),
        ("certify", {"2.kl": 0.0}, "the KL is"),
        ("certify", {"2.inputs.passes": 21}, "is estimated in 20 passes with blocks of 1"),
        ("certify", {"2.empirical_risk": 0.1}, "fresh draws have a risk of"),
        ("certify", {"2.inputs.prior": "zero"}, "the prior is not the one that was certified"),
        ("predictions", {"1.n": 150}, "not 150"),
        ("predictions", {"1.method": "disagreement"}, "saved predictions can have no bound"),
        ("unlabelled", {"0.inputs.prefix": 489}, "the seed splits the data otherwise"),
        ("unlabelled", {"0.n": 211}, "gives n = 210, not 211"),
        ("unlabelled", {"0.empirical_risk": 0.0}, "the surrogate's risk is"),
        ("unlabelled", {"0.hashes.unlabelled": "another"}, "the unlabelled is not the one"),
        ("unlabelled", {"0.inputs.unlabelled": 201}, "there are only 200 unlabelled inputs"),
        ("unlabelled", {"0.inputs.disagreement": 0.0}, "the disagreement is"),
        ("costs", {"training.prefix": 349}, "the seed splits the data otherwise"),
        ("costs", {"0.hashes.backbone": "another"}, "the backbone is not the one"),
        ("costs", {"training.prior_kind": "init"}, "the layers that take noise are not those"),
        ("costs", {"1.inputs.prior_variances": [1.0], "1.kl": 1e6}, "another prior variance"),
        ("private", {"2.inputs.variance_from_prefix": True}, "cannot have come from a prefix"),
        ("table", {"0.inputs.noise_multiplier": 1.0}, "DP-SGD hides only one row at a time"),
    ],
)
def test_a_ledger_against_the_evidence_is_rejected(name, changes, failure, released, edited):
    content, evidence = released(name)
    assert failure in failures_of(edited(content, changes), evidence)


def shifted(weights):
    return [layer + np.float32(0.001) for layer in weights]


@pytest.mark.parametrize(
    ("name", "part", "failure"),
    [
        ("certify", "centre", "the posterior is not centred on the model"),
        ("certify", "prior_mean", "the prior is not the one that was certified"),
        ("costs", "prior_mean", "the prior is not the one that was certified"),
        ("costs", "prior_rows", "learnt from another prefix"),
    ],
)
def test_a_posterior_that_was_replaced_with_its_hashes_is_rejected(
    name, part, failure, released, edited, tmp_path
):
    content, evidence = released(name)
    ledger = content["certificates"][-1]
    stored = read_posterior(evidence.folder, ledger["hashes"])
    changes = {
        "centre": {
            "gaussian": dataclasses.replace(stored.gaussian, mean=shifted(stored.gaussian.mean))
        },
        "prior_mean": {"prior_mean": shifted(stored.prior_mean)},
        "prior_rows": {"prior_rows": stored.prior_rows[1:]},
    }
    other = dataclasses.replace(stored, **changes[part])
    other.save(tmp_path)
    changed = ledger | {"hashes": ledger["hashes"] | other.hashes(), "kl": 1e6}
    content = edited(content, {"certificates": [changed]})
    assert failure in failures_of(content, dataclasses.replace(evidence, folder=tmp_path))


def test_a_drawn_network_with_the_same_weights_must_compute_the_same(released, edited, tmp_path):
    content, evidence = released("certify")
    content = edited(content, {"2": ..., "0": ...})
    folder = shutil.copytree(evidence.folder, tmp_path / "copy")
    (path,) = folder.glob("drawn-*")
    drawn = load_model(path)
    inputs = keras.Input(drawn.input_shape[1:])
    keras.Model(inputs, drawn(keras.layers.Rescaling(-1.0)(inputs))).save(str(path))
    assert "not the one that the seed draws" in failures_of(
        content, afresh(evidence, folder=folder)
    )
    path.unlink()
    assert "file was not opened" in on_trust(content, afresh(evidence, folder=folder))


def test_a_vocabulary_must_be_the_one_that_the_prefix_gives(released, edited):
    content, evidence = released("table")
    prefix = read_posterior(evidence.folder, content["certificates"][1]["hashes"]).prior_rows
    table = pd.read_csv(RELEASED / "table.csv")
    table.loc[prefix, "kind"] = "yew"
    labels = table.pop("sold")
    model = evidence.classifier.original
    other = Evidence.of(content, evidence.folder, model, table, labels, groups="site")
    content = edited(content, {"hashes.data": other.examples.digest})
    assert "the prefix gives 'string_lookup' another vocabulary" in failures_of(content, other)


@pytest.mark.parametrize(
    ("name", "missing", "request_for_it"),
    [
        ("certify", {"held_out": None}, "Give `holdout` to count"),
        ("certify", {"sources": {}}, "Give `init` to check"),
        ("unlabelled", {"unlabelled": None}, "Give `unlabelled` to count"),
    ],
)
def test_evidence_that_is_missing_is_asked_for(name, missing, request_for_it, released):
    content, evidence = released(name)
    assert request_for_it not in on_trust(content, evidence)
    assert request_for_it in on_trust(content, dataclasses.replace(evidence, **missing))


def test_the_rows_of_a_prior_are_stored_or_asked_for(case, brief, verified, tmp_path):
    model, start, x, y = case
    given = {"prior": start, "prior_rows": range(100)}
    content = verified(certify(model, x, y, **given), model, x, y, prior=start)
    without_rows = Evidence.of(content, tmp_path, model, x, y, prior=start)
    request = "Give `prior` and `prior_rows`"
    assert request not in on_trust(content, without_rows)
    ledgers = [each for each in content["certificates"] if each["inputs"]["covers"] == "prior"]
    assert request in on_trust(content | {"certificates": ledgers}, without_rows)
    other_rows = Evidence.of(content, tmp_path, model, x, y, prior=start, prior_rows=range(99))
    assert "the data is not the one" in failures_of(content, other_rows)


@pytest.mark.parametrize(
    ("loss", "own", "other", "expected"),
    [
        (None, [[1, 0], [1, 0]], [[1, 0], [0, 1]], [0, 1]),
        ("hamming", [[1, 1], [1, -1]], [[1, 1], [1, 1]], [0, 0.5]),
        ("absolute:2", [[1], [9]], [[1.5], [1]], [0.25, 1]),
    ],
)
def test_the_worst_excess_is_that_of_the_worst_label(loss, own, other, expected):
    found = worst_excess(loss_named(loss), np.array(own, float), np.array(other, float))
    np.testing.assert_allclose(found, expected)


def test_no_excess_is_counted_for_a_tolerance():
    with pytest.raises(ValueError, match="unlabelled inputs cannot bound a tolerance"):
        worst_excess(loss_named("tolerance:1"), np.zeros((2, 1)), np.zeros((2, 1)))


def test_a_columns_kind_must_be_the_one_that_the_prefix_gives():
    prefix = np.arange(40)
    numbers = pd.DataFrame({"size": np.linspace(0.5, 9, 80), "zip": [10001, 94110] * 40})
    layout = layout_from_prefix(numbers, prefix, TableOptions({"zip": "code"}), "The data")
    # A kind that the user gave stands, and a spreadsheet's number may be a CSV file's amount.
    amounts = numbers.assign(size=numbers["size"].map("${:.2f}".format))
    require_kinds_of_prefix(layout, amounts, prefix)
    words = numbers.assign(size=["small", "large"] * 40)
    with pytest.raises(ValueError, match="gives the column 'size' another kind"):
        require_kinds_of_prefix(layout, words, prefix)
