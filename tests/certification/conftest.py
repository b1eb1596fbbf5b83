import copy
import json

import numpy as np
import pytest

from thesis_repro.certification.learners import prefix
from thesis_repro.certification.pac_bayes import fitters
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.certification.verify.evidence import Evidence, check_evidence
from thesis_repro.gibbs import keras_engine, search


@pytest.fixture
def case(zoo):
    """A model, its initial weights, and 300 examples."""
    rng = np.random.default_rng(1)
    return *zoo.solver(rng), *zoo.task(300, rng)


@pytest.fixture(scope="session")
def shorten():
    """Cuts the steps that affect only how tight a bound is."""

    def apply(patch):
        patch.setattr(search, "DENSE_EFFORT", search.Effort(200, 1, 0))
        patch.setattr(search, "OTHER_EFFORT", search.Effort(50, 25, 0))
        patch.setattr(fitters, "WARM_STEPS", 20)
        patch.setattr(prefix, "LEAST_STEPS", 100)

    return apply


@pytest.fixture
def brief(shorten, monkeypatch):
    shorten(monkeypatch)
    monkeypatch.setattr(keras_engine, "HEAD_SAMPLES", 20_000)


@pytest.fixture
def verified(tmp_path):
    """Saves a result in `tmp_path`, checks it against all its evidence, and gives its file."""

    def check(result, *evidence, **more):
        result.save(tmp_path)
        content = json.loads((tmp_path / "certificate.json").read_text())
        given = Evidence.of(content, tmp_path, *evidence, **more)
        findings = [*check_ledgers(content), *check_evidence(content, given)]
        assert [finding.failure for finding in findings if finding.failure] == []
        return content

    return check


@pytest.fixture(scope="session")
def edited():
    """Copies a file's content with some fields changed.

    A key is a path with dots. One that starts with a number is inside that ledger, so
    "1.inputs.prior" is the second certificate's prior. The value `...` removes the field.
    """

    def edit(content, changes):
        content = copy.deepcopy(content)
        for path, value in changes.items():
            *keys, last = (int(key) if key.isdigit() else key for key in path.split("."))
            holder = content["certificates"] if path[0].isdigit() else content
            for key in keys:
                holder = holder[key]
            if value is ...:
                del holder[last]
            else:
                holder[last] = value
        return content

    return edit
