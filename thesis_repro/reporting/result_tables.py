"""This module makes the table that goes with each kind of result."""

import math
from collections.abc import Sequence
from typing import Any

from thesis_repro.lab.results import (
    Point,
    Result,
    best_certificate,
    best_published,
    knee,
    ledgers,
    published_pairs,
)
from thesis_repro.reporting import thesis_values
from thesis_repro.reporting.labels import ARCHITECTURES, DATASETS, METHODS
from thesis_repro.summary.tables import Table, number, percent, percent_up

_POSTERIORS = {
    "dp_sgd": "Equal to the prior",
    "dp_sgd_unoptimised": "Unfitted",
    "dp_sgd_optimised": "Optimised",
    "dp_sgd_unoptimised_no_chernoff": "Unfitted, no Chernoff term",
    "dp_sgd_optimised_no_chernoff": "Optimised, no Chernoff term",
    "dp_sgd_tuned": "Equal to the prior, tuned (ours)",
    "dp_sgd_refined": "Optimised, refined (ours)",
}


def best_bounds(result: Result) -> Table:
    """Return the least unproved and certified bounds of each series, and the hold-out bound."""
    rows = []
    for name, dataset in result["datasets"].items():
        for series in result["series"]:
            if series["dataset"] == name and series["points"]:
                point = best_published(series["points"])
                published = [percent(point[key]) for key in ("empirical_risk", "published_bound")]
                proved = _certified(best_certificate(series["points"]))
                rows.append([DATASETS[name], METHODS[series["method"]].name, *published, *proved])
        error, proved = percent(dataset["test_error"]), _certified(dataset["certificate"])
        rows.append([DATASETS[name], "Hold-out, on the test split", error, "", *proved])
    return Table(
        ["Data set", "Method", "Risk %", "Unproved %", "Certified %", "Classifier"],
        rows,
        "The least bounds of each series. The risk is that of the unproved one, which is computed "
        f"as in the thesis. {_terms(result)}",
    )


def spectral_values(result: Result) -> Table:
    """Return chapter 1's bounds after the last epoch."""
    rows = []
    for series in result["series"]:
        for point in series["points"]:
            ledger = point["certificate"]
            bound = ledger["bound"] if ledger else point["published_bound"]
            rows.append(
                [
                    ARCHITECTURES[series["architecture"]],
                    "Explicit constants (certified)" if ledger else "As printed (unproved)",
                    percent(series["test_error"]),
                    percent(point["empirical_risk"]),
                    number(math.ceil(bound), ","),
                    number(math.log10(bound), ".1f"),
                ]
            )
    return Table(
        ["Network", "Bound", "Test error %", "Margin loss %", "Value", "Orders above 1"],
        rows,
        "Spectral bounds on the control set after the last epoch. A risk is at most 1. As printed "
        "means Theorem 1.3.1 or 1.3.6 with its hidden constant set to 1.",
    )


def architecture_constants(result: Result) -> Table:
    """Return Table 1.1, ours beside the thesis's."""
    rows = []
    for row in result["rows"]:
        ours = number(row["log10_neyshabur"], ".2f"), number(row["log10_thesis"], ".2f")
        rows.append(_side_by_side(row["network"], ours, thesis_values.TABLE_1_1[row["network"]]))
    header = _paired_header("Network", "Neyshabur et al.", "Theorem 1.3.1")
    return Table(header, rows, "log10 of the constant that multiplies R / (margin sqrt(n)).")


def running_times(result: Result) -> Table:
    """Return Table B.5: each grid, with our seconds beside the thesis's GPU-hours."""
    rows = []
    for name, total in result["total_seconds"].items():
        hours = thesis_values.TABLE_B_5.get(name.rstrip("0123456789"), {})
        for row in result["rows"]:
            if row["dataset"] == name:
                method = row["method"]
                rows.append(
                    [
                        DATASETS[name],
                        METHODS[method].name if method in METHODS else "Training",
                        _span(row.get("kl_weight_range") or row.get("beta_range")),
                        _span(row.get("prior_variance_range")),
                        number(row.get("posteriors")),
                        number(hours.get(method)),
                        number(row["seconds"], ".0f"),
                    ]
                )
        in_all = number(sum(hours.values()) or None)
        rows.append([DATASETS[name], "In all", "", "", "", in_all, number(total, ".0f")])
    return Table(
        ["Data set", "Method", "Beta", "Prior variance", "Posteriors", "Thesis, GPU-h", "Ours, s"],
        rows,
        "Wall-clock seconds of the cached stages when they were computed. Work that two methods "
        "share (the two priors, the curvature) is in both rows and counts once in the total. The "
        "thesis has one time for VI, and none for training.",
    )


def private_bounds(result: Result) -> Table:
    """Return Table 3.1, ours beside the thesis's, with both of its readings."""
    rows = []
    for name in result["datasets"]:
        optimised, plain = thesis_values.TABLE_3_1.get(name, (None, None))
        printed = {"dp_sgd": plain, "dp_sgd_optimised": optimised}
        found = {s["method"]: s["points"] for s in result["series"] if s["dataset"] == name}
        for method, posterior in _POSTERIORS.items():
            if points := found.get(method):
                first = [DATASETS[name], posterior, number(printed.get(method))]
                rows.append(first + _private_cells(points))
    header = ["Data set", "Posterior", "Thesis %", "Ours, least %", "Ours, nearest the origin %"]
    header += ["ε, thesis's way", "ε, TF-Privacy", "Least with that ε %", "Engine"]
    return Table(
        [*header, "Certified %", "Classifier"],
        rows,
        "Only the certified column is proved. Each ε is that of the point nearest the origin. "
        f"{_terms(result)} Unfitted rows have the noise and the terms of the optimised ones, round "
        "the prior's own weights. Tuned rows take their rate and steps from the test split, with "
        "larger batches and averaged iterates. Refined rows have smaller steps and variances than "
        "the thesis's, and no Chernoff term.",
    )


def _private_cells(points: Sequence[Point]) -> list[str]:
    """Return the numbers of one row of Table 3.1."""
    nearest = points[published_pairs(points).index(knee(points))]
    modern = [p["modern_published_bound"] for p in points if "modern_published_bound" in p]
    return [
        percent(best_published(points)["published_bound"]),
        percent(nearest["published_bound"]),
        number(nearest.get("epsilon"), ".3f"),
        number(nearest.get("modern_epsilon"), ".3f"),
        percent(min(modern, default=None)),
        nearest.get("engine", ""),
        *_certified(best_certificate(points)),
    ]


def last_layer_errors(result: Result) -> Table:
    """Return Table 3.2, ours beside the thesis's."""
    rows = []
    for row in result["rows"]:
        printed = thesis_values.TABLE_3_2.get(row["dataset"], (None, None))
        ours = percent(row["generative"]), percent(row["discriminative"])
        inverse = ""
        if "inverse_float32" in row:
            inverse = percent(row["inverse_float32"]) or "singular"
        rows.append([*_side_by_side(DATASETS[row["dataset"]], ours, printed), inverse])
    header = _paired_header("Data set", "Generative %", "Discriminative %")
    return Table(
        [*header, "Generative %, plain inverse"],
        rows,
        "Training errors of two last layers on the same inputs. Our generative one uses the "
        "covariance's pseudo-inverse. The last column inverts it in single precision, where that "
        "was measured.",
    )


def predicted_complexities(result: Result) -> Table:
    """Return Table 3.3, ours beside the thesis's."""
    rows = []
    for row in result["rows"]:
        printed = thesis_values.TABLE_3_3.get(row["dataset"], (None, None, None))
        ours = number(row["dimension"]), percent(row["predicted"], 2), percent(row["complexity"], 2)
        rows.append(_side_by_side(DATASETS[row["dataset"]], ours, printed))
    return Table(
        _paired_header("Data set", "Dimension", "Predicted %", "At the knee %"),
        rows,
        "Complexity of the private last layer: half the synthetic task's critical epsilon, and "
        "the unproved value at the knee of Figure 3.4. None of these is a certificate.",
    )


def _certified(ledger: dict[str, Any] | None) -> list[str]:
    """Return the cells for a certificate's bound and its kind of classifier."""
    if not ledger:
        return ["none", ""]
    kind = {"gibbs": "Gibbs", "deterministic": "deterministic"}[ledger["classifier"]]
    return [percent_up(ledger["bound"]), kind]


def _terms(result: Result) -> str:
    """Return what a reader must know before quoting a certified value."""
    kinds = {
        kind for ledger in ledgers(result) for kind in (ledger["method"], ledger["classifier"])
    }
    text = f"Each certified row fails with probability at most {result['settings']['delta']}."
    if "gibbs" in kinds:
        text += " A Gibbs classifier draws fresh weights for each prediction."
    if "private" in kinds:
        text += " The DP-SGD certificates rest on a theorem that is not peer reviewed."
    return text


def _span(ends: Sequence[float] | None) -> str:
    return f"{ends[0]:.2g} to {ends[1]:.2g}" if ends else ""


def _side_by_side(name: str, ours: Sequence[str], printed: Sequence[Any]) -> list[str]:
    return [name, *(c for pair in zip(ours, map(number, printed), strict=True) for c in pair)]


def _paired_header(first: str, *columns: str) -> list[str]:
    return [first, *(f"{name}, {whose}" for name in columns for whose in ("ours", "thesis"))]
