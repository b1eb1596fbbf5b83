"""Changes every field of every kind of ledger, as a forger would who then redoes the arithmetic."""

import copy
import dataclasses
import functools
import json
import operator
from pathlib import Path

import numpy as np
import pytest
from keras import layers

from thesis_repro import certify, train
from thesis_repro.bounds import Certificate
from thesis_repro.bounds.theorems.private_run import ledger_max_information
from thesis_repro.bounds.unions import PARTS
from thesis_repro.certification.verify import check_ledgers, subjects_of
from thesis_repro.certification.verify.evidence import Evidence, check_evidence
from thesis_repro.certification.verify.findings import Report
from thesis_repro.cli.main import main
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.predictors.keras_model import KerasPredictor

FIGURES = Path(__file__).parents[2] / "figures"
CALLS = ("certify", "zero", "blocks", "init", "prefix", "private", "more", "more private")
OTHER_WORDS = {
    "method": ["holdout", "pac_bayes", "private", "margin", "one_draw", "disagreement"],
    "classifier": ["gibbs", "deterministic"],
    "covers": ["model", "prior", "posterior", "draw"],
    "prior": ["zero", "init", "prior", "prefix", "private"],
    "repeats": [None, "independent"],
}

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def issued(tmp_path_factory, zoo, shorten):
    """The file of each kind of call, with all the evidence for it."""

    @functools.cache
    def issue(call):
        rng = np.random.default_rng(0)
        (model, start), (x, y), given = zoo.solver(rng), zoo.task(600, rng), {}
        x[-20:], y[-20:] = (x[:20], y[:20]) if "private" not in call else (x[-20:], y[-20:])
        if call == "certify":
            given = {"init": start, "prior": start, "prior_rows": range(200)}
            given["holdout"] = zoo.task(200, rng)
        if call == "more":
            given = {"init": start, "unlabelled": zoo.task(300, rng)[0], "draws": 4}
            given["per_class"] = True
        if call == "blocks":
            given = {
                "init": zoo.chain(
                    (4,), layers.Dense(4, trainable=False), layers.Dense(3), zoo.Gate()
                )
            }
            given["init"].layers[0].set_weights([np.eye(4), np.zeros(4)])
            # Random weights would now and then fit the labels, and be refused as trained.
            given["init"].layers[1].set_weights([0.1 * np.eye(4, 3, k=1), np.zeros(3)])
            model = copy_model(given["init"])
            model.set_weights(
                [np.eye(4), np.zeros(4), 2 * np.eye(4, 3), np.zeros(3), np.full(3, 2)]
            )
            x, y = x[:100], y[:100]
        with pytest.MonkeyPatch.context() as patch:
            shorten(patch)
            if call in (*CALLS[:3], "more"):
                result = certify(model, x, y, **given)
            elif call == "more private":
                result = train(model, x, y, prior_kind="private", epochs=4, draws=4, per_class=True)
            else:
                result = train(model, x, y, prior_kind=call, epochs=40 if call == "prefix" else 4)
        result.save(folder := tmp_path_factory.mktemp(call))
        content = json.loads((folder / "certificate.json").read_text())
        return content, Evidence.of(content, folder, model, x, y, **given)

    return issue


def leaves(value, path=()):
    if isinstance(value, dict) or (isinstance(value, list) and path[-1] == "unions"):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, inner in items:
            yield from leaves(inner, (*path, key))
    if not isinstance(value, dict):
        yield path, value


def other_values(name, value):
    if name in OTHER_WORDS:
        return [word for word in OTHER_WORDS[name] if word != value]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [1, value // 2, value + 1, 10 * value]
    if isinstance(value, float):
        return [0.0, value / 2, value * 1.1, value * 2]
    if isinstance(value, list):
        return [
            [],
            *(value[:i] + value[i + 1 :] for i in range(len(value))),
            value[:1] * len(value),
        ]
    return ["another"]


def events(entry, part):
    return np.prod([float(u["count"]) for u in entry["unions"] if part in u["paid_by"]])


def forge(entry, path, value):
    """With every field that depends on the changed one made to fit. None if no bound follows."""
    new = copy.deepcopy(entry)
    functools.reduce(operator.getitem, path[:-1], new)[path[-1]] = value
    inputs, parts = new["inputs"], new["delta_parts"]
    if path[-1] in ("variance_from_prefix", "prior", "frozen", "prior_variances"):
        cheaper = "prior variance" if "variance" in path[-1] else "frozen"
        new["unions"] = [union for union in new["unions"] if cheaper not in union["choice"]]
    if path[-1] == "repeats":
        new["n"] += 10
    try:
        for part in PARTS:
            parts[part] *= new["delta"] / entry["delta"] * events(entry, part) / events(new, part)
        if path[0] != "mc_samples" and "passes" in inputs:
            new["mc_samples"] = inputs["passes"] * new["n"] // inputs["block"]
        if path[0] != "max_information" and new["method"] == "private":
            new["max_information"] = ledger_max_information(inputs, parts, new["n"])
        if new["method"] == "margin" and path[0] == "inputs":
            new["kl"] = inputs["squared_size"] / (2 * inputs["deviation"] ** 2)
        if path[0] != "bound":
            new["bound"] = Certificate.from_dict(new).recompute()
    except (ValueError, LookupError, ArithmeticError):
        return None
    return new


def forgeries(content, subject):
    """Each field whose change lowers the bound, with the file as it is then."""
    entry = subjects_of(content)[subject][0]
    original = copy.deepcopy(entry)
    for path, value in leaves(original):
        for other in other_values(path[-1], value):
            forged = forge(original, path, other)
            if forged and forged["bound"] < original["bound"] * (1 - 1e-5):
                entry.update(forged)
                yield ".".join(path[:2]) if path[0] in ("inputs", "hashes") else path[0]
                entry.update(original)


def report(content, evidence=None):
    findings = [*check_ledgers(content)]
    if evidence and not any(finding.failure for finding in findings):
        findings += check_evidence(content, evidence)
    return Report(content, subjects_of(content), findings)


def uncaught(content, subject, evidence=None):
    """The fields that a forger gets away with. Each must be listed as taken on trust."""
    assert report(content, evidence).failures == []
    tried, passed = set(), set()
    for field in forgeries(content, subject):
        tried.add(field)
        if not (found := report(content, evidence)).failures:
            # Sampling again confirms a Gibbs risk only to within its error, and says so.
            digits = field == "empirical_risk" and "risk of a posterior is an estimate" in str(
                found
            )
            assert field in found.trusted[subject] or digits, (subject, field)
            passed.add(field)
    assert len(tried) >= 5
    return passed


@pytest.mark.parametrize("call", CALLS)
def test_a_change_that_lowers_a_bound_is_caught_or_listed_as_trusted(call, issued):
    content, evidence = issued(call)
    for subject, (entry,) in subjects_of(content).items():
        inputs = entry["inputs"]
        is_like_another = inputs.get("posterior") in ("skfac", "kronecker")
        if call.startswith("more"):
            is_like_another = inputs.get("class", entry["classifier"] == "gibbs")
        if entry["bound"] == 1 or is_like_another:
            continue
        never = {"bound", "unions", "delta_parts", "max_information", "mc_samples"}
        assert not uncaught(content, subject) & {*never, "inputs.steps", "inputs.sampling_rate"}
        left = uncaught(content, subject, evidence) - {"delta", "inputs.repeats"}
        small = entry["classifier"] == "gibbs" and entry["empirical_risk"] < 0.03
        assert left <= ({"empirical_risk"} if small else set())


def test_the_saved_model_must_come_from_the_architecture_given(zoo, rng, brief, tmp_path):
    used, shown = (zoo.chain((4,), layers.Dense(4, trainable=False), layers.Dense(3)) for _ in "ab")
    x, y = zoo.task(100, rng)
    train(used, x, y, prior_kind="init").save(tmp_path)
    content = json.loads((tmp_path / "certificate.json").read_text())
    assert not report(content, Evidence.of(content, tmp_path, used, x, y)).failures
    content["hashes"]["architecture"] = KerasPredictor(shown).digest
    (failure,) = report(content, Evidence.of(content, tmp_path, shown, x, y)).failures
    assert "not trained from this architecture" in failure


def one_of_each_series():
    found = {}
    for path in sorted(FIGURES.glob("*.json")):
        content = json.loads(path.read_text())
        for series in content.get("series", []):
            if any(point["certificate"] for point in series["points"]):
                found.setdefault(
                    (series["method"], path.stem[:8] * ("prefix" in series["method"])),
                    (content, series),
                )
    return found


@pytest.mark.parametrize(
    ("content", "series"), (FOUND := one_of_each_series()).values(), ids=map("".join, FOUND)
)
def test_the_same_holds_for_each_kind_of_series_in_a_figure(content, series):
    points = sorted(series["points"], key=lambda point: point["certificate"]["bound"])
    alone = {"settings": content["settings"], "series": [series | {"points": points}]}
    (subject,) = subjects_of(alone)
    assert not uncaught(alone, subject) & {"bound", "unions", "delta_parts", "max_information"}


def test_the_output_ends_with_three_lists(issued, tmp_path, capsys):
    content = copy.deepcopy(issued("certify")[0])
    held_out = dataclasses.replace(Certificate.from_dict(content["certificates"][0]), n=10**6)
    content["certificates"][0].update(n=10**6, bound=held_out.recompute())
    (tmp_path / "certificate.json").write_text(json.dumps(content))
    assert main(["verify", str(tmp_path)]) == 0
    verdict, recomputed, trusted, stored = capsys.readouterr().out.split("\n\n")
    assert verdict.startswith("Verified: each bound follows from the numbers in the file")
    assert "Only what is listed as recomputed was checked" in " ".join(verdict.split())
    assert recomputed.startswith("Recomputed:") and " n," not in recomputed
    assert (
        trusted.startswith("Taken on trust:") and "certificate 1: method, classifier, n," in trusted
    )
    assert stored.startswith("Stored notes:") and "near-copies" in stored
