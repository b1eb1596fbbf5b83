"""A result that an earlier release issued beside a voiding doubt opens, but states no bound."""

import json
import shutil
from pathlib import Path

import keras
import pytest

import thesis_repro

RELEASED = Path(__file__).with_name("0.2.0") / f"keras{keras.__version__[0]}" / "costs"


def test_a_loaded_result_does_not_print_a_bound_that_its_warning_voids(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "old")
    assert "at most" in str(thesis_repro.load(folder))
    content = json.loads((folder / "certificate.json").read_text())
    content["warnings"].append("Inputs have a mean of exactly 0. If so, no bound on it holds.")
    (folder / "certificate.json").write_text(json.dumps(content))
    with pytest.warns(UserWarning, match="no certificate"):
        printed = str(thesis_repro.load(folder))
    assert "at most" not in printed and "Compute it again" in printed
