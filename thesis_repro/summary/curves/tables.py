"""Put a figure's curves into words and tables. An unproved value never passes for a certificate."""

import decimal
import textwrap
from collections.abc import Sequence

from thesis_repro.summary.curves.panel import STYLES, Curve, Panel, Point
from thesis_repro.summary.release.amounts import confidence_text
from thesis_repro.summary.tables import Table, percent, percent_up
from thesis_repro.summary.user_text import printable, shortened

NOT_REVIEWED = "The theorem for DP-SGD is not peer reviewed."
_WIDTH = 96
# What a certificate is about, by its theorem and its kind of classifier.
_COVERS = {
    ("holdout", "deterministic"): "the model itself",
    ("margin", "deterministic"): "the model itself",
    ("one_draw", "deterministic"): "one drawn network",
    ("pac_bayes", "gibbs"): "a posterior",
    ("private", "deterministic"): "a private network",
    ("private", "gibbs"): "a posterior",
}
_DETAILS = ("kl", "prior_variance", "kl_weight", "beta", "noise_multiplier", "epsilon", "margin")


def summary(panels: Sequence[Panel]) -> str:
    """Return the best point of each curve, with what holds together and what was left out."""
    table = best_points(panels)
    title = "The lowest bound of each method"
    if len(panels) == 1:
        title += f", for {printable(panels[0].name)}"
    paragraphs = [textwrap.fill(text, _WIDTH) for text in table.note.splitlines()]
    return "\n\n".join([textwrap.fill(f"{title}:", _WIDTH), table.text(), *paragraphs])


def best_points(panels: Sequence[Panel]) -> Table:
    """Return a row for the best point of each curve, and for each method that was left out."""
    rows = []
    for panel in panels:
        model = shortened(printable(panel.name), 40) if len(panels) > 1 else ""
        for curve in panel.curves:
            point = curve.best
            ledger = point["certificate"]
            values = [percent(point["empirical_risk"]), in_per_cent(point["published_bound"])]
            proved = in_per_cent(ledger["bound"], proved=True) if ledger else "none"
            rows.append([model, shortened(curve.style.name, 40), *values, proved, _covers(point)])
        rows += [[model, STYLES[name].name, "", "", "left out", ""] for name in panel.left_out]
    header = ["Model", "Method", "Risk %", "Unproved %", "Certified %", "Certified for"]
    notes = [
        f"{scope(panels)} The unproved values are computed as in the thesis.",
        *conditions(panels),
        *_terms(panels),
        *gaps(panels),
    ]
    for panel in panels:
        others = [note for note in panel.notes if note not in panel.conditions]
        notes += [_about(panel, panels, f"Note: {note}") for note in others]
    return Table(header, rows, "\n".join(notes)).without_empty_columns()


def every_point(panels: Sequence[Panel]) -> Table:
    """Return a row for each point with all its digits, and for each method that was left out."""
    header = ["model", "method", "empirical_risk", "unproved_bound", "certified_bound"]
    header += ["certified_for", "n", "delta", "holds_with", *_DETAILS, "note"]
    rows = []
    for panel in panels:
        cells = [_cells(panel, curve, point) for curve in panel.curves for point in curve.points]
        cells += [
            {"method": name, "note": f"Left out. {why}"} for name, why in panel.left_out.items()
        ]
        for each in cells:
            each["model"] = panel.name
            rows.append([_cell(each.get(column)) for column in header])
    return Table(header, rows)


def scope(panels: Sequence[Panel]) -> str:
    """Return the sentence that says which of the certified bounds hold together."""
    if not all(panel.holds_together for panel in panels):
        confidence = confidence_text(max(panel.delta for panel in panels))
        return f"The certified bounds of any one curve hold together with {confidence} confidence."
    total = sum(decimal.Decimal(repr(panel.delta)) for panel in panels)
    if total >= 1:
        return (
            "Each model's certified bounds hold together at its own delta, and no more is proved."
        )
    together = (
        f"All the certified bounds hold together with {confidence_text(float(total))} confidence"
    )
    if len(panels) == 1:
        return f"{together}, so you may quote the lowest."
    own = confidence_text(max(panel.delta for panel in panels))
    return f"{together}, and those of any one model with {own}."


def conditions(panels: Sequence[Panel]) -> list[str]:
    """Return a sentence on each thing that a model's bounds rest on, and no check could confirm."""
    return [
        _about(panel, panels, f"Condition: {text}") for panel in panels for text in panel.conditions
    ]


def has_private_bound(panels: Sequence[Panel]) -> bool:
    """Tell whether any certificate rests on the theorem for DP-SGD."""
    ledgers = (curve.best["certificate"] for panel in panels for curve in panel.curves)
    return any(ledger and ledger["method"] == "private" for ledger in ledgers)


def gaps(panels: Sequence[Panel]) -> list[str]:
    """Return a sentence for each reason why some methods have no curve, or no certificate."""
    sentences = []
    for panel in panels:
        methods_by_reason: dict[str, list[str]] = {}
        for method, reason in panel.left_out.items():
            methods_by_reason.setdefault(reason, []).append(STYLES[method].name)
        for reason, names in methods_by_reason.items():
            sentences.append(_about(panel, panels, f"Left out: {', '.join(names)}. {reason}"))
        for curve in panel.curves:
            if reason := curve.best.get("why_unproved", ""):
                text = f"No certificate: {curve.style.name}. {reason}"
                sentences.append(_about(panel, panels, text))
    return sentences


def in_per_cent(bound: float | None, *, proved: bool = False) -> str:
    """Return a bound in per cent, without the sign. One that is `proved` is rounded up."""
    if bound is None:
        return ""
    if bound < 10:
        return percent_up(bound) if proved else percent(bound)
    rounding = decimal.ROUND_CEILING if proved else decimal.ROUND_HALF_EVEN
    value = decimal.Context(prec=3, rounding=rounding).multiply(decimal.Decimal(bound), 100)
    return f"{value:,f}" if value < 10**9 else f"{value:.2e}"


def _terms(panels: Sequence[Panel]) -> list[str]:
    """Return a sentence on each term of the table that a reader may not know."""
    covered = {_covers(curve.best) for panel in panels for curve in panel.curves}
    sentences = []
    if panels[0].loss_in_words:
        sentences.append(f"Each number is {panels[0].loss_in_words}.")
    if "a posterior" in covered:
        sentences.append("A posterior draws fresh weights for each prediction.")
    if has_private_bound(panels):
        sentences.append("A private network is the same architecture, trained again by DP-SGD.")
        sentences.append(NOT_REVIEWED)
    return [" ".join(sentences)] if sentences else []


def _about(panel: Panel, panels: Sequence[Panel], text: str) -> str:
    """Return a sentence on one line, after its model's name if there are several models."""
    return printable(f"{panel.name}: {text}" if len(panels) > 1 else text)


def _covers(point: Point) -> str:
    ledger = point["certificate"]
    if not ledger:
        return ""
    if ledger["method"] == "margin" and ledger["inputs"].get("certified") == "copy":
        return "its copy on TensorFlow"
    return _COVERS[ledger["method"], ledger["classifier"]]


def _cells(panel: Panel, curve: Curve, point: Point) -> dict[str, object]:
    """Return the values of a point's row, by their columns."""
    cells = {name: point.get(name) for name in ("empirical_risk", *_DETAILS)}
    cells |= {"method": curve.method, "unproved_bound": point["published_bound"]}
    ledger = point["certificate"]
    if not ledger:
        return cells | {"note": f"No certificate. {point.get('why_unproved', '')}".strip()}
    rests_on = [*panel.conditions, *([NOT_REVIEWED] if ledger["method"] == "private" else [])]
    return cells | {
        "note": " ".join(rests_on),
        "certified_bound": ledger["bound"],
        "certified_for": _covers(point),
        "n": ledger["n"],
        "delta": ledger["delta"],
        "holds_with": "its model's points" if panel.holds_together else "its method's points",
    }


def _cell(value: object) -> str:
    """Return a value for a CSV file. A spreadsheet takes none of its text for a formula."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
