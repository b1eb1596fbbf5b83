"""This module sets our certificates beside the published ones, in a table and a picture."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.lab.results import Point, Result
from thesis_repro.reporting.labels import dataset_title
from thesis_repro.reporting.published_records import published
from thesis_repro.summary.canvas import panels
from thesis_repro.summary.style import BLUE, GREY, PURPLE, VERMILION
from thesis_repro.summary.tables import Table, number, percent, percent_up

_METHODS = {
    "data_free": "Data-free prior, no split",
    "private": "Private prior, no split",
    "prefix": "Learnt on a prefix",
    "pretrained": "Pretrained, no split",
    "pretrained_prefix": "Pretrained, then a prefix",
    "picked": "Picked examples, fixed features",
    "pretrained_picked": "Picked examples, pretrained",
    "learnt_picked": "Picked examples, learnt features",
}
_KINDS = {
    "private": "deterministic, DP-SGD's own",
    "one_draw": "deterministic, one draw",
    "holdout": "deterministic, by hold-out",
    "compression": "deterministic, by compression",
}
_CLASSIFIERS = {"gibbs": "Gibbs", "deterministic": "deterministic"}
_OURS: dict[str, dict[str, Any]] = {
    "gibbs": {"label": "Ours, Gibbs", "color": BLUE, "marker": "o"},
    "deterministic": {"label": "Ours, deterministic", "color": PURPLE, "marker": "D"},
}
_THEIRS: dict[str, Any] = {"color": VERMILION, "mfc": "none"}
_TEST: dict[str, Any] = {"label": "Test error of ours (no bound)", "color": GREY, "marker": "|"}


def table(result: Result) -> Table:
    """Return a row for each certificate, with the published bounds of the same kind."""
    rows = []
    for series in result["series"]:
        parts = []
        if series["design"].get("source"):
            parts.append("DINOv2")
        if series["front_end"]:
            parts.append("scattering")
        for point in series["points"]:
            ledger, kind = point["certificate"], point["certificate"]["classifier"]
            is_tightest = point is _tightest(series, kind)
            others = published(series["method"], kind, series["dataset"]) if is_tightest else []
            rows.append(
                [
                    _METHODS[series["method"]],
                    dataset_title(series["dataset"]),
                    " and ".join(parts) or "none",
                    "Gibbs" if kind == "gibbs" else _KINDS[ledger["method"]],
                    percent_up(ledger["bound"], 2),
                    percent(point["test_error"], 2),
                    number(ledger["n"], ","),
                    "; ".join(map(str, others)),
                ]
            )
    header = ["Prior or picks", "Data set", "Fixed front end", "Classifier", "Certified %"]
    header += ["Test error % (explored on)", "n", "Published %"]
    note = (
        f"The certificates of one method and data set hold together, except with probability "
        f"{result['settings']['delta']:g}. The best of several rows does not hold at that level. "
        "The designs were explored on the test split, and for a "
        "prefix prior on the prefix too, so the test errors are optimistic. The field's usual "
        "designs were themselves developed on these data sets, and no union pays for that. The "
        "private rows rest on a theorem that is not peer reviewed, and the pretrained ones on the "
        "backbone's never having seen these images. A published figure stands beside our tightest "
        "of the same kind, is for another architecture, and was confirmed unless it says otherwise."
    )
    if result.get("left_out"):
        note += " The pretrained rows are left out: they need the extra `backbones`."
    if result.get("not_run"):
        cells = (f"{method} on {dataset_title(dataset)}" for dataset, method in result["not_run"])
        note += f" These cells have a design, and have not been run yet: {', '.join(cells)}."
    return Table(header, rows, note)


def draw(result: Result) -> Figure:
    """Return a panel for each data set, with a row for each method."""
    datasets = list(dict.fromkeys(series["dataset"] for series in result["series"]))
    methods = list(dict.fromkeys(series["method"] for series in result["series"]))
    size = 3.9 if len(datasets) > 1 else 7.5, 0.8 + 0.95 * len(methods)
    figure, axes = panels(len(datasets), size=size)
    for series in result["series"]:
        _cell(axes[datasets.index(series["dataset"])], methods.index(series["method"]), series)
    for panel, dataset in zip(axes, datasets, strict=True):
        panel.set(title=dataset_title(dataset), xlabel="Error, %", ylim=(len(methods) - 0.5, -0.5))
        panel.set_xlim(0, 1.15 * panel.get_xlim()[1])
        names = [_METHODS[method].replace(", ", ",\n") for method in methods]
        panel.set_yticks(range(len(methods)), names)
        panel.tick_params(labelleft=panel is axes[0])
        for row in range(1, len(methods)):
            panel.axhline(row - 0.5, color="#DDDDDD", lw=0.7)
    axes[0].set_ylabel("The prior, or picking")
    marks = [mark for kind in _OURS for mark in (_OURS[kind], _their_mark(kind))]
    handles = [Line2D([], [], ls="", **mark) for mark in (*marks, _TEST)]
    handles.append(Line2D([], [], ls="", label="* unproved or unconfirmed: see the table"))
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def _cell(axes: Axes, row: int, series: Result) -> None:
    """Draw one cell's tightest certificates and the best published bounds in their row."""
    # A cell without a Gibbs classifier has the middle of its row for the deterministic one.
    heights = row - 0.33, row + (0.11 if _tightest(series, "gibbs") else -0.11)
    for height, kind in zip(heights, _OURS, strict=True):
        if point := _tightest(series, kind):
            values = [100 * point["test_error"], 100 * point["certificate"]["bound"]]
            axes.plot(values, [height] * 2, lw=0.8, markevery=[0], **_TEST)
            text = percent_up(point["certificate"]["bound"], 2)
            _mark(axes, text, values[1], height, _OURS[kind])
        for best in published(series["method"], kind, series["dataset"])[:1]:
            text = f"{best.percent:g}*" if best.standing else f"{best.percent:g}"
            _mark(axes, text, best.percent, height + 0.22, _their_mark(kind))


def _tightest(series: Result, classifier: str) -> Point | None:
    """Return the point with the least bound for this kind of classifier, if there is one."""
    own = (each for each in series["points"] if each["certificate"]["classifier"] == classifier)
    return min(own, key=lambda point: point["certificate"]["bound"], default=None)


def _their_mark(kind: str) -> dict[str, Any]:
    return _OURS[kind] | _THEIRS | {"label": f"Best published, {_CLASSIFIERS[kind]}"}


def _mark(axes: Axes, text: str, x: float, y: float, mark: dict[str, Any]) -> None:
    axes.plot(x, y, **mark)
    axes.annotate(text, (x, y), (6, 0), textcoords="offset points", va="center", fontsize="small")
