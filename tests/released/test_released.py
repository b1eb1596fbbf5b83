"""The two promises: what a release wrote still opens, and what it accepted still runs."""

import inspect
import json
import pkgutil
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest

import thesis_repro
from thesis_repro.cli.flags import define_flags
from thesis_repro.cli.main import COMMANDS, main

HERE = Path(__file__).parent
OWN_STACK = f"keras{keras.__version__[0]}"
FOLDERS = {
    "0.1.0": ("certify", "train_init", "train_prefix", "train_private"),
    "0.2.0": ("certify", "costs", "predictions", "private", "table", "unlabelled"),
}
RESULTS = [(release, name) for release, names in FOLDERS.items() for name in names]
WITH_POSTERIORS = [each for each in RESULTS if each[1] not in ("predictions", "unlabelled")]
# The names of the arguments that could be given by position, and after the star only by name.
SIGNATURES_0_1_0 = {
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
SIGNATURES_0_2_0 = SIGNATURES_0_1_0 | {
    "certify": "model x y * init prior prior_rows holdout delta seed classes divide_by "
    "allow_overlap repeats loss unlabelled surrogate draws per_class groups",
    "train": "model x y * prior_kind prefix_fraction epochs rate noise_multiplier delta seed "
    "classes divide_by repeats loss draws per_class class_weight groups backbone backbone_size",
    "Backbone": "source size sha256 *",
    "Gaussian": "variances prior_variance mean input_bases output_bases *",
    "Scattering2D": "cells angles per_cell * order gamma mirror deskew",
    "load_figure": "id *",
    "load_mnist": "*",
    "bounds.Certificate": "* bound method classifier n empirical_risk mc_samples kl "
    "max_information delta delta_parts unions inputs hashes assumptions",
    "bounds.Certificate.check": "self *",
    "bounds.Certificate.from_dict": "content *",
    "bounds.Certificate.recompute": "self *",
    "bounds.Certificate.to_dict": "self *",
    "certification.result.Certification.save": "self folder *",
    "certification.pac_bayes.posterior.Posterior.predict": "self x seed *",
    "certification.pac_bayes.posterior.Posterior.sample": "self seed *",
    "workbench.figure.Figure.add": "self name posteriors *",
    "workbench.figure.Figure.save": "self folder *",
}
SIGNATURES = list(dict.fromkeys([*SIGNATURES_0_1_0.items(), *SIGNATURES_0_2_0.items()]))


def expected_of(release, stack, name):
    return json.loads((HERE / release / stack / "expected.json").read_text())[name]


def evidence_flags(release, name):
    """Return the flags that give `verify` the evidence, with paths from the stack's folder."""
    if flags := expected_of(release, OWN_STACK, name).get("verify_flags"):
        return flags
    if name == "certify":
        return ["--model=model.keras", "--init=init.keras", "--data=data.npz", "--holdout=data.npz"]
    (trained,) = (HERE / release / OWN_STACK / name).glob("model-*")
    return [f"--model={trained}", "--data=data.npz"]


@pytest.mark.parametrize("stack", ["keras2", "keras3"])
@pytest.mark.parametrize(("release", "name"), RESULTS)
def test_every_saved_ledger_still_proves_its_bound(release, name, stack):
    folder = HERE / release / stack / name
    content = json.loads((folder / "certificate.json").read_text())
    ledgers = [*map(thesis_repro.bounds.Certificate.from_dict, content["certificates"])]
    expected = expected_of(release, stack, name)["bounds"]
    assert [ledger.recompute() for ledger in ledgers] == pytest.approx(expected, rel=1e-9)
    for ledger in ledgers:
        ledger.check()
    assert main(["verify", str(folder)]) == 0


@pytest.mark.parametrize(("release", "name"), WITH_POSTERIORS)
def test_a_saved_posterior_opens_whole_and_predicts_as_it_did(release, name):
    files, expected = HERE / release / OWN_STACK, expected_of(release, OWN_STACK, name)
    posterior = thesis_repro.load_posterior(files / name)
    assert posterior.certificate.bound == expected["posterior_bound"]
    assert posterior.kl == pytest.approx(expected["kl"], rel=1e-9)
    if name == "table":
        x = pd.read_csv(files / "table.csv")[["kind", "size"]][:200]
    else:
        x = np.load(files / "data.npz")["x_test"]
    key = "predictions_on_x_test_seed_0" if release == "0.1.0" else "predictions_seed_0"
    assert posterior.predict(x, seed=0).tolist() == expected[key]


@pytest.mark.parametrize(("release", "name"), WITH_POSTERIORS)
def test_a_saved_result_predicts_within_its_first_bound(release, name):
    files = HERE / release / OWN_STACK
    result = thesis_repro.load(files / name)
    if name == "table":
        x = pd.read_csv(files / "table.csv")
        y = x["sold"]
    else:
        x, y = (np.load(files / "data.npz")[key] for key in ("x_test", "y_test"))
    # The bound on costs is a share of the largest cost, and says nothing of the error.
    most = 0.5 if name == "costs" else result.certificate.bound
    assert np.mean(result.predict(x, seed=0) != y) <= most
    assert " is at most " in str(result)


@pytest.mark.parametrize(("release", "name"), RESULTS)
def test_a_saved_result_passes_the_evidence(release, name, monkeypatch):
    monkeypatch.chdir(HERE / release / OWN_STACK)
    assert main(["verify", name, *evidence_flags(release, name)]) == 0


@pytest.mark.parametrize("release", FOLDERS)
def test_every_command_and_flag_is_still_there(release):
    assert {"list", "reproduce", "report", "certify", "train", "verify"} <= {*COMMANDS}
    released = {line.lstrip("-") for line in (HERE / release / "flags.txt").read_text().split()}
    assert len(released) > 100
    assert released - {"flagfile", "help", "helpfull"} <= {*define_flags()}


@pytest.mark.parametrize(("name", "arguments"), SIGNATURES, ids=[name for name, _ in SIGNATURES])
def test_every_public_call_still_binds(name, arguments):
    function = pkgutil.resolve_name(f"thesis_repro.{name}")
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    positional, named = (part.split() for part in arguments.split("*"))
    given = ["self"] * inspect.isclass(function) + positional
    bound = signature.bind(*given, **{each: each for each in named})
    assert all(key == value for key, value in bound.arguments.items())
