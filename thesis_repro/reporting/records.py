"""The table and the picture of our certificates beside the published ones."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.reporting.canvas import panels
from thesis_repro.reporting.labels import BLUE, GREY, PURPLE, VERMILION, dataset_title
from thesis_repro.reporting.results import Result
from thesis_repro.reporting.tables import Table, number, percent, percent_up

# Only figures that were confirmed against a paper. The tightest in each cell, with its source.
PUBLISHED = {
    ("data_free", "mnist10"): (0.116, "Lotfi et al. 2022, second-hand"),
    ("data_free", "cifar10"): (0.741, "Garcia-Perez et al. 2025"),
    ("private", "mnist10"): (0.20, "Pitas 2020, unproved"),
    ("private", "cifar10"): (0.81, "Pitas 2020, unproved"),
    ("prefix", "mnist10"): (0.0155, "Perez-Ortiz et al. 2021, second-hand"),
    ("prefix", "fashion10"): (0.099, "Dziugaite et al. 2020, unproved"),
    ("prefix", "cifar10"): (0.218, "Dziugaite et al. 2020, unproved"),
}
_PRIORS = {"data_free": "Never saw the data", "private": "Private", "prefix": "Learnt on a prefix"}
_KINDS = {
    ("pac_bayes", "gibbs"): "Gibbs",
    ("private", "gibbs"): "Gibbs",
    ("private", "deterministic"): "deterministic",
    ("holdout", "deterministic"): "deterministic, by hold-out",
}
_MARKS: dict[str, dict[str, Any]] = {
    "gibbs": {"label": "Certified, Gibbs classifier", "color": BLUE, "marker": "o"},
    "deterministic": {"label": "Certified, deterministic", "color": PURPLE, "marker": "D"},
    "test": {"label": "Test error of either (no bound)", "color": GREY, "marker": "|"},
    "published": {"label": "Published bound", "color": VERMILION, "marker": "X"},
}


def table(result: Result) -> Table:
    rows = []
    for series in result["series"]:
        value, source = PUBLISHED.get((series["method"], series["dataset"]), (None, ""))
        for point in series["points"]:
            ledger = point["certificate"]
            first = point is series["points"][0] and value is not None
            rows.append(
                [
                    _PRIORS[series["method"]],
                    dataset_title(series["dataset"]),
                    "scattering" if series["front_end"] else "none",
                    _KINDS[ledger["method"], ledger["classifier"]],
                    percent_up(ledger["bound"], 2),
                    percent(point["test_error"], 2),
                    number(ledger["n"], ","),
                    f"{100 * value:g} ({source})" if first and value else "",
                ]
            )
    header = ["Prior", "Data set", "Fixed front end", "Classifier", "Certified %"]
    header += ["Test error % (explored on)", "n", "Published %"]
    note = (
        f"The certificates of one prior and data set hold together, except with probability "
        f"{result['settings']['delta']:g}. The designs were explored on the test split, and for a "
        "prefix prior on the prefix too, so the test errors are optimistic. The field's usual "
        "designs were themselves developed on these data sets, and no union pays for that. The "
        "private rows rest on a theorem that is not peer reviewed. Published figures are those "
        "that we could confirm, so tighter ones may exist, and they are for other architectures."
    )
    return Table(header, rows, note)


def draw(result: Result) -> Figure:
    datasets = list(dict.fromkeys(series["dataset"] for series in result["series"]))
    methods = list(dict.fromkeys(series["method"] for series in result["series"]))
    figure, axes = panels(len(datasets), size=(3.9 if len(datasets) > 1 else 6, 2.9))
    for series in result["series"]:
        panel, row = axes[datasets.index(series["dataset"])], methods.index(series["method"])
        for index, point in enumerate(series["points"]):
            ledger, height = point["certificate"], row + 0.24 * index
            values = [100 * point["test_error"], 100 * ledger["bound"]]
            panel.plot(values, [height] * 2, lw=0.8, markevery=[0], **_MARKS["test"])
            panel.plot(values[1], height, **_MARKS[ledger["classifier"]])
            _label(panel, percent_up(ledger["bound"], 2), values[1], height)
        if published := PUBLISHED.get((series["method"], series["dataset"])):
            panel.plot(100 * published[0], row - 0.24, **_MARKS["published"])
            _label(panel, f"{100 * published[0]:g}", 100 * published[0], row - 0.24)
    for panel, dataset in zip(axes, datasets, strict=True):
        panel.set(title=dataset_title(dataset), xlabel="Error, %", ylim=(len(methods) - 0.5, -0.5))
        panel.set_xlim(0, 1.15 * panel.get_xlim()[1])
        names = [_PRIORS[method] if panel is axes[0] else "" for method in methods]
        panel.set_yticks(range(len(methods)), names)
        for row in range(1, len(methods)):
            panel.axhline(row - 0.5, color="#DDDDDD", lw=0.7)
    axes[0].set_ylabel("The prior")
    handles = [Line2D([], [], ls="", **mark) for mark in _MARKS.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=4 if len(axes) > 2 else 2)
    return figure


def _label(axes: Any, text: str, x: float, y: float) -> None:
    axes.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center", fontsize="small")
