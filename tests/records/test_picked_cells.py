"""The records that learn from picked examples, and how their cells join the stored table."""

import copy

import numpy as np
import pytest

from thesis_repro import load_mnist
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.errors import UserError
from thesis_repro.lab.sources import Images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_head import most_centres
from thesis_repro.picking.schedule import Schedule
from thesis_repro.picking.scoring import scores_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.records import picked_designs
from thesis_repro.records.merging import merged
from thesis_repro.records.picked_cell import DesignedLearner
from thesis_repro.records.settings import Records
from thesis_repro.reporting.records import table
from thesis_repro.runner.catalogue import select
from thesis_repro.runner.reproduce import compute


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Return a small cell. Its examples are the test split's, on which designs may be tried."""
    space = Workspace(
        tmp_path_factory.mktemp("cache"),
        sections=[Records(("mnist10",), ("picked",), 1000, 0.5)],
        given_data={"mnist": parts_of_the_test_split()},
    )
    return compute(select(["records"])[0], space)


def parts_of_the_test_split():
    _, (x, y) = load_mnist()
    return Images(x[:1000], y[:1000], x[1000:1500], y[1000:1500], "a part of the test split")


def test_a_picked_record_learns_and_pays_for_its_design_and_its_stops(cell):
    (point,) = cell["series"][0]["points"]
    ledger = point["certificate"]
    assert (ledger["method"], ledger["n"]) == ("compression", 1000)
    assert point["test_error"] < ledger["bound"] < 0.3
    stops = ledger["inputs"]["stops"]
    assert ledger["delta_parts"]["sample"] == pytest.approx(0.05 / 2 / len(stops))
    assert not any(finding.failure for finding in check_ledgers(cell))
    forged = copy.deepcopy(cell)
    del forged["series"][0]["points"][0]["certificate"]["inputs"]["design"]
    assert any(finding.failure for finding in check_ledgers(forged))


def test_the_convnet_picks_the_same_from_its_compression_set_and_some_others(rng):
    _, (x, y) = load_mnist()
    examples = Examples([x], [InputSpec("x", (28, 28, 1), "float32")], y, np.arange(400), 255.0)
    design = picked_designs.shrunk(picked_designs.DESIGNS["learnt_picked"]["mnist"], 0.35)
    learner = DesignedLearner(design, examples, seed=0)
    recipe = learner.recipe()._replace(schedule=Schedule((30, *[10] * 6), (7,)))
    candidates = Candidates.of(examples, seed=0)
    picked = learner.pick_from(candidates, recipe)
    is_wrong = scores_of(KerasPredictor(picked.model), candidates).argmax(axis=1) != y[:400]
    kept = np.union1d(picked.picks, np.flatnonzero(is_wrong))
    assert len(kept) < 250

    rows = rng.permutation(np.union1d(kept, rng.choice(400, 50)))
    again = learner.pick_from(candidates.subset(rows), recipe)
    assert np.array_equal(rows[again.picks], picked.picks)
    assert all(map(np.array_equal, again.model.get_weights(), picked.model.get_weights()))


@pytest.mark.parametrize("n", [1, 100, 50_000, 60_000])
def test_every_schedule_fits_its_examples_and_a_kernel_head(n):
    for row in picked_designs.DESIGNS.values():
        for design in row.values():
            assert sum(picked_designs.schedule_of(design, n).sizes) <= min(n, most_centres(n))


def test_a_merged_result_keeps_its_cells_and_names_those_that_were_not_run(cell):
    stored = copy.deepcopy(cell)
    stored["series"][0]["method"] = "learnt_picked"
    result = merged(stored, cell)
    assert [series["method"] for series in result["series"]] == ["picked", "learnt_picked"]
    assert result["series"][1] == stored["series"][0]
    assert result["seconds"] == 2 * cell["seconds"]
    assert ["cifar10", "picked"] in result["not_run"]
    assert ["mnist10", "picked"] not in result["not_run"]
    assert "picked on CIFAR-10" in table(result).note


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda result: None, "already has the cell mnist10/picked"),
        (lambda result: result.update(seed=1), "seed"),
        (lambda result: result["settings"].update(records_size=60_000), "settings"),
        (lambda result: result["versions"]["stages"].update(bounds=0), "stages"),
        (lambda result: result["versions"]["data"].update(mnist=""), "data"),
    ],
)
def test_results_of_other_terms_are_not_merged(cell, change, message):
    stored = copy.deepcopy(cell)
    change(stored)
    with pytest.raises(UserError, match=message):
        merged(stored, cell)
