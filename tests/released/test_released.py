"""The two promises: what a release wrote still opens, and what it accepted still runs."""

import inspect
import json
from pathlib import Path

import keras
import numpy as np
import pytest

import thesis_repro
from thesis_repro.cli.flags import define_flags
from thesis_repro.cli.main import COMMANDS, main

RELEASE = Path(__file__).with_name("0.1.0")
OWN = RELEASE / f"keras{keras.__version__[0]}"
FOLDERS = ("certify", "train_init", "train_prefix", "train_private")
SIGNATURES = {
    "certify": "model x y * init prior prior_rows holdout delta seed classes "
    "divide_by allow_overlap",
    "train": "model x y * prior_kind prefix_fraction epochs rate noise_multiplier delta seed "
    "classes divide_by",
    "load_posterior": "folder model * allow_code",
    "spectral_complexity": "model *",
    "Scattering2D": "cells angles per_cell *",
    "LocallyConnected2D": "filters kernel_size activation use_bias kernel_initializer *",
    "bounds.binary_kl": "q p *",
    "bounds.kl_inverse": "risk budget *",
    "bounds.monte_carlo_bound": "mean * samples delta",
    "bounds.master_bound": "risk * kl n delta max_information",
    "bounds.mcallester_bound": "risk * kl n delta",
    "bounds.catoni_bound": "risk * kl n delta beta",
    "bounds.holdout_bound": "errors * n delta",
    "bounds.comparator_bound": "risk * kl n delta comparator log_moment",
    "bounds.margin_bound": "margin_loss * kl n delta",
    "bounds.lever_bound": "risk * inverse_temperature n delta as_printed",
    "bounds.private_prior_bound": "risk * kl n delta epsilon",
    "bounds.gibbs_epsilon": "inverse_temperature * n loss_range",
}


@pytest.mark.parametrize("stack", ["keras2", "keras3"])
@pytest.mark.parametrize("name", FOLDERS)
def test_every_saved_ledger_still_proves_its_bound(stack, name):
    content = json.loads((RELEASE / stack / name / "certificate.json").read_text())
    expected = json.loads((RELEASE / stack / "expected.json").read_text())[name]["bounds"]
    ledgers = map(thesis_repro.bounds.Certificate.from_dict, content["certificates"])
    assert [ledger.recompute() for ledger in ledgers] == pytest.approx(expected, rel=1e-9)
    assert main(["verify", str(RELEASE / stack / name)]) == 0


@pytest.mark.parametrize("name", FOLDERS)
def test_a_saved_posterior_opens_whole_and_passes_the_evidence(name):
    expected = json.loads((OWN / "expected.json").read_text())[name]
    posterior = thesis_repro.load_posterior(OWN / name)
    assert posterior.certificate.bound == expected["posterior_bound"]
    assert posterior.kl == pytest.approx(expected["kl"], rel=1e-9)
    predictions = posterior.predict(np.load(OWN / "data.npz")["x_test"], seed=0)
    assert predictions.tolist() == expected["predictions_on_x_test_seed_0"]
    model = OWN / "model.keras" if name == "certify" else next((OWN / name).glob("model-*"))
    flags = [f"--model={model}", f"--data={OWN / 'data.npz'}"]
    if name == "certify":
        flags += [f"--init={OWN / 'init.keras'}", f"--holdout={OWN / 'data.npz'}"]
    assert main(["verify", str(OWN / name), *flags]) == 0


def test_every_command_and_flag_is_still_there():
    assert {"list", "reproduce", "report", "certify", "train", "verify"} <= {*COMMANDS}
    released = {line.lstrip("-") for line in (RELEASE / "flags.txt").read_text().split()}
    assert len(released) > 100
    assert released - {"flagfile", "help", "helpfull"} <= {*define_flags()}


@pytest.mark.parametrize("name", SIGNATURES)
def test_every_public_call_still_binds(name):
    module, _, last = name.rpartition(".")
    function = getattr(thesis_repro.bounds if module else thesis_repro, last)
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    positional, named = (part.split() for part in SIGNATURES[name].split("*"))
    given = ["self"] * inspect.isclass(function) + positional
    bound = signature.bind(*given, **{each: each for each in named})
    assert all(key == value for key, value in bound.arguments.items())
