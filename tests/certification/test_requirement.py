"""`--require` is met only by a bound that stands, and the verdict is saved."""

import datetime
import json

import numpy as np
import pytest

from thesis_repro import certify
from thesis_repro.certification.requirement import verdict_on
from thesis_repro.certification.verify.standing import check_standing
from thesis_repro.cli.main import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def gate(tmp_path):
    """Runs the command on 4,000 labels with 3.5% positives. Gives its status and its ledger."""
    y = (np.arange(4000) < 140).astype(int)
    np.save(tmp_path / "labels.npy", y)

    def run(found, *flags):
        np.save(tmp_path / "predictions.npy", y * (np.arange(4000) < found))
        files = f"--model={tmp_path / 'predictions.npy'}", f"--holdout={tmp_path / 'labels.npy'}"
        status = main(["certify", *files, f"--out={tmp_path}", *flags])
        return status, json.loads((tmp_path / "certificate.json").read_text())

    return run


def test_a_model_that_always_says_no_does_not_meet_it(gate, tmp_path):
    status, content = gate(0, "--require=0.05")
    record = content["requirement"]
    assert content["certificates"][0]["bound"] < 0.05
    assert (status, record["met"], record["limit"]) == (1, False, 0.05)
    assert "constant guess, which gives 3.5%" in record["verdict"]
    page = (tmp_path / "summary.html").read_text()
    assert "NOT met" in page and record["date"] in page
    assert abs(datetime.date.fromisoformat(record["date"]) - datetime.date.today()).days <= 1


def test_a_model_that_beats_guessing_meets_it(gate, tmp_path):
    status, content = gate(100, "--require=0.05")
    assert status == 0 and content["requirement"]["met"]
    assert main(["verify", str(tmp_path)]) == 0
    assert "requirement" not in gate(100)[1]


@pytest.mark.parametrize(("found", "limit"), [(0, 0.05), (100, 0.001)])
def test_verify_rejects_a_verdict_that_was_changed(found, limit, gate, tmp_path):
    _, content = gate(found, f"--require={limit}")
    assert main(["verify", str(tmp_path)]) == 0
    content["requirement"]["met"] = True
    (tmp_path / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(tmp_path)]) == 1


def test_groups_do_not_let_a_constant_pass():
    # One large group holds all the positives: 20% of the rows, but 0.25% of the groups.
    groups = np.r_[np.zeros(100, int), np.arange(1, 401)]
    y = (groups == 0).astype(int)
    result = certify(0 * y, holdout=(None, y, groups))
    assert result.certificates[0].bound < 0.05
    assert not result.judged_against(0.05).details["requirement"]["met"]


def test_verify_rejects_an_older_file_whose_warning_voids_its_bound(gate, tmp_path, capsys):
    _, content = gate(100)
    content["format"] = 2
    content["warnings"] = ["Inputs have a mean of exactly 0. If so, no bound on it holds."]
    (tmp_path / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(tmp_path)]) == 1
    assert "compute it again" in capsys.readouterr().out
    assert main(["verify", str(tmp_path), "--assume=fixed_scaling"]) == 0


def test_a_bound_on_the_priors_network_does_not_meet_it(gate, tmp_path):
    _, content = gate(100, "--require=0.05")
    content["certificates"][0]["inputs"]["covers"] = "prior"
    assert not verdict_on(content, 0.05)["met"]
    assert any(finding.failure for finding in check_standing(content, ()))
