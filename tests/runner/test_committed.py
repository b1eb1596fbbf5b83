"""The results under figures/: current, proved, and in step with the report."""

import copy
import json
import math
import re

import pytest
from scipy import stats

from thesis_repro.bounds import Certificate, kl_inverse
from thesis_repro.bounds.unions import event_count
from thesis_repro.cli.main import main
from thesis_repro.lab.results import best_certificate, ledgers, points_of, talk_points
from thesis_repro.records.designs import SCORED, cells_of, design_of
from thesis_repro.records.picked_designs import schedule_of
from thesis_repro.records.settings import Records
from thesis_repro.reporting.captions import CAPTIONS
from thesis_repro.reporting.report import render_pages, report_document, score
from thesis_repro.reporting.thesis_values import TABLE_3_1
from thesis_repro.runner.ablations.plans import plan_of
from thesis_repro.runner.catalogue import ENTRIES
from thesis_repro.runner.claims.register import readings_matching
from thesis_repro.runner.provenance import why_not_current
from thesis_repro.runner.report_sections import report_sections, statement_verdicts
from thesis_repro.runner.reproduce import table_of

WITH_BOUNDS = [e.id for e in ENTRIES if e.group != "talk" and str(e.table).endswith("_bounds")]
COMPARISONS = {
    "dp_sgd_unoptimised",
    "dp_sgd_unoptimised_no_chernoff",
    "dp_sgd_optimised_no_chernoff",
}
PRIVATE_POSTERIORS = {"dp_sgd_optimised", "dp_sgd_refined", *COMPARISONS}
UNCERTIFIED = {"spectral", "oracle_diagonal", "oracle_floored", "dp_sgd_last_layer", *COMPARISONS}
ABLATIONS = [entry.id for entry in ENTRIES if entry.group == "ablations"]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.id)
def test_the_result_is_current_and_its_files_are_there(entry, committed, figures):
    result = committed(entry.id)
    assert (result["id"], result["seed"]) == (entry.id, 0)
    assert why_not_current(result) is None
    if entry.drawing:
        assert entry.id in CAPTIONS
        assert f"({entry.id}.png)" in (figures / "gallery.md").read_text(encoding="utf-8")
        assert (figures / f"{entry.id}.png").read_bytes().startswith(b"\x89PNG")
        assert (figures / f"{entry.id}.pdf").read_bytes().startswith(b"%PDF")
    if table := table_of(entry, result):
        assert (figures / f"{entry.id}.csv").read_text() == table.csv()
        assert (figures / f"{entry.id}.tex").read_text() == table.latex()


@pytest.mark.parametrize(
    ("place", "name", "message"),
    [
        ("settings", "mnist_epochs", "--mnist_epochs"),
        ("stages", "dp_sgd", "'dp_sgd'"),
        ("data", "mnist", "MNIST"),
    ],
)
def test_a_result_goes_stale_with_a_setting_a_stage_or_its_data(committed, place, name, message):
    result = copy.deepcopy(committed("fig1"))
    (result | result["versions"])[place][name] = -1
    assert message in why_not_current(result)


@pytest.mark.parametrize("name", WITH_BOUNDS)
def test_every_bound_follows_from_its_ledger(name, committed):
    certificates = [Certificate.from_dict(ledger) for ledger in ledgers(committed(name))]
    assert certificates
    for certificate in certificates:
        certificate.check()
        assert certificate.bound == pytest.approx(certificate.recompute(), abs=1e-9)


@pytest.mark.parametrize("name", WITH_BOUNDS)
def test_each_series_pays_for_every_choice_in_it(name, committed):
    settings = committed(name)["settings"]
    for series in committed(name)["series"]:
        method, points = series["method"], series["points"]
        assert {point["certificate"] is None for point in points} == {method in UNCERTIFIED}
        if method in UNCERTIFIED:
            continue
        runs = {"dp_sgd_tuned": len(settings.get("tuned_signals", []))}.get(
            method, settings["dp_noise_points"] if method.startswith("dp_sgd") else 1
        )
        family = series["dataset"].rstrip("0125")
        grid = method.removesuffix("_zero").removesuffix("_init")
        grid = {
            "vi": f"vi_{family}_deviation",
            "dp_sgd_optimised": "isotropic",
            "dp_sgd_refined": "refined",
        }.get(grid, grid)
        variances = settings.get(f"{grid}_points", 1)
        if method == "skfac_draw":
            variances = settings["skfac_points"] * 16
        for point in points:
            certificate = Certificate.from_dict(point["certificate"])
            assert (certificate.n, certificate.delta) == (50_000, 0.05)
            assert certificate.empirical_risk == point["empirical_risk"]
            assert certificate.kl == point.get("kl", 0)
            assert event_count("sample", certificate.unions) == runs * variances
            assert event_count("privacy_mean", certificate.unions) == runs
            if certificate.classifier == "gibbs":
                assert event_count("monte_carlo", certificate.unions) == len(points)
                assert certificate.mc_samples == 50_000 * settings["mc_passes"]


@pytest.mark.parametrize("name", WITH_BOUNDS)
def test_published_values_follow_from_their_points(name, committed):
    for series in committed(name)["series"]:
        if series["method"] in ("spectral", "skfac_draw", *PRIVATE_POSTERIORS):
            continue
        for point in series["points"]:
            budget = point.get("kl", math.log(40)) / 50_000
            if epsilon := point.get("epsilon"):
                budget += epsilon**2 / 2 + epsilon * math.sqrt(math.log(80) / 100_000)
            expected = kl_inverse(point["empirical_risk"], budget)
            assert point["published_bound"] == pytest.approx(expected)


def test_no_private_posterior_ends_above_its_start(committed):
    series = [each for each in committed("figC.2")["series"] if "_optimised" in each["method"]]
    assert series
    for each in series:
        assert all(p["objective"]["end"] < p["objective"]["start"] for p in each["points"])


@pytest.mark.parametrize("method", sorted(PRIVATE_POSTERIORS))
def test_only_the_thesis_reading_has_its_chernoff_term(method, committed):
    chernoff = 0.060736 if method.endswith("optimised") else 0
    for point in points_of(committed("figC.2"), "mnist10", method):
        runs = points_of(committed("figC.2"), "mnist10", "dp_sgd")
        (epsilon,) = (
            p["epsilon"] for p in runs if p["noise_multiplier"] == point["noise_multiplier"]
        )
        delta = 0.05 * 6 / (100 * math.pi * math.log(point["prior_variance"])) ** 2
        budget = (point["kl"] + math.log(2 / delta)) / 50_000 + epsilon**2 / 2
        budget += epsilon * math.sqrt(math.log(4 / delta) / 100_000)
        expected = kl_inverse(point["empirical_risk"] + chernoff, budget)
        assert point["published_bound"] == pytest.approx(expected, abs=1e-5)


def test_the_margin_certificate_is_proved_and_vacuous(committed):
    (ledger,) = ledgers(committed("fig1.1"))
    certificate = Certificate.from_dict(ledger)
    certificate.check()
    assert (certificate.method, certificate.n) == ("margin", 10_000)
    assert certificate.bound > 1000


@pytest.mark.parametrize(
    ("method", "epochs", "target"), [("direct", 1, 0.02), ("coupled", 100, 0.14)]
)
def test_the_talks_certificates_are_proved_and_meet_their_targets(
    method, epochs, target, committed
):
    result = committed(f"talk.{method}")
    for series in result["series"]:
        seeds = 3 if series["architecture"] == "mlp" else 1
        variances = 68 if series["method"] == method else 1
        for point in series["points"]:
            certificate = Certificate.from_dict(point["certificate"])
            certificate.check()
            assert certificate.n == pytest.approx(60_000 * (1 - point["fraction"]), abs=128)
            assert event_count("sample", certificate.unions) == seeds * 5 * epochs * variances
    assert best_certificate(talk_points(result, "mnist10", "lenet", method))["bound"] <= target


def test_every_record_verifies_and_meets_its_target(committed, figures):
    assert main(["verify", str(figures / "records.json")]) == 0
    targets = {
        "data_free": (0.035, 0.160, 0.45),
        "private": (0.040, 0.165, 0.47),
        "prefix": (0.0055, 0.065, 0.09),
        "pretrained": (None, 0.16, 0.15),
        "pretrained_prefix": (None, 0.09, 0.06),
    }
    for method, row in targets.items():
        cells = zip(("mnist10", "fashion10", "cifar10"), row, strict=True)
        for dataset, target in (cell for cell in cells if cell[1]):
            gibbs, *others = points = points_of(committed("records"), dataset, method)
            assert gibbs["certificate"]["classifier"] == "gibbs"
            assert best_certificate(others)["bound"] <= target
            for point in points:
                ledger = point["certificate"]
                assert (ledger["delta"], ledger["inputs"]["design"]) == (0.05, SCORED[method])
                assert ("backbone" in ledger["hashes"]) == method.startswith("pretrained")
                # The test error is itself an estimate, so it can only contradict a bound clearly.
                assert stats.binom.sf(10_000 * point["test_error"], 10_000, ledger["bound"]) > 0.001


def test_every_picked_record_is_below_its_floor_and_fits_its_test_error(committed):
    floors = {
        "picked": {"mnist10": 0.017, "fashion10": 0.13, "cifar10": 0.39},
        "pretrained_picked": {"fashion10": 0.13, "cifar10": 0.075},
        "learnt_picked": {"mnist10": 0.028, "fashion10": 0.21},
    }
    picked = [series for series in committed("records")["series"] if series["method"] in floors]
    assert picked
    for series in picked:
        method, dataset, (point,) = series["method"], series["dataset"], series["points"]
        ledger = point["certificate"]
        assert ledger["bound"] <= floors[method][dataset]
        assert ledger["n"] == (50_000 if dataset == "cifar10" else 60_000)
        assert (ledger["delta"], ledger["inputs"]["design"]) == (0.05, SCORED[method])
        assert ("backbone" in ledger["hashes"]) == method.startswith("pretrained")
        schedule = schedule_of(design_of(dataset.removesuffix("10"), method), ledger["n"])
        assert ledger["inputs"]["stops"] == list(schedule.stops)
        assert stats.binom.sf(10_000 * point["test_error"], 10_000, ledger["bound"]) > 0.001


def test_every_cell_of_the_records_is_committed_or_named_as_not_run(committed):
    result = committed("records")
    cells = [[series["dataset"], series["method"]] for series in result["series"]]
    assert sorted(cells + result["not_run"]) == sorted(map(list, cells_of(Records())))


def test_the_committed_records_have_the_declared_designs(committed):
    for series in committed("records")["series"]:
        design = design_of(series["dataset"].removesuffix("10"), series["method"])
        assert series["design"] == json.loads(json.dumps(design._asdict()))


def test_the_readme_quotes_the_committed_records(committed, figures):
    readme = (figures.parent / "README.md").read_text(encoding="utf-8")
    for series in committed("records")["series"]:
        points = [p for p in series["points"] if p["certificate"]["classifier"] != "gibbs"]
        bound = best_certificate(points)["bound"]
        assert f"**{math.ceil(10_000 * bound) / 100:.2f}%**" in readme


@pytest.fixture(scope="module")
def report(figures):
    sections = report_sections(figures)
    return sections, statement_verdicts(sections)


def test_the_committed_report_is_that_of_the_committed_results(report, committed, figures):
    for name, text in render_pages(*report).items():
        assert (figures / name).read_text(encoding="utf-8") == text, name
        assert "no current result" not in text and "(no value)" not in text
    fresh, stored = report_document(*report), committed("report")
    for part in ("statements", "claims"):
        assert [each["verdict"] for each in fresh[part]] == [e["verdict"] for e in stored[part]]
    assert "not_run" not in {claim["verdict"] for claim in stored["claims"]}


def test_the_readme_quotes_the_committed_verdicts(report, figures):
    readme = " ".join((figures.parent / "README.md").read_text(encoding="utf-8").split())
    _, statements = report
    assert f"{len(statements)} central statements" in readme
    assert score(statements) in readme


def test_every_link_within_the_report_leads_somewhere(figures):
    page = (figures / "report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'href="#(.+?)"', page)) <= set(re.findall(r' id="(.+?)"', page))


@pytest.mark.parametrize("name", ABLATIONS)
def test_an_ablation_has_its_plans_claims_and_starts_from_the_reported_values(name, committed):
    plan, (default, *others) = plan_of(name), committed(name)["runs"]
    labels = [variant.label for variant in plan.variants] or ["seed +1", "seed +2"]
    assert [run["label"] for run in others] == labels
    readings = readings_matching(plan.claims)
    reported = {reading.id: reading.measure(committed(reading.entry)) for reading in readings}
    values = {id: math.nan if value is None else value for id, value in default["values"].items()}
    # A default run of its own may come from another processor, which rounds otherwise.
    slack = 1e-6 if committed(name)["stored_figures"] else 0.1
    assert values == pytest.approx(reported, abs=slack, nan_ok=True)


def test_private_certificates_are_no_worse_than_the_thesis_unproved_values(committed):
    ours = {
        name: best_certificate(points_of(committed("table3.1"), name, "dp_sgd_tuned"))["bound"]
        for name in TABLE_3_1
    }
    assert sum(ours[name] <= plain / 100 for name, (_, plain) in TABLE_3_1.items()) >= 5


@pytest.mark.xfail(reason="the thesis's best is 20%, and we certify 20.5%", strict=True)
def test_a_private_certificate_reaches_the_thesis_best_value_on_mnist_10(committed):
    points = points_of(committed("table3.1"), "mnist10", "dp_sgd_tuned")
    assert best_certificate(points)["bound"] <= 0.20
