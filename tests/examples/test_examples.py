"""Each example runs as it is written, on a part of its data."""

import json
import re
import runpy
from pathlib import Path

import pytest

from thesis_repro.cli.main import main

ROOT = Path(__file__).parents[2]
# What each must prove at that size, far below guessing.
BOUNDS = {"table": 0.15, "text": 0.45, "convolutional": 0.25, "own_network": 0.45, "backbone": 0.4}

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("smaller")]


def first_bound(folder):
    assert main(["verify", str(folder)]) == 0
    first = json.loads((folder / "certificate.json").read_text())["certificates"][0]
    assert first["inputs"]["covers"] == "model"
    return first["bound"]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.download] * (n == "backbone")) for n in BOUNDS]
)
def test_an_example_proves_a_useful_bound(name, tmp_path):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert first_bound(tmp_path / "results" / name) < BOUNDS[name]


def test_a_posterior_of_ones_own_is_drawn_and_verifies(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "own_posterior.py"))
    assert re.match(r"Ours: \d+\.\d%", capsys.readouterr().out)
    assert (tmp_path / "results" / "fig1.own.png").read_bytes().startswith(b"\x89PNG")
    assert main(["verify", "results/fig1.own.json"]) == 0
    assert "own:By input energy" in capsys.readouterr().out


def test_dziugaite_and_roys_setting_gives_a_bound_on_the_posterior(tmp_path):
    result = runpy.run_path(str(ROOT / "examples" / "dziugaite_roy.py"))["result"]
    assert main(["verify", str(tmp_path / "results" / "dziugaite_roy")]) == 0
    assert [each.shape for each in result.model.get_weights()[::2]] == [(784, 600), (600, 2)]
    assert result.certificate.delta == 0.035
    assert result.certificate.bound < result.details["chance"]


def test_no_example_is_left_out():
    assert {path.stem for path in ROOT.glob("examples/*.py")} == {
        *BOUNDS,
        "own_posterior",
        "dziugaite_roy",
    }
