"""The records' recipes, and the price of their designs."""

import copy
from fractions import Fraction

import numpy as np
import pytest
from scipy import linalg

from thesis_repro import load_mnist
from thesis_repro.bounds.choices import design_union
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.lab.workspace import Workspace
from thesis_repro.records import convnet, designs
from thesis_repro.records.settings import Records
from thesis_repro.runner.catalogue import select
from thesis_repro.runner.reproduce import compute


def test_all_the_designs_of_a_cell_spend_less_than_delta():
    assert sum(Fraction(1, design_union(k).count) for k in range(1, 100)) == Fraction(99, 100)


def test_a_record_verifies_only_if_it_pays_for_the_earlier_designs(tmp_path):
    settings = Records(("mnist10",), ("private",), 300, 0.05)
    result = compute(select(["records"])[0], Workspace(tmp_path, sections=[settings]))
    ledgers = [point["certificate"] for point in result["series"][0]["points"]]
    assert [each["inputs"]["covers"] for each in ledgers] == ["posterior", "model", "draw"]
    price = (k := designs.SCORED["private"]) * (k + 1)
    assert [e["delta_parts"]["privacy_mean"] for e in ledgers] == pytest.approx([0.04 / price] * 3)
    assert not any(finding.failure for finding in check_ledgers(result))
    for change in (lambda inputs: inputs.pop("design"), lambda inputs: inputs.update(design=k + 1)):
        forged = copy.deepcopy(result)
        change(forged["series"][0]["points"][2]["certificate"]["inputs"])
        assert any(finding.failure for finding in check_ledgers(forged))


def test_the_recipe_hands_over_a_keras_model_that_has_learnt(rng, monkeypatch):
    monkeypatch.setattr(convnet, "_BATCH_SIZE", 100)
    (x, y), _ = load_mnist()
    spec, design = InputSpec("x", (28, 28, 1), "float32"), designs.design_of("mnist", "prefix")
    design = design._replace(widths=(8, 16, 16), epochs=4)
    model = convnet.build(design, spec.shape)
    convnet.train(model, design, Examples([x], [spec], y, np.arange(1000), 255.0), rng)
    assert np.mean(np.argmax(model(x[-300:, ..., None] / 255), axis=1) != y[-300:]) < 0.3


def test_a_step_keeps_its_singular_directions_and_evens_their_sizes(rng):
    step = (rng.normal(size=(3, 3, 2, 4)) * [1, 1, 3, 9]).astype(np.float32)
    found = np.reshape(convnet.orthogonalised(step), (-1, 4))
    left, _, right = linalg.svd(step.reshape(-1, 4), full_matrices=False)
    sizes = left.T @ found @ right.T
    assert sizes == pytest.approx(np.eye(4), abs=0.35)
