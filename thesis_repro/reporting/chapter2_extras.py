"""This module draws and tabulates the experiments that we add to chapter 2."""

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from thesis_repro.lab.results import Result, best_certificate, best_published
from thesis_repro.reporting.labels import DATASETS, METHODS
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLACK, BLUE, GREY, SKY
from thesis_repro.summary.tables import Table, number, percent, percent_up

# Dziugaite and Roy (2017), on MNIST's digits 0 to 4 against 5 to 9. The figure is second-hand.
_THEIR_BOUND = {"mnist2": 0.161}


def draw_learnt(result: Result) -> Figure:
    """Return each posterior's best certificate as a bar, split into its risk and the rest."""
    figure, axes = panels(len(result["datasets"]), size=(4.0, 2.9), extra=0.5)
    for panel, (name, dataset) in zip(axes, result["datasets"].items(), strict=True):
        own = [series for series in result["series"] if series["dataset"] == name]
        for place, series in enumerate(own):
            if certificate := best_certificate(series["points"]):
                risk, bound = certificate["empirical_risk"], certificate["bound"]
                panel.barh(place, risk, color=BLUE, label="Empirical risk")
                panel.barh(place, bound - risk, left=risk, color=SKY, label="Certified complexity")
                panel.annotate(f" {percent_up(bound)}", (bound, place), va="center")
        panel.axvline(1 - 1 / dataset["classes"], color=GREY, ls=":", label="Chance")
        if name in _THEIR_BOUND:
            label = "Their own bound (second-hand)"
            panel.plot(_THEIR_BOUND[name], len(own) - 1.4, "v", color=BLACK, label=label)
        methods = [METHODS[series["method"]].name for series in own]
        panel.set_yticks(range(len(own)), methods if panel is axes[0] else [""] * len(own))
        panel.set(title=DATASETS[name], xlabel="Bound on the error", xlim=(0, 1.12))
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        panel.invert_yaxis()
    handles: dict[str, Artist] = {}
    for panel in axes:
        found, labels = panel.get_legend_handles_labels()
        handles.update(zip(labels, found, strict=True))
    columns = min(4, 2 * len(axes))
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=columns)
    return figure


def learnt_table(result: Result) -> Table:
    """Return each series's best bounds, and how many of its fits ended above their start."""
    rows = []
    for series in result["series"]:
        points = series["points"]
        best = best_published(points)
        certificate = best_certificate(points)
        fits = [point["objective"] for point in points if "objective" in point]
        risen = sum(fit["end"] > fit["start"] for fit in fits)
        rows.append(
            [
                DATASETS[series["dataset"]],
                METHODS[series["method"]].name,
                percent(best["empirical_risk"]),
                number(best["kl"], ",.0f"),
                percent(best["published_bound"]),
                percent_up(certificate["bound"]) if certificate else "none",
                f"{risen} of {len(fits)}" if fits else "",
            ]
        )
    return Table(
        ["Data set", "Posterior", "Risk %", "KL", "Unproved %", "Certified %", "Fits that rose"],
        rows,
        "The risk and the KL are those of the best unproved bound, which is computed as in the "
        "thesis. Each certificate is for a Gibbs classifier, and fails with probability at most "
        f"{result['settings']['delta']}. A fit rose if its objective ended above its start.",
    )


def dead_units_table(result: Result) -> Table:
    """Return each problem's dead units, and its risk under each part of the oracle's noise."""
    rows = []
    for problem in result["problems"]:
        for risks in problem["risks"]:
            rows.append(
                [
                    DATASETS[problem["dataset"]],
                    ", ".join(percent(share, 0) for share in problem["dead_shares"]),
                    percent(problem["flat_share"], 0),
                    number(risks["kl_weight"], ".0e"),
                    percent(problem["train_error"]),
                    *(percent(risks[part]) for part in ("all", "flat", "others")),
                ]
            )
    header = ["Data set", "Dead units by layer %", "Flat weights %", "Beta", "No noise %"]
    return Table(
        [*header, "The oracle's noise %", "On flat weights alone %", "On the others alone %"],
        rows,
        "The last four columns are training errors. No example activates a dead unit, and a flat "
        "weight's curvature is below the oracle's floor. None of these is a bound. A CIFAR "
        f"network trains for {result['settings']['dead_cifar_epochs']} epochs here.",
    )
