"""A user's certificates as text, as a Risk-Complexity plot and as one self-contained page."""

import math
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from thesis_repro.reporting import risk_complexity
from thesis_repro.reporting.canvas import panels, save_picture
from thesis_repro.reporting.labels import BLACK, FAMILIES, GREY, PURPLE, VERMILION, Method
from thesis_repro.reporting.pages import render_page
from thesis_repro.reporting.results import Result
from thesis_repro.reporting.tables import Table, percent, percent_up
from thesis_repro.store.files import write_text

Ledger = dict[str, Any]

_COVERS = {
    "model": "your model itself",
    "prior": "the prior's network, not your model",
    "posterior": "the posterior: your model with fresh weight noise for each prediction",
}
_HOLDOUTS = {
    "model": Method("Hold-out, your model", PURPLE, "*"),
    "prior": Method("Hold-out, the prior's network", BLACK, "P"),
}
_TRAINED_COVERS = {
    "model": "the trained model itself",
    "posterior": "the posterior: a classifier that draws fresh weights for each prediction",
}
_PRIVATE = Method("DP-SGD, the trained model", VERMILION, "*")
_PRIORS = {
    "zero": "prior at 0",
    "init": "prior at init",
    "prior": "your prior",
    "prefix": "prefix prior",
    "private": "private prior",
}


def summary_text(content: Result) -> str:
    first, *others = _statements(content)
    doubts = [f"Warning: {text}" for text in _doubts(content)]
    paragraphs = [first, *content["caveats"], *others, *doubts, *content["advice"]]
    assumed = [textwrap.fill(f"- {a}", 96, subsequent_indent="  ") for a in _assumptions(content)]
    return "\n\n".join(
        [
            *(textwrap.fill(text, 96, break_on_hyphens=False) for text in paragraphs),
            _table(content).text(),
            "\n".join([f"{_confidence(content)} They assume:", *assumed]),
        ]
    )


def write_summary(content: Result, folder: Path) -> None:
    save_picture(_draw, content | {"id": "risk_complexity"}, folder, None)
    page = render_page(
        "certificate.html",
        content=content,
        statements=_statements(content),
        doubts=_doubts(content),
        table=_table(content),
        confidence=_confidence(content),
        assumptions=_assumptions(content),
        picture=folder / "risk_complexity.png",
    )
    write_text(folder / "summary.html", page)


def _statements(content: Result) -> list[str]:
    """The tightest bound on each classifier."""
    found = []
    for covers, words in (_TRAINED_COVERS if "training" in content else _COVERS).items():
        if own := [c for c in content["certificates"] if c["inputs"]["covers"] == covers]:
            bound = min(ledger["bound"] for ledger in own)
            loss = own[0]["inputs"].get("loss")
            found.append(f"The {_at_most(bound, loss)} for {words}.")
            if covers == "posterior":
                found[-1] += " That does not cover the model without noise."
                if not loss and 2 * bound < content["chance"]:
                    found[-1] += (
                        f" The posterior's majority vote has at most {percent_up(2 * bound)}%."
                    )
    return found


def _at_most(bound: float, loss: dict[str, Any] | None) -> str:
    if not loss or loss["unit"] == "%":
        return f"{loss['words'] if loss else 'error'} is at most {percent_up(bound)}%"
    size = math.ceil(1000 * bound * loss["range"][1]) / 1000
    return f"{loss['words']} is at most {size:g} {loss['unit']}"


def _doubts(content: Result) -> list[str]:
    return [text for text in content["warnings"] if text not in content["caveats"]]


def _confidence(content: Result) -> str:
    delta = content["certificates"][0]["delta"]
    return f"All these bounds hold together, except with probability {delta:g}."


def _assumptions(content: Result) -> list[str]:
    """Each once, with the bounds that need it unless all do."""
    ledgers, found = content["certificates"], []
    for text in dict.fromkeys(text for ledger in ledgers for text in ledger["assumptions"]):
        users = [str(i) for i, ledger in enumerate(ledgers, 1) if text in ledger["assumptions"]]
        found.append(text if len(users) == len(ledgers) else f"For {', '.join(users)}: {text}")
    return found


def _style(ledger: Ledger) -> Method:
    inputs = ledger["inputs"]
    if inputs["covers"] in _HOLDOUTS:
        return _PRIVATE if ledger["method"] == "private" else _HOLDOUTS[inputs["covers"]]
    family = _family(inputs["posterior"])
    prior = _PRIORS.get(inputs["prior"], f"{inputs['prior']} prior")
    return family._replace(name=f"{family.name} posterior, {prior}")


def _family(name: str) -> Method:
    return FAMILIES.get(name, Method(name.capitalize(), GREY, "o"))


def _table(content: Result) -> Table:
    rows = [
        [
            str(number),
            _style(ledger).name,
            percent_up(ledger["bound"]),
            percent(ledger["empirical_risk"]),
            f"{ledger['n']:,}",
            f"{ledger['kl']:,.1f}" if ledger["mc_samples"] else "",
            f"{ledger['mc_samples']:,}" if ledger["mc_samples"] else "",
        ]
        for number, ledger in enumerate(content["certificates"], 1)
    ]
    return Table(["", "Certificate", "Bound %", "Error %", "n", "KL", "Samples"], rows)


def _draw(content: Result) -> Figure:
    figure, (axes,) = panels(1, size=(7.6, 4.4), extra=0)
    ledgers, chance = content["certificates"], content["chance"]
    risk_complexity.frame(axes, chance)
    reach = min(1.0, math.ceil(24 * max(ledger["bound"] for ledger in ledgers)) / 20)
    axes.set(xlim=(0, reach), ylim=(0, reach))
    for family, risk, bound in content["screened"]:
        axes.plot(risk, bound - risk, ".", ms=3, alpha=0.45, color=_family(family).colour)
    for ledger in ledgers:
        (name, colour, marker), risk = _style(ledger), ledger["empirical_risk"]
        label = f"{name}\ncertified {percent_up(ledger['bound'])}%"
        style: dict[str, Any] = {"color": colour, "mec": "black", "mew": 0.6, "clip_on": False}
        size = 13 if marker == "*" else 8
        axes.plot(risk, ledger["bound"] - risk, marker, ms=size, label=label, zorder=5, **style)
    handles = axes.get_legend_handles_labels()[0]
    if content["screened"]:
        handles.append(Line2D([], [], ls="", marker=".", color=GREY, label="Screened (unproved)"))
    handles.append(risk_complexity.region(f"Better than guessing ({chance:.0%})"))
    figure.legend(handles=handles, loc="outside right upper", fontsize="small", labelspacing=0.9)
    return figure
