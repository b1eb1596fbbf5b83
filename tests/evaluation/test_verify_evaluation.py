"""`verify` accepts what `evaluate` issues, and rejects a file that breaks any one of its rules."""

import copy
import dataclasses
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import thesis_repro
from thesis_repro import evaluate
from thesis_repro.bounds import Certificate
from thesis_repro.certification.evaluation import threshold_grid
from thesis_repro.certification.verify import check_ledgers, subjects_of
from thesis_repro.certification.verify.evaluation import formulas, thresholds
from thesis_repro.certification.verify.evaluation.evidence import Evidence, check_evidence
from thesis_repro.certification.verify.findings import Report
from thesis_repro.cli.main import main
from thesis_repro.metrics import metric, rates

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(5)
P = RNG.random(600).round(2)
Y = (RNG.random(600) < P).astype(int)
X = RNG.normal(size=(600, 6))
OLD = np.clip(P + RNG.normal(0, 0.3, 600), 0, 1)
REGION = RNG.choice(["east", "all", None], 600)
GAPS = np.where(np.arange(600) % 50, P, np.nan)
THREE = RNG.dirichlet([1, 1, 1], 600)
COPIES = RNG.permutation(np.r_[:600, np.flatnonzero((P > 0.5) == Y)[:200]])
ALL = [
    "error",
    "precision",
    "recall",
    "specificity",
    "f1",
    "auc",
    "balanced_accuracy",
    "macro_f1",
    "brier",
]

CALLS = {
    "plain": (P, None, Y, {"metrics": ["recall", "macro_f1", "auc"], "by": REGION}),
    "required": (P, None, Y, {"metrics": "balanced_accuracy", "require": ["error<=0.1"]}),
    "auto": (P, None, Y, {"threshold": "auto", "require": ["precision>=0.6", "recall>=50%"]}),
    "two": (P, None, Y, {"metrics": "costs:[[0,1],[5,0]]", "against": OLD}),
    "everything": (GAPS, X, Y, {"metrics": ALL, "class_mix": [0.9, 0.1], "per_class": True}),
    "first class": (GAPS, None, Y, {"metrics": ALL[:6], "positive": 0, "threshold": 0.35}),
    "sliced tests": (
        P,
        None,
        Y,
        {"threshold": "auto", "by": REGION, "require": ["specificity>57.7%", "f1[EAST]>=0.4"]},
    ),
    "three classes": (
        THREE,
        None,
        THREE.argmax(1) * Y,
        {"metrics": [*ALL[-3:], "auc:2", "top_k:2"]},
    ),
    "regression": (P, X, OLD, {"metrics": ["absolute:1", "tolerance:0.2"], "against": OLD / 2}),
    "groups": (P, None, Y, {"groups": np.arange(600) // 4, "by": np.arange(600) // 300}),
    "copies": (P[COPIES], X[COPIES], Y[COPIES], {"metrics": ["brier", "recall", "auc"]}),
    "empty": (P, None, Y, {"metrics": ["brier", "auc"], "by": pd.Categorical(Y, [0, 1, 2])}),
    "leaks": (P, X, Y, {"trained_on": (np.r_[X[:3], -X], np.r_[Y[:3], Y], None)}),
}


@pytest.fixture(scope="module")
def issued():
    """Gives the file of one of the calls, as a fresh copy, and its evidence."""
    files = {}

    def issue(name):
        *data, arguments = CALLS[name]
        if name not in files:
            files[name] = json.dumps(evaluate(*data, allow_overlap=True, **arguments).to_dict())
        known = {field.name for field in dataclasses.fields(Evidence)}
        given = {key: value for key, value in arguments.items() if key in known}
        return json.loads(files[name]), Evidence(*data, **given)

    return issue


def report_on(content, evidence=None):
    findings = list(check_ledgers(content))
    if evidence:
        findings += check_evidence(content, evidence)
    return Report(content, subjects_of(content), findings)


def failures_of(findings):
    return " ".join(finding.failure for finding in findings if finding.failure)


def edit(content, changes):
    """Change fields by paths with dots. A path starts in a ledger, or else in `evaluation`."""
    for path, value in changes.items():
        *keys, last = (int(key) if key.lstrip("-").isdigit() else key for key in path.split("."))
        holder = content["evaluation"] if path[0].isalpha() else content["certificates"]
        for key in keys:
            holder = holder[key]
        if value is ...:
            del holder[last]
        else:
            holder[last] = value(holder[last]) if callable(value) else value
    return content


@pytest.mark.parametrize("name", CALLS)
def test_what_evaluate_issues_is_recomputed_in_full(name, issued):
    report = report_on(*issued(name))
    assert report.failures == []
    for subject, fields in report.trusted.items():
        if subject != "the file":
            assert set(fields) <= {"delta", "inputs.repeats"}
    assert {"evaluation.rows", "evaluation.passed"} < set(report.recomputed["the file"])


def test_verify_has_the_same_grid_and_a_formula_for_each_metric():
    assert list(threshold_grid.THRESHOLDS) == thresholds.THRESHOLDS
    assert sorted(threshold_grid.STARTS) == thresholds.STARTS
    assert set(formulas.FORMULAS) == set(metric.METRICS)


def doubled(items):
    return [*items, items[-1]]


def reversed_list(items):
    return items[::-1]


# In "auto", ledgers 2 and 4 are the ordered tests of precision and of recall.
@pytest.mark.parametrize(
    ("name", "changes", "failure"),
    [
        # What the call declares.
        ("plain", {"metrics": doubled}, "declared twice"),
        ("plain", {"metrics.0.name": "f1"}, "f1 has no certificate"),
        ("plain", {"metrics.0.higher_is_better": False}, "higher_is_better of recall"),
        ("auto", {"metrics.0.reads": "scores"}, "reads of error"),
        ("plain", {"metrics.1.parts": ["1"]}, "parts of macro_f1"),
        ("two", {"metrics.0.loss": "costs:[[0,1],[4,0]]"}, "with another loss"),
        ("auto", {"metrics.1.label": 0}, "for another class"),
        ("everything", {"metrics.-1.label": 0}, "for another class"),
        ("everything", {"metrics.0.class_mix": [0.5, 0.1]}, "does not add up to 1"),
        ("plain", {"0.inputs.groups": True}, "covers recall for groups"),
        ("plain", {"slices.east": ...}, "do not add up to its examples"),
        ("auto", {"threshold": 0.333}, "not on the grid"),
        ("auto", {"positive": None}, "needs two classes"),
        ("auto", {"requirements": doubled}, "requirement is declared twice"),
        ("required", {"requirements.0.limit": 0.9}, "not what its text says"),
        ("required", {"requirements.0.sign": "<"}, "not what its text says"),
        ("required", {"requirements.0.text": "brier<=0.1"}, "not what its text says"),
        ("required", {"requirements.0.text": "good"}, "not what its text says"),
        ("sliced tests", {"requirements.0.slices": ["all"]}, "not what its text says"),
        ("sliced tests", {"requirements.0.names_its_slice": True}, "not what its text says"),
        ("sliced tests", {"requirements.1.slices": ["all"]}, "not what its text says"),
        ("required", {"requirements.0.text": "error>0.1", "requirements.0.sign": ">"}, "wrong way"),
        # Nothing is missing or appears twice.
        ("plain", {"rows.1": ...}, "a row is missing or appears twice"),
        ("plain", {"rows": doubled}, "a row is missing or appears twice"),
        ("plain", {"rows.1.certificates": [0]}, "a certificate is missing, appears twice"),
        ("auto", {"4": lambda ledger: ledger | {"method": "holdout"}}, "each of its parts"),
        ("plain", {"rows.0.certificates": [1], "rows.1.certificates": [0]}, "of another row"),
        ("required", {"rows.0.certificates": reversed_list}, "each of its parts"),
        # Each ledger.
        ("plain", {"0.bound": lambda bound: bound - 1e-6}, "the ledger proves"),
        ("plain", {"1.inputs.covers": "prior"}, "does not cover the model"),
        ("two", {"1.hashes.against": "0"}, "hash 'against' is not the file's"),
        ("plain", {"1.inputs.repeats": None}, "differs from the others in repeats"),
        ("two", {"0.inputs.loss.range": [0, 1]}, "its loss is not its metric's"),
        ("two", {"0.inputs.loss.binary": True}, "its loss is not its metric's"),
        ("plain", {"1.n": 599}, "n = 599 examples, but only"),
        ("two", {"0.inputs.betting": ..., "0.bound": 1.0}, "not the one for its metric"),
        ("two", {"0.inputs.betting.seed": 1}, "not that of the seed"),
        ("two", {"0.inputs.reading": "some"}, "copied rows in an unknown way"),
        ("plain", {"0.inputs.observed": None}, "observed nothing"),
        ("plain", {"0.inputs.observed": 0.01}, "does not agree with what it observed"),
        ("copies", {"1.inputs.observed": 0.9}, "does not agree with what it observed"),
        ("copies", {"0.inputs.observed": 0.9}, "does not agree with what it observed"),
        ("plain", {"1.delta": 0.1}, "not that of the others"),
        ("plain", {"1.delta_parts.sample": 0.05}, "more than the split of delta"),
        ("first class", {"chooses_threshold": True}, "pay for 6 sample events, not 1308"),
        # Ordered tests.
        ("auto", {"chooses_threshold": False}, "no requirement has this test"),
        ("auto", {"2.inputs.requirement": "recall>=50%"}, "no requirement has this test"),
        ("auto", {"2.inputs.level": 0.45, "2.bound": 0.45}, "level is not that of its"),
        ("auto", {"2.bound": 0.39}, "the ledger proves 0.4,"),
        ("auto", {"4.inputs.steps.0": [99, 100]}, "the ledger proves 1,"),
        ("auto", {"4.inputs.steps.0": [0.5, 100]}, "counts of a step are out of range"),
        ("auto", {"4.inputs.steps.-1": [0, 100]}, "not those of its last step"),
        ("auto", {"4.inputs.groups": True}, "not binomial"),
        ("auto", {"4.inputs.steps.0": ...}, "needs one step"),
        ("auto", {"4.inputs.steps.0": ..., "4.inputs.thresholds.0": ...}, "a declared start"),
        ("auto", {"4.inputs.steps.1": ..., "4.inputs.thresholds.1": ...}, "misses a threshold"),
        ("auto", {"threshold": 0.5}, "does not end at the file's threshold"),
        ("auto", {"2.unions.0.count": 1}, "pay for 56 sample events, not 112"),
        ("auto", {"3.n": 200}, "count differently"),
        # The rows and the verdicts.
        ("plain", {"rows.0.guaranteed": lambda value: value + 1e-9}, "guarantee 0."),
        ("two", {"rows.1.guaranteed": -1}, "guarantee "),
        ("plain", {"rows.4.observed": 0.99}, "another observed value"),
        ("plain", {"rows.0.observed": None}, "another observed value"),
        ("plain", {"rows.0.n": 600}, "n in the row of recall"),
        ("required", {"rows.0.n": 599}, "n in the row of balanced_accuracy"),
        ("plain", {"rows.4.n": 601}, "n in the row of macro_f1"),
        ("required", {"verdicts": []}, "a verdict is missing or appears twice"),
        ("required", {"verdicts.0.met": True, "passed": True}, "does not follow from its row"),
        ("required", {"passed": True}, "does not follow from its verdicts"),
        ("plain", {"rows.0.n": ...}, "damaged"),
    ],
)
def test_a_file_that_breaks_a_rule_is_rejected(name, changes, failure, issued):
    assert failure in failures_of(check_ledgers(edit(issued(name)[0], changes)))


def test_an_ordered_test_may_not_stand_twice(issued):
    content, _ = issued("auto")
    content["certificates"].append(copy.deepcopy(content["certificates"][4]))
    edit(content, {"rows.2.certificates": [3, 4, 5]})
    assert "has an ordered test twice" in failures_of(check_ledgers(content))


def one_moved_up(counts):
    return [counts[0] - 1, counts[1] + 1, *counts[2:]]


@pytest.mark.parametrize(
    ("name", "changes", "given", "failure"),
    [
        ("plain", {}, {"model": OLD}, "the model is not the one"),
        ("plain", {}, {"y": 1 - Y}, "the data is not the test set that was evaluated"),
        ("groups", {}, {"groups": None}, "not grouped as it was then, so check `groups`"),
        ("two", {}, {"against": P}, "the other model is not the one"),
        ("plain", {"class_names": ["a", "b"]}, {}, "the data has other classes"),
        ("copies", {"0.inputs.without_inputs": True}, {}, "the evaluated test set had none"),
        ("plain", {}, {"by": Y}, "gives other slices"),
        ("plain", {}, {"by": REGION[::-1]}, "the data gives n = "),
        ("plain", {"rows.4.n": 599}, {}, "n of macro_f1 is 600, not 599"),
        ("leaks", {}, {"trained_on": None}, "so give `trained_on` too"),
        ("leaks", {}, {"trained_on": (X[:500], Y[:500], None)}, "failures, not"),
        ("plain", {"0.empirical_risk": 0.1}, {}, "failures, not"),
        ("plain", {"0.inputs.observed": 0.1}, {}, "gives an observed value of"),
        ("first class", {"threshold": 0.4}, {}, "failures, not"),
        ("auto", {"4.inputs.steps.3": [0, 999]}, {}, "the counts at 0.0001 are"),
        ("copies", {"1.n": lambda n: n + 1}, {}, "the data gives n = "),
        ("copies", {"2.inputs.positives": 1}, {}, "positives and"),
        ("copies", {"2.empirical_risk": 0.01}, {}, "misranked pairs is"),
        ("two", {"0.inputs.betting.counts": one_moved_up}, {}, "not those of the losses"),
        ("two", {"0.empirical_risk": 0.01}, {}, "more than the ledger counts"),
        ("two", {"0.inputs.reading": "distinct"}, {}, "cannot be counted as"),
        ("two", {"1.inputs.observed": 0.1}, {}, "gives an observed value of"),
    ],
)
def test_the_evidence_refutes_a_wrong_number(name, changes, given, failure, issued):
    content, evidence = issued(name)
    evidence = dataclasses.replace(evidence, **given)
    assert failure in failures_of(check_evidence(edit(content, changes), evidence))


@pytest.mark.parametrize("call", ["evaluate", "certify"])
def test_the_evidence_finds_a_reading_that_flatters(call, tmp_path, monkeypatch):
    data, loss = (X[COPIES], Y[COPIES]), "costs:[[0,1],[5,0]]"

    def failures():
        if call == "evaluate":
            content = evaluate(P[COPIES], *data, metrics=loss).to_dict()
            return report_on(content, Evidence(P[COPIES], *data)).failures
        from thesis_repro.certification.verify import evidence

        thesis_repro.certify(P[COPIES], holdout=data, loss=loss, per_class=True).save(tmp_path)
        content = json.loads((tmp_path / "certificate.json").read_text())
        given = evidence.Evidence.of(content, tmp_path, P[COPIES], holdout=data)
        findings = [*check_ledgers(content), *evidence.check_evidence(content, given)]
        return [finding.failure for finding in findings if finding.failure]

    assert failures() == []
    monkeypatch.setattr(
        "thesis_repro.data.duplicates.Sample.readings",
        lambda sample, losses: {"all": losses[sample.examples.rows]},
    )
    assert "counting its copied rows as 'distinct' gives a larger bound" in failures()[0]


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"format": 2}, "not the one for its kind of loss"),
        ({"seed": 1}, "not that of the seed"),
        ({"betting": ...}, "not the one for its kind of loss"),
        ({"loss": ...}, "not the one for its kind of loss"),
    ],
)
def test_certify_bets_just_where_its_format_and_its_loss_say(changes, failure, tmp_path):
    thesis_repro.certify(P, holdout=(None, Y), loss=[[0, 1], [5, 0]]).save(tmp_path)
    content = json.loads((tmp_path / "certificate.json").read_text())
    assert not failures_of(check_ledgers(content))
    (ledger,) = content["certificates"]
    for key, value in changes.items():
        if value is ...:
            del ledger["inputs"][key]
            ledger["bound"] = Certificate.from_dict(ledger).recompute()
        else:
            content[key] = value
    assert failure in failures_of(check_ledgers(content))


def test_what_was_not_given_stays_on_trust(issued):
    for name, left_out, subject in (("two", "against", "error_change"), ("plain", "by", "recall")):
        content, evidence = issued(name)
        report = report_on(content, dataclasses.replace(evidence, **{left_out: None}))
        assert not report.failures and "empirical_risk" in report.trusted[subject]
        assert f"Give `{left_out}`" in str(report)


class Found(rates.Recall):
    """This is recall under a name that `verify` does not know."""


def test_a_new_metric_pays_its_share_and_has_its_formula_on_trust(monkeypatch):
    monkeypatch.setitem(metric.METRICS, "found", "thesis_repro.metrics.rates:Found")
    monkeypatch.setattr(rates, "Found", Found, raising=False)
    result = evaluate(P, None, Y, threshold="auto", require="found>=0.5")
    content = json.loads(json.dumps(result.to_dict()))
    report = report_on(content, Evidence(P, None, Y))
    assert result.passed and not report.failures and "no formula for found" in str(report)
    assert "evaluation.rows" in report.trusted["the file"] and "n" in report.trusted["found"]
    assert "unions" in report.recomputed["found"]
    assert "its unions pay for" in failures_of(check_ledgers(edit(content, {"1.unions": []})))


def test_the_report_on_hundreds_of_certificates_is_short(rng):
    y = rng.integers(40, size=4000)
    content = evaluate(y, None, y, per_class=True, by=rng.integers(8, size=4000)).to_dict()
    assert len(content["certificates"]) == 369
    assert len(str(report_on(content)).splitlines()) < 40
    for ledger in content["certificates"]:
        ledger["unions"] = []
    text = str(report_on(content))
    assert len(text.splitlines()) < 60 and "349 more checks" in text


def test_a_saved_evaluation_loads_as_itself_and_cannot_predict(tmp_path, capsys):
    result = evaluate(P, None, Y, threshold="auto", require="precision>=0.6")
    result.save(tmp_path)
    loaded = thesis_repro.load(tmp_path / "certificate.json")
    assert (str(loaded), loaded.threshold) == (str(result), result.threshold)
    assert loaded.certificates == result.certificates
    with pytest.raises(ValueError, match="holds no model"):
        loaded.predict(X)
    with pytest.raises(ValueError, match="`evaluate`, which has no posterior"):
        thesis_repro.load_posterior(tmp_path)
    assert main(["predict", str(tmp_path), "--data=rows.csv", f"--out={tmp_path}"]) == 2
    assert "holds no model" in capsys.readouterr().err

    content = json.loads((tmp_path / "certificate.json").read_text())
    (tmp_path / "certificate.json").write_text(json.dumps(edit(content, {"rows.0.guaranteed": 0})))
    with pytest.raises(ValueError, match="does not verify"):
        thesis_repro.load(tmp_path)
    assert main(["verify", str(tmp_path)]) == 1


COMMANDS = """
import sys, thesis_repro
from thesis_repro.cli.main import main
files = ["--data=test.csv", "--label=churn", "--predictions=new", "--against=old"]
asked = ["--by=region", "--positive=left", "--metrics=auc", "--require=recall>=0.3", "--out=out"]
assert main(["evaluate", *files, *asked, "--threshold=auto"]) == 0
assert main(["verify", "out", *files]) == 0
assert main(["verify", "out", *files, "--predictions=old", "--against=new"]) == 1
assert main(["verify", "out", "--data=test.csv"]) == 2
assert thesis_repro.load("out").passed
assert not {"tensorflow", "keras", "numba"} & set(sys.modules)
"""


def test_the_command_recounts_from_files_without_tensorflow(tmp_path):
    churn, region = np.array(["stayed", "left"])[Y], np.where(X[:, 5] > 0, "north", "south")
    table = pd.DataFrame(X).assign(churn=churn, region=region, new=P, old=OLD)
    table.rename(columns=lambda name: f"x{name}" if name in range(6) else name).to_csv(
        tmp_path / "test.csv", index=False
    )
    done = subprocess.run([sys.executable, "-c", COMMANDS], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    verified = done.stdout.decode().split("Verified")[1].split("FAILED")[0]
    assert "evaluation.slices" in verified.split("Taken on trust")[0] and "Give" not in verified


def test_a_keras_model_is_run_again(zoo, rng):
    (model, start), (x, y) = zoo.solver(rng), zoo.task(200, rng)
    content = evaluate(model, x, y, metrics=["macro_f1", "brier"], against=start).to_dict()
    assert report_on(content, Evidence(model, x, y, against=start)).failures == []
    assert "the model is not" in report_on(content, Evidence(start, x, y)).failures[0]
